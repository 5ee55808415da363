"""`fit`, the Python interface to extraction."""

import os
import warnings
from pathlib import Path

from torch import nn

from extraction.bundle import Bundle
from extraction.inference.engine import Engine
from extraction.methods.interface import Method
from extraction.methods.registry import method_named
from extraction.models.labels import Labels
from extraction.models.loading import load_cut
from extraction.pipeline.extract.fitting import Fit, FitRequest
from extraction.settings import Hardware, Model, Sampling


def fit(
    photos: str | Path,
    method: str | Method = "abc",
    model: str | nn.Module | Model = "resnet50",
    *,
    negatives: str | Path | None = None,
    label: str | int | None = None,
    name: str | None = None,
    max_images: int = Sampling.max_images,
    seed: int = Sampling.seed,
    device: str = Hardware.device,
    precision: str = Hardware.precision,
    cache: str | Path | None = None,
) -> Bundle:
    """The concepts of the one class whose photos are in the folder `photos`.

    `label` names the class where the folder's name does not. ABC needs `negatives`, a folder of
    unrelated photos. `name` is what the bundle is called.
    A module given as `model` is copied, not changed.
    """
    if isinstance(method, str):
        method = method_named(method)()
    if not isinstance(model, Model):
        model = Model(model)
    folder = Path(os.path.abspath(photos))
    cut = load_cut(model)
    request = FitRequest(
        folder=folder,
        class_index=_class_index(cut.network.labels, folder.name if label is None else label),
        method=method,
        sampling=Sampling(max_images=max_images, seed=seed),
        negative_folders=(Path(os.path.abspath(negatives)),) if negatives else (),
        given_name=name,
    )
    engine = Engine(cut, Hardware(device, precision, Path(cache) if cache else None))
    return Fit(request, engine, warnings.warn).run()


def _class_index(labels: Labels, label: str | int) -> int | None:
    if isinstance(label, int) and 0 <= label < len(labels.names):
        return label
    return labels.index_of(str(label))
