"""The report and the planner's answer as parts of a page."""

import base64
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from django.template.loader import render_to_string

from studyapp.analysis.assumptions import Assumptions, FileOptions, Filters
from studyapp.analysis.planning import advise
from studyapp.analysis.presentation import grids, plots, sentences
from studyapp.analysis.presentation.details import commonest_words, details, records
from studyapp.analysis.presentation.main_table import main_table
from studyapp.analysis.presentation.planner import advice_sentences, alternatives_grid
from studyapp.analysis.reading import read_answers
from studyapp.analysis.report import Report, analyse
from studyapp.exports.documents import OF_A_REPORT, file_of_report
from studyapp.exports.results import StudyResults
from studyapp.exports.tables import StudyTables
from studyapp.models import Study
from studyapp.services.database import snapshot
from studyapp.services.library import best_tiles

MOST_ROWS = 500  # of a long table; the exports have them all
BEST_PATCHES = 5  # shown of a confused concept
BEHAVIOUR = (
    *("hedging", "confidence", "by_confidence", "response_times"),
    *("by_position", "by_device", "against_machine"),
)


class InlineFigure(NamedTuple):
    svg_base64: str
    caption: str


def study_report(study: Study, filters: Filters) -> str:
    with snapshot():
        results = StudyResults(StudyTables(study), filters)
        report = results.report
        hardest = records(report.breakdowns.hardest_questions)
        for question in hardest:
            question["drawn"] = results.drawn[question["question"]]
        confused = records(report.breakdowns.most_confused)
        for pair in confused:
            pair["tiles"] = [
                (name, best_tiles(results.data.concepts[name], study.square_crops, BEST_PATCHES))
                for name in pair["concepts"]
            ]
    svgs = {name: plots.render(report, name, "svg") for name in _figures_with_data(report)}
    return _render(report, svgs, {"hardest": hardest, "confused": confused, "task": study.task})


def file_report(path: Path, name: str, options: FileOptions, filters: Filters) -> str:
    """The file is not kept, so the page itself carries the report's download."""
    report = analyse(*read_answers(path, name, options), filters)
    files = {name: file_of_report(report, name) for name in OF_A_REPORT}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for file, content in files.items():
            zipped.writestr(file, content)
    of_the_file = {
        "worst": details(report, "hardest_questions", "most_confused"),
        "archive_base64": base64.b64encode(archive.getvalue()).decode(),
    }
    svgs = {name: files[f"{name}.svg"] for name in _figures_with_data(report)}
    return _render(report, svgs, of_the_file)


def planner_answer(assumed: Assumptions) -> str:
    advice = advise(assumed)
    answer, *notes = advice_sentences(advice)
    context = {"answer": answer, "notes": notes, "grid": alternatives_grid(advice)}
    return render_to_string("research/_advice.html", context | {"most_rows": MOST_ROWS})


def _render(report: Report, svgs: Mapping[str, bytes], more: Mapping[str, object]) -> str:
    everyone = report.without_exclusions
    people = [grids.flow(report), grids.demographics(report), grids.replies(report)]
    player_lists = [grids.excluded_players(report), *details(report, "flagged")]
    context = {
        "players": report.players,
        "banners": sentences.banners(report),
        "main_table": main_table(report),
        "conclusions": sentences.conclusions(report, report.table),
        "grids": grids.scores_and_tests(report, report.table),
        "conclusions_without": sentences.conclusions(report, everyone),
        "grids_without": grids.scores_and_tests(report, everyone),
        "caveat": sentences.CAVEAT,
        "figures": {
            name: InlineFigure(base64.b64encode(svg).decode(), plots.PLOTS[name].caption)
            for name, svg in svgs.items()
        },
        "by_bundle": details(report, "by_bundle"),
        "words": commonest_words(report),
        "people": list(filter(None, people)),
        "player_lists": list(filter(None, player_lists)),
        "by_class": details(report, "by_class"),
        "material_lists": details(report, "by_concept", "by_question"),
        "behaviour": details(report, *BEHAVIOUR),
        "planner_query": _planner_query(report),
        "is_filtered": report.filters != Filters(),
        "most_rows": MOST_ROWS,
        **more,
    }
    return render_to_string("research/_report.html", context)


def _figures_with_data(report: Report) -> list[str]:
    has_data = {
        "results": report.players.analysed > 0,
        "scores": report.players.analysed > 0,
        "differences": any(rows["overall"].ci for rows in report.table.welch.values()),
        "concepts": not report.breakdowns.by_concept.empty,
    }
    return [name for name in plots.PLOTS if has_data[name]]


def _planner_query(report: Report) -> str:
    if report.pilot is None:
        return ""
    source = "simulated" if report.simulated else "pilot"
    return urlencode({**report.pilot.figures(), "source": source})
