"""An option for each setting of each method, and the methods that those options give."""

from argparse import SUPPRESS, ArgumentError, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from extraction.cli.shared_options import absolute_path
from extraction.errors import ExtractionError
from extraction.methods.interface import Method, Option
from extraction.methods.registry import built_in_methods, method_named

SCALARS = (int, float, str)


@dataclass(frozen=True)
class _Setting:
    method: str
    field: Field[object]
    kind: Any  # its annotation

    @property
    def option(self) -> Option:
        option: Option = self.field.metadata.get(Option, Option())
        return option

    @property
    def flag(self) -> str:
        return self.option.flag or f"--{self.method}-{self.field.name}".replace("_", "-")

    @property
    def is_group(self) -> bool:
        """Whether it is a dataclass of further settings."""
        return is_dataclass(self.kind)


def add_method_options(parser: ArgumentParser, sources: Sequence[str]) -> None:
    """For the built-in methods, and those that `sources` name."""
    group = parser.add_argument_group("methods")
    added = set()  # an inherited setting with a flag of its own serves all methods that have it
    for name, kind in {**built_in_methods(), **kinds_of(sources)}.items():
        for setting in _all_settings(name, kind):
            if (setting.flag, setting.field.name) in added:
                continue
            added.add((setting.flag, setting.field.name))
            try:
                group.add_argument(setting.flag, **_argparse_keywords(setting))
            except ArgumentError as error:
                raise ExtractionError(f"The method {name} needs another flag: {error}") from error


def methods_of(arguments: Namespace) -> list[Method]:
    return [
        _build(name, kind, arguments) for name, kind in sorted(kinds_of(arguments.method).items())
    ]


def kinds_of(sources: Sequence[str]) -> dict[str, type[Method]]:
    kinds: dict[str, type[Method]] = {}
    for kind in map(method_named, sources):
        if kinds.setdefault(kind.name, kind) is not kind:
            raise ExtractionError(f"Two of these methods are named {kind.name}.")
    return kinds


def _build[T](method: str, kind: type[T], arguments: Namespace) -> T:
    """A setting whose option was not given keeps its default."""
    values = {}
    for setting in _settings(method, kind):
        if setting.is_group:
            values[setting.field.name] = _build(method, setting.kind, arguments)
        elif setting.flag in arguments:
            value = getattr(arguments, setting.flag)
            values[setting.field.name] = tuple(value) if isinstance(value, list) else value
    return kind(**values)


def _settings(method: str, kind: Any) -> list[_Setting]:
    annotations = get_type_hints(kind)
    return [_Setting(method, field, annotations[field.name]) for field in fields(kind)]


def _all_settings(method: str, kind: Any) -> Iterator[_Setting]:
    for setting in _settings(method, kind):
        if setting.is_group:
            yield from _all_settings(method, setting.kind)
        else:
            yield setting


def _argparse_keywords(setting: _Setting) -> dict[str, Any]:
    name, default, kind = setting.field.name, setting.field.default, setting.kind
    if default is MISSING:
        raise ExtractionError(f"The setting {name} of the method {setting.method} needs a default.")
    shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
    keywords: dict[str, Any] = {
        "dest": setting.flag,
        "default": SUPPRESS,
        "help": f"{setting.option.help} ({shown})".strip().replace("%", "%%"),
    }
    if kind is bool:
        return {**keywords, "action": BooleanOptionalAction}
    keywords["metavar"] = setting.option.metavar or name.upper()
    if kind == Path | None:
        return {**keywords, "type": absolute_path, "help": setting.option.help}
    if kind in SCALARS:
        return {**keywords, "type": kind}
    parts = get_args(kind)
    if get_origin(kind) is tuple and parts[0] in SCALARS:
        return {**keywords, "type": parts[0], "nargs": "+" if ... in parts else len(parts)}
    raise ExtractionError(
        f"The setting {name} of the method {setting.method} must be a bool, int, float or str, "
        "a tuple of one of those, `Path | None`, or a dataclass of such settings."
    )
