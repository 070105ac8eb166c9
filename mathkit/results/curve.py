"""Derivatives, bands and extrapolation, for any fit that is linear in its coefficients.

The result gives its mean, and a root of its covariance: functions whose squares sum to the
variance. All else follows from those two, so it is written here once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from ..data.transforms import Interval, Transform
from ..data.transport import Transport
from ..numerics.arguments import Array
from ..numerics.chebyshev import chebyshev_nodes
from ..numerics.chunks import make_chunk_slices
from ..numerics.differences import differentiate
from .posterior_curve import compute_rice_multiplier, count_path_nodes
from .smoother import SmootherResult, compute_unit_rate

#: In standard deviations of y: a prediction with a smaller error needs no warning.
MAX_TRUSTED_ERROR = 0.25
# An automatic fit is extrapolated until its error has doubled, and is not negligible.
_MAX_FOLLOWED_GROWTH = 2
_NEGLIGIBLE_ERROR = 0.05  # in standard deviations of y
_MAX_QUIET_GROWTH = 3  # of the standard error, from the edge of the domain
# An automatic fit is meant for 2% of the range beyond the data.
_MIN_WARNING_EXTENT = 1.04
_DISTANCES = np.r_[0, np.geomspace(1e-4, 1e6, 41)]  # past an end, where that is tested
_BLOCK_ROWS = 512  # bounds the table of the covariance root on the stencils
_SLOPE_STEP = 1e-8  # of the range of x: about the square root of rounding error
# At the best tuning for two derivatives, the squared bias is a quarter of the variance.
_BIAS_FACTOR = 1.25**0.5
_MIN_RESIDUAL_DOF = 1  # Student's quantiles overflow below it


@dataclass(frozen=True)
class Tuning:
    """What an automatic fit keeps: the spread of y, and any reference for each response.

    A reference is the smoother's fit, made where the residuals were not white noise.
    """

    y_scale: Array
    references: tuple[SmootherResult | None, ...]


@dataclass(frozen=True)
class FittedCurve:
    """A `result` as a function of the mapped x, with the methods of `SmootherResult`.

    Without `tuning` it is the estimator's formula everywhere. With it, the curve is held
    constant where its error would be large, and a reference supplies the errors.
    """

    result: Any
    transform: Transform
    x_range: tuple[float, float]
    tuning: Tuning | None = None

    @property
    def sigma(self) -> Array:
        return self.result.sigma

    @property
    def series_degree(self) -> int:
        return self.result.degree

    @property
    def transport(self) -> Transport | None:
        return self.result.transport

    @property
    def references(self) -> tuple[SmootherResult | None, ...]:
        return self.tuning.references if self.tuning else (None,) * len(self.result.dof)

    @property
    def reference_degree(self) -> int:
        """About the degree of a polynomial that follows the fit and all its references."""
        return max(
            [self.series_degree, *(r.series_degree for r in self.references if r)]
        )

    def _iterate_references(
        self, x: Array
    ) -> Iterator[tuple[int, SmootherResult, Array]]:
        """Yield each response that has a reference, with `x` in the reference's coordinate."""
        for j, reference in enumerate(self.tuning.references if self.tuning else ()):
            if reference is not None:
                yield j, reference, reference.interval.from_plain(x)

    @np.errstate(over="ignore", invalid="ignore")
    def _find_limits(self, x: Array) -> tuple[float, float]:
        """Return where the formula's error first becomes too large, or any point past `x`."""
        if self.tuning is None:
            return -np.inf, np.inf
        if self.result.transport:
            return self.x_range
        low, high = self.x_range
        count = 2 + np.searchsorted(_DISTANCES, max(low - x.min(), x.max() - high))
        distances = _DISTANCES[:count]
        x = np.r_[low - distances, high + distances]
        stds = self._apply_references(
            self.result.compute_std(x), self.result.compute_mean, x
        )
        stds = np.nan_to_num(stds, nan=np.inf).reshape(2, len(distances), -1)
        limits = np.maximum(
            _MAX_FOLLOWED_GROWTH * stds[:, :1], _NEGLIGIBLE_ERROR * self.tuning.y_scale
        )
        lower, upper = (
            np.interp(1, np.maximum.accumulate(side), distances)
            for side in np.nan_to_num(stds / limits, nan=np.inf).max(axis=2)
        )
        return low - lower, high + upper

    def _clip(self, x: Array) -> Array:
        if (
            self.tuning is None
            or self.x_range[0] <= x.min() <= x.max() <= self.x_range[1]
        ):
            return x
        return x.clip(*self._find_limits(x))

    def compute_mean(self, x: Array) -> Array:
        return self.result.compute_mean(self._clip(x))

    def _differentiate(
        self, formula: Callable[[Array], Array], x: Array, order: int
    ) -> Array:
        half_width = np.ptp(self.x_range) / 2
        slopes, inside = np.full(len(x), 1 / half_width), self._clip(x)
        if transport := self.result.transport:
            step = _SLOPE_STEP * half_width
            changes = transport(inside + step) - transport(inside - step)
            slopes = np.maximum(slopes, np.abs(changes) / (2 * step))
        # By Markov's inequality, a polynomial changes over lengths of 1 / degree^2.
        lengths = 1 / (slopes * (1 + self.series_degree**2 / 10))
        rate = compute_unit_rate(self.transform, order)
        limits = self._find_limits(np.r_[x - lengths, x + lengths])
        return rate * differentiate(formula, x, order, lengths, limits)

    def compute_derivative(self, x: Array, order: int) -> Array:
        if not order:
            return self.compute_mean(x)
        return self._differentiate(self.result.without_offset.compute_mean, x, order)

    def _compute_root(self, x: Array, order: int, response: int) -> Array:
        root = partial(self.result.compute_root, response=response)
        return self._differentiate(root, x, order) if order else root(self._clip(x))

    def _apply_references(
        self, stds: Array, formula: Callable[[Array], Array], x: Array, order: int = 0
    ) -> Array:
        """Put in `stds` each reference's root-mean-square distance from the `formula`."""
        values = None
        for j, reference, t in self._iterate_references(x):
            values = formula(x) if values is None else values
            bias = values[:, j] - reference.compute_derivative(t, order)[:, 0]
            stds[:, j] = np.hypot(
                reference.compute_derivative_std(t, order)[:, 0], bias
            )
        return stds

    def compute_derivative_std(self, x: Array, order: int) -> Array:
        inside = self._clip(x)
        if order:
            stds = np.empty((len(x), len(self.sigma)))
            for rows in make_chunk_slices(len(x), _BLOCK_ROWS):
                for j in range(stds.shape[1]):
                    root = self._compute_root(inside[rows], order, j)
                    stds[rows, j] = np.linalg.norm(root, axis=1)
        else:
            stds = self.result.compute_std(inside)
        if self.tuning is not None:
            stds *= _BIAS_FACTOR
            # Past a limit, the true curve is taken to wander as a random walk does.
            rates = self.result.dof / 2
            distances = np.abs(x - inside)[:, None] * rates
            sizes = (
                self.tuning.y_scale
                * rates**order
                * compute_unit_rate(self.transform, order)
            )
            stds = np.hypot(stds, sizes * distances / np.sqrt(1 + distances))
        return self._apply_references(
            stds, partial(self.compute_derivative, order=order), x, order
        )

    def compute_std(self, x: Array) -> Array:
        return self.compute_derivative_std(x, 0)

    def compute_best_estimate(self, x: Array) -> tuple[Array, Array]:
        """Return the mean and standard error of each reference, or else of the fit."""
        means, stds = self.compute_mean(x), self.result.compute_std(self._clip(x))
        for j, reference, t in self._iterate_references(x):
            means[:, [j]], stds[:, [j]] = (
                reference.compute_mean(t),
                reference.compute_std(t),
            )
        return means, stds

    def compute_limit(self, x: Array, order: int, multiplier: Array) -> Array:
        std = self.compute_derivative_std(x, order)
        return self.compute_derivative(x, order) + multiplier * std

    def _compute_student_quantiles(self, probability: Any) -> Array:
        return stdtrit(
            np.maximum(self.result.residual_dof, _MIN_RESIDUAL_DOF), probability
        )

    def compute_multiplier(
        self, level: float, is_simultaneous: bool, order: int
    ) -> Array:
        """Return how many standard errors the band extends, for each response."""
        tails = np.full(len(self.sigma), (1 - level) / 2)
        nodes = chebyshev_nodes(count_path_nodes(self.series_degree))
        nodes = np.interp(nodes, (-1, 1), self.x_range)
        for j in range(len(tails) * is_simultaneous):
            tails[j] = ndtr(
                -compute_rice_multiplier(self._compute_root(nodes, order, j), level)
            )
        multipliers = -self._compute_student_quantiles(tails)
        for j, reference, _ in self._iterate_references(nodes):
            multipliers[j] = reference.compute_multiplier(level, is_simultaneous, order)
        return multipliers

    def compute_noise_std(self, x: Array) -> Array:
        stds = np.tile(self.sigma, (len(x), 1))
        for j, reference, t in self._iterate_references(x):
            stds[:, [j]] = reference.compute_noise_std(t)
        return stds

    def compute_quantile(self, x: Array, probability: float) -> Array:
        """Return a quantile of a new observation, given the uncertainty of the mean."""
        stds = np.hypot(self.compute_std(x), self.sigma)
        limits = (
            self.compute_mean(x) + self._compute_student_quantiles(probability) * stds
        )
        for j, reference, t in self._iterate_references(x):
            limits[:, [j]] = reference.compute_quantile(t, probability)
        return limits

    def is_extrapolating(self, x: Array) -> bool | None:
        """Whether the error at some `x` is far above that at the edge of the domain.

        None means that the result's leverage does not measure that.
        """
        if self.tuning is not None:
            x = np.array([x.min(), x.max()])
            if np.abs(x).max() <= _MIN_WARNING_EXTENT:
                return False
            stds, edge_stds = np.split(
                self.compute_std(np.r_[x, x.clip(*self.x_range)]), 2
            )
            limit = MAX_TRUSTED_ERROR * self.tuning.y_scale
            return bool(np.any(stds > np.maximum(_MAX_QUIET_GROWTH * edge_stds, limit)))
        if self.result.transport or not hasattr(self.result, "compute_leverage"):
            return None
        if isinstance(self.transform, Interval):
            x = np.array([x.min(), x.max()])
        x = x[np.abs(x).reshape(len(x), -1).max(axis=1) > 1]
        leverage, edge_leverage = map(self.result.compute_leverage, (x, x.clip(-1, 1)))
        return not np.all(leverage <= _MAX_QUIET_GROWTH**2 * edge_leverage)
