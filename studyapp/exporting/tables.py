"""A study's answers and participants as tidy tables. Imports nothing heavy."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import permutations
from typing import Any

from django.db import connection
from django.db.models import Count, Q, Sum

from studyapp.analysis import codebook
from studyapp.analysis.plan import exclusion
from studyapp.analysis.writing import Escape, Table
from studyapp.game.dealing import Kind
from studyapp.models import Participant, Question, Study, Trial

BATCH = 2000
TICKS = {"".join(one): "+".join(one) for size in (1, 2) for one in permutations("123", size)}


class Data:
    """Use it within one snapshot of the database."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.answers = Table(list(codebook.ANSWERS), self._answer_rows)
        self.participants = Table(list(codebook.PARTICIPANTS), self._participant_rows)

    @cached_property
    def players(self) -> dict[int, dict[str, Any]]:
        """By key, with the columns of the participants' table."""
        study, is_scored = self.study, Q(kind=Kind.SCORED)
        trials = Trial.objects.filter(participant__study=study, score__isnull=False)
        totals = trials.values_list("participant").annotate(
            answers=Count("pk", filter=is_scored),
            points=Sum("score", filter=is_scored, default=0.0),
            missed=Count("pk", filter=Q(kind=Kind.CHECK, score__lt=1)),
        )
        by_player = {key: rest for key, *rest in totals}
        copied = ("age", "gender", "nationality", "consent_version")
        read = ("pk", "number", "is_expert", "device", "consented_at", "finished_at", *copied)
        players = {}
        for one in study.players.order_by("number").values(*read):
            answers, points, missed = by_player.get(one["pk"], (0, 0.0, 0))
            finished, failed = one["finished_at"] is not None, missed > study.checks_forgiven
            players[one["pk"]] = {
                "participant": Participant.name_of(study, one["number"]),
                "expert": one["is_expert"],
                "finished": finished,
                "failed_checks": failed,
                "device": one["device"] or None,
                "simulated": study.is_rehearsal,
                "sample": study.is_sample,
                "exclusion": exclusion(
                    finished, failed, points, answers, study.excludes_below_chance
                ),
                "answers": answers,
                "points": points,
                "checks_missed": missed,
                **{name: one[name] for name in copied},
                **{name: _time(one[name]) for name in ("consented_at", "finished_at")},
            }
        return players

    @cached_property
    def questions(self) -> list[Question]:
        return list(self.study.questions.filter(kind=Kind.SCORED).order_by("pk"))

    def about(self, question: Question, escape: Escape) -> tuple[str, ...]:
        """Its method, concept, name, class, model and layer. A concept starts with its method."""
        topic = map(escape, (question.class_name, question.model, question.layer))
        return question.method, question.groups[0]["concept"], question.name, *topic

    def _participant_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        for player in self.players.values():
            yield list({**player, "nationality": escape(player["nationality"])}.values())

    def _answer_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        leads = {key: tuple(one.values())[:7] for key, one in self.players.items()}
        analysed = {key: not one["exclusion"] for key, one in self.players.items()}
        shown = {
            (question.pk, "".join(layout)): (
                *self.about(question, escape),
                *(question.groups[int(index)]["concept"] for index in layout),
            )
            for question in self.questions
            for layout in permutations("012")
        }
        # In SQL, with the time as text: the ORM's conversions would double the export's time.
        with connection.chunked_cursor() as cursor:
            cursor.execute(
                "SELECT p.id, t.question_id, t.layout, t.number, t.right_group, t.ticked, t.score, "
                "t.response_ms, CAST(t.answered_at AS TEXT) "
                "FROM studyapp_participant p JOIN studyapp_trial t ON t.participant_id = p.id "
                "WHERE p.study_id = %s AND p.number IS NOT NULL "
                "AND t.kind = 'scored' AND t.score IS NOT NULL "
                "ORDER BY p.number, t.step",
                [self.study.pk],
            )
            while rows := cursor.fetchmany(BATCH):
                yield from [
                    leads[player]
                    + shown[question, layout]
                    + (
                        analysed[player],
                        number,
                        right,
                        TICKS[ticked],
                        score,
                        ms,
                        f"{at[:10]}T{at[11:19]}Z",
                    )
                    for player, question, layout, number, right, ticked, score, ms, at in rows
                ]


def _time(value: datetime | None) -> str | None:
    return None if value is None else f"{value:%Y-%m-%dT%H:%M:%S}Z"
