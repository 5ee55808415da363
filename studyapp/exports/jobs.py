"""The work that pages hand to the background process.

Each job imports what it needs itself, so the process that serves players never loads pandas, SciPy
or Matplotlib.
"""

from pathlib import Path

from studyapp.analysis.assumptions import Assumptions, FileOptions, Filters
from studyapp.models import Study


def study_report(study: Study, filters: Filters) -> str:
    from studyapp.exports import pages

    return pages.study_report(study, filters)


def file_report(path: Path, name: str, options: FileOptions, filters: Filters) -> str:
    from studyapp.exports import pages

    return pages.file_report(path, name, options, filters)


def planner_answer(assumed: Assumptions) -> str:
    from studyapp.exports import pages

    return pages.planner_answer(assumed)


def write_download(study: Study, path: Path) -> None:
    from studyapp.exports import files

    files.write_download(study, path)


def write_payments(study: Study, path: Path) -> None:
    from studyapp.exports import payments

    payments.write_payments(study, path)
