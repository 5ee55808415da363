from argparse import ArgumentParser
from typing import Any

from studyapp.management.base import StudyCommand
from studyapp.runtime.server import base_url
from studyapp.services.publishing import publish_study
from studyapp.services.studies import get_study


class Command(StudyCommand):
    help = "Audit a study, freeze its design and analysis plan, and open it to players."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG")

    def handle(self, *args: Any, **options: Any) -> None:
        study = publish_study(get_study(options["slug"]))
        self.stdout.write(f"{study.slug} is published, frozen under SHA-256 {study.frozen_hash}.")
        if study.is_rehearsal:
            self.stdout.write("It is a rehearsal, so it takes simulated players only.")
        else:
            self.stdout.write(f"While `conceptmatch serve` runs: {base_url()}/s/{study.slug}/")
