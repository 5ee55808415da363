"""The tasks by name."""

from collections.abc import Collection

from extraction.shared.matching import GROUPS
from studyapp.errors import StudyError
from studyapp.tasks.describe import Describe
from studyapp.tasks.interface import Task
from studyapp.tasks.intruder import Intruder
from studyapp.tasks.matching import Matching

MATCHING: dict[int, Task] = {groups: Matching(groups) for groups in range(2, 6)}
DEFAULT_TASK = MATCHING[GROUPS]
TASKS = {task.name: task for task in [DEFAULT_TASK, Intruder(), Describe()]}


def task_of(name: str, groups: int = GROUPS) -> Task:
    """`groups` matters to matching alone."""
    if name not in TASKS:
        raise StudyError(f"There is no task {name!r}, only: {', '.join(TASKS)}.")
    if name != DEFAULT_TASK.name:
        return TASKS[name]
    if groups not in MATCHING:
        raise StudyError(f"Matching has {min(MATCHING)} to {max(MATCHING)} groups, not {groups}.")
    return MATCHING[groups]


def chosen_task(name: str | None, groups: int | None) -> Task:
    """From options that a user may have left out."""
    task = task_of(name or DEFAULT_TASK.name, GROUPS if groups is None else groups)
    if groups is not None and task not in MATCHING.values():
        raise StudyError(f"Only matching has a number of groups, and {task.name} has none.")
    return task


def task_of_export(columns: Collection[str]) -> Task:
    """The one whose exported answers have these columns, or else the default."""
    shown = {column for column in columns if column.removeprefix("group_").isdecimal()}
    for task in [*MATCHING.values(), *TASKS.values()]:
        always_there = task.answer_columns().keys() - task.typed_columns  # also in study.zip
        if shown == set(task.scoring.group_columns) and always_there <= set(columns):
            return task
    return DEFAULT_TASK
