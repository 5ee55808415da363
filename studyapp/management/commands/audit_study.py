from argparse import ArgumentParser
from typing import Any

from studyapp.errors import StudyError
from studyapp.management.base import StudyCommand
from studyapp.services.auditing import audit_study
from studyapp.services.studies import get_study


class Command(StudyCommand):
    help = "Check the rules that keep a study valid on its questions. Publishing does so too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG")

    def handle(self, *args: Any, **options: Any) -> None:
        study = get_study(options["slug"])
        audit = audit_study(study)
        lines = [f"{check.status:7}{check.threat}: {check.detail}" for check in audit.checks]
        lines.append("\nQuestions in the pool")
        for topic, counts in audit.balance.items():
            shares = [f"{count} {method}" for method, count in counts.items()]
            lines.append(f"  {topic}: {', '.join(shares)}")
        if chance := study.task.scoring.chance_percent:
            lines.append(
                f"\nPilot scores, which are not human results. Guessing scores {chance:.1f}%."
            )
        for method, shapes in audit.shapes_player.items():
            lines.append(
                f"  {method}: shapes-only player {_percent(shapes)}, "
                f"colour-only player {_percent(audit.colour_player[method])}, "
                f"machine player {_percent(audit.machine_player[method])}"
            )
        self.stdout.write("\n".join(lines))
        if audit.broken:
            raise StudyError("A rule is broken.")


def _percent(score: float | None) -> str:
    return "not run" if score is None else f"{score:.1f}%"
