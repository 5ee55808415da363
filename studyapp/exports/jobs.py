"""The work that pages hand to the background process.

Each job imports what it needs itself, so the process that serves players never loads pandas, SciPy
or Matplotlib.
"""

from collections.abc import Iterable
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


def export(study: Study, name: str) -> Iterable[bytes]:
    from studyapp.exports import files

    return files.download(study, name)


def payment_list(study: Study) -> Iterable[bytes]:
    from studyapp.exports import payments

    return payments.payment_list(study)
