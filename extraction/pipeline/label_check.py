"""Whether the network takes a class's photos for that class."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from extraction import onednn
from extraction.data.cache import Arrays
from extraction.data.pictures import Photo
from extraction.inference.engine import Engine
from extraction.inference.precision import exact_float32

SAMPLE_SIZES = (8, 24)  # the larger sample only confirms a doubt
MIN_SHARE = 0.2


@exact_float32()
def label_warning(engine: Engine, photos: Sequence[Photo], class_index: int | None) -> str | None:
    """A warning if the class is rarely the top prediction on a sample of its photos."""
    if class_index is None:
        return None
    network = engine.network

    def predict(group: Sequence[Photo]) -> Iterator[Arrays]:
        views = np.stack([photo.view(engine.side) for photo in group])
        images = network.preprocessing.normalise(torch.from_numpy(views)).contiguous()
        with torch.inference_mode(), onednn.DenseLayers():
            logits = network.require_head().logits(network.module, images)
        return ({"top": top.numpy()} for top in logits.argmax(1, keepdim=True))

    for size in SAMPLE_SIZES:
        entries = engine.per_photo("predictions", None, photos[:size], predict)
        votes = Counter(entry["top"].item() for entry in entries)
        if votes[class_index] >= MIN_SHARE * len(entries):
            return None
    describe = engine.network.labels.describe
    favourite, count = votes.most_common(1)[0]
    return (
        f"The label is probably wrong: the network predicts class {describe(class_index)} for "
        f"only {votes[class_index]} of {len(entries)} sampled photos, "
        f"and {describe(favourite)} for {count}."
    )
