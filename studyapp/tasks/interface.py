"""What a task says. Nothing else knows what its questions show, ask or earn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import TYPE_CHECKING

from studyapp.design.checks import Check, Evidence
from studyapp.design.dealing import Rules
from studyapp.design.material import Material, Needs
from studyapp.design.pool import DrawnQuestion
from studyapp.tasks.scoring import Scoring

if TYPE_CHECKING:  # the process that serves players needs no NumPy
    import numpy as np
    from numpy.typing import NDArray

Vectors = Mapping[str, "NDArray[np.float32]"]  # the machine player's, by tile


class Task(ABC):
    """A response is text: what a player gave, as it is stored. Positions count from 1."""

    name: str  # in frozen designs, so it never changes
    field: str  # the name under which its page sends a response

    @property
    def templates(self) -> str:
        """The folder of the files that present it.

        They are question.jinja, feedback.jinja, instructions.html, closing.html (below the score)
        and description.md (for papers).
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

    @abstractmethod
    def draw(self, material: Material, rules: Rules) -> list[DrawnQuestion]:
        """One for each of the rules' common places, then pool places. May raise ShortageError."""

    @abstractmethod
    def parse(self, sent: Sequence[str]) -> str:
        """The response in what a page sent. Raises ValueError, which says what is allowed."""

    @abstractmethod
    def score(self, response: str, right_position: int) -> float | None:
        """From 0 to 1, or None for a response that is neither right nor wrong."""

    @abstractmethod
    def right_response(self, right_position: int) -> str: ...

    @abstractmethod
    def simulate(self, skill: float, right_position: int, rng: Random) -> str:
        """The response of a simulated player, who knows the answer with the chance `skill`."""

    @abstractmethod
    def audit(self, evidence: Evidence) -> list[Check]:
        """The rules that it has beyond those of every task."""

    @abstractmethod
    def shape_score(self, question: DrawnQuestion) -> float:
        """The expected score of a player who sees only the patches' aspect ratios."""

    @abstractmethod
    def machine_score(self, question: DrawnQuestion, vectors: Vectors) -> float | None:
        """None where a tile has no vector."""

    @abstractmethod
    def question_columns(self) -> dict[str, str]:
        """What it adds to the exported questions, with each column's meaning."""

    @abstractmethod
    def export_question(self, question: DrawnQuestion) -> list[str]:
        """The cells of those columns."""

    @abstractmethod
    def export_response(self, response: str) -> str: ...
