"""The work that pages hand to the background process.

The imports are lazy, so the process that serves players never loads pandas, SciPy
or Matplotlib.
"""

from collections.abc import Iterable
from pathlib import Path

from studyapp.analysis.assumptions import Assumptions, FileOptions, Filters
from studyapp.models import Study
lazy from studyapp.exports import files, pages, payments


def study_report(study: Study, filters: Filters) -> str:
    return pages.study_report(study, filters)


def file_report(path: Path, name: str, options: FileOptions, filters: Filters) -> str:
    return pages.file_report(path, name, options, filters)


def planner_answer(assumed: Assumptions) -> str:
    return pages.planner_answer(assumed)


def export(study: Study, name: str) -> Iterable[bytes]:
    return files.download(study, name)


def payment_list(study: Study) -> Iterable[bytes]:
    return payments.payment_list(study)
