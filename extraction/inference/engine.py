"""One cut network on one device, run on photos, with each photo's results kept in the cache."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec
import numpy as np
import torch
from msgspec import Struct
from numpy.typing import NDArray
from torch import Tensor

from extraction.data.cache import Arrays, Cache, default_folder
from extraction.data.pictures import Picture
from extraction.inference.devices import choose_device, device_name
from extraction.inference.precision import choose_precision
from extraction.inference.trunk import Images, Shape, Trunk
from extraction.inference.workers import Workers, batched
from extraction.models.activations import Activations
from extraction.models.cut import SIDE_STEP, Cut
from extraction.models.network import IMAGENET, Preprocessing
from extraction.progress import track
from extraction.settings import Hardware

type Compute[P: Picture] = Callable[[Sequence[P]], Iterable[Arrays]]  # one each, in order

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
        self._device_name = device_name(self.device)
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
        self.shared = self  # whose cached results every method may use
        self._code: str | None = None

    def for_code(self, checksum: str | None) -> Engine:
        """The same engine, whose `per_photo` and `cached` keep results apart for this code."""
        engine = copy.copy(self)
        engine._code = checksum
        return engine

    def nearest_side(self, side: int) -> int:
        """A side that the network takes, for one that is given per 224 pixels of its input."""
        smallest = self.cut.smallest_side
        if smallest is None:
            return self.side
        return max(round(side * self.side / IMAGENET.side / SIDE_STEP) * SIDE_STEP, smallest)

    def load(self, pictures: Sequence[Picture]) -> Tensor:
        """The pictures' views, normalised and on the device: (n, 3, side, side)."""
        return self.network.preprocessing.normalise(self.upload(pictures))

    def upload(self, pictures: Sequence[Picture]) -> Tensor:
        """The pictures' views as bytes on the device: (n, side, side, 3)."""
        views = self.workers.on_host(lambda picture: picture.view(self.side), pictures)
        return torch.from_numpy(np.stack(list(views))).to(self.device)

    def normalise(self, views: NDArray[np.uint8]) -> Tensor:
        """Bytes (n, h, w, 3) to the network's input on the device, (n, 3, h, w)."""
        return self.network.preprocessing.normalise(torch.from_numpy(views).to(self.device))

    def grids(self, images: Images) -> NDArray[np.float32]:
        """F of each image: (n, d, h, w), on the host."""
        return self.trunk.activations(images).grid.cpu().numpy()

    def pooled(self, images: Images, shape: Shape | None = None) -> NDArray[np.float32]:
        """GAP(F) of each image, resized to `shape` if there is one: (n, d), on the host."""
        return self.trunk.pooled(images, shape).cpu().numpy()

    def activations(self, pictures: Sequence[Picture], keep: bool = True) -> Iterator[Activations]:
        """g of the pictures, in batches on the device. With `keep`, they go through the cache."""
        chunk_size = max(ACTIVATION_BYTES // (4 * math.prod(self.cut.grid_shape)), 1)
        for chunk in batched(pictures, chunk_size):
            if keep:
                entries = self.shared.per_photo("activations", None, chunk, self._to_entries)
            else:
                entries = list(self._in_groups(self._to_entries, None, chunk))
            for batch in batched(entries, ACTIVATION_BATCH):
                yield self._from_entries(batch)

    def per_photo[P: Picture](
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

    def cached[P: Picture](
        self, stage: str, settings: object, photos: Sequence[P], compute: Compute[P]
    ) -> list[Arrays]:
        """As `per_photo`, but `compute` is called here, once, with all the missing photos."""
        section = self.cache_section(stage, settings)
        entries = {}
        for photo in photos:
            if entry := section.get(photo.view_key):
                entries[photo] = entry
        missing = [photo for photo in photos if photo not in entries]
        if missing:
            results = track(compute(missing), stage, len(missing))
            for photo, entry in zip(missing, results, strict=True):
                # At once, so that a killed run resumes; and anew, since the batch may have shrunk.
                self.cache_section(stage, settings).put(photo.view_key, entry)
                entries[photo] = entry
        return [entries[photo] for photo in photos]

    def cache_section(self, stage: str, settings: object) -> Cache:
        """Where this network's results for these settings are cached."""
        return self.cache.section(
            stage.replace(" ", "-"),
            msgspec.to_builtins(self.fingerprint),
            self.cut.layer.name,
            # These three decide the rounding.
            str(torch.__version__),
            self._device_name,
            self.trunk.batch_size,
            settings if self._code is None else (settings, self._code),
        )

    def _in_groups[P: Picture](
        self, compute: Compute[P], size: int | None, photos: Sequence[P]
    ) -> Iterator[Arrays]:
        groups = batched(photos, size or self.trunk.batch_size)
        for results in self.workers.map(lambda group: list(compute(group)), groups):
            yield from results

    def _to_entries(self, pictures: Sequence[Picture]) -> Iterator[Arrays]:
        batch = self.trunk.activations(self.load(pictures))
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
