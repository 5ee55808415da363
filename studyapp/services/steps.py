"""A game as a list of steps: dealing it, and the tiles that each step shows."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import lru_cache
from itertools import chain
from random import Random
from typing import NamedTuple

from django.db.models import Count, Q
from django.utils import timezone

from studyapp.design.dealing import Kind, Place, deal, least_exposed_start
from studyapp.models import Question, Study

STALLED_AFTER = timedelta(minutes=5)  # its player can go on, but others get the same questions
QuestionIds = Mapping[Place, int]


class Step(NamedTuple):
    """The fields of a Trial that its screen needs."""

    step: int
    kind: str
    number: int
    question_id: int
    layout: str
    right_group: int
    response: str = ""


class ShownTiles(NamedTuple):
    examples: list[str]
    groups: list[tuple[str, ...]]
    preload: str  # all of them, in an order that tells nothing


def deal_steps(
    study: Study, turn: int, rng: Random, ids: QuestionIds | None = None, start: int | None = None
) -> list[Step]:
    """For the study's `turn`-th player, counted from 0. `start` is their first slot."""
    game = deal(study.rules, turn, rng, start)
    ids = ids or question_ids(study, {dealt.place.slot for dealt in game})
    steps = []
    counts: Counter[Kind] = Counter()
    for step, (kind, place, order) in enumerate(game):
        counts[kind] += 1
        # An attention check has the number of the question that follows, for the progress bar.
        number = counts[Kind.SCORED] + 1 if kind == Kind.CHECK else counts[kind]
        layout = "".join(map(str, order))
        steps.append(Step(step, kind.value, number, ids[place], layout, order.index(0) + 1))
    return steps


def next_start(study: Study, turn: int) -> int:
    """The first slot for a newcomer, which evens out the games that are finished or under way."""
    moved_since = timezone.now() - STALLED_AFTER
    finishers = study.players.exclude(finished_at=None).order_by("-number")
    # Whoever has stood still through the whole of another's game has probably left too.
    if latest := finishers.values_list("consented_at", flat=True).first():
        moved_since = max(moved_since, latest)
    games = study.players.filter(Q(finished_at__isnull=False) | Q(last_seen_at__gt=moved_since))
    games_from = dict(games.values_list("first_slot").annotate(Count("pk")))
    return least_exposed_start(study.rules, turn, games_from)


def question_ids(study: Study, slots: Iterable[int] | None = None) -> QuestionIds:
    questions = study.questions.all() if slots is None else study.questions.filter(slot__in=slots)
    rows = questions.values_list("method", "slot", "pk")
    return {Place(method, slot): key for method, slot, key in rows}


def tiles_of(study: Study, step: Step) -> ShownTiles:
    """With the groups in the order that this player sees."""
    examples, groups, preload = unordered_tiles(study, step)
    return ShownTiles(examples, [groups[int(index)] for index in step.layout], preload)


def unordered_tiles(study: Study, step: Step) -> ShownTiles:
    if study.frozen_hash:
        return _frozen_tiles(study.frozen_hash, step.question_id)
    return _stored_tiles(step.question_id)


def _stored_tiles(question_id: int) -> ShownTiles:
    question = Question.objects.only("example", "groups").get(pk=question_id)
    groups = [tuple(group["tiles"]) for group in question.groups]
    preload = " ".join(sorted(chain(question.examples, *groups)))
    return ShownTiles(question.examples, groups, preload)


@lru_cache(maxsize=4096)
def _frozen_tiles(_frozen_hash: str, question_id: int) -> ShownTiles:
    return _stored_tiles(question_id)
