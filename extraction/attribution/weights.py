"""Each concept's weight, times how much of it an image holds, as in ICE (Zhang et al., 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from extraction.attribution.interface import Attribution, attribution_of_components
from extraction.dictionaries.interface import Dictionary
from extraction.inference.head import Head
from extraction.models.activations import Activations
from extraction.shared.measures import WEIGHT


@dataclass(frozen=True)
class Weights:
    head: Head
    dictionary: Dictionary
    components: list[int]  # the directions that are concepts
    measure: str = WEIGHT

    def attribute(self, activations: Activations, classes: Sequence[int]) -> Attribution:
        maps = self.dictionary.encode_grid(activations.grid)
        weights = concept_weights(self.head, activations, self.dictionary.directions, classes)
        contributions = maps.mean((2, 3))[..., None] * weights
        shown = self.dictionary.presence(activations.grid, maps)
        return attribution_of_components(
            self.dictionary, self.components, shown, contributions, weights
        )


def concept_weights(
    head: Head, activations: Activations, directions: Tensor, classes: Sequence[int]
) -> Tensor:
    """The derivative of each logit along H_j, added at all positions: (n, r, classes)."""
    gradients = head.gradients(activations, classes).sum((3, 4))
    return torch.einsum("nkd,dr->nrk", gradients, directions)
