from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.management.base import StudyCommand
from studyapp.services.importing import import_concepts


class Command(StudyCommand):
    help = "Import bundles, or method/class/concept folders, loose or zipped: all or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument(
            "--make-current",
            action="store_true",
            help="go back to these, where a later import has replaced them",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        imported_sets, notes = import_concepts(
            options["paths"], make_current=options["make_current"]
        )
        for note in notes:
            self.stderr.write(note)
        for imported in imported_sets:
            self.stdout.write(str(imported))
