"""Refusing a table whose rows contradict each other."""

import pandas as pd

from studyapp.analysis.answers import present
from studyapp.analysis.assumptions import MAX_METHODS
from studyapp.analysis.reading.places import Places
from studyapp.errors import StudyError

# What all of a player's rows must agree on.
OF_A_PLAYER = {
    "expert": "an expert",
    "finished": "finished",
    "failed_checks": "marked as failed_checks",
    "analysed": "analysed",
}


def check_consistency(answers: pd.DataFrame, places: Places) -> None:
    if (methods := answers["method"].nunique()) > MAX_METHODS:
        raise StudyError(f"it names {methods} methods, over the limit of {MAX_METHODS}")
    if "simulated" in answers and answers["simulated"].nunique() > 1:
        raise StudyError("it mixes simulated players with people")
    for column in present(answers, OF_A_PLAYER):
        _check_constant(answers, column, places)
    _check_analysed(answers, places)
    _check_methods(answers, places)
    if "question" in answers:
        _check_questions(answers, places)


def _check_constant(answers: pd.DataFrame, column: str, places: Places) -> None:
    players = answers["participant"]
    differs = answers[column] != answers[column].groupby(players).transform("first")
    places.refuse(
        differs.fillna(False), lambda row: f"{players[row]} is both {OF_A_PLAYER[column]} and not"
    )


def _check_analysed(answers: pd.DataFrame, places: Places) -> None:
    if "analysed" not in answers:
        return
    players, is_analysed = answers["participant"], answers["analysed"]
    if "finished" in answers:
        places.refuse(
            is_analysed & ~answers["finished"],
            lambda row: f"{players[row]} is analysed, but not finished",
        )
    if "failed_checks" in answers:
        places.refuse(
            is_analysed & answers["failed_checks"],
            lambda row: f"{players[row]} is analysed, but marked as failed_checks",
        )


def _check_methods(answers: pd.DataFrame, places: Places) -> None:
    """A misspelt method would make all other players count as unfinished."""
    games = answers[["method", "participant"]]
    if "finished" in answers:
        games = games[answers["finished"]]
    players = games["participant"].nunique()
    players_of = games.drop_duplicates()["method"].value_counts()

    def problem(row: int) -> str:
        method = answers["method"][row]
        return (
            f"only {players_of[method]} of {players} players have the method {method!r}, "
            "but each must play every method; check its spelling"
        )

    if players:
        places.refuse(answers["method"].isin(players_of.index[2 * players_of <= players]), problem)


def _check_questions(answers: pd.DataFrame, places: Places) -> None:
    questions = answers.drop_duplicates("question_id")  # each at its first row
    owners = present(answers, ("method", "model", "class", "concept"))
    for depth, owner in enumerate(owners):
        _check_owner(questions, owners[:depth], owner, places)
    places.refuse(
        answers.duplicated(["participant", "question_id"]),
        lambda row: f"{answers['participant'][row]} answers the same question again",
    )


def _check_owner(questions: pd.DataFrame, within: list[str], owner: str, places: Places) -> None:
    """A question has one concept, say, unless questions are numbered anew in each concept.

    They are taken to be so where half the concepts share most of their questions' names.
    """
    names = questions.drop_duplicates([*within, owner, "question"])
    is_shared = names.duplicated([*within, "question"], keep=False)
    shares_most = is_shared.groupby([names[column] for column in (*within, owner)]).mean() > 0.5
    if shares_most.mean() >= 0.5:
        return
    first_owner = names.groupby([*within, "question"])[owner].transform("first")

    def problem(row: int) -> str:
        return (
            f"the question {names['question'][row]!r} is under the {owner} {names[owner][row]!r}, "
            f"but under {first_owner[row]!r} in an earlier row"
        )

    places.refuse(names[owner] != first_owner, problem)
