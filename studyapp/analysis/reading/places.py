"""Where in a file each answer stands, for messages."""

from array import array
from collections.abc import Callable

import pandas as pd

from studyapp.errors import StudyError


class Places:
    def __init__(self) -> None:
        self.row_numbers = array("q")  # by answer
        self._sheet_starts: dict[int, str] = {}

    def start_sheet(self, name: str) -> None:
        self._sheet_starts[len(self.row_numbers)] = name

    def of(self, answer: int) -> str:
        sheets = [name for start, name in self._sheet_starts.items() if start <= answer]
        row = f"row {self.row_numbers[answer]}"
        return f"sheet {sheets[-1]!r}, {row}" if sheets else row

    def refuse(self, is_at_fault: pd.Series, problem: Callable[[int], str]) -> None:
        """Raises for the first answer at fault, if there is one."""
        if is_at_fault.any():
            answer = int(is_at_fault[is_at_fault].index[0])
            raise StudyError(f"{self.of(answer)}: {problem(answer)}")
