"""What a study knows beyond its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from extraction.bundle import Fidelity
from studyapp.design.questionnaire import Item, Reply
from studyapp.tasks.registry import DEFAULT_TASK
from studyapp.tasks.scoring import Scoring


class Person(NamedTuple):
    age: int | None
    gender: str
    nationality: str
    replies: Mapping[str, Reply]  # to the study's own questions, by column


@dataclass(frozen=True)
class Context:
    """The defaults are for a table from a file, which brings none of this."""

    scoring: Scoring = DEFAULT_TASK.scoring
    methods: Sequence[str] = ()  # the conditions' names
    primary: str = ""
    method_of: Mapping[str, str] = field(default_factory=dict)  # by condition, where it has one
    fidelities: Mapping[str, Fidelity] = field(default_factory=dict)  # by bundle
    items: Mapping[str, Item] = field(default_factory=dict)  # the study's own questions, by column
    excludes_below_chance: bool = True
    plan_fixes_classes: bool = False  # the registered result is the one on these classes
    simulated: bool = False
    planted: str = ""  # the effects that simulated players were given, in words
    sample: bool = False
    declined: int | None = None
    withdrawn: int | None = None
    people: Mapping[str, Person] | None = None  # by participant
    ineligible: Mapping[str, str] = field(default_factory=dict)  # why, by participant


OF_A_FILE = Context()
