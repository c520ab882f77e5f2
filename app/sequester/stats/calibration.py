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
    """Return the corrected resamples. Each stays in its place, so cells stay paired."""
    # A resample can miss every group that has truth.
    resamples = np.where(np.isfinite(score.resamples), score.resamples, score.value)
    groups = max(float(score.shares.sum() ** 2 / (score.shares**2).sum()), FEWEST_EFFECTIVE)
    deviations = resamples - resamples.mean()
    errors: Floats = deviations * _widening(groups)
    if score.biased:
        # Resampling shows between half and all of the bias, so the interval's two ends allow for one each.
        bias = resamples.mean() - score.value
        errors += 0.5 * abs(bias) * deviations / (Z * deviations.std() + CERTAIN) - 1.5 * bias
    if not score.rate:
        return score.value + errors
    return _with_unseen_group(_within_bounds(score.value, errors), score.value, groups)


def _widening(groups: float) -> float:
    """Return the factor from the bootstrap's spread to Student's t, by a series in 1 / degrees of freedom."""
    z2 = Z**2
    terms = ((z2 + 1) / 4, ((5 * z2 + 16) * z2 + 3) / 96, (((3 * z2 + 19) * z2 + 17) * z2 - 15) / 384)
    student = 1 + sum(term / (groups - 1) ** power for power, term in enumerate(terms, 1))
    return math.sqrt(groups / (groups - 1)) * student


def _within_bounds(rate: float, errors: Floats) -> Floats:
    """Add the errors to the rate on the scale atanh(sqrt(rate)), as a set that scores near 0 or 1 varies less."""
    if not CERTAIN < rate < 1 - CERTAIN:
        return np.full(len(errors), rate)
    root = math.sqrt(rate)
    bent = np.tanh(np.maximum(math.atanh(root) + errors / (2 * root * (1 - rate)), 0)) ** 2
    return np.where(errors > 0, np.maximum(bent, np.minimum(rate + errors, 1)), bent)


def _with_unseen_group(resamples: Floats, rate: float, groups: float) -> Floats:
    """Add one group, all wrong or all right, to each resample.

    Otherwise 20 successes would give no resample with a failure. This gives the rule of three at 0 and 1.
    """
    place = (2 * np.arange(len(resamples)) + 1) / len(resamples) - 1
    outcome = place > 0
    weight = -np.log(1 - abs(place)) * (outcome - rate) ** 4  # next to nothing away from the bounds
    return np.asarray((groups * resamples + weight * outcome) / (groups + weight))
