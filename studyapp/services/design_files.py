"""From a design, as a TOML file or the options of `create_study` give it, to a study and back."""

from collections.abc import Iterable, Sequence

import msgspec

from studyapp.design.conditions import COMPARISONS, Condition, conditions_for
from studyapp.design.design_file import Design, design_from
from studyapp.design.material import UNSTATED
from studyapp.errors import StudyError
from studyapp.models import Account, ConceptSet, Study
from studyapp.models.studies import DEFAULT_METHODS
from studyapp.services.designing import draw_study
from studyapp.services.library import choose_concept_sets
from studyapp.tasks.registry import MATCHING, chosen_task

# The keys of a design that are one field of a study.
FIELD_OF_KEY = {
    "title": "title",
    "task": "task_name",
    "groups": "groups",
    "primary": "primary",
    "top_concepts": "top_concepts",
    "square_crops": "square_crops",
    "questions": "questions_per_game",
    "pool": "wanted_pool",
    "seed": "seed",
    "practice": "practice",
    "attention_checks": "attention_checks",
    "checks_forgiven": "checks_forgiven",
    "confidence": "asks_confidence",
    "hide_score": "hides_score",
    "target": "target_players",
    "minimum_age": "minimum_age",
    "language": "language",
    "demographics": "demographics",
    "expert_question": "expert_question",
    "consent": "consent_text",
    "consent_items": "consent_items",
    "instructions": "instructions_text",
    "debrief": "debrief_text",
    "before": "questions_before",
    "after": "questions_after",
}


def create_study(
    slug: str, design: Design, is_rehearsal: bool = False, by: Account | None = None
) -> Study:
    study = study_of(slug, design, is_rehearsal)
    study.conditions, concept_sets = choose_bundles(design)
    if design.questions is None and (count := len(study.methods)):
        study.questions_per_game = max(round(study.questions_per_game / count), 1) * count
    return draw_study(study, concept_sets, by)


def study_of(slug: str, design: Design, is_rehearsal: bool) -> Study:
    """Not yet checked or saved, and without its conditions."""
    chosen_task(design.task, design.groups)
    given = msgspec.to_builtins(design)
    fields = {
        field: given[key].strip() if isinstance(given[key], str) else given[key]
        for key, field in FIELD_OF_KEY.items()
        if key in given
    }
    excludes = not design.keep_below_chance
    return Study(slug=slug, is_rehearsal=is_rehearsal, excludes_below_chance=excludes, **fields)


def choose_bundles(design: Design) -> tuple[list[Condition], list[ConceptSet]]:
    """The conditions, and the sets that they choose among."""
    if design.conditions and design.compare:
        raise StudyError("Either say what to compare, or name the conditions, but not both.")
    concept_sets = choose_concept_sets(design.classes, design.models, design.layers)
    methods = [method.lower() for method in design.methods]
    if not design.conditions and design.compare in (None, "methods"):
        return conditions_for("methods", methods or DEFAULT_METHODS), concept_sets
    imported = sorted({concept_set.method for concept_set in concept_sets})
    if missing := [method for method in methods if method not in imported]:
        raise StudyError(f"No {missing[0]} concepts are imported, only: {', '.join(imported)}.")
    concept_sets = [chosen for chosen in concept_sets if chosen.method in (methods or imported)]
    if design.compare is None:
        return design.conditions, concept_sets
    if design.compare == "layers":
        concept_sets = _of_models_with_layers(concept_sets)
    names = sorted(_values(concept_sets, COMPARISONS[design.compare]))
    conditions = conditions_for(design.compare, names)
    if not methods:
        concept_sets = _of_shared_methods(concept_sets, conditions)
    return conditions, concept_sets


def design_of(study: Study) -> Design:
    """With its latest consent text. On the same bundles, it draws the same questions."""
    values = {key: getattr(study, field) for key, field in FIELD_OF_KEY.items()}
    conditions = study.conditions
    concept_sets = study.concept_sets.defer("provenance", "importances")
    values |= {
        "consent": study.current_consent()[1],
        "keep_below_chance": not study.excludes_below_chance,
        "groups": study.groups if study.task in MATCHING.values() else None,
        "conditions": msgspec.to_builtins(conditions),
        "classes": sorted(_values(concept_sets, "class_name")),
    }
    for key, part in COMPARISONS.items():
        if not getattr(conditions[0], part):
            values[key] = sorted(_values(concept_sets, part))
    return design_from(values)


def _values(concept_sets: Iterable[ConceptSet], part: str) -> set[str]:
    return {getattr(concept_set, part) for concept_set in concept_sets} - {UNSTATED}


def _of_shared_methods(
    concept_sets: list[ConceptSet], conditions: Sequence[Condition]
) -> list[ConceptSet]:
    """Those of the methods that every condition has, if there are any."""
    methods = {concept_set.method for concept_set in concept_sets}
    for condition in conditions:
        methods &= {chosen.method for chosen in concept_sets if condition.takes(chosen.origin)}
    return [chosen for chosen in concept_sets if chosen.method in methods] or concept_sets


def _of_models_with_layers(concept_sets: list[ConceptSet]) -> list[ConceptSet]:
    """A model with bundles at one layer has none to compare."""
    layers_of = {
        model: _values((each for each in concept_sets if each.model == model), "layer")
        for model in sorted(_values(concept_sets, "model"))
    }
    several = {model: sorted(layers) for model, layers in layers_of.items() if len(layers) > 1}
    if not several:
        raise StudyError("None of these models has bundles at two or more layers.")
    if len(set(map(tuple, several.values()))) > 1:
        raise StudyError(f"{' and '.join(several)} have different layers; choose one model.")
    return [each for each in concept_sets if each.model in several]
