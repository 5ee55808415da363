"""CRAFT's importance beside craft-xai's, a local explanation, and c-deletion beside bare passes.

python benchmarks/explanation_speed.py BUNDLES_OF_ONE_CLASS PHOTOS_OF_THAT_CLASS [--peer]

--peer needs `pip install --no-deps craft-xai==0.0.3`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import torch
from craft_peer import craft_xai

from extraction import Explainer, bundle
from extraction.attribution.sobol import Sobol
from extraction.data.listing import list_files
from extraction.data.pictures import Photo
from extraction.data.selection import select
from extraction.inference.engine import Engine
from extraction.inference.head import build_head
from extraction.metrics.deletion import c_deletion
from extraction.models.hooks import UpToLayer
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.explainer import open_dictionary
from extraction.pipeline.stored.network import class_index_of, open_engine
from extraction.settings import Hardware

BARE_BATCHES = 100


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_explanations(folder: Path, photos: list[Path], scratch: Path) -> None:
    start = time.perf_counter()
    explainer = Explainer(folder, cache=scratch)
    ready = time.perf_counter() - start

    def with_figure(photo: Path) -> None:
        explainer.explain(photo).save(scratch / "figure.png")

    numbers = [seconds(partial(explainer.explain, photo)) for photo in photos[:5]]
    drawn = [seconds(partial(with_figure, photo)) for photo in photos[5:10]]
    print(
        f"{folder.name}: ready in {ready:.1f} s; an explanation in {median(numbers):.2f} s "
        f"(the first {numbers[0]:.2f} s), {median(drawn):.2f} s with its figure"
    )


def peer_seconds(engine: Engine, photos: list[Photo], class_index: int) -> float:
    """`estimate_importance` alone, on photos that are already decoded."""
    images = engine.load(photos).contiguous()
    head = engine.cut.head()
    trunk = UpToLayer(engine.network.module, engine.cut.layer)
    peer = craft_xai(trunk, head)
    peer.fit(images[:10])
    taken = seconds(lambda: peer.estimate_importance(images, class_index))
    trunk.release()
    return taken


def bare_rate(engine: Engine, photos: list[Photo]) -> float:
    """Images a second through the trunk, with nothing else to do."""
    batch = engine.load(photos[: engine.trunk.batch_size])
    taken = seconds(lambda: list(engine.workers.map(engine.pooled, [batch] * BARE_BATCHES)))
    return len(batch) * BARE_BATCHES / taken


def time_craft(folder: Path, files: list[Path], scratch: Path, count: int, peer: bool) -> None:
    stored = StoredBundle(bundle.load(folder))
    engine = open_engine(stored, None, Hardware(cache=scratch))
    head = build_head(engine.cut, engine.device)
    photos = select(files, count, engine.cache).photos
    class_index = class_index_of(stored, engine.network.labels)
    directions = stored.directions(engine.cut.channels)
    assert directions is not None
    assert class_index is not None
    dictionary = open_dictionary(stored, engine, directions)
    sobol = Sobol(head, dictionary, list(range(len(directions))), seed=0)

    def attribute() -> torch.Tensor:
        batches = engine.activations(photos)
        return torch.cat([sobol.attribute(batch, [class_index]).maps for batch in batches])

    bare_before = bare_rate(engine, photos)
    cold, cached = seconds(attribute), seconds(attribute)
    print(f"Sobol importance of {count} photos: {cold:.2f} s; from the cache {cached:.2f} s")

    maps = attribute()
    batch_sizes = []
    run_trunk = engine.trunk.activations

    def counted(images: torch.Tensor) -> object:
        batch_sizes.append(len(images))
        return run_trunk(images)

    with patch.object(engine.trunk, "activations", counted):
        taken = seconds(lambda: c_deletion(engine, head, photos, maps, class_index, seed=0))
    rate, bare = sum(batch_sizes) / taken, max(bare_before, bare_rate(engine, photos))
    print(f"c-deletion: {rate:.1f} of {bare:.1f} images/s ({rate / bare:.0%})", flush=True)
    if peer:
        theirs = peer_seconds(engine, photos, class_index)
        print(f"craft-xai: {theirs:.1f} s; {theirs / cold:.1f}x, cached {theirs / cached:.0f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--peer", action="store_true")
    options = parser.parse_args()
    files = list_files(options.photos)
    with tempfile.TemporaryDirectory() as scratch:
        for folder in bundle.find(options.bundles):
            time_explanations(folder, files, Path(scratch))
        time_craft(options.bundles / "craft", files, Path(scratch), options.count, options.peer)


if __name__ == "__main__":
    main()
