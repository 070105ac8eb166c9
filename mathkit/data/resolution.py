"""The step to which a response was rounded."""

import numpy as np

from ..numerics.arguments import Array

_MIN_LEVEL_COUNT = 4  # fewer distinct values are categories, and not rounded readings
_LATTICE_TOLERANCE = 0.01  # of a step: allows for single precision
_MAX_MODE_DISTANCE = 10.5  # steps: a value further from the mode may be a fill value


def find_resolution(y: Array, min_level_count: int = _MIN_LEVEL_COUNT) -> float:
    """Return the step to which `y` was rounded, or 0 if its values lie on no lattice."""
    gaps = np.diff(np.unique(y))
    gaps = gaps[gaps > 1e-9 * np.ptp(y)]
    if len(gaps) + 1 < min_level_count:
        return 0
    ratios = gaps / gaps.min()
    is_lattice = np.abs(ratios - ratios.round()).max() < _LATTICE_TOLERANCE
    return float(gaps.min()) if is_lattice else 0


def find_robust_resolution(x: Array, y: Array, frequencies: Array | None) -> float:
    """As `find_resolution`, where outliers may lie off the lattice.

    If most rows are tied in `y`, the repeated values near the mode decide, and two suffice.
    """
    levels, counts = np.unique(y, return_counts=True)
    if frequencies is not None:
        counts = np.bincount(levels.searchsorted(y), frequencies).astype(np.intp)
    mode, repeated = levels[counts.argmax()], levels[counts > 1]
    steps = [find_resolution(levels)]
    is_tied = len(repeated) > 1 and counts[counts > 1].sum() > counts.sum() / 2
    if is_tied and np.ptp(x[y == mode]) > 0:  # copies of one row are not ties
        distances = np.abs(repeated - mode)
        is_near = distances < _MAX_MODE_DISTANCE * distances[distances > 0].min()
        steps.append(find_resolution(repeated[is_near], 2))
    return min(filter(None, steps), default=0)
