"""The methods in this folder, by name. A new file here needs no entry anywhere."""

import importlib
import inspect
import pkgutil
import re
from functools import cache

from extraction import methods
from extraction.bundle import SLUG_PATTERN
from extraction.errors import ExtractionError
from extraction.methods.interface import Method
from extraction.shared.measures import MEASURES


@cache
def all_methods() -> dict[str, type[Method]]:
    by_name: dict[str, type[Method]] = {}
    for entry in pkgutil.iter_modules(methods.__path__, f"{methods.__name__}."):
        module = importlib.import_module(entry.name)
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Method) and "name" in vars(kind):
                _check(kind)
                first = by_name.setdefault(kind.name, kind)
                if first is not kind:
                    raise ExtractionError(
                        f"{first.__module__} and {kind.__module__} both call a method {kind.name}."
                    )
    return by_name


def method_named(name: str) -> type[Method]:
    if name not in all_methods():
        raise ExtractionError(
            f"The method must be one of {', '.join(all_methods())}, not {name!r}."
        )
    return all_methods()[name]


def _check(kind: type[Method]) -> None:
    """Names at once the slips that would otherwise show only after a long fit, or never."""
    if "__dataclass_fields__" not in vars(kind):
        problem = "needs @dataclass(frozen=True), which makes its settings options"
    elif inspect.isabstract(kind):
        problem = "needs a `fit`"
    elif not re.match(SLUG_PATTERN, kind.name):
        problem = "needs a `name` of lower-case letters, digits and hyphens"
    elif kind.explainer not in MEASURES:
        problem = f"needs an `explainer` among {', '.join(MEASURES)}"
    else:
        return
    raise ExtractionError(f"The method {kind.__name__} in {kind.__module__} {problem}.")
