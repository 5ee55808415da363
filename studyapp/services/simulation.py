"""Filling a rehearsal study with simulated players."""

import secrets
from datetime import datetime
from random import Random

from django.db import transaction
from django.utils import timezone
from tqdm import tqdm

from studyapp.design.dealing import Kind
from studyapp.design.simulated import SimulatedPlayer
from studyapp.errors import StudyError
from studyapp.models import Account, Participant, Stage, Study, Trial
from studyapp.services.publishing import publish_study
from studyapp.services.steps import QuestionIds, deal_steps, question_ids
from studyapp.services.studies import locked

MAX_PLAYERS = 100_000
BATCH = 50  # a transaction; between them, the people in other studies get their turn


def simulate_players(study: Study, count: int, seed: int = 0, by: Account | None = None) -> None:
    """Add `count` finished games. A draft rehearsal is published first."""
    if not study.is_rehearsal:
        raise StudyError(
            f"{study.slug} is for people, and simulated players never mix with them. "
            "Make a study for them with `create_study --rehearsal`."
        )
    if not 1 <= count <= MAX_PLAYERS:
        raise StudyError(f"The number of simulated players must be from 1 to {MAX_PLAYERS}.")
    study = publish_study(study, by)
    ids = question_ids(study)
    for start in tqdm(range(0, count, BATCH), "Simulating", leave=False, delay=1, disable=None):
        _add_players(study, min(BATCH, count - start), seed, ids)


def _add_players(study: Study, count: int, seed: int, ids: QuestionIds) -> None:
    now = timezone.now()
    first = Study.objects.values_list("last_number", flat=True).get(pk=study.pk) + 1
    players, trials = [], []
    for number in range(first, first + count):
        rng = Random(f"{seed}/{number}")
        simulated = SimulatedPlayer.draw(rng)
        players.append(_finished_player(study, number, simulated.is_expert, now))
        trials += _play(players[-1], number, simulated, rng, ids)
    with transaction.atomic():
        study = locked(study)
        if study.last_number + 1 != first:
            raise StudyError(f"Another simulation is adding players to {study.slug}.")
        Participant.objects.bulk_create(players)
        Trial.objects.bulk_create(trials)
        study.players_started += count
        study.last_number += count
        study.save(update_fields=["players_started", "last_number"])


def _finished_player(study: Study, number: int, is_expert: bool, now: datetime) -> Participant:
    return Participant(
        study=study,
        number=number,
        # Of no known token: nobody can open this game.
        token_hash=secrets.token_hex(32),
        reentry_hash=secrets.token_hex(32),
        withdrawal_hash=secrets.token_hex(32),
        stage=Stage.FINISHED,
        next_step=study.rules.steps,
        is_expert=is_expert,
        consented_at=now,
        last_seen_at=now,
        finished_at=now,
    )


def _play(
    player: Participant, number: int, simulated: SimulatedPlayer, rng: Random, ids: QuestionIds
) -> list[Trial]:
    task, trials = player.study.task, []
    for step in deal_steps(player.study, number - 1, rng, ids):
        if step.kind == Kind.CHECK and simulated.skill > 0:  # only guessers do not read
            response = task.right_response(step.right_group)
        else:
            response = task.simulate(simulated.skill, step.right_group, rng)
        trial = Trial(
            participant=player,
            **step._replace(response=response)._asdict(),
            score=task.score(response, step.right_group),
            response_ms=simulated.response_ms(rng),
            answered_at=player.finished_at,
        )
        trials.append(trial)
    return trials
