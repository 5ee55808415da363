"""Who the analysed players were, as far as they said."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from studyapp.analysis.context import Person


@dataclass(frozen=True)
class Ages:
    n: int
    median: float
    min: int
    max: int


@dataclass(frozen=True)
class Demographics:
    players: int
    age: Ages | None
    gender: dict[str, int]  # the commonest first
    nationality: dict[str, int]


def demographics_of(people: Sequence[Person]) -> Demographics:
    ages = [person.age for person in people if person.age is not None]
    genders = Counter(person.gender for person in people)
    nationalities = Counter(" ".join(person.nationality.split()).title() for person in people)
    return Demographics(
        players=len(people),
        age=Ages(len(ages), median(ages), min(ages), max(ages)) if ages else None,
        gender={name: count for name, count in genders.most_common() if name},
        nationality={name: count for name, count in nationalities.most_common() if name},
    )
