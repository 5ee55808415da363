"""Who the analysed players were, as far as they said."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from studyapp.analysis.context import Person
from studyapp.design.questionnaire import Item


@dataclass(frozen=True)
class Ages:
    n: int
    median: float
    min: int
    max: int


@dataclass(frozen=True)
class Replies:
    """To one of the study's own questions. Free text is only counted."""

    question: str
    n: int
    median: float | None  # of a scale or a number
    counts: dict[str, int]  # of a choice or a scale


@dataclass(frozen=True)
class Demographics:
    players: int
    age: Ages | None
    gender: dict[str, int]  # the commonest first
    nationality: dict[str, int]
    replies: dict[str, Replies]  # by column


def demographics_of(people: Sequence[Person], items: Mapping[str, Item]) -> Demographics:
    ages = [person.age for person in people if person.age is not None]
    genders = Counter(person.gender for person in people)
    nationalities = Counter(" ".join(person.nationality.split()).title() for person in people)
    return Demographics(
        players=len(people),
        age=Ages(len(ages), median(ages), min(ages), max(ages)) if ages else None,
        gender={name: count for name, count in genders.most_common() if name},
        nationality={name: count for name, count in nationalities.most_common() if name},
        replies={column: _replies(people, column, item) for column, item in items.items()},
    )


def _replies(people: Sequence[Person], column: str, item: Item) -> Replies:
    given = [reply for person in people if (reply := person.replies.get(column)) is not None]
    numbers = [reply for reply in given if not isinstance(reply, str)]
    offered = item.points if item.type == "scale" else item.options
    counts = {str(option): given.count(option) for option in offered}
    return Replies(item.text, len(given), median(numbers) if numbers else None, counts)
