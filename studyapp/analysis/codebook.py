"""The columns of the exported tables, in order, and what each means."""

from studyapp.tasks.interface import Task
from studyapp.tasks.scoring import Scoring

SHARED = {
    "participant": "The player's number in this study. Simulated players' begin with sim.",
    "expert": "Whether the player claimed expertise in machine learning. Empty: not said.",
    "finished": "Whether the player answered every question.",
    "failed_checks": "Whether the player failed more attention checks than the study forgives.",
    "simulated": "Whether the study's players are simulated rather than people.",
    "sample": "Whether the concepts come from the demo's sample photos.",
    "device": "phone, tablet or desktop, by the browser's screen and pointer.",
    "question": "The question's name in this study.",
    "method": "The method whose concepts the question shows.",
    "concept": "The question's right concept, as method/model/layer/class/name.",
    "class": "The class that the concepts were extracted from.",
    "model": "The network that the concepts explain.",
    "layer": "Its layer.",
}
OF_A_PLAYER = (
    "participant",
    "expert",
    "finished",
    "failed_checks",
    "device",
    "simulated",
    "sample",
)
OF_A_QUESTION = ("method", "concept", "question", "class", "model", "layer")


def _columns(*shared: str, **meanings: str) -> dict[str, str]:
    return {name: SHARED[name] for name in shared} | meanings


PARTICIPANTS = _columns(
    *OF_A_PLAYER,
    exclusion="Why not analysed: unfinished, under age, second game, attention checks or "
    "below chance.",
    answers="The number of scored questions answered.",
    points="The sum of their scores.",
    checks_missed="The number of attention checks that the player got wrong.",
    age="In years, if given.",
    gender="woman, man or other, if given.",
    nationality="As typed, if given.",
    consent_version="The version of the consent text that the player agreed to.",
    consented_at="When, in UTC.",
    finished_at="When the last answer was stored, in UTC.",
)


def answers(scoring: Scoring) -> dict[str, str]:
    shown = {
        column: f"The concept that was shown as group {position}, counted from the top."
        for position, column in enumerate(scoring.group_columns, 1)
    }
    return _columns(
        *OF_A_PLAYER,
        *OF_A_QUESTION,
        **shown,
        analysed="Whether the player is in the analysis, after all exclusions.",
        trial="The question's place among this player's scored questions, from 1.",
        right_group=f"The position of the right group, from 1 to {scoring.groups}.",
        ticked="The group or groups that the player ticked, such as 2 or 1+2.",
        score=f"{scoring.rule}.",
        response_ms="Milliseconds from when all pictures were shown to the answer, by the browser.",
        answered_at="When the server stored the answer, in UTC.",
    )


def questions(task: Task) -> dict[str, str]:
    not_human = "Not a human result."
    return _columns(
        "simulated",
        "sample",
        *OF_A_QUESTION,
        **task.question_columns(),
        shapes_score=f"The expected score of a player that sees only aspect ratios. {not_human}",
        machine_score=f"The machine player's score, where there are embeddings. {not_human}",
    )


def tables(task: Task) -> dict[str, dict[str, str]]:
    return {
        "answers": answers(task.scoring),
        "participants": PARTICIPANTS,
        "questions": questions(task),
    }


def entries(task: Task) -> list[tuple[str, str, str]]:
    """Each table's name, with each of its columns and that column's meaning."""
    return [
        (table, column, meaning)
        for table, meanings in tables(task).items()
        for column, meaning in meanings.items()
    ]
