"""The columns of the exported tables, in order, and what each means."""

from collections.abc import Mapping, Sequence

from studyapp.design.questionnaire import Item
from studyapp.tasks.interface import Task

USUAL_EXPERT_QUESTION = "Are you an expert in machine learning?"
SHARED = {
    "participant": "The player's number in this study. Simulated players' begin with sim.",
    "finished": "Whether the player answered every question.",
    "failed_checks": "Whether the player failed more attention checks than the study forgives.",
    "simulated": "Whether the study's players are simulated rather than people.",
    "sample": "Whether the concepts come from the demo's sample photos.",
    "device": "phone, tablet or desktop, by the browser's screen and pointer.",
    "question": "The question's name in this study.",
    "method": "The condition: the method, or the choice of bundles, that the question shows.",
    "concept": "The concept that the question tests, as method/model/layer/class/name.",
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
# At the end of the answers, in a study that has them.
OPTIONAL = {
    "confidence": "“How sure are you of your answer?”, from 1 (guessing) to 5 (certain).",
    "importance": "The concept's share of |mean importance| among its bundle's tested concepts.",
    "planted": "The effects that simulated players were given. They are no finding.",
}
Meanings = dict[str, str]  # by column


def _of_a_player(expert_question: str) -> Meanings:
    question = expert_question or USUAL_EXPERT_QUESTION
    meanings = SHARED | {"expert": f"The reply to “{question}” Empty: not said."}
    return {name: meanings[name] for name in OF_A_PLAYER}


def participants(
    expert_question: str, consent_items: Sequence[str], items: Mapping[str, Item]
) -> Meanings:
    return {
        **_of_a_player(expert_question),
        "exclusion": "Why not analysed: unfinished, under age, second game, attention checks or "
        "below chance.",
        "answers": "The number of questions answered, without practice and attention checks.",
        "points": "The sum of their scores.",
        "checks_missed": "The number of attention checks that the player got wrong.",
        "age": "In years, if given.",
        "gender": "woman, man or other, if given.",
        "nationality": "As typed, if given.",
        "consent_version": "The version of the consent text that the player agreed to.",
        "consented_at": "When, in UTC.",
        "finished_at": "When the last answer was stored, in UTC.",
        **{
            f"consent_{number}": f"Whether the player ticked “{item}” Nobody can start without."
            for number, item in enumerate(consent_items, 1)
        },
        **{column: item.meaning for column, item in items.items()},
    }


def answers(task: Task, expert_question: str, optional: Sequence[str]) -> Meanings:
    return {
        **_of_a_player(expert_question),
        **{name: SHARED[name] for name in OF_A_QUESTION},
        **{
            column: f"The concept that was shown at position {position}, in reading order."
            for position, column in enumerate(task.scoring.group_columns, 1)
        },
        "analysed": "Whether the player is in the analysis, after all exclusions.",
        "trial": "The question's place among this player's questions, from 1.",
        **task.answer_columns(),
        "score": f"{task.scoring.rule}.",
        "response_ms": "Milliseconds from all pictures being shown to the answer, by the browser.",
        "answered_at": "When the server stored the answer, in UTC.",
        **{name: OPTIONAL[name] for name in optional},
    }


def questions(task: Task) -> Meanings:
    not_human = "Not a human result."
    return {
        **{name: SHARED[name] for name in ("simulated", "sample", *OF_A_QUESTION)},
        **task.question_columns(),
        "shapes_score": f"The expected score of a player that sees only aspect ratios. {not_human}",
        "machine_score": f"The machine player's score, where there are embeddings. {not_human}",
    }
