"""Reading a table of answers, as this app, R, a spreadsheet or a person saves it.

Every row is read, or the file is refused with the place of the fault.
"""

import zipfile
import zlib
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from studyapp.analysis.answers import as_answers
from studyapp.analysis.assumptions import MAX_FILE_BYTES, FileOptions
from studyapp.analysis.context import Context
from studyapp.analysis.reading.cells import parse_cells
from studyapp.analysis.reading.consistency import check_consistency
from studyapp.analysis.reading.rows import check_column_names
from studyapp.analysis.reading.text_files import read_text_file
from studyapp.analysis.reading.workbooks import read_workbook
from studyapp.errors import StudyError

# zipfile raises RuntimeError for a password, or for a compression that it does not know.
DAMAGED = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def read_answers(
    path: Path, name: str | None = None, options: FileOptions = FileOptions()
) -> tuple[pd.DataFrame, Context]:
    """From CSV or XLSX, as `analyse` takes them. `name` is what an uploaded file was called."""
    name = name or str(path)
    check_column_names(options)
    read = read_workbook if name.lower().endswith(".xlsx") else read_text_file
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise StudyError(f"it exceeds the limit of {MAX_FILE_BYTES >> 20} MB")
        cells, places, scoring = read(path, options)
        if cells.empty:
            raise StudyError("there are no answers below the header")
        answers = as_answers(parse_cells(cells, places, scoring))
        check_consistency(answers, places)
    except OSError as error:
        raise StudyError(f"Cannot read {name}: {error.strerror}.") from error
    except (StudyError, *DAMAGED) as error:
        raise StudyError(f"{name}: {error}.") from error
    excludes = options.excludes_below_chance
    return answers, Context(scoring, primary=options.primary, excludes_below_chance=excludes)
