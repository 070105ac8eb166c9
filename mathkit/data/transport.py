"""Monotone changes of variable that give the design a Jacobi law."""

__lazy_modules__ = ["scipy.interpolate"]

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import betaincinv

from ..numerics.arguments import Array, raise_at_first_index, validate_float_array

_KOLMOGOROV_LIMIT = 1.63  # the 99% point of the statistic, for uniform points
_MAX_CDF_POINTS = 2**14  # more ranks do not move the knots


@dataclass(frozen=True)
class EmpiricalCdf:
    """The empirical CDF at mid-ranks: linear between the data, and constant beyond."""

    x: Array
    cdf_values: Array

    def __call__(self, x: Array) -> Array:
        # Looked up in order, the table stays in the processor's cache.
        order = x.argsort()
        values = np.empty(len(x))
        values[order] = np.interp(x[order], self.x, self.cdf_values)
        return values


@dataclass(frozen=True)
class SmoothCdf:
    """The monotone cubic through some mid-ranks, and constant beyond them."""

    x: Array
    cdf_values: Array

    @property
    def is_linear(self) -> bool:
        return len(self.x) == 2

    @cached_property
    def _spline(self) -> PchipInterpolator:
        return PchipInterpolator(self.x, self.cdf_values)

    def __call__(self, x: Array) -> Array:
        return self._spline(x.clip(self.x[0], self.x[-1]))


@dataclass(frozen=True)
class Transport:
    """Each variable's CDF, followed by the quantile function of the Jacobi law."""

    cdfs: tuple[Callable[[Array], Any], ...]
    alpha: float
    beta: float

    @property
    def name(self) -> str:
        return "ranks" if isinstance(self.cdfs[0], EmpiricalCdf | SmoothCdf) else "cdf"

    def __call__(self, x: Array) -> Array:
        columns = np.atleast_2d(x.T)
        return self.compute_quantiles(list(map(_evaluate_cdf, self.cdfs, columns)))

    def compute_quantiles(self, columns: list[Array]) -> Array:
        cdf_values = columns[0] if len(columns) == 1 else np.array(columns).T
        # The two common laws have quantile functions far cheaper than the general one.
        if self.alpha == self.beta == 0:
            return 2 * cdf_values - 1
        if self.alpha == self.beta == -0.5:
            return -np.cos(np.pi * cdf_values)
        return 2 * betaincinv(self.beta + 1, self.alpha + 1, cdf_values) - 1


def _evaluate_cdf(cdf: Callable[[Array], Any], x: Array) -> Array:
    values = validate_float_array("transport(x)", cdf(x.copy()))
    if values.shape != x.shape:
        raise ValueError(
            f"transport must return one value for each x; got shape {values.shape}"
        )
    is_outside = (values < 0) | (values > 1)
    raise_at_first_index("transport(x)", is_outside, "is outside [0, 1]", values)
    return values


def _fit_empirical_cdf(x: Array, weights: Array | None) -> tuple[EmpiricalCdf, Array]:
    distinct, groups = np.unique(x, return_inverse=True)
    counts = np.bincount(groups, weights)
    cdf_values = (np.cumsum(counts) - counts / 2) / counts.sum()
    return EmpiricalCdf(distinct, cdf_values), cdf_values[groups]


def fit_smooth_cdf(distinct_x: Array, rows_per_value: float = 1) -> SmoothCdf:
    """Return a CDF of at least two ascending values, with as few knots as they call for.

    A piece is split at its worst point until Kolmogorov's test accepts it as uniform. So
    the jitter of the ranks, which would roughen a fit, is left out.
    """
    n = len(distinct_x)
    ranks = np.linspace(0, n - 1, min(n, _MAX_CDF_POINTS)).astype(int)
    x, knots, pieces = distinct_x[ranks], [0], [(0, len(ranks) - 1)]
    while pieces:
        first, last = pieces.pop()
        count = last - first
        fractions = (x[first : last + 1] - x[first]) / (x[last] - x[first])
        errors = np.abs(count * fractions - np.arange(count + 1))
        if errors.max() > _KOLMOGOROV_LIMIT * (count / rows_per_value) ** 0.5:
            middle = first + int(errors.argmax())
            pieces += [(middle, last), (first, middle)]
        else:
            knots.append(last)
    return SmoothCdf(x[knots], (ranks[knots] + 0.5) / n)


def fit_rank_transport(
    x: Array, weights: Array | None, alpha: float, beta: float
) -> tuple[Transport, Array]:
    """Return the transport by the ranks of `x`, and `x` after it."""
    fitted = [_fit_empirical_cdf(column, weights) for column in np.atleast_2d(x.T)]
    transport = Transport(tuple(cdf for cdf, _ in fitted), alpha, beta)
    return transport, transport.compute_quantiles([values for _, values in fitted])
