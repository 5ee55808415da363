"""What a study knows beyond its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from studyapp.tasks.registry import DEFAULT_TASK
from studyapp.tasks.scoring import Scoring


class Person(NamedTuple):
    age: int | None
    gender: str
    nationality: str


@dataclass(frozen=True)
class Context:
    """The defaults are for a table from a file, which brings none of this."""

    scoring: Scoring = DEFAULT_TASK.scoring
    methods: Sequence[str] = ()
    excludes_below_chance: bool = True
    plan_fixes_classes: bool = False  # the registered result is the one on these classes
    simulated: bool = False
    sample: bool = False
    declined: int | None = None
    withdrawn: int | None = None
    people: Mapping[str, Person] | None = None  # by participant
    ineligible: Mapping[str, str] = field(default_factory=dict)  # why, by participant


OF_A_FILE = Context()
