from argparse import ArgumentParser
from typing import Any

from studyapp.analysis.assumptions import DEFAULTS, DF_NAMES, LABELS, Assumptions, Filters
from studyapp.analysis.planning import advise
from studyapp.analysis.presentation.planner import advice_sentences, alternatives_grid
from studyapp.analysis.presentation.sentences import banners
from studyapp.analysis.presentation.terminal import aligned
from studyapp.analysis.report import Report
from studyapp.errors import StudyError
from studyapp.management.reports import ReportCommand

GOALS = ("difference", "power", "alpha")  # the researcher's to choose, whatever a pilot found


class Command(ReportCommand):
    help = "How many players and classes a difference needs, from a pilot or from assumptions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        for name, default in DEFAULTS.items():
            text = f"{LABELS[name]} ({default:g})"
            parser.add_argument(
                f"--{name.replace('_', '-')}", type=type(default), metavar="N", help=text
            )

    def handle(self, *args: Any, **options: Any) -> None:
        report = self.report(options, Filters())
        found = _pilot_figures(report) if report else {}
        given = {name: options[name] for name in DEFAULTS if options[name] is not None}
        exact = {df_name: None for sd_name, df_name in DF_NAMES.items() if sd_name in given}
        assumed = Assumptions.from_figures({**found, **given, **exact})
        advice = advise(assumed)
        origins = (
            dict.fromkeys(found, "from the pilot")
            | {name: "from the pilot and the assumptions" for name in DF_NAMES if name in found}
            | dict.fromkeys(given, "given")
        )
        figures = assumed.figures()
        inputs = [
            f"{label}: {figures[name]:g} ({origins.get(name, 'assumed')})"
            for name, label in LABELS.items()
        ]
        paragraphs = [
            *(banners(report) if report else []),
            "\n".join(advice_sentences(advice)),
            aligned(alternatives_grid(advice)),
            "\n".join(inputs),
        ]
        self.show("\n\n".join(paragraphs))


def _pilot_figures(report: Report) -> dict[str, float]:
    if report.pilot is None:
        raise StudyError(
            "These answers cannot give the standard deviations. That takes the columns concept "
            "and question, players who met the same questions, and scores that vary."
        )
    return {name: value for name, value in report.pilot.figures().items() if name not in GOALS}
