"""Which players and answers count: the exclusions, then the filters."""

import pandas as pd

from studyapp.analysis import plan
from studyapp.analysis.assumptions import Filters
from studyapp.analysis.context import Context
from studyapp.errors import StudyError

MOST_NAMES = 30  # in a message


def exclusion_reasons(answers: pd.DataFrame, methods: int, context: Context) -> pd.Series:
    """By participant: why they are left out, or "". The column `analysed` overrules the score."""
    games = answers.groupby("participant")
    lengths = games.size()
    players = pd.DataFrame({"finished": games["method"].nunique() == methods})
    if "finished" in answers:
        players["finished"] &= games["finished"].all()
    else:
        is_long_enough = 2 * lengths >= lengths.median()
        if "analysed" in answers:
            is_long_enough |= games["analysed"].all()
        players["finished"] &= is_long_enough
    players["failed_checks"] = games["failed_checks"].any() if "failed_checks" in answers else False
    is_low = pd.Series(
        map(context.scoring.is_below_chance, games["score"].sum(), lengths, strict=True),
        lengths.index,
        bool,
    )
    players["below_chance"] = is_low & context.excludes_below_chance
    players["ineligible"] = [context.ineligible.get(player, "") for player in players.index]
    is_marked = pd.Series(False, players.index)
    if "analysed" in answers:
        players["below_chance"] &= ~games["analysed"].all()
        is_marked = ~games["analysed"].all() & ~is_low
    reasons = pd.Series(
        [plan.exclusion(*facts) for facts in players.itertuples(index=False)], players.index, object
    )
    return reasons.mask(is_marked & (reasons == ""), plan.MARKED)


def of_players(answers: pd.DataFrame, is_chosen: pd.Series) -> pd.DataFrame:
    """`is_chosen` is by participant."""
    if is_chosen.all():
        return answers
    return answers[answers["participant"].isin(is_chosen.index[is_chosen])]


def filtered(answers: pd.DataFrame, filters: Filters, methods: int) -> pd.DataFrame:
    """A player who is left without some method's answers drops out, since tests are in pairs."""
    if filters == Filters() or answers.empty:
        return answers
    is_chosen = pd.Series(True, answers.index)
    if filters.expertise:
        is_expert = answers.groupby("participant")["expert"].transform("first")
        is_chosen &= (is_expert == (filters.expertise == "experts")).fillna(False).astype(bool)
    for column, wanted in (("class", filters.class_name), ("model", filters.model)):
        if wanted:
            is_chosen &= _is_named(answers, column, wanted)
    chosen = answers[is_chosen]
    if filters.model and methods > 1:
        on_model = answers["method"][_is_named(answers, "model", filters.model)]
        if on_model.nunique() == 1:
            raise StudyError(
                f"Only one condition is on {filters.model}, so that filter leaves no pair."
            )
    return of_players(chosen, chosen.groupby("participant")["method"].nunique() == methods)


def _is_named(answers: pd.DataFrame, column: str, wanted: str) -> pd.Series:
    if column not in answers:
        raise StudyError(f"These answers have no column {column} to filter by.")
    names = answers[column].cat.categories.tolist()
    matches = [name for name in names if name.casefold() == wanted.casefold()]
    if not matches:
        others = ", ".join(names[:MOST_NAMES])
        raise StudyError(f"No answer is on the {column} {wanted!r}, only: {others}.")
    return answers[column].isin(matches)
