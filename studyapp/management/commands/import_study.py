from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from studyapp.management.base import StudyCommand
from studyapp.management.drafts import describe_draft
from studyapp.services.accounts import get_account
from studyapp.services.replicating import import_study


class Command(StudyCommand):
    help = (
        "Make a draft with the design, the texts and the very questions of an export's study.zip."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE")
        add("slug", metavar="SLUG", help="its name in links")
        add("--members", nargs="+", default=(), metavar="NAME", help="(the administrators)")
        add("--rehearsal", action=BooleanOptionalAction, help="for simulated players (as it was)")

    def handle(self, *args: Any, **options: Any) -> None:
        members, file = list(map(get_account, options["members"])), options["file"]
        study = import_study(file, str(file), options["slug"], options["rehearsal"])
        study.members.set(members)
        self.stdout.write(describe_draft(study))
