from argparse import ArgumentParser
from typing import Any

from studyapp.errors import StudyError
from studyapp.management.base import StudyCommand, pairs_of
from studyapp.services.simulation import simulate_players
from studyapp.services.studies import get_study


class Command(StudyCommand):
    help = "Add simulated players to a rehearsal study. They favour no condition unless told to."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--participants", type=int, required=True, metavar="N")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument(
            "--effect",
            nargs="+",
            action="extend",
            default=[],
            metavar="CONDITION=POINTS",
            help="plant a lead or, if negative, a lag; every result is labelled so",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        slug, count = options["slug"], options["participants"]
        effects = {}
        for name, points in pairs_of(options["effect"], "CONDITION=POINTS", str.rpartition).items():
            try:
                effects[name] = float(points)
            except ValueError as error:
                raise StudyError(f"An effect is a number of points, not {points!r}.") from error
        simulate_players(get_study(slug), count, options["seed"], effects=effects)
        self.stdout.write(f"Added {count} simulated players to {slug}.")
        if planted := get_study(slug).planted:
            self.stdout.write(f"Its results are labelled as planted: {', '.join(planted)}.")
