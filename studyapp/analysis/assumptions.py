"""What an analysis or the power planner is told. Imports nothing heavy, so forms can use it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import comb

from studyapp.design.conditions import MAX_CONDITIONS
from studyapp.errors import StudyError
from studyapp.tasks.interface import Task

MAX_FILE_BYTES = 500 * 2**20
MAX_METHODS = MAX_CONDITIONS
MAX_CLASSES = 10_000
MAX_CONCEPTS = 100_000
MAX_QUESTIONS = 10_000
MAX_POOL = 1_000_000


def _require(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise StudyError(f"The {name} must be from {low} to {high}, not {value}.")


@dataclass(frozen=True)
class Filters:
    expertise: str = ""  # "experts" or "non_experts"
    class_name: str = ""
    model: str = ""


@dataclass(frozen=True)
class FileOptions:
    """What a file of answers cannot say of itself."""

    columns: Mapping[str, str] = field(default_factory=dict)  # ours, then what the file calls it
    task: Task | None = None  # None: as an export's columns tell, or else the default
    primary: str = ""
    excludes_below_chance: bool = True


@dataclass(frozen=True)
class Spread:
    """Standard deviations, in percentage points. The defaults are assumptions, not findings."""

    class_sd: float = 7.0  # of the difference between two methods, from class to class
    ease_sd: float = 5.0  # of how easy classes are for every method
    concept_sd: float = 10.0  # of how easy the concepts of one class are
    question_sd: float = 7.0  # of questions within a concept
    player_sd: float = 6.0  # of a player's own difference between two methods
    answer_sd: float = 37.0  # of what is left in one answer

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            _require(name.replace("_sd", " SD"), value, 0.01 if name == "answer_sd" else 0, 100)


@dataclass(frozen=True)
class Plan:
    difference: float = 10.0  # in percentage points
    classes: int = 10
    concepts: int = 70  # of each method, in all classes together
    pool: int = 200
    questions: int = 40
    methods: int = 2
    tests: int = 0  # that Holm corrects over; 0 for every pair of methods
    power: float = 0.8
    alpha: float = 0.05

    def __post_init__(self) -> None:
        _require("difference", self.difference, 0.1, 100)
        _require("number of methods", self.methods, 2, MAX_METHODS)
        _require("number of tests", self.tests, 0, comb(self.methods, 2))
        _require("number of classes", self.classes, 1, MAX_CLASSES)
        _require("number of concepts", self.concepts, 2, MAX_CONCEPTS)
        _require("number of questions", self.questions, self.methods, MAX_QUESTIONS)
        _require("pool", self.pool, self.questions, MAX_POOL)
        _require("power", self.power, 0.5, 0.999)
        _require("significance level", self.alpha, 0.0001, 0.2)


@dataclass(frozen=True)
class Assumptions:
    plan: Plan = Plan()
    spread: Spread = Spread()
    # How well a pilot knows each SD, in degrees of freedom. An SD that is not named is exact.
    spread_df: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_figures(cls, figures: Mapping[str, float | None]) -> Assumptions:
        """From figures named as in DEFAULTS and, optionally, DF_NAMES."""
        given = DEFAULTS | {name: value for name, value in figures.items() if value is not None}
        return cls(
            Plan(**{name: given[name] for name in asdict(Plan())}),  # type: ignore[arg-type]
            Spread(**{name: given[name] for name in asdict(Spread())}),
            {sd: given[df] for sd, df in DF_NAMES.items() if df in given},
        )

    def figures(self) -> dict[str, float]:
        dfs = {DF_NAMES[sd]: df for sd, df in self.spread_df.items()}
        return asdict(self.plan) | asdict(self.spread) | dfs


DF_NAMES = {name: name.replace("_sd", "_df") for name in asdict(Spread())}
DEFAULTS = Assumptions().figures()
LABELS = {
    "difference": "Difference to find, in percentage points",
    "classes": "Classes",
    "concepts": "Concepts of each method, in all classes",
    "pool": "Questions in the pool",
    "questions": "Questions in a game",
    "methods": "Methods or other conditions",
    "tests": "Pairs to test (0: all; with a primary condition, one fewer than the methods)",
    "power": "Power",
    "alpha": "Significance level",
    "class_sd": "SD of a class's difference between methods",
    "ease_sd": "SD of how easy classes are",
    "concept_sd": "SD between a class's concepts",
    "question_sd": "SD between a concept's questions",
    "player_sd": "SD of a player's difference between methods",
    "answer_sd": "SD left in one answer",
}
