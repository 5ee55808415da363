"""Finding the logits in whatever a network returns: a tuple, a dict, probabilities, one number."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from extraction.errors import ExtractionError

SQUASHING = ("softmax", "log_softmax", "sigmoid", "sigmoid_", "special_expit")
IMAGENET_CLASSES = 1000
MIN_FEATURES = 128  # so many outputs, with no labels and no linear layer, are an encoder's
NOT_LOGITS = re.compile(r"aux|feat|embed|hidden|pool|token|loss", re.IGNORECASE)


class PassRecord(TorchFunctionMode):
    """Notes what enters and leaves the linear layers, softmaxes and sigmoids after pooling."""

    def __init__(self) -> None:
        super().__init__()
        self.before_squashing: list[Tensor] = []
        self.linear_inputs: list[Tensor] = []
        self.linear_outputs: list[Tensor] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in SQUASHING and args and _is_pooled(args[0]):
            self.before_squashing.append(_as_rows(args[0]).clone())
        result = func(*args, **(kwargs or {}))
        if func in (nn.functional.linear, torch.conv2d) and args and _is_pooled(result):
            self.linear_inputs.append(args[0])
            self.linear_outputs.append(result)
        return result


@dataclass(frozen=True)
class Readout:
    """The way from a module's output to logits, (n, classes)."""

    name: str  # of the tensor among the outputs
    squashing: int | None = None  # the softmax or sigmoid, from the end, whose input they are
    inverse: Callable[[Tensor], Tensor] | None = None  # for probabilities made in another way
    independent: bool = False  # each class has a sigmoid of its own
    positive_class: int | None = None  # of the two that a single logit stands for

    def logits(self, module: nn.Module, inputs: Tensor) -> Tensor:
        if self.squashing is None:
            return self.logits_in(module(inputs), PassRecord())
        with PassRecord() as record:
            output = module(inputs)
        return self.logits_in(output, record)

    def logits_in(self, output: object, record: PassRecord) -> Tensor:
        if self.squashing is None:
            logits = _as_rows(dict(_tensors_in(output))[self.name])
        else:
            logits = record.before_squashing[self.squashing]
        if self.inverse:
            logits = self.inverse(logits)
        if self.positive_class is None:
            return logits
        return torch.cat([-logits, logits] if self.positive_class else [logits, -logits], 1)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.independent else logits.softmax(-1)


def find_readout(output: object, record: PassRecord, label_count: int | None) -> Readout | None:
    """From a pass of one image. None for an encoder, whose outputs are features."""
    pooled = {name: tensor for name, tensor in _tensors_in(output) if _is_pooled(tensor)}
    candidates = {
        name: _as_rows(tensor)
        for name, tensor in pooled.items()
        if tensor.is_floating_point() and len(_as_rows(tensor)) == 1
    }
    fitting = {name for name, rows in candidates.items() if _fits(rows.shape[1], label_count)}
    if not fitting and all(_are_features(name, rows, record) for name, rows in candidates.items()):
        return None

    readouts = {
        name: _readout_of(name, rows, record, label_count) for name, rows in candidates.items()
    }
    read_further = [name for name in candidates if _is_among(pooled[name], record.linear_inputs)]
    names = list(candidates)
    names = [name for name in names if name in fitting] or names
    names = [name for name in names if not NOT_LOGITS.search(name)] or names
    names = [name for name in names if "logit" in name.lower()] or names
    names = [name for name in names if name not in read_further] or names

    logits = [readouts[name].logits_in(output, record) for name in names]
    if not all(_are_close(other, logits[0]) for other in logits[1:]):
        listed = ", ".join(f"{name} ({candidates[name].shape[1]} numbers)" for name in names)
        raise ExtractionError(
            f"The network returns {listed}, and any of them may be its logits; "
            "give --labels, or return the logits alone or under the key 'logits'."
        )
    # Probabilities beside their logits tell whether a softmax or a sigmoid belongs there.
    return max((readouts[name] for name in names), key=lambda readout: readout.independent)


def _fits(width: int, label_count: int | None) -> bool:
    if label_count is None:
        return width == IMAGENET_CLASSES
    return width == label_count or (width, label_count) == (1, 2)


def _are_features(name: str, rows: Tensor, record: PassRecord) -> bool:
    width = rows.shape[1]
    from_linear = bool(record.linear_outputs) and record.linear_outputs[-1].numel() == width
    # A squeeze-and-excitation gate ends in a linear layer too, but no output is that gate.
    is_gate = from_linear and _is_among(record.linear_outputs[-1], record.before_squashing)
    is_classifier = from_linear and not (is_gate and _squashing_of(rows, record) is None)
    return width >= MIN_FEATURES and (bool(NOT_LOGITS.search(name)) or not is_classifier)


def _readout_of(name: str, rows: Tensor, record: PassRecord, label_count: int | None) -> Readout:
    squashing = _squashing_of(rows, record)
    if rows.shape[1] == 1:
        is_probability = squashing is None and _is_a_probability(rows, record)
        # A lone label names the positive class. Of two, as of 0 and 1, it is the second.
        positive_class = 0 if label_count == 1 else 1
        return Readout(name, squashing, _logit if is_probability else None, True, positive_class)
    if squashing is not None:
        independent = _are_close(rows, record.before_squashing[squashing].sigmoid())
        return Readout(name, squashing, independent=independent)
    if rows.min() >= 0 and math.isclose(rows.sum(), 1, abs_tol=1e-4):
        return Readout(name, inverse=_log)
    if any(_are_close(rows, _as_rows(logits).sigmoid()) for logits in record.linear_outputs):
        return Readout(name, inverse=_logit, independent=True)
    return Readout(name)


def _squashing_of(rows: Tensor, record: PassRecord) -> int | None:
    """Which softmax or sigmoid gave these outputs, counted from the end."""
    for index in range(-1, -len(record.before_squashing) - 1, -1):
        before = record.before_squashing[index]
        forms = (before.softmax(1), before.log_softmax(1), before.sigmoid())
        if any(_are_close(rows, form) for form in forms):
            return index
    return None


def _is_a_probability(number: Tensor, record: PassRecord) -> bool:
    """Whether it is one column of a softmax, or a sigmoid that was written out."""
    sources = [_as_rows(logits) for logits in record.linear_outputs[-1:]]
    forms = [form for logits in sources for form in (logits.sigmoid(), logits.softmax(1))]
    return any(torch.isclose(form, number).any() for form in forms)


def _log(probabilities: Tensor) -> Tensor:
    return probabilities.clamp(min=1e-37).log()


def _logit(probabilities: Tensor) -> Tensor:
    return _log(probabilities) - (1 - probabilities).clamp(min=2**-24).log()


def _tensors_in(output: Any, name: str = "output") -> Iterator[tuple[str, Tensor]]:
    if isinstance(output, Tensor):
        yield name, output
        return
    if isinstance(output, Mapping):
        parts = dict(output)
    elif hasattr(output, "_asdict"):
        parts = output._asdict()
    elif is_dataclass(output):
        parts = vars(output)
    elif isinstance(output, tuple | list):
        parts = dict(enumerate(output))
    else:
        return
    for key, part in parts.items():
        yield from _tensors_in(part, f"{name}[{key!r}]")


def _is_pooled(tensor: object) -> bool:
    """Whether it has no positions: (), (n,), (n, k) or (n, k, 1, 1)."""
    return isinstance(tensor, Tensor) and math.prod(tensor.shape[2:]) == 1


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor) if tensor.ndim else 1, -1)


def _is_among(tensor: Tensor, others: list[Tensor]) -> bool:
    return any(torch.equal(tensor.flatten(), other.flatten()) for other in others)


def _are_close(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-4, atol=1e-7)
