"""The curve that an automatic fit should come near, and the distance from it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.fft import dct

from ..numerics.arguments import Array
from ..results.curve import FittedCurve
from .tuning import MIN_PROBE_COUNT, TuningData

_DOF_COST = 0.5  # of the variance that a parameter adds: the target has noise in it too
RANK_RISK_RATIO = 0.8  # the gain in risk that makes it worth leaving the axis of x
_SPECTRUM_SIZE = 4096  # twice the limit on a degree
_NEGLIGIBLE_VARIANCE = 0.05  # of the reference's: finer detail need not be fitted
_MIN_TARGET_ERROR = 1e-9  # in standard deviations of y: keeps the weights finite


class Target(NamedTuple):
    """The `values` to approach at the probes `x`, less the offset, with a column a response.

    The `weights` sum to 1, and `variances` is the error that no choice can remove.
    """

    x: Array
    values: Array
    weights: Array
    variances: Array
    dof_costs: Array

    def compute_risks(self, curves: Array, dofs: Any, response: int) -> Array:
        """Return the expected squared error of each row of `curves`, plus a cost for `dofs`."""
        squares = (curves - self.values[:, response]) ** 2
        costs = self.variances[response] + dofs * self.dof_costs[response]
        return squares @ self.weights[:, response] + costs


def make_target(data: TuningData, curve: FittedCurve, degree: int) -> Target:
    x = data.make_probes(degree)
    means, stds = curve.compute_best_estimate(x)
    variances = stds.clip(_MIN_TARGET_ERROR * data.y_scale, data.y_scale) ** 2
    # Where the reference is less sure than at the data, as in a gap, a difference counts
    # for less. The first half of the probes follow the data.
    weights = (variances + variances[: len(x) // 2].mean(axis=0)) ** -0.5
    weights /= weights.sum(axis=0)
    noise = np.minimum(curve.compute_noise_std(x), data.y_scale) ** 2
    dof_costs = _DOF_COST * np.sum(weights * noise, axis=0) / data.source.weight_sum
    return Target(
        x,
        means - data.y_offset,
        weights,
        np.sum(weights * variances, axis=0),
        dof_costs,
    )


def measure_frequency(data: TuningData, curve: FittedCurve, uses_ranks: bool) -> float:
    """Return the highest frequency that matters in `curve`, in the mapped x or its ranks."""
    if not (uses_ranks or curve.transport or any(curve.references)):
        return curve.series_degree
    size = min(
        _SPECTRUM_SIZE,
        1 << (4 * curve.reference_degree + MIN_PROBE_COUNT).bit_length(),
    )
    x = np.linspace(data.distinct_x[0], data.distinct_x[-1], size)
    scale = 2 / np.ptp(x)
    if uses_ranks:
        x, scale = (
            np.interp(
                np.linspace(0, 1, size),
                data.smooth_cdf(data.distinct_x),
                data.distinct_x,
            ),
            1,
        )
    means, stds = curve.compute_best_estimate(x)
    # Without the chord between the ends, the cosine series converges faster.
    means -= np.linspace(means[0], means[-1], size)
    tails = np.cumsum(dct(means, axis=0, norm="ortho")[::-1] ** 2, axis=0) / size
    floors = _NEGLIGIBLE_VARIANCE * np.median(stds**2, axis=0) + data.min_variance
    return float(np.pi / 2 * scale * np.count_nonzero(tails > floors, axis=0).max())
