"""A fitted functional linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..data.transforms import Interval
from ..numerics.arguments import Array
from ..numerics.grid_bases import compute_trapezoid_weights

_MAX_MEAN_RATIO = 100  # curves this far from zero lose two digits unless centred


@dataclass(frozen=True)
class FunctionalResult:
    """A slope on a `grid` in [-1, 1], for x and y less their means and over their scales.

    The columns of `covariance_root` have the slope's covariance, for unit noise, as their
    inner products. Both it and `slope` include the `truncation_factor`.
    """

    interval: Interval
    grid: Array
    slope: Array
    covariance_root: Array
    block_condition_numbers: Array
    x_mean: Array
    x_scale: float
    y_mean: float
    y_scale: float
    mean_std: float  # the standard error of the mean response, over y_scale
    basis: str
    sweep_count: int
    truncation_factor: float = 1.0
    ridge_rank: int = 0  # the last rows of covariance_root belong to a ridge fit
    calls_user_code = False
    series_degree = None

    @property
    def sigma(self) -> float:
        return self.y_scale * self.mean_std

    @cached_property
    def _multipliers(self) -> Array:
        return compute_trapezoid_weights(self.grid) * self.slope

    @cached_property
    def intercept(self) -> float:
        at_zero = -(self.x_mean / self.x_scale) @ self._multipliers
        return float(self.y_mean + self.y_scale * at_zero)

    def compute_mean(self, x: Array) -> Array:
        offset = self.intercept
        if np.abs(self.x_mean).max() > _MAX_MEAN_RATIO * self.x_scale:
            x = x - self.x_mean
            offset = self.y_mean
        return (x @ self._multipliers / self.x_scale * self.y_scale + offset)[:, None]

    def compute_std(self, x: Array) -> Array:
        curves = (x - self.x_mean) / self.x_scale
        loadings = compute_trapezoid_weights(self.grid) * self.covariance_root
        leverage = 1 + np.sum((curves @ loadings.T) ** 2, axis=1, keepdims=True)
        return self.sigma * np.sqrt(leverage)

    @property
    def _slope_unit(self) -> float:
        return self.y_scale / self.x_scale / self.interval.half_width

    def compute_log_slope_norm(self) -> float:
        """Return the log of the slope's L2 norm in user units: the norm may overflow."""
        squared_norm = self._multipliers @ self.slope
        with np.errstate(divide="ignore"):
            log_norm = (np.log(squared_norm) - np.log(self.interval.half_width)) / 2
        return float(log_norm + np.log(self.y_scale) - np.log(self.x_scale))

    def _interpolate(self, t: Array, values: Any) -> Array:
        direction = np.sign(self.grid[-1] - self.grid[0])
        return np.interp(direction * t, direction * self.grid, values)

    def compute_slope(self, t: Array) -> Array:
        return self._slope_unit * self._interpolate(t, self.slope)

    def compute_slope_std(self, t: Array) -> Array:
        # Between neighbours u and v, |(1-f)u + fv|^2 lies f(1-f)|u - v|^2 below the chord.
        root = self.covariance_root
        index = self._interpolate(t, np.arange(len(self.grid)))
        cell = np.minimum(index.astype(int), len(self.grid) - 2)
        fraction = index - cell
        gap = np.sum(np.diff(root) ** 2, axis=0)[cell] * fraction * (1 - fraction)
        chord = self._interpolate(t, np.sum(root**2, axis=0))
        return self._slope_unit * self.mean_std * np.sqrt(np.maximum(chord - gap, 0))
