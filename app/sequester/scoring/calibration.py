"""Corrects raw resamples, whose percentiles cover the truth too seldom. docs/protocols.md has the measurements."""

import math
from statistics import NormalDist

import numpy as np

from sequester.scoring.bootstrap import LEVEL
from sequester.scoring.scores import Score
from sequester.values import Floats

BIAS = 2  # in simulation, resampling shows about half of AP's bias on a small set
FEWEST_EFFECTIVE = 3
CERTAIN = 1e-6  # a rate this close to 0 or 1 varies only by rounding


def calibrated(score: Score) -> Floats:
    """Every step keeps the order of the resamples, so cells stay paired."""
    # A resample can miss every group that has truth.
    resamples = np.where(np.isfinite(score.resamples), score.resamples, score.value)
    errors = (resamples - resamples.mean()) * _widening(score.shares.sum() ** 2 / (score.shares**2).sum())
    if score.biased:
        errors -= BIAS * (resamples.mean() - score.value)
    return _within_bounds(score.value, errors) if score.rate else score.value + errors


def _widening(effective_groups: float) -> float:
    """From the bootstrap's spread to Student's, by the series for t in Abramowitz and Stegun, 26.7.5."""
    freedom = max(effective_groups, FEWEST_EFFECTIVE) - 1
    z2 = NormalDist().inv_cdf((1 + LEVEL) / 2) ** 2
    terms = ((z2 + 1) / 4, ((5 * z2 + 16) * z2 + 3) / 96, (((3 * z2 + 19) * z2 + 17) * z2 - 15) / 384)
    student = 1 + sum(term / freedom**power for power, term in enumerate(terms, 1))
    return math.sqrt(1 + 1 / freedom) * student


def _within_bounds(rate: float, errors: Floats) -> Floats:
    """A set that scores near 0 or 1 by luck also varies less, so errors are added on the scale atanh(sqrt(rate))."""
    if not CERTAIN < rate < 1 - CERTAIN:
        return np.full(len(errors), rate)
    root = math.sqrt(rate)
    return np.asarray(np.tanh(np.maximum(math.atanh(root) + errors / (2 * root * (1 - rate)), 0)) ** 2)
