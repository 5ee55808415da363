"""Which of the pool's questions a player gets, in what order, and where the right group stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate
from math import gcd
from operator import sub
from random import Random
from typing import NamedTuple


class Kind(StrEnum):
    PRACTICE = "practice"
    SCORED = "scored"
    CHECK = "check"  # of attention: the page says what to answer


class Place(NamedTuple):
    """Where a question stands in its study."""

    method: str
    slot: int  # on the method's ring, or negative if everyone meets it


@dataclass(frozen=True)
class Rules:
    methods: tuple[str, ...]  # the conditions' names
    positions: int  # the number of groups in a question
    questions: int = 40
    pool: int = 200
    practice: int = 1  # for each method
    checks: int = 0
    seed: int = 0

    @property
    def run(self) -> int:
        """A player's questions of each method."""
        return self.questions // len(self.methods)

    @property
    def ring(self) -> int:
        """The pool's questions of each method."""
        return self.pool // len(self.methods)

    @property
    def practice_count(self) -> int:
        return self.practice * len(self.methods)

    @property
    def steps(self) -> int:
        return self.practice_count + self.questions + self.checks

    @property
    def common_places(self) -> list[Place]:
        """Those of the practice, then of the attention checks. The methods take turns."""
        places = []
        for turn in range(self.practice_count + self.checks):
            lap, method = divmod(turn, len(self.methods))
            places.append(Place(self.methods[method], -1 - lap))
        return places

    @property
    def pool_places(self) -> list[Place]:
        return [Place(method, slot) for slot in range(self.ring) for method in self.methods]


class DealtQuestion(NamedTuple):
    kind: Kind
    place: Place
    order: list[int]  # the question's groups as the player sees them; 0 is the right one


def usual_start(player: int, run: int, ring: int, seed: int) -> int:
    """The first slot of the `player`-th player, counted from 0, if nobody has dropped out.

    Each player starts where the last one stopped, so exposures never differ by more than one.
    Whenever they are all equal, the start jumps, so that runs overlap in new ways.
    """
    players_per_lap = ring // gcd(ring, run)
    return (Random(f"{seed}/{player // players_per_lap}").randrange(ring) + player * run) % ring


def run_of_slots(start: int, run: int, ring: int) -> list[int]:
    return [(start + step) % ring for step in range(run)]


def exposures_of(rules: Rules, games_from: Mapping[int, int]) -> list[int]:
    """Of each slot, given the number of games that start from each."""
    starts = [games_from.get(slot % rules.ring, 0) for slot in range(1 - rules.run, rules.ring)]
    return _sums_of_runs(starts, rules.run)


def least_exposed_start(rules: Rules, player: int, games_from: Mapping[int, int]) -> int:
    """The first slot of the run that these games show least: the usual one, if none is missing."""
    exposures = exposures_of(rules, games_from)
    totals = _sums_of_runs(exposures + exposures[: rules.run - 1], rules.run)
    usual = usual_start(player, rules.run, rules.ring, rules.seed)

    def preference(start: int) -> tuple[int, int, int]:
        # A gap is filled from its edge, since a run in its middle would leave two short ones.
        rise = exposures[start] - exposures[start - 1]
        return totals[start], rise, (start - usual) % rules.ring

    return min(range(rules.ring), key=preference)


def _sums_of_runs(values: list[int], run: int) -> list[int]:
    running = list(accumulate(values, initial=0))
    return list(map(sub, running[run:], running, strict=False))


def deal(rules: Rules, player: int, rng: Random, start: int | None = None) -> list[DealtQuestion]:
    """The practice, then every method's run shuffled together, with the checks spread over it."""

    def dealt(kind: Kind, place: Place, right_position: int) -> DealtQuestion:
        order = rng.sample(range(1, rules.positions), rules.positions - 1)
        order.insert(right_position, 0)
        return DealtQuestion(kind, place, order)

    if start is None:
        start = usual_start(player, rules.run, rules.ring, rules.seed)
    slots = run_of_slots(start, rules.run, rules.ring)
    places = [
        Place(method, slot) for method in rules.methods for slot in rng.sample(slots, len(slots))
    ]
    # The right position cycles through all methods' questions in one go, which balances it within
    # each method and over the whole game.
    game = [
        dealt(Kind.SCORED, place, (player + turn) % rules.positions)
        for turn, place in enumerate(places)
    ]
    rng.shuffle(game)
    practice = [
        dealt(Kind.PRACTICE, place, rng.randrange(rules.positions))
        for place in rules.common_places[: rules.practice_count]
    ]
    checks = [
        dealt(Kind.CHECK, place, rng.randrange(rules.positions))
        for place in rules.common_places[rules.practice_count :]
    ]
    rng.shuffle(practice)
    # One check at a random place in each stretch of the game: the last first, so that none moves.
    for stretch in reversed(range(rules.checks)):
        after = int((stretch + rng.random()) / rules.checks * (rules.questions - 1))
        game.insert(after + 1, checks[stretch])
    return practice + game
