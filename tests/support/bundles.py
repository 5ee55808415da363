"""Synthetic bundles, in which a concept is a colour that a test can read off a tile."""

import hashlib
import io
import json
from random import Random

import numpy as np
import safetensors.numpy
from PIL import Image

from extraction.bundle import EMBEDDINGS, FIDELITY, IMPORTANCES, Bundle, Concept, Manifest, Patch

COLOURS = [
    (220, 30, 30),
    (30, 180, 30),
    (30, 30, 220),
    (230, 220, 30),
    (30, 30, 30),
    (200, 30, 220),
]


def make_bundle(
    method="abc", class_name="church", concepts=5, patches=30, photos=120, shaped=False, **fields
):
    rng = Random(f"{method}/{class_name}{fields.get('layer', '')}")
    files, listed = {}, []
    for number in range(concepts):
        best = []
        for rank in range(patches):
            size = (48, 48) if method == "craft" else (rng.randint(30, 60), rng.randint(30, 60))
            if shaped and method != "craft":  # each concept has a shape of its best
                size = (30 + 15 * number, 50)
            noise = Image.frombytes("RGB", (6, 6), rng.randbytes(108)).resize(size)
            buffer = io.BytesIO()
            Image.blend(Image.new("RGB", size, COLOURS[number]), noise, 0.15).save(buffer, "JPEG")
            file = f"patches/{number}-{rank}.jpg"
            files[file] = buffer.getvalue()
            source = f"{class_name}/{rng.randrange(photos)}.jpg"
            best.append(Patch(file, source, (0, 0, *size), float(patches - rank)))
        listed.append(Concept(f"{class_name}_{number}", best, 0.7))
    fields = {"model": "resnet50", "layer": "layer4", "class_index": 497, **fields}
    manifest = Manifest(format=1, method=method, class_name=class_name, concepts=listed, **fields)
    return Bundle(manifest, files)


def as_evaluated(bundle):
    """Concept j has the importance j + 1, of alternating sign, and an embedding of its own."""
    concepts = bundle.concepts
    estimates = {
        concept.name: dict.fromkeys(("mean", "low", "high"), (j + 1) * (-1) ** j)
        for j, concept in enumerate(concepts)
    }
    alike = {name: {"mean": 1, "low": 1, "high": 1} for name in estimates}
    vectors = {
        hashlib.sha256(bundle.files[patch.file]).hexdigest(): np.eye(6, dtype=np.float32)[j]
        for j, concept in enumerate(concepts)
        for patch in concept.patches
    }
    found = {
        IMPORTANCES: json.dumps({"weight": alike, bundle.manifest.explainer: estimates}).encode(),
        FIDELITY: json.dumps({"fidelity": len(bundle.manifest.method) / 10, "faith": 0.5}).encode(),
        EMBEDDINGS: safetensors.numpy.save(vectors),
    }
    return Bundle(bundle.manifest, {**bundle.files, **found})


def write_bundles(
    folder, methods=("abc", "craft"), classes=("church", "daisy"), evaluated=False, **options
):
    for method in methods:
        if evaluated:
            run = {"parameters": {"rank": 25 if "r25" in method else 10}, "max_images": 120}
            options |= {"explainer": "sobol", "algorithm": method.partition("-")[0], "run": run}
        for class_name in classes:
            made = make_bundle(method, class_name, **options)
            (as_evaluated(made) if evaluated else made).save(folder / class_name / method)
    return folder


def colour_of(tile):
    """The number of the concept whose colour is at the centre of a tile's bytes."""
    pixel = Image.open(io.BytesIO(tile)).getpixel((96, 96))
    gaps = [sum(abs(a - b) for a, b in zip(pixel, colour, strict=True)) for colour in COLOURS]
    return gaps.index(min(gaps))


def write_plain(folder, class_name="Church", method="My Method"):
    made = make_bundle("mine", concepts=4, patches=24)
    for concept in made.concepts:
        (place := folder / method / class_name / concept.name).mkdir(parents=True)
        for rank, patch in enumerate(concept.patches):
            (place / f"{rank}.JPG").write_bytes(made.files[patch.file])
    return folder
