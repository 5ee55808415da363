"""Players, what they were shown, and what they answered."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from studyapp.design.recruiting import Exit, exit_for
from studyapp.models.questions import Question
from studyapp.models.studies import Study


class Stage(models.TextChoices):
    ABOUT = "about"
    INSTRUCTIONS = "instructions"
    PLAYING = "playing"
    AFTER = "after"  # the game counts as finished, and the study's closing questions come first
    FINISHED = "finished"


class Payee(models.Model):
    """What it takes to pay someone, and to know their link and withdrawal code again."""

    # Only hashes are stored, so a copy of the database opens nobody's game.
    token_hash = models.CharField(max_length=64, unique=True)
    reentry_hash = models.CharField(max_length=64, unique=True)
    withdrawal_hash = models.CharField(max_length=64, unique=True)
    recruiter_id = models.CharField(max_length=100, blank=True)
    # Both are set with the last answer, and never change.
    completion_code = models.CharField(max_length=20, blank=True)
    exit_template = models.TextField(blank=True)

    study: Study

    class Meta:
        abstract = True

    @property
    def has_finished(self) -> bool:
        return bool(self.completion_code)

    @property
    def exit(self) -> Exit | None:
        return exit_for(self.exit_template, self.recruiter_id)

    @property
    def code_shown(self) -> str:
        """Our own completion code means nothing to a recruiter, so theirs takes its place."""
        if not (self.study.service.is_external and self.exit_template):
            return self.completion_code
        return self.exit.code if self.exit else ""


class Participant(Payee):
    class Gender(models.TextChoices):
        WOMAN = "woman", _("Woman")
        MAN = "man", _("Man")
        OTHER = "other", _("Non-binary or other")

    class Device(models.TextChoices):
        PHONE = "phone"
        TABLET = "tablet"
        DESKTOP = "desktop"

    study = models.ForeignKey(Study, models.PROTECT, related_name="participants", db_index=False)
    number = models.PositiveIntegerField(null=True)  # a test game has none
    # From the consent form. With the server's secret, it gives the private link again.
    entry = models.CharField(max_length=22, blank=True)
    first_slot = models.PositiveIntegerField(default=0)  # of their run on the pool's ring
    consent_version = models.PositiveIntegerField(default=1)
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.ABOUT)
    next_step = models.PositiveIntegerField(default=0)
    is_expert = models.BooleanField(null=True)
    age = models.PositiveSmallIntegerField(null=True)
    gender = models.CharField(max_length=20, choices=Gender, blank=True)
    nationality = models.CharField(max_length=60, blank=True)
    replies = models.JSONField(default=dict, blank=True)  # to the study's own questions, by column
    device = models.CharField(max_length=10, choices=Device, blank=True)
    consented_at = models.DateTimeField()
    last_seen_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    is_repeat = models.BooleanField(default=False)  # its id had finished another game before

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_player_a_number")
        ]
        indexes = [models.Index(fields=["study", "recruiter_id"], name="players_by_id")]

    def __str__(self) -> str:
        return self.name_of(self.study, self.number)

    @property
    def is_test(self) -> bool:
        return self.number is None

    @staticmethod
    def name_of(study: Study, number: int | None) -> str:
        if number is None:
            return "Test game"
        return f"{'sim' if study.is_rehearsal else 'p'}{number:04d}"


class Withdrawal(Payee):
    """All that stays of a player who withdrew: their claim to be paid."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="withdrawals", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["study", "recruiter_id"], name="withdrawals_by_id")]

    def __str__(self) -> str:
        return f"Withdrawal from {self.study}"


class Trial(models.Model):
    """One question as one player sees it. The row is made at the start, and answered once."""

    participant = models.ForeignKey(Participant, models.CASCADE, "trials", db_index=False)
    step = models.PositiveIntegerField()  # from 0, practice and attention checks included
    kind = models.CharField(max_length=10)
    number = models.PositiveIntegerField()  # from 1, within the practice or the scored questions
    question = models.ForeignKey(Question, models.PROTECT, related_name="trials")
    layout = models.CharField(max_length=10)  # "102": the question's groups as they were shown
    right_group = models.PositiveSmallIntegerField()  # its position, from 1
    response = models.TextField(blank=True)  # as the study's task writes it
    score = models.FloatField(null=True)  # an answer may be neither right nor wrong
    response_ms = models.PositiveIntegerField(null=True)
    confidence = models.PositiveSmallIntegerField(null=True)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "step"], name="one_trial_a_step"),
            models.CheckConstraint(
                name="answer_is_whole",
                condition=models.Q(score=None, response_ms=None, answered_at=None, response="")
                | models.Q(response_ms__isnull=False, answered_at__isnull=False),
            ),
            models.CheckConstraint(
                name="score_is_a_share",
                condition=models.Q(score=None) | models.Q(score__range=(0, 1)),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.participant}, step {self.step}"
