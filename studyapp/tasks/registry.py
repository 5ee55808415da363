"""The tasks by name."""

from studyapp.tasks.interface import Task
from studyapp.tasks.matching import Matching

DEFAULT_TASK: Task = Matching()
TASKS = {task.name: task for task in [DEFAULT_TASK]}
