"""The error that users are meant to read."""


class ExtractionError(Exception):
    """A problem that the user can mend. The message names the cause."""
