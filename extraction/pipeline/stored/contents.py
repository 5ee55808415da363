"""What a bundle records of how it was made. A bundle from another tool may record none of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import msgspec
import numpy as np
import safetensors.numpy
from msgspec import UNSET, Struct
from safetensors import SafetensorError

from extraction.bundle import ARRAYS, Bundle, Concept, Manifest
from extraction.data.pictures import Example
from extraction.dictionaries.cosines import Vectors
from extraction.dictionaries.nmf import Nmf
from extraction.errors import ExtractionError
from extraction.methods.interface import Method
from extraction.methods.registry import built_in_methods, installed_method
from extraction.shared.measures import VISUAL_TCAV


class RecordedInput(Struct, frozen=True):
    side: int | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None


class RecordedRun(Struct, frozen=True):
    """The part of a manifest's `run` that is read again."""

    weights: str | None = None
    weights_sha256: str | None = None
    input: RecordedInput = RecordedInput()
    precision: str | None = None
    seed: int = 0
    parameters: dict[str, object] | None = None  # the method's settings
    encoder: bool = False
    bits: int | None = None  # that its 16-bit photos used


@dataclass(frozen=True, eq=False)
class StoredBundle:
    bundle: Bundle
    guests: Mapping[str, type[Method]] = field(default_factory=dict)  # that the user has named

    @property
    def manifest(self) -> Manifest:
        return self.bundle.manifest

    @cached_property
    def run(self) -> RecordedRun:
        try:
            return msgspec.convert(self.manifest.run, RecordedRun)
        except msgspec.ValidationError as error:
            raise ExtractionError(f"The bundle's `run` cannot be read: {error}") from error

    @cached_property
    def method(self) -> Method | None:
        """The method that made it, with its settings, if it records them and is installed."""
        kind = self._method_kind()
        if kind is None or self.run.parameters is None:
            return None
        try:
            return msgspec.convert(
                self.run.parameters, kind, dec_hook=lambda path, text: path(text)
            )
        except msgspec.ValidationError, ExtractionError:  # another tool's, under the same name
            return None

    @property
    def explainer(self) -> str:
        """As recorded, or else its method's. Without directions, only Visual-TCAV can explain."""
        if "directions" not in self._arrays:
            return VISUAL_TCAV
        if self.manifest.explainer is not UNSET:
            return self.manifest.explainer
        kind = self._method_kind()
        return kind.explainer if kind else VISUAL_TCAV

    @property
    def dictionary(self) -> str:
        return Nmf.name if self.manifest.dictionary is UNSET else self.manifest.dictionary

    def directions(self, channels: int) -> Vectors | None:
        """Hᵀ, (r, channels)."""
        return self._array("directions", 2, channels)

    def cavs(self, channels: int) -> Vectors | None:
        """(r, channels)."""
        return self._array("cavs", 2, channels)

    def negative_mean(self, channels: int) -> Vectors | None:
        return self._array("negative_mean", 1, channels)

    def examples(self, concept: Concept, most: int) -> list[Example]:
        return [self._example(patch.file) for patch in concept.patches[:most]]

    def negatives(self) -> list[Example]:
        return [self._example(file) for file in self.manifest.negatives]

    def is_readable(self) -> bool:
        """False where a crash has left a file empty or the arrays cut short."""
        try:
            return (
                all(self.bundle.files.values())
                and ARRAYS in self.bundle.files
                and self._arrays is not None
            )
        except ExtractionError:
            return False

    def _example(self, file: str) -> Example:
        return Example.from_bytes(self.bundle.files[file])

    def _method_kind(self) -> type[Method] | None:
        """A bundle that records no algorithm may have been renamed, so its settings decide."""
        if (algorithm := self.manifest.algorithm) is not UNSET:
            return self.guests.get(algorithm) or installed_method(algorithm)
        methods = built_in_methods()
        recorded = set(self.run.parameters or ())
        matching = [
            kind
            for kind in methods.values()
            if {setting.name for setting in fields(kind)} == recorded
        ]
        named = methods.get(self.manifest.method)
        return matching[0] if matching and named not in matching else named

    @cached_property
    def _arrays(self) -> dict[str, Vectors]:
        if ARRAYS not in self.bundle.files:
            return {}
        try:
            arrays = safetensors.numpy.load(self.bundle.files[ARRAYS])
        except (SafetensorError, KeyError) as error:
            raise ExtractionError(f"The bundle's {ARRAYS} cannot be read: {error}") from error
        return {name: array.astype(np.float32) for name, array in arrays.items()}

    def _array(self, name: str, dimensions: int, channels: int) -> Vectors | None:
        array = self._arrays.get(name)
        if array is None:
            return None
        if array.ndim != dimensions or array.shape[-1] != channels or not np.isfinite(array).all():
            raise ExtractionError(f"The bundle's {name} do not fit a layer of {channels} channels.")
        return array


def components_of(concepts: Sequence[Concept], count: int) -> list[int]:
    """The one row, of `count` directions or CAVs, that each concept stands for."""
    for concept in concepts:
        if len(concept.components) != 1 or concept.components[0] >= count:
            raise ExtractionError(f"{concept.name} names no one of the {count} directions.")
    return [concept.components[0] for concept in concepts]
