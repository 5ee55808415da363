"""A study's own questions to its players, before and after the game."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from studyapp.errors import StudyError

PAGES = ("before", "after")
MAX_ITEMS = 20  # on a page; consent items too
MAX_TEXT_ITEMS = 6  # on a page, so that the longest replies still fit in one request
MAX_REPLY = 1000  # characters
MAX_LINE = 500
MAX_OPTIONS = 30
MAX_SCALE_POINTS = 11
LARGEST_NUMBER = 10**9
USUAL_SCALE = (1, 5)
CONFIDENCE_LEVELS = ("1", "2", "3", "4", "5")  # from guessing to certain
NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,39}")
Reply = str | float | None
Type = Literal["choice", "scale", "number", "text"]


class Item(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    text: str
    type: Type
    options: list[str] = []  # of a choice; of a scale, the words at its two ends
    min: int | float | None = None
    max: int | float | None = None
    required: bool = False

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise ValueError(f"The question {self.name[:60]!r} {problem}")

    @property
    def points(self) -> range:
        """Of a scale."""
        low = USUAL_SCALE[0] if self.min is None else int(self.min)
        high = USUAL_SCALE[1] if self.max is None else int(self.max)
        return range(low, high + 1)

    @property
    def meaning(self) -> str:
        """For the codebook and the preregistration."""
        if self.type == "choice":
            replies = f"One of: {'; '.join(self.options)}."
        elif self.type == "scale":
            low, high = [f" ({word})" for word in self.options] or ["", ""]
            replies = f"A scale from {self.points[0]}{low} to {self.points[-1]}{high}."
        elif self.type == "number":
            limits = ((", at least", self.min), (", at most", self.max))
            replies = f"A number{''.join(f'{w} {n}' for w, n in limits if n is not None)}."
        else:
            replies = "Free text, as typed."
        return f"“{self.text}” {replies} {'Required' if self.required else 'Optional'}."

    def _problem(self) -> str | None:
        limits = [limit for limit in (self.min, self.max) if limit is not None]
        if not NAME_PATTERN.fullmatch(self.name):
            return "needs a name of up to 40 lower-case letters, digits and _, a letter first"
        if not all(map(is_line, [self.text, *self.options])):
            return f"needs its text and each option on one line of 1 to {MAX_LINE} characters"
        if not all(abs(limit) <= LARGEST_NUMBER and math.isfinite(limit) for limit in limits):
            return f"needs a min and max within ±{LARGEST_NUMBER}"
        if limits and self.type in ("choice", "text"):
            return f"is of the type {self.type}, which has no min or max"
        if self.options and self.type in ("number", "text"):
            return f"is of the type {self.type}, which has no options"
        if len(limits) == 2 and limits[0] >= limits[1]:
            return "needs a min below its max"
        if self.type == "choice" and not 2 <= len(set(self.options)) <= MAX_OPTIONS:
            return f"needs 2 to {MAX_OPTIONS} options"
        if self.type == "choice" and len(set(self.options)) < len(self.options):
            return "has an option twice"
        if self.type == "scale" and len(self.options) not in (0, 2):
            return "is a scale, whose options are the words at its two ends"
        is_whole = all(limit == int(limit) for limit in limits)
        if self.type == "scale" and not (is_whole and 2 <= len(self.points) <= MAX_SCALE_POINTS):
            return f"is a scale, which has 2 to {MAX_SCALE_POINTS} whole numbers"
        return None


def is_line(text: str) -> bool:
    has_control_codes = re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text)
    return bool(text.strip()) and len(text) <= MAX_LINE and not has_control_codes


def check_page(page: str, items: Sequence[Item]) -> None:
    if len(items) > MAX_ITEMS or sum(item.type == "text" for item in items) > MAX_TEXT_ITEMS:
        raise StudyError(
            f"At most {MAX_ITEMS} questions can come {page} the game, {MAX_TEXT_ITEMS} of them "
            "with free text."
        )
    for name, count in Counter(item.name for item in items).items():
        if count > 1:
            raise StudyError(f"{count} questions {page} the game are named {name}.")


def check_consent_items(items: Sequence[str]) -> None:
    if len(items) > MAX_ITEMS or not all(map(is_line, items)):
        raise StudyError(
            f"There can be {MAX_ITEMS} consent items, each one line of 1 to {MAX_LINE} characters."
        )
