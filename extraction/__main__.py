import atexit
import os
import sys

from extraction.shared.installation import WHAT_TO_INSTALL, can_extract
lazy from extraction.cli import main

status: int | None = None


def _skip_the_teardown() -> None:
    """Taking torch apart costs a second, and with its objects frozen Triton reports leaks."""
    if status is not None:
        sys.stdout.flush()
        os._exit(status)


if __name__ == "__main__":
    if not can_extract():
        sys.exit(f"Error: {WHAT_TO_INSTALL}")
    atexit.register(_skip_the_teardown)  # first, so that it runs after the libraries' own
    status = main()
    sys.exit(status)
