"""One cut network on one device, run on photos, with each photo's results kept in the cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import msgspec
import numpy as np
import torch
from msgspec import Struct
from numpy.typing import NDArray
from torch import Tensor

from extraction.data.cache import Arrays, Cache, default_folder
from extraction.data.pictures import Picture
from extraction.inference.devices import choose_device, choose_precision
from extraction.inference.trunk import Images, Shape, Trunk
from extraction.inference.workers import Workers, batched
from extraction.models.activations import Activations
from extraction.models.cut import Cut
from extraction.models.network import Preprocessing
from extraction.progress import track
from extraction.settings import Hardware

P = TypeVar("P", bound=Picture)
Compute = Callable[[Sequence[P]], Iterable[Arrays]]  # one result a picture, in order

PHOTO_GROUP = 8  # few enough that, beside a GPU, every worker has photos to decode and cluster
ACTIVATION_BATCH = 128
ACTIVATION_BYTES = 2**28  # in memory at a time


class Fingerprint(Struct, frozen=True):
    """Everything but the layer that decides the activations of an image."""

    weights: str
    weights_sha256: str
    structure_sha256: str
    input: Preprocessing
    device: str
    precision: str


class Engine:
    def __init__(self, cut: Cut, hardware: Hardware) -> None:
        self.cut = cut
        self.network = network = cut.network
        self.side = network.side
        self.device = choose_device(hardware.device)
        self.precision = choose_precision(hardware.precision, self.device, cut)
        self.fingerprint = Fingerprint(
            weights=network.weights,
            weights_sha256=network.weights_checksum,
            structure_sha256=network.structure_checksum,
            input=network.preprocessing,
            device=self.device.type,
            precision=self.precision,
        )
        self.cache = Cache(hardware.cache or default_folder())
        self.trunk = Trunk(cut, self.device, getattr(torch, self.precision))
        self.workers = Workers(self.device)

    def load(self, pictures: Sequence[Picture]) -> Tensor:
        """The pictures' views, normalised and on the device: (n, 3, side, side)."""
        return self.normalise(np.stack([picture.view(self.side) for picture in pictures]))

    def normalise(self, views: NDArray[np.uint8]) -> Tensor:
        """Bytes (n, h, w, 3) to the network's input on the device, (n, 3, h, w)."""
        return self.network.preprocessing.normalise(torch.from_numpy(views).to(self.device))

    def grids(self, images: Images) -> NDArray[np.float32]:
        """F of each image: (n, d, h, w), on the host."""
        return self.trunk.activations(images, PHOTO_GROUP).grid.cpu().numpy()

    def pooled(self, images: Images, shape: Shape | None = None) -> NDArray[np.float32]:
        """GAP(F) of each image, resized to `shape` if there is one: (n, d), on the host."""
        return self.trunk.pooled(images, shape).cpu().numpy()

    def activations(self, pictures: Sequence[Picture], keep: bool = True) -> Iterator[Activations]:
        """g of the pictures, in batches on the device. With `keep`, they go through the cache."""
        chunk_size = max(ACTIVATION_BYTES // (4 * math.prod(self.cut.grid_shape)), 1)
        for chunk in batched(pictures, chunk_size):
            if keep:
                entries = self.per_photo("activations", None, chunk, self._to_entries)
            else:
                entries = list(self._in_groups(self._to_entries, None, chunk))
            for batch in batched(entries, ACTIVATION_BATCH):
                yield self._from_entries(batch)

    def per_photo(
        self,
        stage: str,
        settings: object,
        photos: Sequence[P],
        compute: Compute[P],
        group_size: int | None = None,
    ) -> list[Arrays]:
        """Each photo's result, from the cache or else from `compute`.

        The workers call `compute` on a few photos at a time. `stage` names the work, and
        `settings` is all that it depends on besides the photo and the network.
        """
        return self.cached(stage, settings, photos, partial(self._in_groups, compute, group_size))

    def cached(
        self, stage: str, settings: object, photos: Sequence[P], compute: Compute[P]
    ) -> list[Arrays]:
        """As `per_photo`, but `compute` is called here, once, with all the missing photos."""
        section = self.cache_section(stage, settings)
        entries = {}
        for photo in photos:
            if entry := section.get(photo.checksum):
                entries[photo] = entry
        missing = [photo for photo in photos if photo not in entries]
        if missing:
            results = track(compute(missing), stage, len(missing))
            for photo, entry in zip(missing, results, strict=True):
                section.put(photo.checksum, entry)  # at once, so that a killed run resumes
                entries[photo] = entry
        return [entries[photo] for photo in photos]

    def cache_section(self, stage: str, settings: object) -> Cache:
        """Where this network's results for these settings are cached."""
        return self.cache.section(
            stage.replace(" ", "-"),
            msgspec.to_builtins(self.fingerprint),
            self.cut.layer.name,
            str(torch.__version__),
            settings,
        )

    def _in_groups(
        self, compute: Compute[P], size: int | None, photos: Sequence[P]
    ) -> Iterator[Arrays]:
        groups = batched(photos, size or min(self.trunk.batch_size, PHOTO_GROUP))
        for results in self.workers.map(lambda group: list(compute(group)), groups):
            yield from results

    def _to_entries(self, pictures: Sequence[Picture]) -> Iterator[Arrays]:
        batch = self.trunk.activations(self.load(pictures), PHOTO_GROUP)
        for grid, tokens in zip(batch.grid.cpu(), batch.tokens.cpu(), strict=True):
            entry = {"features": grid.numpy().copy()}
            if self.cut.token_count:
                entry["tokens"] = tokens.numpy().copy()
            yield entry

    def _from_entries(self, entries: Sequence[Arrays]) -> Activations:
        def stack(name: str) -> Tensor:
            return torch.from_numpy(np.stack([entry[name] for entry in entries])).to(self.device)

        if self.cut.token_count:
            return Activations(stack("features"), stack("tokens"))
        return Activations.without_tokens(stack("features"))
