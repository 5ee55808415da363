"""What all of this app's commands share."""

import signal
from collections.abc import Callable, Sequence
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from studyapp.errors import StudyError
from studyapp.services.data_folder import require_data_folder


def pairs_of(
    given: Sequence[str], form: str, split: Callable[[str, str], tuple[str, str, str]]
) -> dict[str, str]:
    """From options such as NAME=VALUE. `split` says which side may hold a second =."""
    pairs: dict[str, str] = {}
    for text in given:
        name, _, value = split(text, "=")
        if not (name and value):
            raise StudyError(f"Give {form}, not {text!r}.")
        if name.casefold() in map(str.casefold, pairs):
            raise StudyError(f"{name} is given twice.")
        pairs[name] = value
    return pairs


class StudyCommand(BaseCommand):
    """Checks for the data folder, and prints a problem as one line rather than a traceback."""

    requires_system_checks = []  # they would load every view, and with them pandas
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def needs_data_folder(self, options: dict[str, Any]) -> bool:
        return True

    def run_from_argv(self, argv: list[str]) -> None:
        # Stop on `kill` as on Ctrl+C, so that unfinished files are deleted.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        super().run_from_argv(argv)

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_data_folder(options):
                require_data_folder()
            return super().execute(*args, **options)
        except (StudyError, OSError) as error:
            raise CommandError(error) from error
        except OperationalError as error:
            raise CommandError(f"The database failed: {error}") from error
        except KeyboardInterrupt as error:
            raise CommandError("Stopped.", returncode=130) from error
