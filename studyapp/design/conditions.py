"""Conditions: the named choices of bundles that a study compares."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from studyapp.design.material import UNSTATED, Topic
from studyapp.errors import StudyError

MAX_CONDITIONS = 20
MAX_NAME = 200
COMPARISONS = {"methods": "method", "models": "model", "layers": "layer"}  # and what they vary


class Origin(NamedTuple):
    """What tells a bundle from the others of its class."""

    method: str
    model: str
    layer: str


class Condition(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What it leaves empty is the same in all conditions, question by question."""

    name: str
    method: str = ""
    model: str = ""
    layer: str = ""

    @property
    def origin(self) -> Origin:
        return Origin(self.method, self.model, self.layer)

    @property
    def bundles(self) -> str:
        return "/".join(part for part in self.origin if part and part != UNSTATED)

    def takes(self, origin: Origin) -> bool:
        return all(wanted in ("", found) for wanted, found in zip(self.origin, origin, strict=True))

    def topic_of(self, origin: Origin, class_name: str) -> Topic:
        return Topic(
            model="" if self.model else origin.model,
            layer="" if self.layer else origin.layer,
            class_name=class_name,
            method="" if self.method else origin.method,
        )


def parse_condition(text: str) -> Condition:
    """From [NAME=]METHOD[/MODEL[/LAYER]]."""
    name, _, bundles = text.rpartition("=")
    method, *network = bundles.split("/", 2)
    return Condition(name or bundles, method.lower(), *network)


def conditions_for(comparison: str, names: Sequence[str]) -> list[Condition]:
    """One for each of these methods, models or layers."""
    return [Condition(name, **{COMPARISONS[comparison]: name}) for name in names]


def comparison_of(conditions: Sequence[Condition]) -> str | None:
    """The key of COMPARISONS that gives these conditions, if one does."""
    for comparison, part in COMPARISONS.items():
        if all(
            condition.name == getattr(condition, part)
            and (part == "method") == bool(condition.method)
            and (part == "model") == bool(condition.model)
            for condition in conditions
        ):
            return comparison
    return None


def completed(conditions: Sequence[Condition], origins: Collection[Origin]) -> list[Condition]:
    """What one condition names, all must name, so it is filled in where only one choice exists."""
    check_names([condition.name for condition in conditions])
    named = {part for part in Origin._fields if any(getattr(other, part) for other in conditions)}
    if "model" in named:
        named.add("layer")  # two networks' layers are not the same, whatever they are called
    whole = [_completed(condition, sorted(named), origins) for condition in conditions]
    first_with: dict[Origin, Condition] = {}
    for condition in whole:
        first = first_with.setdefault(condition.origin, condition)
        if first is not condition:
            raise StudyError(
                f"The conditions {first.name} and {condition.name} are the same bundles."
            )
    return whole


def check_names(names: Sequence[str]) -> None:
    if len(names) < 2:
        raise StudyError("A study compares two or more different methods, models or layers.")
    if len(names) > MAX_CONDITIONS:
        raise StudyError(f"A study compares at most {MAX_CONDITIONS} conditions, not {len(names)}.")
    seen = set()
    for name in names:
        if not (name.isprintable() and name == name.strip() and 0 < len(name) <= MAX_NAME):
            raise StudyError(
                f"A condition's name is one line of 1 to {MAX_NAME} characters, with no space at "
                f"either end; {name[:MAX_NAME]!r} is not."
            )
        if name.casefold() in seen:
            raise StudyError(
                f"A study compares two or more different conditions, not {name} twice."
            )
        seen.add(name.casefold())


def find_condition(wanted: str, names: Collection[str]) -> str:
    """In any case."""
    for name in names:
        if name.casefold() == wanted.strip().casefold():
            return name
    raise StudyError(f"There is no condition {wanted!r}, only: {', '.join(names)}.")


def _completed(condition: Condition, parts: list[str], origins: Collection[Origin]) -> Condition:
    taken = [origin for origin in origins if condition.takes(origin)]
    if not taken:
        has_network = bool(condition.model or condition.layer)
        others = {"/".join(origin) if has_network else origin.method for origin in origins}
        raise StudyError(
            f"No {condition.bundles} concepts are imported for these classes and models, "
            f"only: {', '.join(sorted(others))}."
        )
    filled = {}
    for part in parts:
        filled[part], *more = sorted({getattr(origin, part) for origin in taken})
        if more:
            raise StudyError(
                f"The condition {condition.name} has bundles of several {part}s "
                f"({', '.join([filled[part], *more])}); choose one of them."
            )
    return structs.replace(condition, **filled)
