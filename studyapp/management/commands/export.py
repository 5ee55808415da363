from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.exports.files import export_study
from studyapp.exports.names import EXPORTS
from studyapp.management.base import StudyCommand
from studyapp.services.studies import get_study


class Command(StudyCommand):
    help = "Write a study's data, results, figures, codebook and scripts to a folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", metavar="SLUG")
        add("--out", type=Path, required=True, metavar="DIR")
        add(
            "--only",
            nargs="+",
            choices=EXPORTS,
            default=(),
            metavar="NAME",
            help=", ".join(EXPORTS),
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = get_study(options["slug"])
        names = ", ".join(
            path.name for path in export_study(study, options["out"], options["only"])
        )
        label = " (simulated players)" if study.is_rehearsal else ""
        self.stdout.write(f"Wrote to {options['out']}{label}: {names}")
