"""Summaries of samples, and t-tests between two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, lgamma, sqrt

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL = 0.05  # of every test; intervals are at 95%
ROUNDING = 1e-9  # scores that differ by less are equal; else a tiny spread would give a huge t
TOO_FEW = "it needs two players on each side"
NO_VARIANCE = "the scores do not vary"


@dataclass(frozen=True)
class Summary:
    n: int
    mean: float | None
    sd: float | None


@dataclass(frozen=True)
class Comparison:
    """First sample minus second. Where there can be no test, `note` says why."""

    n: tuple[int, int]
    mean: tuple[float | None, float | None]
    sd: tuple[float | None, float | None]
    difference: float | None = None
    se: float | None = None
    t: float | None = None
    df: float | None = None
    p: float | None = None
    ci: tuple[float, float] | None = None
    hedges_g: float | None = None
    p_holm: float | None = None
    note: str | None = None

    def reversed(self) -> Comparison:
        """Second minus first."""

        def negated(value: float | None) -> float | None:
            return None if value is None else -value

        return replace(
            self,
            n=self.n[::-1],
            mean=self.mean[::-1],
            sd=self.sd[::-1],
            difference=negated(self.difference),
            t=negated(self.t),
            ci=self.ci and (-self.ci[1], -self.ci[0]),
            hedges_g=negated(self.hedges_g),
        )

    @property
    def corrected_p(self) -> float | None:
        return self.p if self.p_holm is None else self.p_holm


@dataclass(frozen=True)
class Estimate:
    """A difference, its standard error, and that error's degrees of freedom."""

    difference: float
    se: float
    df: float

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return critical_t(self.df) * self.se


def critical_t(df: float) -> float:
    return float(stdtrit(df, 1 - LEVEL / 2))


def varies(sample: pd.Series) -> bool:
    return len(sample) > 1 and bool(np.ptp(sample.to_numpy()) > ROUNDING)


def summarise(sample: pd.Series) -> Summary:
    if sample.empty:
        return Summary(0, None, None)
    if len(sample) == 1:
        return Summary(1, float(sample.iloc[0]), None)
    values = sample.to_numpy(float)  # a report makes hundreds of these, and pandas is slower
    return Summary(
        len(values), float(values.mean()), float(values.std(ddof=1)) if varies(sample) else 0.0
    )


def welch(first: pd.Series, second: pd.Series) -> Comparison:
    if min(len(first), len(second)) < 2:
        return no_test(first, second, TOO_FEW)
    if not (varies(first) or varies(second)):
        return no_test(first, second, NO_VARIANCE)
    a, b = mean_of(first), mean_of(second)
    variance = a.se**2 + b.se**2
    df = variance**2 / (a.se**4 / a.df + b.se**4 / b.df)  # Welch (1947)
    return t_test(first, second, Estimate(a.difference - b.difference, sqrt(variance), df))


def paired(first: pd.Series, second: pd.Series) -> Comparison:
    """For two samples of the same players."""
    differences = first - second
    if len(differences) < 2:
        return no_test(first, second, TOO_FEW)
    if not varies(differences):
        return no_test(first, second, NO_VARIANCE)
    return t_test(first, second, mean_of(differences))


def mean_of(sample: pd.Series) -> Estimate:
    """Student's estimate, from two values or more."""
    values = sample.to_numpy(float)
    return Estimate(float(values.mean()), sqrt(values.var(ddof=1) / len(values)), len(values) - 1)


def interval(sample: pd.Series) -> tuple[float, float] | None:
    if not varies(sample):
        return None
    mean = mean_of(sample)
    return mean.difference - mean.margin, mean.difference + mean.margin


def t_test(first: pd.Series, second: pd.Series, estimate: Estimate) -> Comparison:
    """The two-sided test of an estimate of the difference between two samples' means."""
    a, b = summarise(first), summarise(second)
    difference, margin = float(estimate.difference), estimate.margin
    t = difference / estimate.se
    return Comparison(
        n=(a.n, b.n),
        mean=(a.mean, b.mean),
        sd=(a.sd, b.sd),
        difference=difference,
        se=estimate.se,
        t=t,
        df=float(estimate.df),
        p=2 * float(stdtr(estimate.df, -abs(t))),
        ci=(difference - margin, difference + margin),
        hedges_g=_hedges_g(difference, a, b),
    )


def no_test(first: pd.Series, second: pd.Series, reason: str) -> Comparison:
    a, b = summarise(first), summarise(second)
    difference = float(first.mean() - second.mean()) if min(a.n, b.n) > 1 else None
    return Comparison(
        (a.n, b.n), (a.mean, b.mean), (a.sd, b.sd), difference, note=f"No test: {reason}."
    )


def _hedges_g(difference: float, a: Summary, b: Summary) -> float:
    """On the pooled SD, with the exact correction for bias (Hedges, 1981)."""
    df = a.n + b.n - 2
    pooled_sd = sqrt(sum((side.n - 1) * (side.sd or 0) ** 2 for side in (a, b)) / df)
    correction = exp(lgamma(df / 2) - lgamma((df - 1) / 2)) / sqrt(df / 2)
    return correction * difference / pooled_sd


def with_holm[Key](family: Mapping[Key, Comparison]) -> dict[Key, Comparison]:
    """A comparison that cannot be tested still counts towards the size of the family."""
    if len(family) < 2:
        return dict(family)
    adjusted = holm([1.0 if test.p is None else test.p for test in family.values()])
    return {
        key: test if test.p is None else replace(test, p_holm=p)
        for (key, test), p in zip(family.items(), adjusted, strict=True)
    }


def holm(p_values: Sequence[float]) -> list[float]:
    """The step-down adjustment of Holm (1979), in the order given."""
    ascending = pd.Series(p_values).sort_values()
    scaled = ascending * np.arange(len(ascending), 0, -1)
    return scaled.cummax().clip(upper=1).sort_index().tolist()
