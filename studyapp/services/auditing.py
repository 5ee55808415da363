"""Gathering the evidence on a study, for the audit."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean

from studyapp.design.audit import Audit, PilotScores, TaskFindings, audit
from studyapp.design.checks import Evidence
from studyapp.design.pool import DrawnQuestion
from studyapp.models import Study
from studyapp.services.curation import reasons_for_leaving_out
from studyapp.services.frozen_designs import changed_since_freezing
from studyapp.services.library import concepts_by_label
from studyapp.services.questions import colours_of, embeddings_of, stored_questions
from studyapp.tiles import inspect_tile

# The process that serves players must not load SciPy.
lazy from studyapp.analysis.presentation.planner import what_a_design_can_find


def audit_study(study: Study) -> Audit:
    concepts = concepts_by_label(study.concept_sets.all())
    questions = list(stored_questions(study, concepts).values())
    files = sorted({tile.file for question in questions for tile in question.tiles})
    inspections = {file: inspect_tile(file) for file in files}
    plain_sets = study.concept_sets.filter(has_sources=False)
    evidence = Evidence(
        rules=study.rules,
        questions=questions,
        bundle_of={label: str(concept.concept_set) for label, concept in concepts.items()},
        patch_ranks=study.patch_ranks,
        plain_methods=sorted(set(plain_sets.values_list("method", flat=True))),
        removals=study.removals,
        left_out_now=reasons_for_leaving_out(concepts.values()),
        copied_from=study.copied_from,
        left_out=study.left_out,
        faulty_tiles=[file for file in files if not inspections[file].is_uniform],
        marked_tiles=[file for file in files if inspections[file].has_metadata],
        has_own_consent=study.is_rehearsal or not study.has_generic_consent,
        changed_since_freezing=changed_since_freezing(study),
        power=_power_of(study, _pool_by_method(questions)),
    )
    return audit(evidence, _findings_of_the_task(study, evidence))


def _pool_by_method(questions: Iterable[DrawnQuestion]) -> dict[str, list[DrawnQuestion]]:
    pool = defaultdict(list)
    for question in questions:
        if question.is_in_pool:
            pool[question.method].append(question)
    return pool


def _findings_of_the_task(study: Study, evidence: Evidence) -> TaskFindings:
    task = study.task
    pool = _pool_by_method(evidence.questions) if task.scoring.chance else {}
    shown = {
        tile for questions in pool.values() for question in questions for tile in question.tiles
    }
    faulty = set(evidence.faulty_tiles)
    colours = colours_of(tile for tile in shown if tile.file not in faulty)
    embeddings = embeddings_of(study.concept_sets.all(), study.square_crops)
    return TaskFindings(
        checks=task.audit(evidence),
        chance=task.scoring.chance,
        key_name=task.key_name,
        keys_of=task.keys_of,
        shapes_player=_pilot_scores(pool, task.shape_score),
        colour_player=_pilot_scores(pool, partial(task.machine_score, vectors=colours)),
        machine_player=_pilot_scores(pool, partial(task.machine_score, vectors=embeddings)),
    )


def _pilot_scores(
    pool: dict[str, list[DrawnQuestion]], score_of: Callable[[DrawnQuestion], float | None]
) -> PilotScores:
    percent: PilotScores = {}
    for method, questions in pool.items():
        known = [score for score in map(score_of, questions) if score is not None]
        percent[method] = 100 * fmean(known) if len(known) == len(questions) else None
    return percent


def _power_of(study: Study, pool: dict[str, list[DrawnQuestion]]) -> str:
    classes = {question.topic.class_name for questions in pool.values() for question in questions}
    concept_counts = [
        len({question.concept for question in questions}) for questions in pool.values()
    ]
    return what_a_design_can_find(
        classes=len(classes),
        concepts=min(concept_counts),
        pool=study.pool_size,
        questions=study.questions_per_game,
        methods=len(study.methods),
        players=study.target_players,
        has_primary=bool(study.primary),
    )
