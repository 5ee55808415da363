"""What a task says. Nothing else knows what its questions show, ask or earn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from studyapp.design.checks import Check, Evidence
from studyapp.design.dealing import Kind, Rules
from studyapp.design.material import Material, Needs, Tile
from studyapp.design.pool import DrawnQuestion
from studyapp.tasks.scoring import Scoring

if TYPE_CHECKING:  # the process that serves players needs no NumPy
    import numpy as np
    from numpy.typing import NDArray

Vectors = Mapping[str, "NDArray[np.float32]"]  # what a pilot player sees, by tile
Sent = Mapping[str, Sequence[str]]  # a page's fields, each with its values
TILE_NAMES = "NAME stands for tiles/NAME.jpg in the data folder."


class Layout(NamedTuple):
    """How many tiles a question shows."""

    examples: int
    group_size: int


class Task(ABC):
    """A response is text: what a player gave, as it is stored. Positions count from 1."""

    name: str  # in frozen designs, so it never changes
    title: str  # what players read first, unless the study has its own
    activity: str  # completes "You will look at small pictures and", in the generic consent text
    layout: Layout
    subject = 0  # the group whose concept a question tests
    key_name = ""  # what it calls the tile that a question turns on, if there is one
    questions_a_minute = 4.2  # for the consent page
    typed_columns: tuple[str, ...] = ()  # of its answers: free text, which may be about a person

    @property
    def label(self) -> str:
        return self.name

    @property
    def templates(self) -> str:
        """The folder of the files that present it.

        They are question.jinja, feedback.jinja, instructions.html and description.md (for papers).
        """
        return f"tasks/{self.name}"

    @property
    def stylesheet(self) -> str:
        return f"tasks/{self.name}.css"

    @property
    @abstractmethod
    def needs(self) -> Needs: ...

    @property
    @abstractmethod
    def scoring(self) -> Scoring:
        """With the chance level."""

    @property
    @abstractmethod
    def worth_of_knowing(self) -> float:
        """What a simulated player gains on average by knowing an answer rather than guessing."""

    @abstractmethod
    def draw(self, material: Material, rules: Rules) -> list[DrawnQuestion]:
        """One for each of the rules' common places, then pool places. May raise ShortageError."""

    @abstractmethod
    def parse(self, sent: Sent) -> str:
        """The response in what a page sent. Raises ValueError, which says what is allowed."""

    @abstractmethod
    def score(self, response: str, right_position: int, kind: str = Kind.SCORED) -> float | None:
        """From 0 to 1, or None for a response that is neither right nor wrong."""

    @abstractmethod
    def right_response(self, right_position: int) -> str:
        """What an attention check asks for."""

    @abstractmethod
    def simulate(self, skill: float, right_position: int, concept: int, rng: Random) -> str:
        """The response of a simulated player, who knows the answer with the chance `skill`."""

    @abstractmethod
    def audit(self, evidence: Evidence) -> list[Check]:
        """The rules that it has beyond those of every task."""

    def keys_of(self, question: DrawnQuestion) -> list[Tile]:
        """The tiles that would give the answer away if a player met them elsewhere."""
        return question.examples

    def shape_score(self, question: DrawnQuestion) -> float | None:
        """The expected score of a player who sees only the patches' aspect ratios."""
        return None

    def machine_score(self, question: DrawnQuestion, vectors: Vectors) -> float | None:
        """That of a player who sees only these unit vectors. None where a tile has none."""
        return None

    @abstractmethod
    def question_columns(self) -> dict[str, str]:
        """What it adds to the exported questions, with each column's meaning."""

    @abstractmethod
    def export_question(self, question: DrawnQuestion) -> list[str]:
        """The cells of those columns."""

    @abstractmethod
    def answer_columns(self) -> dict[str, str]:
        """What it adds to the exported answers, with each column's meaning."""

    @abstractmethod
    def export_answer(self, response: str, right_position: int) -> tuple[object, ...]:
        """The cells of those columns."""


def file_names(tiles: Sequence[Tile]) -> str:
    return " ".join(tile.file for tile in tiles)
