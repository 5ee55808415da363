"""A study's pool of questions, and finding how large the material lets it be.

Each method's questions form a ring of slots, and a player gets a run of consecutive slots, the same
run for every method. Slots take the topics in turn, so a run is balanced over classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from studyapp.design.dealing import Rules
from studyapp.design.material import Material, Tile, Topic
from studyapp.errors import StudyError

DEFAULT_POOL = 200
MAX_POOL = 20_000


@dataclass(frozen=True)
class Group:
    """Tiles of one concept that stand together, and that a player chooses as one."""

    concept: str
    tiles: list[Tile]


@dataclass(frozen=True)
class DrawnQuestion:
    method: str
    slot: int
    topic: Topic
    examples: list[Tile]  # of the right group's concept, shown apart from the groups
    groups: list[Group]  # the right one first
    subject: int = 0  # the group whose concept the question tests

    @property
    def concept(self) -> str:
        return self.groups[self.subject].concept

    @property
    def is_in_pool(self) -> bool:
        """The others are the practice and the attention checks, which everyone meets."""
        return self.slot >= 0

    @property
    def tiles(self) -> list[Tile]:
        return [*self.examples, *(tile for group in self.groups for tile in group.tiles)]


class ShortageError(Exception):
    def __init__(self, method: str, topic: Topic) -> None:
        super().__init__(f"{method} has too few patches from different photos for {topic}")


Draw = Callable[[Material, Rules], list[DrawnQuestion]]


def default_pool(methods: int, questions: int) -> int:
    return max(DEFAULT_POOL // methods * methods, questions)


def draw_pool(
    draw: Draw, material: Material, rules: Rules, may_shrink: bool
) -> list[DrawnQuestion]:
    """The questions that everyone meets, then the pool: with `may_shrink`, as large as can be."""
    methods = len(rules.methods)
    check_sizes(methods, rules.questions, rules.pool)
    ring, problem = rules.ring, None
    while ring >= rules.run:
        try:
            drawn = draw(material, replace(rules, pool=ring * methods))
        except ShortageError as shortage:
            problem = shortage
            # In strides, since trying every size of a large pool would take minutes.
            ring -= 1 + (ring - rules.run) // 8
            continue
        if may_shrink or ring == rules.ring:
            return drawn
        raise StudyError(
            f"The material allows a pool of {ring * methods}, not {rules.pool}: {problem}."
        )
    raise StudyError(
        f"The material cannot fill {rules.questions} questions without giving answers away: "
        f"{problem}. Add classes, or ask for fewer questions."
    )


def check_sizes(methods: int, questions: int, pool: int) -> None:
    for name, size in (("number of questions", questions), ("pool", pool)):
        if size <= 0 or size % methods:
            raise StudyError(
                f"The {name} must be a positive multiple of {methods}, so that each condition "
                f"gets an equal share; {size} is not."
            )
    if not questions <= pool <= MAX_POOL:
        raise StudyError(
            f"The pool must hold from {questions} to {MAX_POOL} questions, not {pool}."
        )
