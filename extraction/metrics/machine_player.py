"""A machine plays the matching game, as a pilot before people are paid. Not a human result."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import safetensors.numpy
import timm
import torch
from safetensors import SafetensorError
from torch import nn
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2.functional import resize

from extraction import onednn
from extraction.bundle import EMBEDDINGS, Bundle
from extraction.data.pictures import Example, View
from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.errors import ExtractionError
from extraction.inference.memory import Batches
from extraction.inference.precision import exact_float32
from extraction.inference.workers import Workers, batched
from extraction.metrics.players import play, shown_files
from extraction.metrics.questions import draw_questions
from extraction.models import hub
from extraction.models.network import Preprocessing
from extraction.progress import track

EMBEDDER = "vit_small_patch14_dinov2.lvd142m"  # independent of the networks that are explained
SIDE = 112
WIDTH = 384  # of an embedding
BATCH = 16


class MachinePlayer:
    """Picks the group whose DINOv2 embeddings have the highest mean cosine to the example's."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._workers = Workers(device)
        self._batches = Batches(BATCH)

    def with_embeddings(self, bundle: Bundle) -> Bundle:
        """The bundle, with a vector for each patch that a game can show."""
        embeddings = safetensors.numpy.save(self._embeddings(bundle))
        return Bundle(bundle.manifest, {**bundle.files, EMBEDDINGS: embeddings})

    def score(self, bundle: Bundle, questions: int, seed: int) -> float:
        """The share of `questions` that it answers rightly."""
        drawn = draw_questions(bundle.manifest, questions, np.random.default_rng(seed))
        return play(drawn, self.vectors(bundle)).percent / 100

    def vectors(self, bundle: Bundle) -> dict[str, Vectors]:
        """By a patch's file."""
        embeddings = self._embeddings(bundle)
        return {file: embeddings[checksum] for file, checksum in _checksums(bundle).items()}

    @exact_float32()
    def embed(self, images: Sequence[bytes]) -> Vectors:
        """Unit vectors, (n, WIDTH)."""
        embedder = self._embedder
        config = timm.data.resolve_model_data_config(embedder)
        preprocessing = Preprocessing(SIDE, config["mean"], config["std"])

        def embed_group(group: Sequence[bytes]) -> Vectors:
            views = torch.from_numpy(np.stack(list(self._workers.on_host(_view, group))))
            inputs = preprocessing.normalise(views.to(self._device))
            with torch.inference_mode(), onednn.DenseLayers():
                parts = self._batches.map(lambda part: embedder(inputs[part]), len(inputs))
            return torch.cat(parts).cpu().numpy()

        groups = batched(images, self._batches.size)
        results = self._workers.map(embed_group, groups)
        return unit_rows(
            np.concatenate([*track(results, "embedding patches", len(groups), "batch")])
        )

    def _embeddings(self, bundle: Bundle) -> dict[str, Vectors]:
        """By the checksum of a patch's file. Those that the bundle holds are not made again."""
        files = {checksum: file for file, checksum in _checksums(bundle).items()}
        embeddings = _stored_embeddings(bundle)
        if missing := sorted(files.keys() - embeddings.keys()):
            vectors = self.embed([bundle.files[files[checksum]] for checksum in missing])
            embeddings.update(zip(missing, vectors, strict=True))
        return {checksum: embeddings[checksum] for checksum in files}

    @cached_property
    def _embedder(self) -> nn.Module:
        """Loaded only if some patch has no embedding yet."""
        try:
            embedder = hub.create_model(EMBEDDER, pretrained=True, img_size=SIDE)
        except Exception as error:
            raise ExtractionError(f"Cannot load {EMBEDDER} from huggingface.co: {error}") from error
        return embedder.to(self._device).eval()


def _stored_embeddings(bundle: Bundle) -> dict[str, Vectors]:
    """Those that are still unit vectors of the embedder's width."""
    try:
        stored = safetensors.numpy.load(bundle.files[EMBEDDINGS])
    except SafetensorError, KeyError:
        return {}
    return {
        checksum: vector
        for checksum, vector in stored.items()
        if vector.shape == (WIDTH,) and abs(math.hypot(*vector.tolist()) - 1) < 1e-5
    }


def _checksums(bundle: Bundle) -> dict[str, str]:
    """Of each patch file that a game can show."""
    return {file: hashlib.sha256(bundle.files[file]).hexdigest() for file in shown_files(bundle)}


def _view(content: bytes) -> View:
    patch = Example.from_bytes(content).image(at_least=2 * SIDE)
    return np.array(resize(patch, [SIDE, SIDE], InterpolationMode.BICUBIC))
