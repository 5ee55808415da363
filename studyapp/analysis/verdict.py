"""The difference between two methods: on the study's classes, and over classes in general.

Both variances are cluster-robust in two ways (Cameron, Gelbach and Miller, 2011): that by player,
plus that by material, minus that by their intersection, which each of the two already holds.
"""

from dataclasses import dataclass
from math import inf, sqrt

import pandas as pd
from scipy.optimize import brentq

from studyapp.analysis.answers import present
from studyapp.analysis.comparisons import (
    NO_VARIANCE,
    ROUNDING,
    TOO_FEW,
    Comparison,
    Estimate,
    critical_t,
    mean_of,
    no_test,
    paired,
    t_test,
    varies,
)

CLUSTERS = ("concept_id", "question_id")  # the first that a table has; questions lie in concepts


@dataclass(frozen=True)
class Side:
    """What one method's answers add to any comparison."""

    player_means: pd.Series
    by_cluster: ClusterVariance | None  # None where the table names no concepts or questions
    by_class: ClassMeans | None


@dataclass(frozen=True)
class ClusterVariance:
    """The variance of a method's mean score."""

    by_cluster: float
    by_cluster_and_player: float
    df: float  # the effective number of clusters, less one


@dataclass(frozen=True)
class ClassMeans:
    means: pd.Series  # by class
    pulls: pd.Series  # by player and class: how far the player's answers move the class's mean


@dataclass(frozen=True)
class Verdict:
    over_classes: Comparison  # the same as on_these_classes, with fewer than two shared classes
    on_these_classes: Comparison
    shared_classes: list[str]


def side_of(answers: pd.DataFrame) -> Side:
    """From the answers on one method."""
    by_player = answers.groupby("participant")["percent"]
    player_means = by_player.mean()
    by_cluster = None
    if clusters := present(answers, CLUSTERS):
        # The table's mean counts each player once, however many answers they gave.
        weights = 1 / (len(player_means) * by_player.transform("size"))
        by_cluster = _cluster_variance(answers, clusters[0], weights, player_means.mean())
    return Side(player_means, by_cluster, _class_means(answers) if "class" in answers else None)


def verdict(first: Side, second: Side) -> Verdict:
    """Every player has answers on both sides."""
    narrow = _on_these_classes(first, second)
    if first.by_class is None or second.by_class is None:
        return Verdict(narrow, narrow, [])
    shared = sorted(set(first.by_class.means.index) & set(second.by_class.means.index))
    if len(shared) < 2 or narrow.difference is None or narrow.se is None or narrow.df is None:
        return Verdict(narrow, narrow, shared)
    estimate = _no_surer_than(
        _over_classes(first.by_class, second.by_class, shared),
        floor=Estimate(narrow.difference, narrow.se, narrow.df),
    )
    return Verdict(t_test(first.player_means, second.player_means, estimate), narrow, shared)


def against_level(side: Side, level: float) -> Verdict:
    """A method's mean less a fixed level, such as chance, by the same two intervals."""
    fixed = Side(
        player_means=0 * side.player_means + level,
        by_cluster=ClusterVariance(0, 0, inf),
        by_class=side.by_class
        and ClassMeans(0 * side.by_class.means + level, 0 * side.by_class.pulls),
    )
    return verdict(side, fixed)


def _cluster_variance(
    answers: pd.DataFrame, cluster: str, weights: pd.Series, mean: float
) -> ClusterVariance:
    terms = pd.DataFrame({"weight": weights, "residual": weights * (answers["percent"] - mean)})
    clusters = terms.groupby(answers[cluster]).sum()
    if len(clusters) < 2:
        return ClusterVariance(0, 0, 0)
    cells = terms.groupby([answers[cluster], answers["participant"]], sort=False).sum()
    effective_clusters = 1 / (clusters["weight"] ** 2).sum()
    return ClusterVariance(_cr2(clusters), _cr2(cells), effective_clusters - 1)


def _cr2(clusters: pd.DataFrame) -> float:
    """A cluster pulls the mean towards itself, which this undoes (Bell and McCaffrey, 2002)."""
    return float((clusters["residual"] ** 2 / (1 - clusters["weight"])).sum())


def _on_these_classes(first: Side, second: Side) -> Comparison:
    """Players, questions and concepts are sampled. The estimate is the table's difference."""
    samples = first.player_means, second.player_means
    if first.by_cluster is None or second.by_cluster is None:
        return paired(*samples)
    if len(first.player_means) < 2:
        return no_test(*samples, TOO_FEW)
    sides = first.by_cluster, second.by_cluster
    if min(side.df for side in sides) <= 0:
        return no_test(*samples, "it needs two concepts of each method")
    by_player = mean_of(first.player_means - second.player_means)
    by_material = sum(side.by_cluster - side.by_cluster_and_player for side in sides)
    variance = by_player.se**2 + max(by_material, 0)
    if sqrt(variance) < ROUNDING or not any(map(varies, samples)):
        return no_test(*samples, NO_VARIANCE)
    # Satterthwaite (1946). The intersections are so many that their uncertainty is negligible.
    df = variance**2 / (
        by_player.se**4 / by_player.df + sum(side.by_cluster**2 / side.df for side in sides)
    )
    return t_test(*samples, Estimate(by_player.difference, sqrt(variance), max(df, 1)))


def _class_means(answers: pd.DataFrame) -> ClassMeans:
    by_class = answers.groupby("class")["percent"]
    pulls = (answers["percent"] - by_class.transform("mean")) / by_class.transform("size")
    sums = pulls.groupby([answers["participant"], answers["class"]]).sum()
    return ClassMeans(by_class.mean(), sums)


def _over_classes(first: ClassMeans, second: ClassMeans, shared: list[str]) -> Estimate:
    """The t-test on the classes' differences (Ibragimov and Müller, 2010), each class once.

    A player who favours one method does so in every class, which the spread between classes
    cannot show. So the covariance that players cause between classes is added.
    """
    by_class = mean_of((first.means - second.means).dropna())
    pulls = first.pulls.sub(second.pulls, fill_value=0)
    pulls = pulls[pulls.index.isin(shared, level="class")]
    by_player = pulls.groupby("participant").sum()
    players, classes = len(by_player), len(shared)
    between_classes = (by_player**2).sum() - (pulls**2).sum()
    covariance = between_classes / (classes * (classes - 1)) * players / max(players - 1, 1)
    return Estimate(by_class.difference, sqrt(by_class.se**2 + max(covariance, 0)), by_class.df)


def _no_surer_than(estimate: Estimate, floor: Estimate) -> Estimate:
    """Widens an estimate's interval until it holds the floor's, since few classes agree by luck.

    The error is the larger of the two. The df are the most, up to the floor's, at which the
    interval is still as wide as the estimate's own.
    """
    gap = abs(estimate.difference - floor.difference)
    se = max(estimate.se, floor.se + gap / critical_t(floor.df))
    needed_t = estimate.margin / se
    if critical_t(floor.df) >= needed_t:
        df = floor.df
    elif se == estimate.se:
        df = estimate.df
    else:
        df = brentq(lambda df: critical_t(df) - needed_t, estimate.df / 2, floor.df)
    return Estimate(estimate.difference, se, df)
