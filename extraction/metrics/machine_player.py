"""A machine plays the matching game, as a pilot before people are paid. Not a human result."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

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
from extraction.inference.workers import batched
from extraction.metrics.questions import draw_questions
from extraction.models.network import Preprocessing
from extraction.progress import track
from extraction.shared.matching import PATCH_RANKS, machine_score

EMBEDDER = "vit_small_patch14_dinov2.lvd142m"  # independent of the networks that are explained
SIDE = 112
WIDTH = 384  # of an embedding
BATCH = 16


class MachinePlayer:
    """Picks the group whose DINOv2 embeddings have the highest mean cosine to the example's."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def with_embeddings(self, bundle: Bundle) -> Bundle:
        """The bundle, with a vector for each patch that a game can show."""
        embeddings = safetensors.numpy.save(self._embeddings(bundle))
        return Bundle(bundle.manifest, {**bundle.files, EMBEDDINGS: embeddings})

    def score(self, bundle: Bundle, questions: int, seed: int) -> float:
        """The share of `questions` that it answers rightly."""
        drawn = draw_questions(bundle.manifest, questions, np.random.default_rng(seed))
        embeddings = self._embeddings(bundle)
        vectors = {file: embeddings[checksum] for file, checksum in _checksums(bundle).items()}
        scores = []
        for question in drawn:
            groups = [[vectors[patch.file] for patch in group] for group in question.groups]
            scores.append(machine_score(vectors[question.example.file], groups))
        return fmean(scores)

    def embed(self, images: Sequence[bytes]) -> Vectors:
        """Unit vectors, (n, WIDTH)."""
        config = timm.data.resolve_model_data_config(self._embedder)
        preprocessing = Preprocessing(SIDE, config["mean"], config["std"])
        batches = batched(images, BATCH)
        vectors = []
        for batch in track(batches, "embedding patches", len(batches), unit="batch"):
            views = torch.from_numpy(np.stack([_view(image) for image in batch]))
            with torch.inference_mode(), onednn.DenseLayers():
                embedded = self._embedder(preprocessing.normalise(views.to(self._device)))
            vectors.append(embedded.cpu().numpy())
        return unit_rows(np.concatenate(vectors))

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
            embedder: nn.Module = timm.create_model(EMBEDDER, pretrained=True, img_size=SIDE)
        except Exception as error:
            raise ExtractionError(f"Cannot load {EMBEDDER} from huggingface.co: {error}") from error
        return embedder.to(self._device).eval()


def _stored_embeddings(bundle: Bundle) -> dict[str, Vectors]:
    """Those that are still unit vectors of the embedder's width."""
    try:
        stored = safetensors.numpy.load(bundle.files[EMBEDDINGS])
    except (SafetensorError, KeyError):
        return {}
    return {
        checksum: vector
        for checksum, vector in stored.items()
        if vector.shape == (WIDTH,) and abs(math.hypot(*vector.tolist()) - 1) < 1e-5
    }


def _checksums(bundle: Bundle) -> dict[str, str]:
    """Of each patch file that a game can show."""
    files = (patch.file for concept in bundle.concepts for patch in concept.patches[:PATCH_RANKS])
    return {file: hashlib.sha256(bundle.files[file]).hexdigest() for file in files}


def _view(content: bytes) -> View:
    patch = Example.from_bytes(content).image(at_least=2 * SIDE)
    return np.array(resize(patch, [SIDE, SIDE], InterpolationMode.BICUBIC))
