"""f, the network from the cut on: logits and their gradients, in closed form where f is linear."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from extraction.inference.memory import Batches
from extraction.models.activations import Activations
from extraction.models.cut import Cut, logits_agree

BATCH_BYTES = 2**28
MAX_BATCH = 256


@dataclass(frozen=True)
class LinearHead:
    """f(F) = weight GAP(F) + bias, for which every attribution has a closed form."""

    weight: Tensor  # (classes, d)
    bias: Tensor

    def logits(self, activations: Activations) -> Tensor:
        return activations.grid.mean((2, 3)) @ self.weight.T + self.bias

    def gradients(self, activations: Activations, classes: Sequence[int]) -> Tensor:
        """Of each class's logit, by the grid: (n, classes, d, h, w)."""
        count, _, height, width = activations.grid.shape
        everywhere = self.weight[list(classes), :, None, None] / (height * width)
        return everywhere.expand(count, -1, -1, height, width)


@dataclass(frozen=True)
class GeneralHead:
    run: Callable[[Activations], Tensor]
    batches: Batches

    def logits(self, activations: Activations) -> Tensor:
        with torch.no_grad():
            return torch.cat(
                self.batches.map(lambda part: self.run(activations[part]), len(activations))
            )

    def gradients(self, activations: Activations, classes: Sequence[int]) -> Tensor:
        """Of each class's logit, by the grid: (n, classes, d, h, w)."""

        def of_batch(part: slice) -> Tensor:
            batch = activations[part]
            grid = batch.grid.clone().requires_grad_()
            logits = self.run(batch.with_grid(grid)).sum(0)
            by_class = [
                torch.autograd.grad(logits[index], grid, retain_graph=True)[0] for index in classes
            ]
            return torch.stack(by_class, dim=1)

        with torch.enable_grad():
            return torch.cat(self.batches.map(of_batch, len(activations)))


Head = LinearHead | GeneralHead


def build_head(cut: Cut, device: torch.device) -> Head:
    """Call this outside the workers. It is no part of the engine, since few methods need it."""
    module = cut.head()
    batch_size = min(max(BATCH_BYTES // (4 * cut.head_floats), 1), MAX_BATCH)
    on_cpu = GeneralHead(partial(cut.run_head, module), Batches(batch_size))
    linear = None if cut.token_count else _as_linear(on_cpu, cut)
    if linear:
        return LinearHead(linear.weight.to(device), linear.bias.to(device))
    if device.type == "cpu":
        return on_cpu
    return GeneralHead(partial(cut.run_head, copy.deepcopy(module).to(device)), on_cpu.batches)


def _as_linear(head: GeneralHead, cut: Cut) -> LinearHead | None:
    """Read off from unit vectors, and kept if it agrees on activations of many scales."""
    shape = cut.grid_shape
    noise = torch.randn(4, *shape, generator=torch.Generator().manual_seed(0))
    scales = torch.tensor([0.1, 1, 10, 100])[:, None, None, None]
    trials = Activations.without_tokens((noise if cut.is_signed else noise.relu()) * scales)
    try:
        of_means = head.logits(trials.with_grid(trials.grid.mean((2, 3), keepdim=True)))
    except Exception:  # it needs the positions
        return None
    expected = head.logits(trials)
    if not logits_agree(of_means, expected):
        return None
    zero_and_units = torch.cat([torch.zeros(1, shape[0]), torch.eye(shape[0])])
    values = head.logits(Activations.without_tokens(zero_and_units[:, :, None, None]))
    linear = LinearHead(weight=(values[1:] - values[0]).T.contiguous(), bias=values[0])
    return linear if logits_agree(linear.logits(trials), expected) else None
