import sys

from extraction.shared.installation import WHAT_TO_INSTALL, can_extract

if __name__ == "__main__":
    if not can_extract():
        sys.exit(f"Error: {WHAT_TO_INSTALL}")
    from extraction.cli import main

    sys.exit(main())
