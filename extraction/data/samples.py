"""Sample classes: seeded random views of four photos in scikit-image and scikit-learn."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageEnhance, ImageOps

SIDE = 224
SCIKIT_IMAGE = Path(skimage.data.data_dir)
# Found without importing scikit-learn, which takes a second.
SCIKIT_LEARN = Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/images")))
# Each folder is named for the ImageNet class that networks see in its photo.
SOURCES = {
    "espresso": SCIKIT_IMAGE / "coffee.png",
    "egyptian_cat": SCIKIT_IMAGE / "chelsea.png",
    "moped": SCIKIT_IMAGE / "motorcycle_left.png",
    "bell_cote": SCIKIT_LEARN / "china.jpg",
}


def write_samples(out: Path, views: int, seed: int) -> None:
    for number, (name, file) in enumerate(SOURCES.items()):
        with Image.open(file) as original:
            photo = original.convert("RGB")
        rng = np.random.default_rng([seed, number])
        (out / name).mkdir(parents=True, exist_ok=True)
        for view in range(views):
            _random_view(photo, rng).save(out / name / f"view-{view:03d}.jpg", quality=92)


def _random_view(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    side = min(photo.size) * rng.uniform(0.6, 1.0)
    left, top = (rng.uniform(0, length - side) for length in photo.size)
    view = photo.resize((SIDE, SIDE), box=(left, top, left + side, top + side))
    if rng.random() < 0.5:
        view = ImageOps.mirror(view)
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        view = enhancer(view).enhance(rng.uniform(0.8, 1.2))
    return view
