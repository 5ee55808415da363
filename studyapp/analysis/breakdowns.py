"""Descriptive tables of the analysed answers. Scores and shares are in percent."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from extraction.bundle import Fidelity
from studyapp.analysis.answers import present
from studyapp.analysis.comparisons import interval, varies, welch
from studyapp.design.flags import flags_of
from studyapp.tasks.scoring import Scoring

SHOWN = 6  # of the hardest questions, and of the most confused pairs
FEWEST_ANSWERS = 5  # before a question or a pair counts among those, if any has that many
MOST_DEVICES = 10


@dataclass(frozen=True)
class Breakdowns:
    """A table is empty where the answers lack the columns for it."""

    by_bundle: pd.DataFrame
    by_class: pd.DataFrame
    by_concept: pd.DataFrame
    by_question: pd.DataFrame
    hardest_questions: pd.DataFrame
    most_confused: pd.DataFrame
    hedging: pd.DataFrame
    confidence: pd.DataFrame
    by_confidence: pd.DataFrame
    response_times: pd.DataFrame
    by_position: pd.DataFrame
    by_device: pd.DataFrame
    against_machine: pd.DataFrame
    flagged: pd.DataFrame


def breakdowns_of(
    answers: pd.DataFrame, scoring: Scoring, fidelities: Mapping[str, Fidelity]
) -> Breakdowns:
    by_question = _by_item(answers, "question_id", ["question", "method", "concept"])
    return Breakdowns(
        by_bundle=_by_bundle(answers, fidelities),
        by_class=_by_class(answers),
        by_concept=_by_item(answers, "concept_id", ["method", "class", "concept"]),
        by_question=by_question,
        hardest_questions=_hardest(by_question),
        most_confused=_most_confused(answers, scoring),
        hedging=_hedging(answers, scoring),
        confidence=_confidence(answers),
        by_confidence=_by_confidence(answers),
        response_times=_response_times(answers),
        by_position=_by_position(answers, scoring),
        by_device=_by_device(answers),
        against_machine=_against_machine(answers),
        flagged=_flagged(answers),
    )


def _lacks(answers: pd.DataFrame, *columns: str) -> bool:
    return answers.empty or any(column not in answers for column in columns)


def _scores(answers: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return answers.groupby(keys)["percent"].agg(["size", "mean"]).rename(columns={"size": "n"})


def _by_bundle(answers: pd.DataFrame, fidelities: Mapping[str, Fidelity]) -> pd.DataFrame:
    """People's scores beside what `evaluate` found, once it has run on any bundle."""
    is_evaluated = "machine_score" in answers or set(fidelities.values()) - {Fidelity()}
    if _lacks(answers, "bundle") or not is_evaluated:
        return pd.DataFrame()
    keys = ["method", "bundle"]
    bundles = _scores(answers, keys)
    bundles["machine"] = None
    if "machine_score" in answers:
        bundles["machine"] = 100 * answers.groupby(keys)["machine_score"].mean(skipna=False)
    bundles = bundles.reset_index()
    found = [fidelities[bundle] for bundle in bundles["bundle"]]
    advantages = [fidelity.deletion_advantage for fidelity in found]
    return bundles.assign(
        fidelity=pd.Series([fidelity.fidelity for fidelity in found], dtype=float),
        faith=pd.Series([fidelity.faith for fidelity in found], dtype=float),
        deletion=pd.Series([estimate and estimate.mean for estimate in advantages], dtype=float),
    )


def _by_class(answers: pd.DataFrame) -> pd.DataFrame:
    if _lacks(answers, "class"):
        return pd.DataFrame()
    return _scores(answers, present(answers, ["class", "model", "method"])).reset_index()


def _by_item(answers: pd.DataFrame, key: str, labels: list[str]) -> pd.DataFrame:
    """By concept or by question, in the order of the labels."""
    if _lacks(answers, key):
        return pd.DataFrame()
    labels = present(answers, labels)
    names = answers[[key, *labels]].drop_duplicates(key).set_index(key)
    items = names.join(_scores(answers, [key]))
    if "machine_score" in answers:
        items["machine"] = 100 * answers.groupby(key)["machine_score"].mean(skipna=False)
    return items.sort_values([*labels, key]).reset_index(drop=True)


def _often_met(items: pd.DataFrame) -> pd.DataFrame:
    is_often_met = items["n"] >= FEWEST_ANSWERS
    return items[is_often_met] if is_often_met.any() else items


def _hardest(by_question: pd.DataFrame) -> pd.DataFrame:
    if by_question.empty:
        return by_question
    questions = _often_met(by_question)
    return questions[questions["mean"] < 100].sort_values("mean", kind="stable").head(SHOWN)


def _votes(answers: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    """Answers x positions: each answer's one vote, shared between the groups that it ticked."""
    ticked = answers["ticked"].cat
    is_ticked = np.array(
        [
            [str(position) in ticks.split("+") for position in scoring.positions]
            for ticks in ticked.categories
        ]
    )
    shares = 100 * is_ticked / is_ticked.sum(axis=1, keepdims=True)
    return pd.DataFrame(shares[ticked.codes], answers.index, scoring.positions)


def _most_confused(answers: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    """Of the times that one concept was right and the other offered, the share of votes lost."""
    columns = scoring.group_columns
    if scoring.is_in_words or _lacks(answers, *columns, "right_group", "ticked"):
        return pd.DataFrame()
    names = sorted({name for column in columns for name in answers[column].cat.categories})
    shown = np.column_stack([answers[c].cat.set_categories(names).cat.codes for c in columns])
    is_right = answers[["right_group"]].to_numpy() == np.array(scoring.positions)
    right, wrong = shown[is_right].repeat(scoring.groups - 1), shown[~is_right]
    offers = pd.DataFrame(
        {
            "first": np.minimum(right, wrong),
            "second": np.maximum(right, wrong),
            "vote": _votes(answers, scoring).to_numpy()[~is_right],
        }
    )
    pairs = offers.groupby(["first", "second"]).agg(n=("vote", "size"), confused=("vote", "mean"))
    # Where a concept fills several wrong groups, they make one offer, and their votes add up.
    groups_a_concept = (scoring.groups - 1) // (scoring.concepts - 1)
    pairs["n"] //= groups_a_concept
    pairs["confused"] *= groups_a_concept
    pairs = _often_met(pairs)
    worst = pairs[pairs["confused"] > 0].sort_values("confused", ascending=False, kind="stable")
    worst = worst.head(SHOWN)
    worst["concepts"] = [[names[first], names[second]] for first, second in worst.index]
    return worst.reset_index()[["concepts", "n", "confused"]]


def _hedging(answers: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    if scoring.most_ticks < 2 or _lacks(answers, "ticked"):
        return pd.DataFrame()
    is_hedged = answers["ticked"].str.contains("+", regex=False)
    hedged = 100 * is_hedged.groupby(answers["method"]).mean()
    return _scores(answers, ["method"]).assign(hedged=hedged).reset_index()


def _confidence(answers: pd.DataFrame) -> pd.DataFrame:
    """Means and intervals are over players."""
    if _lacks(answers, "confidence"):
        return pd.DataFrame()
    means = answers.groupby(["method", "participant"])["confidence"].mean().dropna()
    methods = _over_players(means.droplevel("participant"))
    return methods.rename(columns={"mean": "sureness", "ci": "sureness_ci"}).reset_index()


def _by_confidence(answers: pd.DataFrame) -> pd.DataFrame:
    if _lacks(answers, "confidence"):
        return pd.DataFrame()
    return _scores(answers, ["confidence"]).reset_index()


def _response_times(answers: pd.DataFrame) -> pd.DataFrame:
    if _lacks(answers, "response_ms"):
        return pd.DataFrame()
    timed = answers[["method", "percent", "response_ms"]].dropna()
    quartiles = [
        np.percentile(times / 1000, (25, 50, 75)).tolist()
        for _, times in timed.groupby("method")["response_ms"]
    ]
    return _scores(timed, ["method"]).assign(seconds_quartiles=quartiles).reset_index()


def _by_position(answers: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    """Means and intervals are over players."""
    if _lacks(answers, "right_group"):
        return pd.DataFrame()
    means = answers.groupby(["right_group", "participant"])["percent"].mean()
    positions = _over_players(means.droplevel("participant"))
    positions["ticked"] = _votes(answers, scoring).mean() if "ticked" in answers else None
    return positions.reset_index(names="position")


def _by_device(answers: pd.DataFrame) -> pd.DataFrame:
    """Each device against the most common one, by Welch's test on players' overall means."""
    if _lacks(answers, "device") or answers["device"].isna().all():
        return pd.DataFrame()
    players = answers.groupby("participant").agg(
        device=("device", "first"), mean=("percent", "mean")
    )
    common = players["device"].dropna().astype(object).value_counts().head(MOST_DEVICES).index
    means = players[players["device"].isin(common)].set_index("device")["mean"]
    usual, *others = (means[means.index == device] for device in common)
    devices = _over_players(means).loc[common]
    devices["p"] = [None, *(welch(other, usual).p for other in others)]
    return devices.reset_index(names="device")


def _over_players(means: pd.Series) -> pd.DataFrame:
    """From players' means, each under the name of its group."""
    groups = means.groupby(level=0)
    summaries = pd.DataFrame({"players": groups.size(), "mean": groups.mean()})
    summaries["ci"] = pd.Series([interval(group) for _, group in groups], summaries.index)
    return summaries


def _against_machine(answers: pd.DataFrame) -> pd.DataFrame:
    """On the very questions that people answered. r is Pearson's, over concepts."""
    if _lacks(answers, "machine_score"):
        return pd.DataFrame()
    known = answers[["method", "concept_id", "percent", "machine_score"]].dropna()
    concepts = known.groupby(["method", "concept_id"]).mean()
    methods = _scores(known, ["method"])
    methods["machine"] = 100 * known.groupby("method")["machine_score"].mean()
    methods["r"] = [
        _correlation(means["percent"], means["machine_score"])
        for _, means in concepts.groupby("method")
    ]
    return methods.reset_index()


def _correlation(first: pd.Series, second: pd.Series) -> float | None:
    return first.corr(second) if len(first) > 2 and varies(first) and varies(second) else None


def _flagged(answers: pd.DataFrame) -> pd.DataFrame:
    response = "description" if "description" in answers else "ticked"
    if _lacks(answers, "response_ms", response):
        return pd.DataFrame()
    timed = answers[["participant", "response_ms", response]].dropna()
    times, ticks = timed["response_ms"].to_numpy(), timed[response].cat.codes.to_numpy()
    rows_of = timed.groupby("participant").indices
    flagged = []
    for participant in timed["participant"].unique():
        rows = rows_of[participant]
        if flags := flags_of(times[rows].tolist(), ticks[rows].tolist()):
            flagged.append((participant, flags))
    return pd.DataFrame(flagged, columns=["participant", "flags"])
