"""Finding the logits in whatever a network returns: a tuple, a dict, probabilities, one number."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from extraction.errors import ExtractionError

SIGMOIDS = ("sigmoid", "sigmoid_", "special_expit", "log_sigmoid")
SQUASHING = ("softmax", "log_softmax", *SIGMOIDS)
IMAGENET_CLASSES = 1000
MIN_FEATURES = 128  # so many outputs, with no labels and no linear layer, are an encoder's
NOT_LOGITS = re.compile(r"aux|feat|embed|hidden|pool|token|loss", re.IGNORECASE)


class PassRecord(TorchFunctionMode):
    """Notes what enters and leaves the linear layers, softmaxes and sigmoids after pooling."""

    def __init__(self) -> None:
        super().__init__()
        self.before_squashing: list[Tensor] = []
        self.is_sigmoid: list[bool] = []  # of each of those; saturated, a softmax looks the same
        self.linear_inputs: list[Tensor] = []
        self.linear_outputs: list[Tensor] = []
        self._squashed = WeakIdKeyDictionary()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in SQUASHING and args and _is_pooled(args[0]):
            self.before_squashing.append(_as_rows(args[0]).clone())
            self.is_sigmoid.append(name in SIGMOIDS)
        result = func(*args, **(kwargs or {}))
        inputs = [tensor for _, tensor in _tensors_in((args, kwargs)) if tensor.is_floating_point()]
        is_squashed = name in SQUASHING or (bool(inputs) and all(map(self.is_squashed, inputs)))
        for _, tensor in _tensors_in(result):
            self._squashed[tensor] = is_squashed
        if func in (nn.functional.linear, torch.conv2d) and args and _is_pooled(result):
            self.linear_inputs.append(args[0])
            self.linear_outputs.append(result)
        return result

    def is_squashed(self, tensor: Tensor) -> bool:
        """Whether it was computed from softmaxes or sigmoids alone, as their mean is."""
        return bool(self._squashed.get(tensor))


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
        name: _readout_of(name, rows, record, label_count, record.is_squashed(pooled[name]))
        for name, rows in candidates.items()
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
    best = max((readouts[name] for name in names), key=lambda readout: readout.independent)
    is_as_returned = best.squashing is None and best.inverse is None
    if is_as_returned and record.is_squashed(pooled[best.name]):
        _require_log_probabilities(candidates[best.name])
    return best


def _require_log_probabilities(rows: Tensor) -> None:
    if not math.isclose(rows.exp().sum(), 1, abs_tol=1e-3):
        raise ExtractionError(
            "The network changes its softmax or sigmoid into numbers that are no probabilities; "
            "return the logits instead."
        )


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


def _readout_of(
    name: str, rows: Tensor, record: PassRecord, label_count: int | None, is_squashed: bool
) -> Readout:
    squashing = _squashing_of(rows, record)
    are_probabilities = is_squashed and bool(rows.min() >= 0 and rows.max() <= 1)
    if rows.shape[1] == 1:
        is_probability = squashing is None and (
            are_probabilities or _is_a_probability(rows, record)
        )
        # A lone label names the positive class. Of two, as of 0 and 1, it is the second.
        positive_class = 0 if label_count == 1 else 1
        return Readout(name, squashing, _logit if is_probability else None, True, positive_class)
    if squashing is not None:
        return Readout(name, squashing, independent=record.is_sigmoid[squashing])
    if rows.min() >= 0 and math.isclose(rows.sum(), 1, abs_tol=1e-4):
        return Readout(name, inverse=_log)
    sigmoids = (_as_rows(logits).sigmoid() for logits in record.linear_outputs)
    if are_probabilities or any(_are_close(rows, sigmoid) for sigmoid in sigmoids):
        return Readout(name, inverse=_logit, independent=True)
    return Readout(name)


def _squashing_of(rows: Tensor, record: PassRecord) -> int | None:
    """Which softmax or sigmoid gave these outputs, counted from the end."""
    for index in range(-1, -len(record.before_squashing) - 1, -1):
        before = record.before_squashing[index]
        if record.is_sigmoid[index]:
            forms = before.sigmoid(), nn.functional.logsigmoid(before)
        else:
            forms = before.softmax(1), before.log_softmax(1)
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
    elif hasattr(output, "logits"):
        parts = {"logits": output.logits}
    else:
        return
    for key, part in parts.items():
        yield from _tensors_in(part, f"{name}[{key!r}]")


def _is_pooled(tensor: object) -> bool:
    """Whether it has no positions: (), (n,), (n, k) or (n, k, 1, 1)."""
    return isinstance(tensor, Tensor) and math.prod(tensor.shape[2:]) == 1


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor) if tensor.ndim else 1, -1).float()


def _is_among(tensor: Tensor, others: list[Tensor]) -> bool:
    return any(torch.equal(tensor.flatten(), other.flatten()) for other in others)


def _are_close(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-4, atol=1e-7)
