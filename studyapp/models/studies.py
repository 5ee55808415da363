"""Studies, and the record of their changes."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.text import get_text_list

from extraction.shared.matching import GROUPS
from extraction.shared.method_names import spelled
from studyapp.design.conditions import Condition, conditions_for
from studyapp.design.dealing import Rules
from studyapp.design.pool import default_pool
from studyapp.design.questionnaire import MAX_LINE, PAGES, Item
from studyapp.design.recruiting import SERVICES, SINGLE_USE, Exit, Service, exit_for
from studyapp.models.accounts import Account, Role
from studyapp.models.concepts import ConceptSet
from studyapp.tasks.interface import Task
from studyapp.tasks.registry import DEFAULT_TASK, TASKS, task_of

if TYPE_CHECKING:
    from studyapp.models.players import Participant

DEFAULT_METHODS = ("abc", "craft")  # the ABC paper's comparison
DEMOGRAPHICS = ("age", "gender", "nationality")
ADULT_AGE = 18
ABANDONED_AFTER = timedelta(minutes=30)
MAX_TEXT = MaxLengthValidator(50_000)
DOCUMENT_STARTS = ("{\\rtf", "%pdf", "<!doctype", "<html", "<?xml")
DESIGN_FIELDS = (
    "slug",
    "title",
    "is_rehearsal",
    "task_name",
    "groups",
    "methods",
    "bundle_choices",
    "primary",
    "top_concepts",
    "questions_per_game",
    "wanted_pool",
    "seed",
    "square_crops",
    "practice",
    "attention_checks",
    "checks_forgiven",
    "excludes_below_chance",
    "demographics",
    "language",
    "minimum_age",
    "asks_confidence",
    "hides_score",
    "expert_question",
    "consent_text",
    "consent_items",
    "instructions_text",
    "debrief_text",
    "questions_before",
    "questions_after",
    "target_players",
)
DRAWN_FIELDS = (
    "chosen_sets",
    "is_sample",
    "pool_size",
    "patch_ranks",
    "left_out",
    "removals",
    "copied_from",
)


def validate_plain_text(text: str) -> None:
    if text.lstrip().lower().startswith(DOCUMENT_STARTS) or "\0" in text:
        raise ValidationError(
            "That is a formatted document, such as RTF, and players would see its markup. "
            "Save it as plain UTF-8 text."
        )


def default_consent(minimum_age: int = ADULT_AGE, task: Task = DEFAULT_TASK) -> str:
    text = _fixture("consent.txt").replace(DEFAULT_TASK.activity, task.activity)
    return text.replace(f"{ADULT_AGE} or older", f"{minimum_age} or older")


def default_debrief() -> str:
    return _fixture("debrief.txt")


def all_demographics() -> list[str]:
    return list(DEMOGRAPHICS)


def _fixture(name: str) -> str:
    text: str = (settings.ASSET_DIR / "fixtures" / name).read_text(encoding="utf-8")
    return text.strip()


class State(models.TextChoices):
    DRAFT = "draft"
    OPEN = "open"
    PAUSED = "paused"
    CLOSED = "closed"


class Study(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    members = models.ManyToManyField(Account, related_name="studies")
    # Members who were invited as analysts, and are no more than that here whatever their role.
    analysts = models.ManyToManyField(Account, related_name="+", blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    revision = models.PositiveIntegerField(default=0)  # rises with each change in the log

    # The design, which publishing freezes.
    title = models.CharField(max_length=200, default=DEFAULT_TASK.title)
    is_rehearsal = models.BooleanField(default=False)  # for simulated players, and only them
    task_name = models.CharField(max_length=20, default=DEFAULT_TASK.name)
    groups = models.PositiveSmallIntegerField(default=GROUPS)  # in matching
    methods = models.JSONField()  # the conditions' names
    # Each condition as a dict. Without them, each is the method of its name.
    bundle_choices = models.JSONField(default=list, blank=True)
    primary = models.CharField(max_length=200, blank=True)  # the condition that all are set against
    top_concepts = models.PositiveSmallIntegerField(  # of each bundle, by importance
        null=True, blank=True, validators=[MinValueValidator(2), MaxValueValidator(1000)]
    )
    questions_per_game = models.PositiveIntegerField(
        default=40, validators=[MinValueValidator(2), MaxValueValidator(500)]
    )
    wanted_pool = models.PositiveIntegerField(null=True, blank=True)
    seed = models.PositiveBigIntegerField(default=0)
    square_crops = models.BooleanField(default=False)
    practice = models.PositiveSmallIntegerField(default=1, validators=[MaxValueValidator(5)])
    attention_checks = models.PositiveSmallIntegerField(
        default=0, validators=[MaxValueValidator(10)]
    )
    checks_forgiven = models.PositiveSmallIntegerField(
        default=0, validators=[MaxValueValidator(10)]
    )
    excludes_below_chance = models.BooleanField(default=True)
    demographics = models.JSONField(default=all_demographics, blank=True)
    language = models.CharField(max_length=20, default="en")
    minimum_age = models.PositiveSmallIntegerField(
        default=ADULT_AGE, validators=[MinValueValidator(1), MaxValueValidator(99)]
    )
    asks_confidence = models.BooleanField(default=False)
    hides_score = models.BooleanField(default=False)
    expert_question = models.CharField(max_length=MAX_LINE, blank=True)  # in place of the usual
    consent_text = models.TextField(
        default=default_consent, validators=[MAX_TEXT, validate_plain_text]
    )
    consent_items = models.JSONField(default=list, blank=True)  # each must be ticked
    instructions_text = models.TextField(  # in place of the task's
        validators=[MAX_TEXT, validate_plain_text], blank=True
    )
    debrief_text = models.TextField(
        default=default_debrief, validators=[MAX_TEXT, validate_plain_text], blank=True
    )
    questions_before = models.JSONField(default=list, blank=True)  # each Item as a dict
    questions_after = models.JSONField(default=list, blank=True)
    # Published before texts were Markdown, so players go on seeing them letter for letter.
    has_plain_texts = models.BooleanField(default=False)
    planted = models.JSONField(default=list, blank=True)  # simulated effects, in words

    # What drawing the questions found.
    concept_sets = models.ManyToManyField(ConceptSet, related_name="studies")
    chosen_sets = models.JSONField(default=list, blank=True)  # their keys, used or not
    is_sample = models.BooleanField(default=False)
    pool_size = models.PositiveIntegerField(default=0)
    patch_ranks = models.JSONField(default=dict, blank=True)  # by topic
    left_out = models.JSONField(default=list, blank=True)  # what could not be used, as sentences
    removals = models.JSONField(default=list, blank=True)  # what was left out by hand, and why
    copied_from = models.CharField(max_length=60, blank=True)  # whose questions it has
    published_at = models.DateTimeField(null=True, blank=True)
    frozen_hash = models.CharField(max_length=64, blank=True)

    # Recruiting, which can change while the study runs.
    target_players = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1)]
    )
    recruiter = models.CharField(max_length=20, default="link")
    id_parameter = models.CharField(max_length=60, blank=True)
    exits = models.JSONField(default=dict, blank=True)  # outcome -> template
    requires_signed_links = models.BooleanField(default=False)  # Prolific's
    ids_purged = models.BooleanField(default=False)
    last_number = models.PositiveIntegerField(default=0)  # no player's number is given twice
    recent_declines = models.JSONField(default=list, blank=True)  # their forms' random entries
    players_started = models.PositiveIntegerField(default=0)
    players_declined = models.PositiveIntegerField(default=0)
    players_withdrawn = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.slug

    @property
    def task(self) -> Task:
        return task_of(self.task_name, self.groups)

    @property
    def conditions(self) -> list[Condition]:
        chosen = msgspec.convert(self.bundle_choices, list[Condition])
        return chosen or conditions_for("methods", self.methods)

    @conditions.setter
    def conditions(self, conditions: list[Condition]) -> None:
        self.methods = [condition.name for condition in conditions]
        self.bundle_choices = msgspec.to_builtins(conditions)

    def items_on(self, page: str) -> dict[str, Item]:
        """Its own questions "before" or "after" the game, by their columns in an export."""
        stored = self.questions_before if page == "before" else self.questions_after
        return {f"{page}_{item.name}": item for item in msgspec.convert(stored, list[Item])}

    @property
    def items(self) -> dict[str, Item]:
        return {column: item for page in PAGES for column, item in self.items_on(page).items()}

    @property
    def shows_score(self) -> bool:
        return not self.hides_score and self.task.scoring.chance is not None

    @property
    def has_fixed_questions(self) -> bool:
        """They came in a package, which holds too little to draw others from."""
        return self.pk is not None and self.concept_sets.filter(is_excerpt=True).exists()

    @property
    def rules(self) -> Rules:
        pool = self.pool_size or self.wanted_pool
        if pool is None:
            pool = default_pool(len(self.methods), self.questions_per_game)
        return Rules(
            methods=tuple(self.methods),
            positions=self.task.scoring.groups,
            questions=self.questions_per_game,
            pool=pool,
            practice=self.practice,
            checks=self.attention_checks,
            seed=self.seed,
        )

    @property
    def listed_methods(self) -> str:
        return str(get_text_list(list(map(spelled, self.methods)), "and"))

    @property
    def service(self) -> Service:
        return SERVICES[self.recruiter]

    @property
    def has_single_use_links(self) -> bool:
        return self.recruiter == SINGLE_USE

    def exit(self, outcome: str, recruiter_id: str) -> Exit | None:
        return exit_for(self.exits.get(outcome, ""), recruiter_id)

    @property
    def version_tag(self) -> str:
        """Tells a page that shows the study as it is from one that was opened before a change."""
        return f"{self.pk}.{self.revision}"

    @property
    def players(self) -> QuerySet[Participant]:
        """Without test games, which count nowhere."""
        return self.participants.filter(number__isnull=False)

    @property
    def researchers(self) -> QuerySet[Account]:
        """The members who can run it."""
        members = self.members.filter(is_active=True).exclude(role=Role.ANALYST)
        return members.exclude(pk__in=self.analysts.all())

    @property
    def is_full(self) -> bool:
        """Never with a recruiting service, which refills places by rules of its own."""
        if self.target_players is None or self.service.is_external or self.is_rehearsal:
            return False
        is_playing = Q(last_seen_at__gt=timezone.now() - ABANDONED_AFTER)
        places = self.players.filter(Q(finished_at__isnull=False) | is_playing)
        return places.count() >= self.target_players

    @property
    def has_generic_consent(self) -> bool:
        for_adults = re.sub(r"\d+ or older", f"{ADULT_AGE} or older", self.consent_text)
        return any(for_adults == default_consent(task=task) for task in TASKS.values())

    def current_consent(self) -> tuple[int, str]:
        """Its version and text."""
        latest = self.amendments.order_by("version").last()
        return (latest.version, latest.text) if latest else (1, self.consent_text)


class FrozenDesign(models.Model):
    """The very text that a study's hash was taken of; apart, since players never need it."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="frozen_design")
    document = models.TextField()

    def __str__(self) -> str:
        return f"Design of {self.study}"


class Amendment(models.Model):
    """A later version of the consent text. The frozen one is version 1."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="amendments")
    version = models.PositiveIntegerField()
    text = models.TextField(validators=[MAX_TEXT])

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "version"], name="one_consent_a_version")
        ]

    def __str__(self) -> str:
        return f"Consent {self.version} of {self.study}"


class Event(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=60)
    text = models.TextField()
    is_internal = models.BooleanField(default=False)  # so it stays out of the preregistration

    def __str__(self) -> str:
        return self.text
