"""torchvision's classifiers and their weights, by name."""

import difflib
from dataclasses import dataclass
from functools import cache

from torch import nn
from torchvision import models

from extraction.errors import ExtractionError
from extraction.models.network import Preprocessing

PREFIX = "torchvision:"
WITH_AUXILIARY_HEADS = ("inception_v3", "googlenet")  # which serve only in training


@dataclass(frozen=True)
class ZooEntry:
    architecture: str
    weights: models.WeightsEnum

    @property
    def name(self) -> str:
        """Never `DEFAULT`, which can mean other weights in another release of torchvision."""
        return f"{PREFIX}{self.architecture}.{self.weights.name}"

    @property
    def preprocessing(self) -> Preprocessing:
        transforms = self.weights.transforms()
        return Preprocessing(transforms.crop_size[0], tuple(transforms.mean), tuple(transforms.std))

    def build_pretrained(self) -> nn.Module:
        try:
            module: nn.Module = models.get_model(self.architecture, weights=self.weights)
        except Exception as error:
            raise ExtractionError(
                f"Cannot load the weights of {self.name}: {error}\nThey are downloaded once, from "
                f"{self.weights.url}. You can also give that file with --weights."
            ) from error
        return module

    def build_untrained(self) -> nn.Module:
        options: dict[str, bool] = {}
        if self.architecture in WITH_AUXILIARY_HEADS:
            # With its weights, torchvision also turns on `transform_input`, which they expect.
            options.update(aux_logits=False, transform_input=True, init_weights=False)
        module: nn.Module = models.get_model(self.architecture, **options)
        return module


def find(name: str) -> ZooEntry | None:
    """By `resnet50`, `resnet50.IMAGENET1K_V1` or `ResNet50_Weights.IMAGENET1K_V1`, in any case."""
    return _entries().get(name.removeprefix(PREFIX).casefold())


def require(name: str) -> ZooEntry:
    entry = find(name)
    if entry is None:
        names = {known.name.casefold(): known.name for known in _entries().values()}
        close = difflib.get_close_matches(name.casefold(), names, n=4, cutoff=0)
        raise ExtractionError(
            f"torchvision has no classifier {name.removeprefix(PREFIX)!r}. "
            f"The nearest are: {', '.join(names[key] for key in close)}."
        )
    return entry


@cache
def _entries() -> dict[str, ZooEntry]:
    entries = {}
    for architecture in models.list_models(module=models):
        all_weights = models.get_model_weights(architecture)
        entries[architecture] = ZooEntry(architecture, all_weights.DEFAULT)
        for tag, weights in all_weights.__members__.items():
            for stem in (architecture, all_weights.__name__):
                entries[f"{stem}.{tag}".casefold()] = ZooEntry(architecture, weights)
    return entries
