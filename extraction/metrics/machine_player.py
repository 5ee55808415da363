"""A machine plays the matching game, as a pilot before people are paid. Not a human result."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import safetensors.numpy
import timm
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import nn

from extraction import onednn
from extraction.bundle import EMBEDDINGS, Bundle, Manifest, Patch
from extraction.errors import ExtractionError
from extraction.inference.engine import batched
from extraction.methods.findings import Vectors, unit_rows
from extraction.photos import Example
from extraction.progress import track

EMBEDDER = "vit_small_patch14_dinov2.lvd142m"  # independent of the networks that are explained
SIDE = 112
WIDTH = 384  # of an embedding
PATCH_RANKS = 50
GROUPS, GROUP_SIZE = 3, 5
ATTEMPTS_PER_QUESTION = 20


@dataclass(frozen=True)
class DrawnQuestion:
    example: Patch
    groups: list[list[Patch]]  # the right one first


class MachinePlayer:
    """Picks the group whose DINOv2 embeddings have the highest mean cosine to the example's."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def with_embeddings(self, bundle: Bundle) -> Bundle:
        """The bundle, with a vector for each patch that a game can show."""
        return Bundle(
            bundle.manifest,
            {**bundle.files, EMBEDDINGS: safetensors.numpy.save(self._by_checksum(bundle))},
        )

    def score(self, bundle: Bundle, questions: int, seed: int) -> float:
        """The share of `questions` that it answers rightly."""
        drawn = draw_questions(bundle.manifest, questions, np.random.default_rng(seed))
        known = self._by_checksum(bundle)
        vectors = {file: known[checksum] for file, checksum in _checksums(bundle).items()}
        examples = np.array([vectors[question.example.file] for question in drawn])
        centres = np.array(
            [[sum(vectors[p.file] for p in group) for group in one.groups] for one in drawn]
        )
        cosines = np.einsum("qd,qgd->qg", examples, centres)
        is_best = cosines == cosines.max(1, keepdims=True)
        return float((is_best[:, 0] / is_best.sum(1)).mean())  # a tie is a guess

    def embed(self, images: Sequence[bytes]) -> Vectors:
        """Unit vectors, (n, 384)."""
        vectors = []
        config = timm.data.resolve_model_data_config(self._embedder)
        mean, std = torch.tensor([config["mean"], config["std"]], device=self._device)
        batches = batched(images, 16)
        for batch in track(batches, "embedding patches", len(batches), unit="batch"):
            pixels = torch.from_numpy(np.stack([_pixels(image) for image in batch]))
            normalised = (pixels.to(self._device) / 255 - mean) / std
            with torch.inference_mode(), onednn.DenseLayers():
                vectors.append(self._embedder(normalised.permute(0, 3, 1, 2)).cpu().numpy())
        return unit_rows(np.concatenate(vectors))

    def _by_checksum(self, bundle: Bundle) -> dict[str, Vectors]:
        """Those that the bundle holds already are not embedded again."""
        files = {checksum: file for file, checksum in _checksums(bundle).items()}
        try:
            known = safetensors.numpy.load(bundle.files.get(EMBEDDINGS, b""))
        except (SafetensorError, KeyError):
            known = {}
        known = {checksum: vector for checksum, vector in known.items() if _is_sound(vector)}
        if missing := sorted(files.keys() - known.keys()):
            vectors = self.embed([bundle.files[files[checksum]] for checksum in missing])
            known.update(zip(missing, vectors, strict=True))
        return {checksum: known[checksum] for checksum in files}

    @cached_property
    def _embedder(self) -> nn.Module:
        try:
            embedder: nn.Module = timm.create_model(EMBEDDER, pretrained=True, img_size=SIDE)
        except Exception as error:
            raise ExtractionError(f"Cannot load {EMBEDDER} from huggingface.co: {error}") from error
        return embedder.to(self._device).eval()


def _is_sound(vector: Vectors) -> bool:
    """Whether a stored embedding is still a unit vector of the embedder's."""
    return vector.shape == (WIDTH,) and abs(math.hypot(*vector.tolist()) - 1) < 1e-5


def _checksums(bundle: Bundle) -> dict[str, str]:
    files = (patch.file for concept in bundle.concepts for patch in concept.patches[:PATCH_RANKS])
    return {file: hashlib.sha256(bundle.files[file]).hexdigest() for file in files}


def draw_questions(manifest: Manifest, count: int, rng: np.random.Generator) -> list[DrawnQuestion]:
    """Three concepts and 16 photos a question; each concept is the right one equally often."""
    concepts = [concept.patches[:PATCH_RANKS] for concept in manifest.concepts]
    if len(concepts) < GROUPS:
        raise ExtractionError(f"A question needs {GROUPS} concepts, and there are {len(concepts)}.")
    questions = []
    for number in range(count):
        right = number % len(concepts)
        for _ in range(ATTEMPTS_PER_QUESTION):
            others = rng.choice(np.delete(np.arange(len(concepts)), right), GROUPS - 1, False)
            if question := _draw([concepts[i] for i in (right, *others)], manifest, rng):
                questions.append(question)
                break
    if not questions:
        raise ExtractionError("The concepts come from too few different photos to fill a question.")
    return questions


def _draw(
    concepts: list[list[Patch]], manifest: Manifest, rng: np.random.Generator
) -> DrawnQuestion | None:
    photos = set()
    groups = []
    for patches, size in zip(concepts, (GROUP_SIZE + 1, GROUP_SIZE, GROUP_SIZE), strict=True):
        group: list[Patch] = []
        for index in rng.permutation(len(patches)).tolist():
            photo = manifest.photo_of(patches[index])
            if photo not in photos:
                photos.add(photo)
                group.append(patches[index])
                if len(group) == size:
                    break
        else:
            return None
        groups.append(group)
    return DrawnQuestion(groups[0].pop(0), groups)


def _pixels(image: bytes) -> np.ndarray:
    patch = Example.of(image).image(at_least=2 * SIDE)
    return np.array(patch.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
