"""What the commands that analyse a study or a file share."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.analysis.assumptions import Filters
from studyapp.analysis.context import Context
from studyapp.analysis.reading import read_answers
from studyapp.analysis.report import Report, analyse
from studyapp.errors import StudyError
from studyapp.exports.results import analyse_study
from studyapp.management.base import StudyCommand
from studyapp.services.studies import get_study

IN_ASCII = str.maketrans({"±": "+/-", "–": "-"})


class ReportCommand(StudyCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", nargs="?", metavar="SLUG")
        add("--csv", type=Path, metavar="FILE", help="a table of answers instead, CSV or XLSX")
        add("--keep-below-chance", action="store_true", help="with --csv; a study's rule is frozen")

    def needs_data_folder(self, options: dict[str, Any]) -> bool:
        return bool(options["slug"])

    def report(self, options: dict[str, Any], filters: Filters) -> Report | None:
        if options["slug"] and (options["csv"] or options["keep_below_chance"]):
            raise StudyError("Give either a study's slug or --csv FILE with its options.")
        if options["csv"]:
            context = Context(excludes_below_chance=not options["keep_below_chance"])
            return analyse(read_answers(options["csv"]), context, filters)
        return analyse_study(get_study(options["slug"]), filters) if options["slug"] else None

    def show(self, text: str) -> None:
        try:
            self.stdout.write(text)
        except UnicodeEncodeError:  # a terminal that lacks some of the letters
            plain = text.translate(IN_ASCII).encode("ascii", "backslashreplace")
            self.stdout.write(plain.decode())
