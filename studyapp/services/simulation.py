"""Filling a rehearsal study with simulated players."""

import secrets
from random import Random

from django.db import connection, transaction
from django.utils import timezone
from tqdm import tqdm

from studyapp.errors import StudyError
from studyapp.game.dealing import Kind
from studyapp.game.simulated import SimulatedPlayer
from studyapp.models import Account, Participant, Stage, Study
from studyapp.services.playing import answer_of
from studyapp.services.publishing import publish_study
from studyapp.services.steps import QuestionIds, deal_steps, insert_trials, question_ids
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
    games = [
        _play(study, number, Random(f"{seed}/{number}"), ids)
        for number in range(first, first + count)
    ]
    with transaction.atomic():
        study = locked(study)
        if study.last_number + 1 != first:
            raise StudyError(f"Another simulation is adding players to {study.slug}.")
        players = Participant.objects.bulk_create(
            Participant(
                study=study,
                number=number,
                # Of no known token: nobody can open this game.
                **{
                    f"{name}_hash": secrets.token_hex(32)
                    for name in ("token", "reentry", "withdrawal")
                },
                stage=Stage.FINISHED,
                next_step=study.rules.steps,
                is_expert=is_expert,
                consented_at=now,
                last_seen_at=now,
                finished_at=now,
            )
            for number, (is_expert, _) in enumerate(games, first)
        )
        stamp = connection.ops.adapt_datetimefield_value(now)
        insert_trials(
            (player.pk, *row, stamp)
            for player, (_, rows) in zip(players, games, strict=True)
            for row in rows
        )
        study.players_started += count
        study.last_number += count
        study.save(update_fields=["players_started", "last_number"])


def _play(
    study: Study, number: int, rng: Random, ids: QuestionIds
) -> tuple[bool, list[tuple[object, ...]]]:
    player = SimulatedPlayer.draw(rng)
    rows: list[tuple[object, ...]] = []
    for step in deal_steps(study, number - 1, rng, ids):
        reads = step.kind == Kind.CHECK and player.skill > 0
        ticked = [step.right_group] if reads else player.tick(step.right_group, rng)
        rows.append((*step[:-1], *answer_of(ticked, step), player.response_ms(rng)))
    return player.is_expert, rows
