from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from extraction.shared.installation import WHAT_TO_INSTALL, can_extract
from studyapp.errors import StudyError
from studyapp.management.base import StudyCommand
from studyapp.runtime.server import DEFAULT_PORT, LOOPBACK, find_port, serve
from studyapp.services.accounts import add_account
from studyapp.services.data_folder import prepare_data_folder
from studyapp.services.demo import prepare_photo_demo, prepare_sample_demo

USERNAME = "demo"
PASSED_TO_EXTRACTION = ("negatives", "model", "max-images")


class Command(StudyCommand):
    help = "Extract ABC and CRAFT concepts, publish a study and a rehearsal, and serve them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--photos", type=Path, metavar="DIR", help="one folder a class (sample classes)")
        for name in PASSED_TO_EXTRACTION:
            add(f"--{name}", dest=name, help="with --photos, as in `python -m extraction extract`")
        add("--port", type=int, help=f"(the first free one from {DEFAULT_PORT})")

    def needs_data_folder(self, options: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **options: Any) -> None:
        if not can_extract():
            raise StudyError(WHAT_TO_INSTALL)
        passed = [f"--{name}={options[name]}" for name in PASSED_TO_EXTRACTION if options[name]]
        if passed and not options["photos"]:
            raise StudyError(f"{passed[0]} needs --photos.")
        _free_port(options["port"])  # fail before the long work, not after it
        prepare_data_folder()
        if options["photos"]:
            study, rehearsal = prepare_photo_demo(options["photos"], passed)
        else:
            study, rehearsal = prepare_sample_demo()
        for note in study.left_out:
            self.stderr.write(note)
        account, password = add_account(USERNAME, reset=True)
        account.studies.add(study, rehearsal)
        port = _free_port(options["port"])
        url = f"http://{LOOPBACK}:{port}"
        greeting = f"""
conceptmatch is running{" on sample material" if study.is_sample else ""}. Ctrl+C stops it.

  Play:       {url}/s/{study.slug}/
  Workspace:  {url}/studies/{study.slug}/
  Results:    {url}/results/{study.slug}/
  Rehearsal:  {url}/results/{rehearsal.slug}/  ({rehearsal.players_started} simulated players)
  Username:   {USERNAME}
  Password:   {password}
  Data:       {settings.DATA_DIR}
"""
        serve(LOOPBACK, port, greeting)


def _free_port(wanted: int | None) -> int:
    if wanted is None:
        return find_port(LOOPBACK, DEFAULT_PORT, tries=50)
    return find_port(LOOPBACK, wanted)
