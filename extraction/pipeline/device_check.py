"""Comparing a device with the CPU, on sample photos."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from extraction.data.listing import list_files
from extraction.data.samples import write_samples
from extraction.data.selection import select
from extraction.inference.engine import Engine
from extraction.inference.head import build_head
from extraction.methods.interface import default_dictionary
from extraction.methods.steps.factorizing import factorize_rows
from extraction.metrics.deletion import concept_masks
from extraction.models.cut import Cut
from extraction.settings import Hardware

VIEWS = 4  # of each sample class
RANK = 4
TIMING_SECONDS = 3
TOLERANCES = {"float32": 1e-3, "bfloat16": 0.1}  # TF32 would err by more than the first
FITTING_TOLERANCE = 0.02


@dataclass(frozen=True)
class Finding:
    subject: str
    error: float | None = None  # relative to the CPU's result
    limit: float = 0
    problem: str = ""  # why there is no result

    @property
    def passed(self) -> bool:
        return self.error is not None and self.error <= self.limit


class DeviceCheck:
    """Use it within `exact_float32`. It reads and writes below `folder` alone."""

    def __init__(self, cut: Cut, device: str, precision: str, folder: Path) -> None:
        self.engine = Engine(cut, Hardware(device, precision, folder / "cache"))
        self.reference = Engine(cut, Hardware("cpu", "float32", folder / "reference"))
        write_samples(folder / "photos", VIEWS, seed=0)
        files = list_files(folder / "photos")
        self._photos = select(files, len(files), self.reference.cache).photos
        self._images = self.reference.load(self._photos)
        # By the module as it is, so that on a CPU, too, two ways are compared.
        self._activations = cut.activations(self._images.contiguous())

    def findings(self) -> Iterator[Finding]:
        exact, rounded = TOLERANCES["float32"], TOLERANCES[self.engine.precision]
        steps = [
            ("Activations", self._network, rounded),
            ("Patches of another size", self._patches, rounded),
            ("Factorisation and encoding", self._factorisation, FITTING_TOLERANCE),
            ("Deletion masks", self._masks, FITTING_TOLERANCE),
        ]
        if self.engine.network.has_head:
            steps += [("Logits", self._logits, exact), ("Gradients", self._gradients, 10 * exact)]
        for subject, step, limit in steps:
            try:
                ours, expected = (result.cpu() for result in step())
            except Exception as error:  # a device can fail in any way
                yield Finding(subject, problem=f"{type(error).__name__}: {error}".splitlines()[0])
            else:
                yield Finding(subject, float((ours - expected).norm() / expected.norm()), limit)

    def images_per_second(self, engine: Engine) -> float:
        batch = self._images[:1].to(engine.device).expand(engine.trunk.batch_size, -1, -1, -1)
        batches = [batch] * (torch.get_num_threads() if engine.device.type == "cpu" else 1)
        list(engine.workers.map(engine.pooled, batches))  # the first pass chooses the kernels
        start, done = time.perf_counter(), 0
        while time.perf_counter() - start < TIMING_SECONDS:
            done += sum(map(len, engine.workers.map(engine.pooled, batches)))
        return done / (time.perf_counter() - start)

    def _network(self) -> tuple[Tensor, Tensor]:
        [activations] = self.engine.activations(self._photos, keep=False)
        return activations.grid, self._activations.grid

    def _patches(self) -> tuple[Tensor, Tensor]:
        side = self.engine.nearest_side(128)
        crops = self._images[:4, :, : self.engine.side // 3, : self.engine.side // 4]
        ours = self.engine.trunk.pooled(crops.to(self.engine.device), (side, side))
        resized = resize(crops, [side, side], antialias=False).contiguous()
        return ours, self.engine.cut.activations(resized).grid.mean((2, 3))

    def _factorisation(self) -> tuple[Tensor, Tensor]:
        def rebuilt(engine: Engine) -> Tensor:
            grid = self._activations.grid
            rows = grid.permute(0, 2, 3, 1).flatten(0, 2).numpy()
            [factors] = factorize_rows(engine, rows, [RANK], seed=0)
            dictionary = default_dictionary(engine.cut)(factors.directions.to(engine.device))
            return dictionary.decode_grid(dictionary.encode_grid(grid.to(engine.device)))

        return rebuilt(self.engine), rebuilt(self.reference)

    def _masks(self) -> tuple[Tensor, Tensor]:
        maps = torch.rand(16, 7, 7, generator=torch.Generator().manual_seed(0))
        ours = concept_masks(maps.to(self.engine.device), self.engine.side)
        return ours.float().mean(0), concept_masks(maps, self.engine.side).float().mean(0)

    def _logits(self) -> tuple[Tensor, Tensor]:
        head, network = build_head(self.engine.cut, self.engine.device), self.engine.network
        ours = head.logits(self._activations[:4].to(self.engine.device))
        return ours, network.require_head().logits(network.module, self._images[:4].contiguous())

    def _gradients(self) -> tuple[Tensor, Tensor]:
        ours, expected = (
            build_head(engine.cut, engine.device).gradients(
                self._activations[:2].to(engine.device), [0]
            )
            for engine in (self.engine, self.reference)
        )
        return ours, expected
