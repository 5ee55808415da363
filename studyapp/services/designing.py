"""Drafts: drawing their questions, copying and deleting them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction

from studyapp.design.conditions import completed, find_condition
from studyapp.design.dealing import Kind
from studyapp.design.pool import DrawnQuestion, draw_pool
from studyapp.design.questionnaire import PAGES, Item, check_consent_items, check_page, is_line
from studyapp.errors import StudyError
from studyapp.languages import available_languages
from studyapp.models import Account, Concept, ConceptSet, Participant, Question, State, Study
from studyapp.models.studies import DESIGN_FIELDS, DRAWN_FIELDS, default_consent
from studyapp.services.curation import reasons_for_leaving_out
from studyapp.services.database import insert_rows
from studyapp.services.library import delete_unused_excerpts
from studyapp.services.material import load_material
from studyapp.services.studies import locked, locked_unchanged, log, log_target_change
from studyapp.tasks.registry import TASKS

DELETE_BATCH = 200  # players in a transaction, so that those of other studies get their turn


def draw_study(
    study: Study, concept_sets: Sequence[ConceptSet], by: Account | None = None
) -> Study:
    """Save a new or changed design as a draft, with its whole pool of questions."""
    study.conditions = completed(study.conditions, {chosen.origin for chosen in concept_sets})
    settle(study)
    material, concepts = load_material(study, concept_sets)
    study.pool_size = 0
    drawn = draw_pool(study.task.draw, material, study.rules, may_shrink=study.wanted_pool is None)
    used = {concepts[question.concept].concept_set for question in drawn}
    topics = sorted({question.topic for question in drawn})
    study.chosen_sets = sorted({concept.concept_set_id for concept in concepts.values()})
    study.is_sample = any(concept_set.is_sample for concept_set in used)
    study.pool_size = sum(question.is_in_pool for question in drawn)
    study.patch_ranks = {str(topic): material.patch_ranks[topic] for topic in topics}
    study.left_out = material.left_out
    study.removals = list(reasons_for_leaving_out(concepts.values()).values())
    study.copied_from = ""
    with transaction.atomic():
        validate(study)  # again, since another may have taken the slug meanwhile
        if study.pk is None:
            study.save()
            study.members.set([by] if by else [])
        else:
            _update(study, by)
            study.questions.only("pk").delete()
        study.concept_sets.set(used)
        store_questions(study, drawn, concepts)
        log(study, by, f"Drew {study.pool_size} questions with seed {study.seed}.")
    return study


@transaction.atomic
def save_without_drawing(study: Study, by: Account) -> Study:
    """For changes to a draft that its questions do not depend on."""
    settle(study)
    _update(study, by)
    log(study, by, "Changed the design, and kept its questions.")
    return study


@transaction.atomic
def copy_study(original: Study, by: Account, as_rehearsal: bool) -> Study:
    """A draft with the very same questions. Exits belong to one study, and stay."""
    original = locked(original)
    copy = Study(**{name: getattr(original, name) for name in DESIGN_FIELDS + DRAWN_FIELDS})
    copy.slug = _free_slug(f"{original.slug[:45]}-{'rehearsal' if as_rehearsal else 'copy'}")
    copy.is_rehearsal = as_rehearsal
    copy.consent_text = original.current_consent()[1]
    copy.copied_from = original.slug
    copy.save()
    copy.members.set([by])
    copy.concept_sets.set(original.concept_sets.all())
    columns = [field.attname for field in Question._meta.fields if not field.primary_key]
    _insert_questions(copy, original.questions.order_by("pk").values(*columns))
    log(copy, by, f"Copied the design and the questions of {original.slug}.")
    return copy


def delete_study(study: Study) -> None:
    """A draft, or a rehearsal. What people have answered is never deleted so."""
    if study.is_rehearsal:
        while batch := list(study.participants.values_list("pk", flat=True)[:DELETE_BATCH]):
            Participant.objects.filter(pk__in=batch).delete()
    with transaction.atomic():
        current = locked(study) if study.is_rehearsal else _locked_draft(study)
        current.participants.all().delete()
        concept_sets = list(current.concept_sets.values_list("pk", flat=True))
        current.delete()
    delete_unused_excerpts(concept_sets)


def _free_slug(stem: str) -> str:
    slug, number = stem, 1
    while Study.objects.filter(slug=slug).exists():
        number += 1
        slug = f"{stem}-{number}"
    return slug


def _locked_draft(study: Study) -> Study:
    if locked(study).state != State.DRAFT:
        raise StudyError(f"{study.slug} is published, and so frozen. Copy it to make changes.")
    return locked_unchanged(study)


def _update(study: Study, by: Account | None) -> None:
    log_target_change(_locked_draft(study), study.target_players, by)
    study.save(update_fields=DESIGN_FIELDS + DRAWN_FIELDS)


def settle(study: Study) -> None:
    """Checks all but the material, and fits the generic texts to the task and the minimum age."""
    task = study.task
    if study.has_generic_consent:
        study.consent_text = default_consent(study.minimum_age, task)
    if study.title in [other.title for other in TASKS.values()]:
        study.title = task.title
    if study.primary:
        study.primary = find_condition(study.primary, study.methods)
    if study.language not in (languages := available_languages()):
        raise StudyError(f"There is no language {study.language!r}, only: {', '.join(languages)}.")
    if study.checks_forgiven > study.attention_checks:
        raise StudyError("More attention checks are forgiven than there are.")
    if study.top_concepts and study.top_concepts < task.needs.concepts:
        raise StudyError(
            f"A question needs {task.needs.concepts} concepts, so the top {study.top_concepts} "
            "are too few."
        )
    validate(study)
    if not all(map(is_line, filter(None, [study.title, study.expert_question]))):
        raise StudyError("The title and the expert question are one line of text each.")
    check_consent_items(study.consent_items)
    for page, stored in zip(PAGES, (study.questions_before, study.questions_after), strict=True):
        check_page(page, msgspec.convert(stored, list[Item]))


def validate(study: Study) -> None:
    if Study.objects.filter(slug=study.slug).exclude(pk=study.pk).exists():
        raise StudyError(f"A study {study.slug!r} exists already; choose another name.")
    try:
        study.full_clean(validate_unique=False)
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise StudyError(f"{field}: {messages[0]}") from error


def store_questions(study: Study, drawn: list[DrawnQuestion], concepts: dict[str, Concept]) -> None:
    rules = study.rules
    names = [
        *((Kind.PRACTICE, f"practice{number + 1}") for number in range(rules.practice_count)),
        *((Kind.CHECK, f"check{number + 1}") for number in range(rules.checks)),
        *((Kind.SCORED, f"q{number + 1:03d}") for number in range(rules.pool)),
    ]
    questions = (
        {
            "name": name,
            "kind": kind.value,
            "method": question.method,
            "slot": question.slot,
            "model": question.topic.model or concepts[question.concept].concept_set.model,
            "layer": question.topic.layer or concepts[question.concept].concept_set.layer,
            "class_name": question.topic.class_name,
            "concept_id": concepts[question.concept].pk,
            "example": " ".join(tile.file for tile in question.examples),
            "groups": [
                {"concept": group.concept, "tiles": [tile.file for tile in group.tiles]}
                for group in question.groups
            ],
        }
        for (kind, name), question in zip(names, drawn, strict=True)
    )
    _insert_questions(study, questions)


def _insert_questions(study: Study, questions: Iterable[Mapping[str, Any]]) -> None:
    rows = [
        {
            **question,
            "study_id": study.pk,
            "groups": msgspec.json.encode(question["groups"]).decode(),
        }
        for question in questions
    ]
    insert_rows(Question, rows)
