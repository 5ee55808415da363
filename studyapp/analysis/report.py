"""The report: who counts, the table with its tests and verdicts, and the breakdowns."""

from dataclasses import dataclass

import pandas as pd

from extraction.shared.plot_style import colours_of
from studyapp.analysis import plan
from studyapp.analysis.agreement import Agreement, agreement_of
from studyapp.analysis.assumptions import Assumptions, Filters
from studyapp.analysis.breakdowns import Breakdowns, breakdowns_of
from studyapp.analysis.context import OF_A_FILE, Context
from studyapp.analysis.demographics import Demographics, demographics_of
from studyapp.analysis.headline import Result, score_results
from studyapp.analysis.pilot import assumptions_from
from studyapp.analysis.selection import exclusion_reasons, filtered, of_players
from studyapp.analysis.table import ScoreTable, score_table, sides_of
from studyapp.design.conditions import find_condition
from studyapp.tasks.scoring import Scoring


@dataclass(frozen=True)
class Players:
    declined: int | None
    withdrawn: int | None
    finished: int
    unfinished: list[str]
    exclusions: dict[str, str]  # the reason, by finished player
    analysed: int  # after the filters too
    expertise_unknown: int  # analysed, but in the overall row only
    incomplete: int  # analysed, with fewer answers than the median player

    @property
    def started(self) -> int:
        return self.finished + len(self.unfinished) + (self.withdrawn or 0)


@dataclass(frozen=True)
class Report:
    scoring: Scoring
    methods: list[str]  # the conditions, in alphabetical order
    primary: str
    colours: dict[str, str]  # by method
    classes: list[str] | None  # of the analysed answers; None where the table names none
    simulated: bool
    planted: str
    sample: bool
    filters: Filters
    plan_fixes_classes: bool
    sampled: list[str]  # what the verdict treats as sampled
    players: Players
    demographics: Demographics | None
    results: dict[str, Result]  # by method
    agreement: Agreement | None  # of descriptions
    table: ScoreTable
    without_exclusions: ScoreTable
    breakdowns: Breakdowns
    pilot: Assumptions | None  # what the planner takes from these answers, before any filter

    @property
    def reference(self) -> str:
        """The condition that the main table sets the others against."""
        return self.primary or self.methods[0]

    @property
    def main_order(self) -> list[str]:
        return sorted(self.methods, key=lambda method: method != self.reference)


def analyse(
    answers: pd.DataFrame, context: Context = OF_A_FILE, filters: Filters = Filters()
) -> Report:
    """`answers` is as `as_answers` or `read_answers` gives it."""
    methods = sorted(context.methods or answers["method"].unique(), key=str.lower)
    primary = context.primary and find_condition(context.primary, methods)
    # Exclusions rest on whole games, so the filters come after them.
    reasons = exclusion_reasons(answers, len(methods), context)
    is_ever_analysed = ~reasons.isin([plan.UNFINISHED, *plan.INELIGIBLE])
    finished = of_players(filtered(answers, filters, len(methods)), is_ever_analysed)
    kept = of_players(finished, reasons == "")
    unfiltered = kept if filters == Filters() else of_players(answers, reasons == "")
    table = score_table(kept, methods, primary)
    everyone = table if len(kept) == len(finished) else score_table(finished, methods, primary)
    unselected = of_players(finished, reasons.isin(["", plan.BELOW_CHANCE]))
    sides_by_size = {len(kept): table.sides, len(finished): everyone.sides}
    unselected_sides = sides_by_size.get(len(unselected)) or sides_of(unselected, methods)
    agreement = None
    if context.scoring.is_in_words and {"description", "concept_id"} <= set(answers.columns):
        agreement = agreement_of(kept, methods, list(table.verdicts))
    demographics = None
    if context.people is not None:
        names = kept["participant"].unique()
        demographics = demographics_of([context.people[name] for name in names], context.items)
    return Report(
        scoring=context.scoring,
        methods=methods,
        primary=primary,
        colours=_colours(methods, context),
        classes=sorted(kept["class"].unique()) if "class" in kept else None,
        simulated=context.simulated or _is_marked(answers, "simulated"),
        planted=context.planted or _planted_in(answers),
        sample=context.sample or _is_marked(answers, "sample"),
        filters=filters,
        plan_fixes_classes=context.plan_fixes_classes,
        sampled=_sampled(answers, table),
        players=_count_players(answers, kept, reasons, context),
        demographics=demographics,
        results=score_results(
            kept,
            table,
            unselected_sides,
            context.scoring.chance_percent,
            context.plan_fixes_classes,
        ),
        agreement=agreement,
        table=table,
        without_exclusions=everyone,
        breakdowns=breakdowns_of(kept, context.scoring, context.fidelities),
        pilot=assumptions_from(unfiltered, has_primary=bool(primary)),
    )


def _colours(methods: list[str], context: Context) -> dict[str, str]:
    """Where each condition is a method of its own, it has that method's colour under any name."""
    names = [context.method_of.get(method) or method for method in methods]
    if len(set(names)) < len(methods):
        names = methods
    colour_of = colours_of(names)
    return {method: colour_of[name] for method, name in zip(methods, names, strict=True)}


def _is_marked(answers: pd.DataFrame, column: str) -> bool:
    return column in answers and bool(answers[column].any())


def _planted_in(answers: pd.DataFrame) -> str:
    return ", ".join(answers["planted"].dropna().unique()) if "planted" in answers else ""


def _sampled(answers: pd.DataFrame, table: ScoreTable) -> list[str]:
    """Each level holds those before it."""
    if any(map(table.samples_classes, table.verdicts)):
        return ["players", "questions", "concepts", "classes"]
    if "concept" in answers:
        return ["players", "questions", "concepts"]
    return ["players", "questions"] if "question" in answers else ["players"]


def _count_players(
    answers: pd.DataFrame, kept: pd.DataFrame, reasons: pd.Series, context: Context
) -> Players:
    is_finished = reasons != plan.UNFINISHED
    without_answers = set(context.people or ()) - set(reasons.index)
    is_expert = kept.groupby("participant")["expert"].first()
    lengths = answers.groupby("participant").size().loc[is_expert.index]
    return Players(
        declined=context.declined,
        withdrawn=context.withdrawn,
        finished=int(is_finished.sum()),
        unfinished=sorted([*without_answers, *reasons.index[~is_finished]]),
        exclusions={str(name): why for name, why in reasons[is_finished].items() if why},
        analysed=len(is_expert),
        expertise_unknown=int(is_expert.isna().sum()),
        incomplete=int((lengths < lengths.median()).sum()),
    )
