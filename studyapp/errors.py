"""The errors that users are meant to read."""


class StudyError(Exception):
    """A problem that the user can mend. The message names the cause."""


class BusyError(StudyError):
    def __init__(self) -> None:
        super().__init__("The server is busy with other reports or imports. Try again shortly.")
