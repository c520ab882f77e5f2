"""Corrects raw resamples, whose percentiles cover the truth too seldom. docs/protocols.md has the measurements."""

import math
from statistics import NormalDist

import numpy as np

from sequester.stats.bootstrap import LEVEL
from sequester.stats.estimates import Estimate
from sequester.values import Floats

Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
FEWEST_EFFECTIVE = 3
CERTAIN = 1e-6  # a rate this close to 0 or 1 varies only by rounding


def calibrated(score: Estimate) -> Floats:
    """Each resample stays in its place, so cells stay paired."""
    # A resample can miss every group that has truth.
    resamples = np.where(np.isfinite(score.resamples), score.resamples, score.value)
    groups = max(float(score.shares.sum() ** 2 / (score.shares**2).sum()), FEWEST_EFFECTIVE)
    swings = resamples - resamples.mean()
    errors: Floats = swings * _widening(groups)
    if score.biased:
        # Resampling shows between half and all of the bias, so the interval's two ends allow for one each.
        bias = resamples.mean() - score.value
        errors += 0.5 * abs(bias) * swings / (Z * swings.std() + CERTAIN) - 1.5 * bias
    if not score.rate:
        return score.value + errors
    return _with_unseen_group(_within_bounds(score.value, errors), score.value, groups)


def _widening(groups: float) -> float:
    """From the bootstrap's spread to Student's, by the series for t in powers of 1 / degrees of freedom."""
    z2 = Z**2
    terms = ((z2 + 1) / 4, ((5 * z2 + 16) * z2 + 3) / 96, (((3 * z2 + 19) * z2 + 17) * z2 - 15) / 384)
    student = 1 + sum(term / (groups - 1) ** power for power, term in enumerate(terms, 1))
    return math.sqrt(groups / (groups - 1)) * student


def _within_bounds(rate: float, errors: Floats) -> Floats:
    """A set that scores near 0 or 1 by luck also varies less, so errors are added on the scale atanh(sqrt(rate))."""
    if not CERTAIN < rate < 1 - CERTAIN:
        return np.full(len(errors), rate)
    root = math.sqrt(rate)
    bent = np.tanh(np.maximum(math.atanh(root) + errors / (2 * root * (1 - rate)), 0)) ** 2
    return np.where(errors > 0, np.maximum(bent, np.minimum(rate + errors, 1)), bent)


def _with_unseen_group(resamples: Floats, rate: float, groups: float) -> Floats:
    """No resample of 20 successes fails. One more group, all wrong or all right, gives the rule of three at 0 and 1."""
    place = (2 * np.arange(len(resamples)) + 1) / len(resamples) - 1
    outcome = place > 0
    weight = -np.log(1 - abs(place)) * (outcome - rate) ** 4  # next to nothing away from the bounds
    return np.asarray((groups * resamples + weight * outcome) / (groups + weight))
