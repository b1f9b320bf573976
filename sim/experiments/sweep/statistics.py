"""Confidence intervals, and the test that tells a difference from noise.

SciPy is imported where it is used, since it takes a second to load and most commands never need it.
"""

import math
from collections.abc import Sequence
from statistics import fmean, pvariance, stdev
from typing import NamedTuple

CONFIDENCE = 0.95
SIGNIFICANCE = 0.05
_RESAMPLES = 2**14
"""The test is exact up to 14 pairs."""


class Estimate(NamedTuple):
    """A mean and its confidence interval, which one value alone does not have."""

    mean: float
    low: float | None = None
    high: float | None = None


def mean_of(values: Sequence[float]) -> Estimate:
    """With Student's interval."""
    mean = fmean(values)
    if len(values) < 2:
        return Estimate(mean)
    from scipy import stats

    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1)) * stdev(values) / math.sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def share_of(flags: Sequence[float]) -> Estimate:
    """With Wilson's interval, which stays honest when all or none are set."""
    from scipy import stats

    interval = stats.binomtest(round(sum(flags)), len(flags)).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(fmean(flags), float(interval.low), float(interval.high))


def paired_p(differences: Sequence[float]) -> float:
    """How often luck alone would give a mean this far from 0, if each difference were as likely to have either sign."""
    telling = [difference for difference in differences if difference]
    if len(telling) < 2:
        return 1.0
    import numpy
    from scipy import stats

    test = stats.permutation_test([telling], numpy.mean, permutation_type="samples", n_resamples=_RESAMPLES, rng=0)
    return float(test.pvalue)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, raised to allow for the others: the more tests, the more chances for luck to pass one."""
    adjusted, floor = list(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        floor = max(floor, min(1.0, ps[index] * (len(ps) - rank)))
        adjusted[index] = floor
    return adjusted


def pairs_needed(tests: int) -> int:
    """With fewer, even a difference that has the same sign in every pair is not sure to pass."""
    return math.ceil(math.log2(2 * tests / SIGNIFICANCE))


def noise_between(before: Sequence[float], after: Sequence[float], tests: int = 1) -> float:
    """The rise of the mean that luck alone seldom exceeds in any of so many tests, by Student's one-sided test."""
    freedom = len(before) + len(after) - 2
    if freedom < 1:
        return math.inf
    from scipy import stats

    variance = sum(pvariance(values) * len(values) for values in (before, after)) / freedom
    error = math.sqrt(variance * (1 / len(before) + 1 / len(after)))
    return float(stats.t.ppf(1 - SIGNIFICANCE / tests, freedom)) * error
