"""Filling a rehearsal study with simulated players."""

import math
import secrets
from collections.abc import Mapping
from datetime import datetime
from random import Random

from django.db import connection, transaction
from django.utils import timezone
from tqdm import tqdm

from extraction.shared.method_names import spelled
from studyapp.design.conditions import find_condition
from studyapp.design.dealing import Kind, usual_start
from studyapp.design.questionnaire import CONFIDENCE_LEVELS, Item, Reply
from studyapp.design.simulated import SimulatedPlayer, mean_skills
from studyapp.errors import StudyError
from studyapp.models import Account, Participant, Stage, Study, Trial
from studyapp.services.database import insert_rows
from studyapp.services.publishing import publish_study
from studyapp.services.steps import deal_steps, question_ids
from studyapp.services.studies import locked

MAX_PLAYERS = 100_000
BATCH = 50  # a transaction; between them, the people in other studies get their turn


def simulate_players(
    study: Study,
    count: int,
    seed: int = 0,
    by: Account | None = None,
    effects: Mapping[str, float] | None = None,
) -> None:
    """Add `count` finished games. A draft rehearsal is published first.

    `effects` are the points that these players gain or lose in a condition, on average.
    """
    if not study.is_rehearsal:
        raise StudyError(
            f"{study.slug} is for people, and simulated players never mix with them. "
            "Make a study for them with `create_study --rehearsal`."
        )
    if not 1 <= count <= MAX_PLAYERS:
        raise StudyError(f"The number of simulated players must be from 1 to {MAX_PLAYERS}.")
    points = planted_points(study, effects or {})
    simulation = _Simulation(publish_study(study, by), seed, points)
    for start in tqdm(range(0, count, BATCH), "Simulating", leave=False, delay=1, disable=None):
        simulation.add_players(min(BATCH, count - start))


def planted_points(study: Study, effects: Mapping[str, float]) -> dict[str, float]:
    """For each of its conditions. Refuses effects that its task has no room for."""
    points = dict.fromkeys(study.methods, 0.0)
    for name, effect in effects.items():
        if not math.isfinite(effect):
            raise StudyError(f"An effect is a number of points, not {effect}.")
        points[find_condition(name, study.methods)] = effect
    mean_skills(points, study.task.worth_of_knowing)
    return points


class _Simulation:
    def __init__(self, study: Study, seed: int, points: dict[str, float]) -> None:
        self._study, self._seed, self._ids = study, seed, question_ids(study)
        self._items = study.items
        self._planted = [
            f"{spelled(name)} {effect:+g} points" for name, effect in points.items() if effect
        ]
        skills = mean_skills(points, study.task.worth_of_knowing)
        self._mean_skill_of = {key: skills[place.method] for place, key in self._ids.items()}
        self._concept_of = dict(study.questions.values_list("pk", "concept"))

    def add_players(self, count: int) -> None:
        now = timezone.now()
        first = Study.objects.values_list("last_number", flat=True).get(pk=self._study.pk) + 1
        players, games = [], []
        for number in range(first, first + count):
            rng = Random(f"{self._seed}/{number}")
            simulated = SimulatedPlayer.draw(rng)
            player = self._finished_player(number, simulated.is_expert, now)
            games.append(self._play(number, simulated, rng))
            player.replies = {column: _reply(item, rng) for column, item in self._items.items()}
            players.append(player)
        answered_at = connection.ops.adapt_datetimefield_value(now)
        with transaction.atomic():
            study = locked(self._study)
            if study.last_number + 1 != first:
                raise StudyError(f"Another simulation is adding players to {study.slug}.")
            Participant.objects.bulk_create(players)
            trials = [
                {"participant_id": player.pk, "answered_at": answered_at, **trial}
                for player, game in zip(players, games, strict=True)
                for trial in game
            ]
            insert_rows(Trial, trials)
            study.players_started += count
            study.last_number += count
            study.planted += [effect for effect in self._planted if effect not in study.planted]
            study.save(update_fields=["players_started", "last_number", "planted"])

    def _finished_player(self, number: int, is_expert: bool, now: datetime) -> Participant:
        rules = self._study.rules
        return Participant(
            study=self._study,
            number=number,
            first_slot=usual_start(number - 1, rules.run, rules.ring, rules.seed),
            # Of no known token: nobody can open this game.
            token_hash=secrets.token_hex(32),
            reentry_hash=secrets.token_hex(32),
            withdrawal_hash=secrets.token_hex(32),
            stage=Stage.FINISHED,
            next_step=rules.steps,
            is_expert=is_expert,
            consented_at=now,
            last_seen_at=now,
            finished_at=now,
        )

    def _play(
        self, number: int, simulated: SimulatedPlayer, rng: Random
    ) -> list[dict[str, object]]:
        task, trials = self._study.task, []
        for step in deal_steps(self._study, number - 1, rng, self._ids):
            if step.kind == Kind.CHECK and not simulated.is_guesser:  # only guessers do not read
                response = task.right_response(step.right_group)
            else:
                skill = simulated.skill_at(self._mean_skill_of[step.question_id])
                concept = self._concept_of[step.question_id]
                response = task.simulate(skill, step.right_group, concept, rng)
            trial = step._asdict() | {
                "response": response,
                "score": task.score(response, step.right_group, step.kind),
                "response_ms": simulated.response_ms(rng),
                "confidence": None,
            }
            if self._study.asks_confidence and step.kind != Kind.CHECK:
                trial["confidence"] = int(rng.choice(CONFIDENCE_LEVELS))
            trials.append(trial)
        return trials


def _reply(item: Item, rng: Random) -> Reply:
    """At random. Simulated players write no text."""
    if item.type == "choice":
        return rng.choice(item.options)
    if item.type == "scale":
        return rng.choice(item.points)
    if item.type == "number" and item.min is not None and item.max is not None:
        return min(max(round(rng.uniform(item.min, item.max), 1), item.min), item.max)
    return None
