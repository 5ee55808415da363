"""The total Sobol index of each concept for a logit, as in CRAFT (Fel et al., 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from extraction.attribution.interface import Attribution, attribution_of_components
from extraction.attribution.total_indices import total_indices
from extraction.dictionaries.interface import Dictionary
from extraction.inference.head import GeneralHead, Head, LinearHead
from extraction.models.activations import Activations
from extraction.progress import track
from extraction.shared.measures import SOBOL


@dataclass(frozen=True)
class Sobol:
    head: Head
    dictionary: Dictionary
    components: list[int]  # the directions that are concepts
    seed: int
    measure: str = SOBOL

    def attribute(self, activations: Activations, classes: Sequence[int]) -> Attribution:
        maps = self.dictionary.encode_grid(activations.grid)
        if isinstance(self.head, LinearHead):
            indices = self._exact(self.head, maps, classes)
        else:
            photos = track(activations.split(1), "Sobol indices", len(maps))
            indices = torch.stack(
                [
                    self._sampled(self.head, photo, photo_maps, classes)
                    for photo, photo_maps in zip(photos, maps, strict=True)
                ]
            ).to(maps.device)
        shown = self.dictionary.presence(activations.grid, maps)
        return attribution_of_components(self.dictionary, self.components, shown, indices, indices)

    def _exact(self, head: LinearHead, maps: Tensor, classes: Sequence[int]) -> Tensor:
        """Each concept's squared contribution to the logit, as a share: (n, r, classes)."""
        weights = head.weight[list(classes)] @ self.dictionary.directions
        squares = (maps.mean((2, 3))[..., None] * weights.T).square()
        return squares / squares.sum(1, keepdim=True).clamp(min=1e-30)

    def _sampled(
        self, head: GeneralHead, photo: Activations, maps: Tensor, classes: Sequence[int]
    ) -> Tensor:
        """For one photo and its maps (r, h, w): (r, classes)."""
        # Each concept's part of the grid. Channels last, in which pooling is several times faster.
        parts = torch.einsum("rhw,dr->rhwd", maps, self.dictionary.directions).contiguous()

        def logits(masks: Tensor) -> Tensor:
            on_device = masks.to(parts)

            def of_batch(part: slice) -> Tensor:
                grids = torch.tensordot(on_device[part], parts, 1).permute(0, 3, 1, 2)
                return head.logits(photo.with_grid(grids))

            return torch.cat(head.batches.map(of_batch, len(masks)))[:, list(classes)].cpu()

        # Seeded by the photo's own order of concepts, so that photos' errors cancel in a mean.
        rng = np.random.default_rng([self.seed, *maps.mean((1, 2)).argsort().tolist()])
        return total_indices(logits, len(maps), int(rng.integers(2**31)))
