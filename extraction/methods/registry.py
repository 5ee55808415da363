"""Methods by name: those in this folder, those of installed packages, and the user's own files."""

import hashlib
import importlib
import inspect
import os
import pkgutil
import re
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from extraction import methods
from extraction.bundle import SLUG_PATTERN
from extraction.errors import ExtractionError
from extraction.methods.interface import Method
from extraction.shared.measures import MEASURES
from extraction.user_code import module_in

ENTRY_POINTS = "conceptmatch.methods"


@cache
def built_in_methods() -> dict[str, type[Method]]:
    """A new file in this folder needs no entry anywhere."""
    by_name: dict[str, type[Method]] = {}
    for entry in pkgutil.iter_modules(methods.__path__, f"{methods.__name__}."):
        module = importlib.import_module(entry.name)
        for kind in filter(inspect.isclass, vars(module).values()):  # leaves lazy imports alone
            if issubclass(kind, Method) and "name" in vars(kind):
                _check(kind)
                first = by_name.setdefault(kind.name, kind)
                if first is not kind:
                    raise ExtractionError(
                        f"{first.__module__} and {kind.__module__} both call a method {kind.name}."
                    )
    return by_name


def method_names() -> list[str]:
    """No installed package is imported for this, so a broken one harms only its own runs."""
    return list(dict.fromkeys([*built_in_methods(), *entry_points(group=ENTRY_POINTS).names]))


def installed_method(name: str) -> type[Method] | None:
    """By a name that a bundle may record. It cannot point to code that is not installed as one."""
    if name in built_in_methods():
        return built_in_methods()[name]
    for entry in entry_points(group=ENTRY_POINTS, name=name):
        kind = _guest(entry.value)
        if kind.name != name:
            raise ExtractionError(f"The entry point {name} gives a method named {kind.name}.")
        return kind
    return None


def method_named(source: str) -> type[Method]:
    """By a name, `FILE.py:CLASS` or `package.module:CLASS`."""
    kind = _guest(source) if ":" in source else installed_method(source.lower())
    if kind is None:
        raise ExtractionError(
            f"The method must be one of {', '.join(method_names())}, or FILE.py:CLASS, "
            f"not {source!r}."
        )
    return kind


def absolute_source(source: str) -> str:
    """The same method, whatever the working directory."""
    file, _, class_name = source.rpartition(":")
    return f"{os.path.abspath(file)}:{class_name}" if file.endswith(".py") else source


def code_checksum(kind: type[Method]) -> str | None:
    """Of the files that define a guest's method, so that an edit is noticed. None for ours."""
    bases = [base for base in kind.__mro__ if issubclass(base, Method)]
    guests = [base for base in bases if not base.__module__.startswith("extraction.")]
    if not guests:
        return None
    checksum = hashlib.sha256()
    for base in guests:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        # A notebook's cell has no file, so nothing of an earlier definition is used again.
        checksum.update(Path(file).read_bytes() if file else f"{os.getpid()} {id(base)}".encode())
    return checksum.hexdigest()


def _guest(source: str) -> type[Method]:
    place, _, class_name = source.rpartition(":")
    try:
        module = module_in(Path(place)) if place.endswith(".py") else importlib.import_module(place)
        kind = getattr(module, class_name)
    except Exception as error:
        raise ExtractionError(f"Cannot load {source}: {type(error).__name__}: {error}") from error
    if not (inspect.isclass(kind) and issubclass(kind, Method)):
        raise ExtractionError(f"{source} must be a subclass of extraction.Method.")
    _check(kind)
    if built_in_methods().get(kind.name, kind) is not kind:
        raise ExtractionError(f"{source} needs a `name` of its own; {kind.name} is taken.")
    return kind


def _check(kind: type[Method]) -> None:
    """Names at once the slips that would otherwise show only after a long fit, or never."""
    if "__dataclass_fields__" not in vars(kind):
        problem = "needs @dataclass(frozen=True), which makes its settings options"
    elif inspect.isabstract(kind):
        problem = "needs a `fit`"
    elif not re.match(SLUG_PATTERN, getattr(kind, "name", "")):
        problem = "needs a `name` of lower-case letters, digits and hyphens"
    elif kind.explainer not in MEASURES:
        problem = f"needs an `explainer` among {', '.join(MEASURES)}"
    else:
        return
    raise ExtractionError(f"The method {kind.__name__} {problem}.")
