"""The methods paragraph, and the figure of an example question."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from django.utils.text import get_text_list

from extraction.shared.method_names import spelled
from studyapp.analysis.plan import REPEAT, UNDER_AGE, exclusions_of
from studyapp.analysis.presentation import sentences
from studyapp.analysis.presentation.plots.example import render_example
from studyapp.design.conditions import Condition
from studyapp.design.material import UNSTATED
from studyapp.exports.results import StudyResults
from studyapp.models import ConceptSet
from studyapp.services.frozen_designs import frozen_design
from studyapp.services.monitoring import Minutes, quartiles_of
from studyapp.text_templates import render_text
from studyapp.tiles import intact_tile_path

MOST_SETTINGS = 40  # a guest's bundle may record any number


def methods_paragraph(results: StudyResults) -> str:
    study, data, report = results.study, results.data, results.report
    design = frozen_design(study)
    exclusions = exclusions_of(
        design["excludes_below_chance"],
        design["attention_checks"],
        design["checks_forgiven"],
        report.scoring,
    )
    ranks = design["patch_ranks"].values()
    classes = {question.class_name for question in data.questions}
    reasons = list(report.players.exclusions.values())
    context = {
        "study": study,
        "design": design,
        "report": report,
        "experts": len(report.table.samples["experts"]),
        "classes": _listed(classes),
        "class_count": len(classes),
        "extractions": [
            sentence
            for condition in study.conditions
            for sentence in _extraction(condition, data.concept_sets)
        ],
        "ranks": _range(ranks),
        "concepts": len(set(map(data.concept_of, data.questions))),
        "questions_a_method": design["questions_per_game"] // len(design["methods"]),
        "practice": design["practice"] * len(design["methods"]),
        "exclusions": ", or who ".join(exclusions),
        "under_age": reasons.count(UNDER_AGE),
        "repeats": reasons.count(REPEAT),
        "minutes": _minutes(results),
        "banners": sentences.banners(report),
    }
    # The template has a line for each sentence, and an empty line between paragraphs.
    paragraphs = render_text("exports/methods.md", context).split("\n\n")
    return "\n\n".join(" ".join(text.split()) for text in paragraphs if text.strip()) + "\n"


def example_figure(results: StudyResults, kind: str) -> bytes:
    """The pool's first question of the primary condition, so that nobody picks a flattering one."""
    study = results.study
    method = study.primary or study.methods[0]
    name, question = next(item for item in results.drawn.items() if item[1].method == method)
    caption = f"Question {name}: {spelled(method)}, {question.topic.class_name}."
    if study.task.scoring.chance:
        caption += " The right answer is framed."
    if study.is_rehearsal:
        caption += " Simulated players answered it."
    if study.is_sample:
        caption += " Sample material."
    return render_example(question, study.task.scoring, caption, intact_tile_path, kind)


def _extraction(condition: Condition, concept_sets: Sequence[ConceptSet]) -> Iterator[str]:
    """A sentence for each way in which the condition's bundles were made."""
    alike: dict[str, list[ConceptSet]] = {}
    for concept_set in concept_sets:
        if condition.takes(concept_set.origin):
            alike.setdefault(_how_made(concept_set), []).append(concept_set)
    for how, made in alike.items():
        which = f" for {_listed(each.class_name for each in made)}" if len(alike) > 1 else ""
        is_named_anyway = made[0].model != UNSTATED and condition.name in _parts(made[0])
        whose = "" if is_named_anyway else f" of {spelled(condition.name)}"
        yield f"Concepts{whose}{which} were {how}{_photo_counts(made)}."


def _parts(concept_set: ConceptSet) -> tuple[str, str, str]:
    """Its algorithm, model and layer."""
    algorithm = concept_set.provenance.get("algorithm", concept_set.method)
    return algorithm, concept_set.model, concept_set.layer


def _how_made(concept_set: ConceptSet) -> str:
    if concept_set.model == UNSTATED:
        return "supplied as images, without a record of their network or source photos"
    run = concept_set.provenance["run"]
    algorithm, model, layer = _parts(concept_set)
    weights = f" (weights {run['weights']})" if run.get("weights") not in (None, "", model) else ""
    recorded = {key: run[key] for key in ("parameters", "seed", "precision") if key in run}
    settings = "; ".join(list(_settings(recorded))[:MOST_SETTINGS])
    method = f"{spelled(algorithm)} ({settings})" if settings else spelled(algorithm)
    return f"extracted by {method} from {model}{weights} at {layer}"


def _settings(recorded: Mapping[str, object]) -> Iterator[str]:
    for key, value in recorded.items():
        if isinstance(value, dict):
            yield from _settings(value)
        elif value is not None:
            values = value if isinstance(value, list) else [value]
            words = [{"True": "on", "False": "off"}.get(str(each), str(each)) for each in values]
            yield f"{key.replace('_', ' ')}: {', '.join(words)}"


def _photo_counts(concept_sets: Sequence[ConceptSet]) -> str:
    def counts(values: Iterable[object]) -> list[int]:
        return [value for value in values if isinstance(value, int) and value]

    photos = counts(each.provenance.get("photos") for each in concept_sets)
    limits = counts(each.provenance["run"].get("max_images") for each in concept_sets)
    # The control keeps some for its explainer, but they have no part in its concepts.
    fitted = [each for each in concept_sets if _parts(each)[0] != "random"]
    negatives = counts(each.provenance["run"].get("negatives") for each in fitted)
    if len(photos) == len(concept_sets):
        text = f", on {_range(photos)} photos a class"
    else:
        text = f", on at most {max(limits)} photos a class" if limits else ""
    return f"{text} and {_range(negatives)} unrelated photos" if text and negatives else text


def _minutes(results: StudyResults) -> Minutes | None:
    """Of the analysed players. Simulated ones take no time."""
    times = [
        datetime.fromisoformat(player.finished_at) - datetime.fromisoformat(player.consented_at)
        for player in results.data.players.values()
        if player.finished_at and player.consented_at and not (player.exclusion or player.simulated)
    ]
    return quartiles_of(times)


def _range(numbers: Collection[int]) -> str:
    low, high = min(numbers), max(numbers)
    return str(low) if low == high else f"{low} to {high}"


def _listed(items: Iterable[str]) -> str:
    return str(get_text_list(sorted(set(items)), "and"))
