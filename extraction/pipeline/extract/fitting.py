"""One class and one method, from a folder of photos to a bundle."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec

from extraction.bundle import FORMAT, SLUG_PATTERN, Bundle, Manifest
from extraction.data.cache import REVISION, digest
from extraction.data.listing import shuffled_files, source_name
from extraction.data.pictures import Photo
from extraction.data.selection import select_enough, shared_bits
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.precision import exact_float32
from extraction.methods.interface import FitInput, Method
from extraction.methods.registry import built_in_methods, code_checksum
from extraction.pipeline.extract.packing import pack
from extraction.pipeline.extract.result_check import check_result
from extraction.pipeline.label_check import label_warning
from extraction.pipeline.stored.contents import StoredBundle
from extraction.progress import Warn
from extraction.settings import Sampling
from extraction.shared.file_names import printable
from extraction.shared.method_names import spelled

LIBRARIES = ("conceptmatch", "torch", "timm", "numpy", "scikit-image", "pillow")
MIN_CANDIDATES_PER_PATCH = 4


@dataclass(frozen=True)
class FitRequest:
    folder: Path
    class_index: int | None  # None with an encoder
    method: Method
    sampling: Sampling
    negative_folders: tuple[Path, ...]
    given_name: str | None = None  # what its bundle is called, if not as its method

    def __post_init__(self) -> None:
        if self.given_name is None:
            return
        if not re.match(SLUG_PATTERN, self.given_name):
            raise ExtractionError(
                f"The name {self.given_name!r} must start with a lower-case letter, and hold at "
                "most 40 such letters, digits and hyphens."
            )
        if self.given_name != self.method.name and self.given_name in built_in_methods():
            raise ExtractionError(f"The name {self.given_name} is that of another method.")

    @property
    def name(self) -> str:
        return self.given_name or self.method.name


class Fit:
    """A request with its photos chosen: enough to tell whether a stored bundle answers it."""

    def __init__(self, request: FitRequest, engine: Engine, warn: Warn) -> None:
        self._request = request
        self._code = code_checksum(type(request.method))
        self._engine = engine
        self._warn = warn
        self._class_name = printable(request.folder.name)
        files = shuffled_files([request.folder], request.sampling.seed)
        self.photos = self._select(
            files, request.sampling.max_images, f"photos in {request.folder}"
        )
        self._negatives = self._select_negatives() if request.method.needs_negatives else []
        self._sources = {photo: source_name(photo.path, request.folder) for photo in self.photos}
        self._checksums = {source: photo.checksum for photo, source in self._sources.items()}
        self._label_doubt = label_warning(engine, self.photos, request.class_index)
        if self._label_doubt:
            warn(self._label_doubt)

    def is_answered_by(self, stored: StoredBundle) -> bool:
        """Whether it agrees in all that is known before the run, which decides the rest."""
        manifest, method = stored.manifest, self._request.method
        return (
            manifest.method == self._request.name
            and manifest.algorithm in (method.name, msgspec.UNSET)
            and manifest.model == self._engine.network.name
            and manifest.layer == self._engine.cut.layer.name
            and manifest.class_name == self._class_name
            and manifest.class_index == self._request.class_index
            and manifest.run == self._run_record()
            and manifest.photos == self._checksums
            and stored.is_readable()
            and stored.explainer == method.explainer
        )

    def differences_from(self, manifest: Manifest) -> str:
        """How a bundle that this is to replace was made otherwise."""
        record = self._run_record()
        earlier, now = manifest.run.get("parameters"), record["parameters"]
        if manifest.layer != self._engine.cut.layer.name:
            return f"of layer {manifest.layer}"
        if isinstance(earlier, dict) and isinstance(now, dict) and earlier != now:
            changed = [f"{key} {value}" for key, value in earlier.items() if now.get(key) != value]
            return f"made with {', '.join(changed) or 'other settings'}"
        if manifest.photos != self._checksums:
            return "made from other photos"
        changed = [key for key in record if manifest.run.get(key) != record[key]]
        return f"that differed in its {', '.join(changed)}" if changed else "that was damaged"

    def check_may_replace(self, manifest: Manifest) -> None:
        """Photos that the network doubts never take the place of a bundle of other photos."""
        fitted_on = set(manifest.photos.values())
        in_common = sum(photo.checksum in fitted_on for photo in self.photos)
        if self._label_doubt and in_common < min(len(fitted_on), len(self.photos)) / 2:
            raise ExtractionError(
                "The label is in doubt, so the bundle that was made from other photos is kept. "
                "If the label is right, delete that bundle or choose another --out."
            )

    @exact_float32()
    def run(self) -> Bundle:
        request, method = self._request, self._request.method
        engine = self._engine.for_code(self._code)
        result = method.fit(
            FitInput(
                engine, self.photos, self._negatives, request.class_index, request.sampling.seed
            )
        )
        check_result(result, method.name, len(self.photos), engine)
        for warning in result.warnings:
            self._warn(warning)
        candidates = result.candidate_count or len(result.boxes)
        if candidates < MIN_CANDIDATES_PER_PATCH * method.patches:
            self._warn(
                f"There are only {candidates} patches for concepts of {method.patches} each, so "
                "the concepts overlap heavily. Use more photos, or lower --patches."
            )
        packed = pack(result, self._sources, self._negatives, self._class_name, engine.side)
        manifest = Manifest(
            format=FORMAT,
            method=request.name,
            algorithm=method.name,
            dictionary=method.dictionary(engine.cut).name,
            explainer=method.explainer,
            model=engine.network.name,
            layer=engine.cut.layer.name,
            class_name=self._class_name,
            class_index=request.class_index,
            run=self._run_record(),
            diagnostics={"patches": candidates, **result.diagnostics},
            concepts=packed.concepts,
            dropped=packed.dropped,
            negatives=packed.negatives,
            photos=self._checksums,
        )
        return Bundle(manifest, packed.files)

    def _run_record(self) -> dict[str, object]:
        """The manifest's `run`, passed through JSON so that it equals what is read back."""
        record = {
            "parameters": self._request.method.recorded_settings(),
            **asdict(self._request.sampling),
            **msgspec.structs.asdict(self._engine.fingerprint),
            "negatives": len(self._negatives),
            "negatives_sha256": digest([photo.checksum for photo in self._negatives]),
            "revision": REVISION,
            "versions": {library: version(library) for library in LIBRARIES},
        }
        if not self._engine.network.has_head:
            record["encoder"] = True
        if self._code:
            record["code_sha256"] = self._code
        if bits := shared_bits(self.photos):
            record["bits"] = bits
        return msgspec.json.decode(msgspec.json.encode(record), type=dict[str, object])

    def _select_negatives(self) -> list[Photo]:
        request = self._request
        if not request.negative_folders:
            raise ExtractionError(
                f"{spelled(request.method.name)} needs negatives, and there is no other class to "
                "take them from. Give a folder of unrelated photos with --negatives."
            )
        files = shuffled_files(request.negative_folders, request.sampling.seed)
        foreign = [path for path in files if not path.is_relative_to(request.folder)]
        return self._select(foreign, request.sampling.max_negatives, "negatives", self.photos)

    def _select(
        self, files: Sequence[Path], limit: int, kind: str, exclude: Sequence[Photo] = ()
    ) -> list[Photo]:
        return select_enough(files, limit, self._engine.cache, kind, self._warn, exclude)
