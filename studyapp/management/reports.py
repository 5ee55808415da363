"""What the commands that analyse a study or a file share."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.analysis.assumptions import FileOptions, Filters
from studyapp.analysis.reading import read_answers
from studyapp.analysis.report import Report, analyse
from studyapp.errors import StudyError
from studyapp.exports.results import analyse_study
from studyapp.management.base import StudyCommand, pairs_of
from studyapp.services.studies import get_study
from studyapp.tasks.registry import TASKS, chosen_task

OF_A_FILE = ("csv", "column", "task", "groups", "primary", "keep_below_chance")
IN_ASCII = str.maketrans({"±": "+/-", "–": "-"})


class ReportCommand(StudyCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", nargs="?", metavar="SLUG")
        add("--csv", type=Path, metavar="FILE", help="a table of answers instead, CSV or XLSX")
        add("--keep-below-chance", action="store_true", help="with --csv; a study's rule is frozen")
        add(
            "--column",
            nargs="+",
            action="extend",
            default=[],
            metavar="OURS=YOURS",
            help="with --csv: what the file calls a column, as in participant=subject_id",
        )
        add("--task", choices=TASKS, help="with --csv; it sets the chance level (matching)")
        add(
            "--groups",
            type=int,
            metavar="N",
            help="with --csv: how many there were to choose from (3)",
        )
        add(
            "--primary",
            default="",
            metavar="CONDITION",
            help="with --csv: test it against each other",
        )

    def needs_data_folder(self, options: dict[str, Any]) -> bool:
        return bool(options["slug"])

    def report(self, options: dict[str, Any], filters: Filters) -> Report | None:
        if options["slug"] and any(options[name] for name in OF_A_FILE):
            raise StudyError("Give either a study's slug or --csv FILE with its options.")
        if options["csv"]:
            return analyse(*read_answers(options["csv"], options=_file_options(options)), filters)
        return analyse_study(get_study(options["slug"]), filters) if options["slug"] else None

    def show(self, text: str) -> None:
        try:
            self.stdout.write(text)
        except UnicodeEncodeError:  # a terminal that lacks some of the letters
            plain = text.translate(IN_ASCII).encode("ascii", "backslashreplace")
            self.stdout.write(plain.decode())


def _file_options(options: dict[str, Any]) -> FileOptions:
    columns = pairs_of(
        options["column"], "OURS=YOURS, such as participant=subject_id", str.partition
    )
    names_task = options["task"] or options["groups"] is not None
    return FileOptions(
        columns={ours.strip().lower(): theirs for ours, theirs in columns.items()},
        task=chosen_task(options["task"], options["groups"]) if names_task else None,
        primary=options["primary"],
        excludes_below_chance=not options["keep_below_chance"],
    )
