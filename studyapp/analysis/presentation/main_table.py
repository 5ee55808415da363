"""The one table that a paper prints: a row for each condition."""

from typing import NamedTuple

from extraction.shared.method_names import spelled
from studyapp.analysis import plan
from studyapp.analysis.comparisons import Comparison
from studyapp.analysis.headline import Result
from studyapp.analysis.presentation.grid import Grid, Row
from studyapp.analysis.presentation.numbers import printed_p, with_interval
from studyapp.analysis.report import Report

AGREEMENT = "Agreement above that on two concepts"


class Measure(NamedTuple):
    title: str
    chance: float | None
    results: dict[str, Result]  # by method


def measures_of(report: Report) -> list[Measure]:
    scoring = report.scoring
    measures = [Measure(f"{scoring.measure} (%)", scoring.chance_percent, report.results)]
    if report.agreement:
        measures.append(Measure(f"{AGREEMENT} (points)", 0, report.agreement.results))
    return measures


def main_table(report: Report) -> Grid:
    measures = measures_of(report)
    is_corrected = len(report.table.verdicts) > 1
    columns = {
        "mean": f"{report.scoring.measure} [95% CI]" if len(measures) == 1 else "Mean [95% CI]",
        "weighted": "Weighted",
        "chance": "p (chance)",
        "difference": "Difference [95% CI]",
        "p": "p (Holm)" if is_corrected else "p",
    }
    if all(result.weighted is None for result in report.results.values()):
        del columns["weighted"]
    if all(measure.chance is None for measure in measures):
        del columns["chance"]
    rows = []
    for measure in measures:
        if len(measures) > 1:
            rows.append(Row(measure.title, is_heading=True))
        for method in report.main_order:
            cells = _cells(measure.results[method])
            shown = [cells[column] for column in columns]
            rows.append(Row(spelled(method), shown, is_main=method == report.primary))
    caption = _caption(report, "weighted" in columns, is_corrected)
    return Grid("Results by condition", ["Condition", *columns.values()], rows, caption)


def _cells(result: Result) -> dict[str, str]:
    difference = result.against_reference
    return {
        "mean": with_interval(result.mean, result.ci),
        "weighted": with_interval(result.weighted, None),
        "chance": _p(result.against_chance),
        "difference": with_interval(difference.difference, difference.ci) if difference else "–",
        "p": _p(difference),
    }


def _p(test: Comparison | None) -> str:
    return "–" if test is None or test.corrected_p is None else printed_p(test.corrected_p)


def _caption(report: Report, is_weighted: bool, is_corrected: bool) -> str:
    count, reference = report.players.analysed, spelled(report.reference)
    players = f"{count} {'simulated ' if report.simulated else ''}player{'' if count == 1 else 's'}"
    sampled = [level for level in report.sampled if level != "classes"]
    if "classes" in report.sampled and not report.plan_fixes_classes:
        sampled.append(f"the {len(report.classes or ())} classes, each of which counts once,")
    *others, last = sampled
    listed = f"{', '.join(others)} and {last}" if others else last
    sentences = [f"In percent, from {players}. The intervals treat {listed} as sampled."]
    if report.plan_fixes_classes:
        sentences.append("They are the registered ones, and hold on these classes only.")
    if (chance := report.scoring.chance_percent) is not None:
        sentences.append(f"Chance is {chance:.1f}%.")
    if low := list(report.players.exclusions.values()).count(plan.BELOW_CHANCE):
        sentences.append(f"The test against it keeps the {low} left out for scoring under it.")
    if report.agreement:
        sentences.append(
            "Agreement is the cosine between two players' words on one concept, less that on two "
            "concepts of one class; chance is 0, and its tests are t-tests over "
            f"{'classes' if 'classes' in report.sampled else 'concepts'}."
        )
    if is_weighted:
        sentences.append("Weighted: each concept counts by its importance.")
    role = ", the primary condition" if report.primary else ""
    sentences.append(f"Differences are from {reference}{role}.")
    if is_corrected:
        sentences.append(
            f"Their p-values are corrected over {len(report.table.verdicts)} tests, and their "
            "intervals are not."
        )
    return " ".join(sentences)
