import os
import sys

from extraction.shared.installation import WHAT_TO_INSTALL, can_extract
lazy from extraction.cli import main

if __name__ == "__main__":
    if not can_extract():
        sys.exit(f"Error: {WHAT_TO_INSTALL}")
    status = main()
    sys.stdout.flush()
    # Taking torch apart costs a second, and without that its Triton reports leaks at exit.
    os._exit(status)
