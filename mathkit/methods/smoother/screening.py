"""Quick tests of another method's residuals, which say whether the smoother is needed."""

import numpy as np
from scipy.fft import dct, next_fast_len
from scipy.special import chdtri

from ...data.groups import Groups
from ...numerics.arguments import Array
from .correlation import MIN_GROUPS_PER_DOF
from .noise_shape import MIN_GROUPS, suggests_shape
from .selection import EXACT_NOISE, MAX_POOLED_GROUPS

_MIN_SCORE = 2.75  # standard errors: a false alarm costs only time
_MIN_SHAPE_SCORE = 4  # likewise, for the largest of several skewed scores
_PEAK_LEVEL = 0.002  # the chance that white noise shows a peak in its spectrum
_MIN_WITHIN_RATIO = 0.01  # of the variance between ties: with less, they are copies
_MIN_REPLICATES = 1.2  # rows for each x, past which ties are a part of the design


def suggests_noise_model(groups: Groups, fitted: Array, dof: float) -> bool:
    """Whether the residuals of a fit with `dof` parameters may not be white noise."""
    residuals = (groups.y - fitted) * np.sqrt(groups.weights)
    n, squares, within_squares = (
        len(residuals),
        residuals @ residuals,
        groups.y_squares.sum(),
    )
    rounding = EXACT_NOISE**2 * (groups.weights @ groups.y**2 + within_squares)
    # Replicates can differ in variance, or share their noise, and their means hide both.
    ratio = groups.counts.sum() / n
    min_within = max(_MIN_WITHIN_RATIO * (ratio - 1) * squares, rounding)
    has_replicates = ratio > _MIN_REPLICATES and within_squares > min_within
    if has_replicates and 1 < n <= MAX_POOLED_GROUPS:
        return True
    if n < MIN_GROUPS or squares <= rounding or not np.ptp(groups.y_range):
        return False
    # A fit with many parameters may have absorbed correlated noise.
    if dof * MIN_GROUPS_PER_DOF > n:
        return True
    correlation = residuals[1:] @ residuals[:-1] / squares + dof / n
    size = next_fast_len(n, real=True)
    peak = np.max(dct(residuals, n=size, norm="ortho") ** 2) * size / squares
    return bool(
        abs(correlation) * np.sqrt(n) > _MIN_SCORE
        or peak > chdtri(1, _PEAK_LEVEL / n)
        or suggests_shape(residuals, _MIN_SHAPE_SCORE)
    )
