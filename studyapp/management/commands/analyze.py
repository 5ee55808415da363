from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from extraction.bundle import write_whole
from studyapp.analysis.assumptions import Filters
from studyapp.analysis.presentation.json_report import as_json
from studyapp.analysis.presentation.terminal import as_text
from studyapp.analysis.report import Report
from studyapp.errors import StudyError
from studyapp.management.reports import ReportCommand
lazy from studyapp.exports import documents


class Command(ReportCommand):
    help = "Print the verdict, the table and its tests, for a study or a file of answers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--json", action="store_true", help="print everything, unrounded, as JSON")
        add(
            "--out",
            type=Path,
            metavar="DIR",
            help="also write the table and figures to a new folder",
        )
        add(
            "--expertise", choices=("experts", "non_experts"), default="", help="only these players"
        )
        add("--class", default="", metavar="NAME", help="only this class")
        add("--model", default="", metavar="NAME", help="only this model")

    def handle(self, *args: Any, **options: Any) -> None:
        filters = Filters(options["expertise"], options["class"], options["model"])
        report = self.report(options, filters)
        if report is None:
            raise StudyError("Give either a study's slug or --csv FILE.")
        if options["out"]:
            _write_files(report, options["out"])
        self.show(as_json(report) if options["json"] else as_text(report))


def _write_files(report: Report, out: Path) -> None:
    if taken := [name for name in documents.OF_A_REPORT if (out / name).exists()]:
        raise StudyError(f"{out / taken[0]} exists; choose another --out.")
    for name in documents.OF_A_REPORT:
        write_whole(out / name, documents.file_of_report(report, name))
