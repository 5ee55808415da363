"""The report and the planner's answer as parts of a page."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from django.template.loader import render_to_string

from studyapp.analysis.assumptions import Assumptions, Filters
from studyapp.analysis.context import Context
from studyapp.analysis.planning import advise
from studyapp.analysis.presentation import grids, plots, sentences
from studyapp.analysis.presentation.details import details, records
from studyapp.analysis.presentation.planner import advice_sentences, alternatives_grid
from studyapp.analysis.reading import read_answers
from studyapp.analysis.report import Report, analyse
from studyapp.exports.results import StudyResults
from studyapp.exports.tables import StudyTables
from studyapp.models import Study
from studyapp.services.database import snapshot
from studyapp.services.library import concepts_by_label, tiles_by_concept

MOST_ROWS = 500  # of a long table; the exports have them all
BEST_PATCHES = 5  # shown of a confused concept
BEHAVIOUR = ("hedging", "response_times", "by_position", "by_device", "against_machine")


class InlineFigure(NamedTuple):
    svg_base64: str
    caption: str


def study_report(study: Study, filters: Filters) -> str:
    with snapshot():
        results = StudyResults(StudyTables(study), filters)
        report, concept_sets = results.report, list(study.concept_sets.all())
        concepts = concepts_by_label(concept_sets)
        tiles = tiles_by_concept(concept_sets, study.square_crops)
    hardest = records(report.breakdowns.hardest_questions)
    for question in hardest:
        question["drawn"] = results.drawn[question["question"]]
    confused = records(report.breakdowns.most_confused)
    for pair in confused:
        pair["tiles"] = [
            (name, tiles[concepts[name].pk][:BEST_PATCHES]) for name in pair["concepts"]
        ]
    return _render(report, {"hardest": hardest, "confused": confused})


def file_report(path: Path, name: str, below_chance: bool, filters: Filters) -> str:
    report = analyse(read_answers(path, name), Context(excludes_below_chance=below_chance), filters)
    return _render(report, {"worst": details(report, "hardest_questions", "most_confused")})


def planner_answer(assumed: Assumptions) -> str:
    advice = advise(assumed)
    answer, *notes = advice_sentences(advice)
    context = {"answer": answer, "notes": notes, "grid": alternatives_grid(advice)}
    return render_to_string("research/_advice.html", context | {"most_rows": MOST_ROWS})


def _render(report: Report, trouble_spots: Mapping[str, object]) -> str:
    everyone = report.without_exclusions
    player_lists = [grids.excluded_players(report), *details(report, "flagged")]
    context = {
        "players": report.players,
        "banners": sentences.banners(report),
        "conclusions": sentences.conclusions(report, report.table),
        "grids": grids.scores_and_tests(report, report.table),
        "conclusions_without": sentences.conclusions(report, everyone),
        "grids_without": grids.scores_and_tests(report, everyone),
        "caveat": sentences.CAVEAT,
        "figures": _figures(report),
        "people": list(filter(None, [grids.flow(report), grids.demographics(report)])),
        "player_lists": list(filter(None, player_lists)),
        "by_class": details(report, "by_class"),
        "material_lists": details(report, "by_concept", "by_question"),
        "behaviour": details(report, *BEHAVIOUR),
        "planner_query": _planner_query(report),
        "is_filtered": report.filters != Filters(),
        "most_rows": MOST_ROWS,
        **trouble_spots,
    }
    return render_to_string("research/_report.html", context)


def _figures(report: Report) -> dict[str, InlineFigure]:
    """Those that have anything to show."""
    has_data = {
        "scores": report.players.analysed > 0,
        "differences": any(rows["overall"].ci for rows in report.table.welch.values()),
        "concepts": not report.breakdowns.by_concept.empty,
    }
    return {
        name: InlineFigure(
            base64.b64encode(plots.render(report, name, "svg")).decode(), plot.caption
        )
        for name, plot in plots.PLOTS.items()
        if has_data[name]
    }


def _planner_query(report: Report) -> str:
    if report.pilot is None:
        return ""
    source = "simulated" if report.simulated else "pilot"
    return urlencode({**report.pilot.figures(), "source": source})
