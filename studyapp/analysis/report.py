"""The report: who counts, the table with its tests and verdicts, and the breakdowns."""

from dataclasses import dataclass

import pandas as pd

from studyapp.analysis import plan
from studyapp.analysis.assumptions import Assumptions, Filters
from studyapp.analysis.breakdowns import Breakdowns, breakdowns_of
from studyapp.analysis.context import OF_A_FILE, Context
from studyapp.analysis.demographics import Demographics, demographics_of
from studyapp.analysis.pilot import assumptions_from
from studyapp.analysis.selection import exclusion_reasons, filtered, of_players
from studyapp.analysis.table import ScoreTable, score_table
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
    methods: list[str]
    classes: list[str] | None  # of the analysed answers; None where the table names none
    simulated: bool
    sample: bool
    filters: Filters
    plan_fixes_classes: bool
    sampled: list[str]  # what the verdict treats as sampled
    players: Players
    demographics: Demographics | None
    table: ScoreTable
    without_exclusions: ScoreTable
    breakdowns: Breakdowns
    pilot: Assumptions | None  # what the planner takes from these answers, before any filter


def analyse(
    answers: pd.DataFrame, context: Context = OF_A_FILE, filters: Filters = Filters()
) -> Report:
    """`answers` is as `as_answers` or `read_answers` gives it."""
    methods = sorted(context.methods or answers["method"].unique())
    # Exclusions rest on whole games, so the filters come after them.
    reasons = exclusion_reasons(answers, len(methods), context)
    is_ever_analysed = ~reasons.isin([plan.UNFINISHED, *plan.INELIGIBLE])
    finished = of_players(filtered(answers, filters, len(methods)), is_ever_analysed)
    kept = of_players(finished, reasons == "")
    unfiltered = kept if filters == Filters() else of_players(answers, reasons == "")
    table = score_table(kept, methods)
    demographics = None
    if context.people is not None:
        names = kept["participant"].unique()
        demographics = demographics_of([context.people[name] for name in names])
    return Report(
        scoring=context.scoring,
        methods=methods,
        classes=sorted(kept["class"].unique()) if "class" in kept else None,
        simulated=context.simulated or _is_marked(answers, "simulated"),
        sample=context.sample or _is_marked(answers, "sample"),
        filters=filters,
        plan_fixes_classes=context.plan_fixes_classes,
        sampled=_sampled(answers, table),
        players=_count_players(answers, kept, reasons, context),
        demographics=demographics,
        table=table,
        without_exclusions=table if len(kept) == len(finished) else score_table(finished, methods),
        breakdowns=breakdowns_of(kept, context.scoring),
        pilot=assumptions_from(unfiltered),
    )


def _is_marked(answers: pd.DataFrame, column: str) -> bool:
    return column in answers and bool(answers[column].any())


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
