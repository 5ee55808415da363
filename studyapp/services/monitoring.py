"""How a study is going, and its players one by one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from statistics import quantiles

from django.db.models import Count, F
from django.utils import timezone

from studyapp.design.dealing import Kind
from studyapp.design.flags import flags_of
from studyapp.models import Participant, Stage, Study, Trial
from studyapp.models.studies import ABANDONED_AFTER
from studyapp.services.studies import seen_lately

QUARTERS = [f"{name} quarter of the game" for name in ("First", "Second", "Third", "Last")]
REPEATED_ID = "repeated id"


@dataclass(frozen=True)
class Minutes:
    """The quartiles of the time from consent to finish."""

    lower: float
    median: float
    upper: float


@dataclass(frozen=True)
class Progress:
    finished: int
    playing: int
    abandoned: int
    drop_off: dict[str, int]  # where the abandoned games stopped
    minutes: Minutes | None


@dataclass(frozen=True)
class PlayerRow:
    player: Participant
    status: str
    minutes: float | None
    answered: int
    checks_failed: int
    flags: list[str]


def progress_of(study: Study) -> Progress:
    finished = study.players.exclude(finished_at=None)
    drop_off = _drop_off(study)
    minutes = None
    if not study.is_rehearsal:
        taken = finished.annotate(taken=F("finished_at") - F("consented_at"))
        minutes = quartiles_of(list(taken.values_list("taken", flat=True)))
    playing = seen_lately(study).filter(finished_at=None).count()
    return Progress(finished.count(), playing, sum(drop_off.values()), drop_off, minutes)


def player_rows(study: Study, players: Sequence[Participant]) -> list[PlayerRow]:
    """For some hundreds at a time."""
    times, responses = defaultdict(list), defaultdict(list)
    failed: Counter[int] = Counter()
    trials = Trial.objects.filter(participant__in=players, answered_at__isnull=False)
    columns = ("participant", "kind", "score", "response_ms", "response")
    for player_id, kind, score, response_ms, response in trials.values_list(*columns):
        if kind == Kind.CHECK and score is not None and score < 1:
            failed[player_id] += 1
        if kind == Kind.SCORED:
            times[player_id].append(response_ms)
            responses[player_id].append(response)
    ids = {player.recruiter_id for player in players} - {""}
    games = Counter(
        study.players.filter(recruiter_id__in=ids).values_list("recruiter_id", flat=True)
    )
    rows = []
    for player in players:
        flags = flags_of(times[player.pk], responses[player.pk])
        if games[player.recruiter_id] > 1:
            flags.append(REPEATED_ID)
        minutes = None
        if player.finished_at:
            minutes = round((player.finished_at - player.consented_at) / timedelta(minutes=1), 1)
        answered = len(times[player.pk])
        rows.append(PlayerRow(player, _status(player), minutes, answered, failed[player.pk], flags))
    return rows


def _status(player: Participant) -> str:
    if player.finished_at:
        return "finished"
    return "playing" if player.last_seen_at > timezone.now() - ABANDONED_AFTER else "left"


def _drop_off(study: Study) -> dict[str, int]:
    rules = study.rules
    counts = {"About you": 0, "Instructions": 0}
    if rules.practice:
        counts["Practice"] = 0
    counts |= dict.fromkeys(QUARTERS, 0)
    quarter_length = ceil((rules.steps - rules.practice_count) / len(QUARTERS))
    long_ago = timezone.now() - ABANDONED_AFTER
    abandoned = study.players.filter(finished_at=None, last_seen_at__lte=long_ago)
    for stage, step, count in abandoned.values_list("stage", "next_step").annotate(Count("pk")):
        if stage == Stage.ABOUT:
            place = "About you"
        elif stage == Stage.INSTRUCTIONS:
            place = "Instructions"
        elif step < rules.practice_count:
            place = "Practice"
        else:
            place = QUARTERS[(step - rules.practice_count) // quarter_length]
        counts[place] += count
    return counts


def quartiles_of(times: Sequence[timedelta]) -> Minutes | None:
    minutes = [time / timedelta(minutes=1) for time in times]
    if not minutes:
        return None
    if len(minutes) == 1:
        return Minutes(minutes[0], minutes[0], minutes[0])
    return Minutes(*quantiles(minutes, method="inclusive"))
