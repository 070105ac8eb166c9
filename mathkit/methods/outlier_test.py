"""Test residuals against a scale that may vary with x, and score a set of outliers."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, ndtr, stdtrit

from ..numerics.arguments import Array, Indices, Mask
from .robust_search import CUTOFF, estimate_scale
from .smoother.noise_shape import fit_log_variances, suggests_shape

_CELL_COUNT = 2**14  # x is binned, since sorting the rows would cost more than the fit
_GROUP_COUNT = 200  # several for each bin of the variance function
_MIN_GROUPS = 4  # a log variance with a slope and a curvature needs more than three
_MIN_SCREENED_GROUPS = 50  # with fewer, the quick score test has too little power
_MIN_RELATIVE_VARIANCE = 1e-6  # keeps the logarithm finite where the residuals vanish
_MEDIAN_EFFICIENCY = 0.37  # of the median absolute residual, for Gaussian noise
_MIN_ROW_DOF = 0.01  # keeps the scale defined for a fit that interpolates
_COST_PER_PARAMETER = 4  # of a variance function, in log evidence: a typical value
_OUTLIER_COUNT_POWER = 2  # the prior of k outliers falls as k^-2
_CLUSTER_COST = 4  # in log likelihood: a short run is more often a feature of the curve
_RATE_DECAYS = (0, 0.8, 0.95, 1)  # for each group: from bursts to a constant rate


class Groups(NamedTuple):
    """Each row's group and frequency, and each group's `x` and total frequency."""

    indices: Indices
    frequencies: Array | None
    x: Array
    counts: Array

    def sum_rows(self, values: Array | Mask) -> Array:
        weights = values if self.frequencies is None else values * self.frequencies
        return np.bincount(self.indices, weights)

    def find_dense_rows(self, rows: Mask) -> Mask:
        """Return those of the `rows` that make up at least half of their group."""
        return rows & (self.sum_rows(rows) >= self.counts / 2)[self.indices]


class Residuals(NamedTuple):
    """The `values` and rounding `steps`, at unit precision, of a fit with `size` terms."""

    values: Array
    leverages: Array
    steps: Array | float
    size: int
    min_scale: float


class RowTests(NamedTuple):
    """Each row's test and relative noise, and minus the log likelihood of the inlier mask."""

    passes: Mask
    stds: Array | None
    is_heteroscedastic: bool
    scale: float
    cost: float


def group_rows(x: Array, frequencies: Array | None) -> Groups:
    """Group neighbouring rows, in equal steps of the average of x and its rank."""
    cells = ((x - x.min()) / (np.ptp(x) or 1) * _CELL_COUNT).astype(np.intp)
    counts = np.bincount(cells, frequencies)
    occupied = np.flatnonzero(counts)
    positions = (counts[occupied].cumsum() / counts.sum() + occupied / _CELL_COUNT) / 2
    is_first = np.diff(np.floor(_GROUP_COUNT * positions), prepend=-1) > 0
    table = np.zeros(len(counts), np.intp)
    table[occupied] = is_first.cumsum() - 1
    return Groups(
        table[cells], frequencies, 1.0 * occupied[is_first], np.bincount(table, counts)
    )


def fit_relative_stds(x: Array, squares: Array, dofs: Array) -> tuple[Array, float]:
    """Return each group's relative noise, and the log evidence that its variation costs.

    The noise is constant unless a variance function gains more likelihood than it costs.
    """
    is_used = dofs > 0
    sizes = np.sqrt(squares[is_used] / dofs[is_used])
    if _MIN_GROUPS <= len(sizes) < _MIN_SCREENED_GROUPS or suggests_shape(sizes):
        squares = squares / squares.sum() * dofs.sum() + _MIN_RELATIVE_VARIANCE * dofs
        logs, cost = fit_log_variances(x[is_used], squares[is_used], dofs[is_used])
        logs = np.interp(x, x[is_used], logs)
        logs -= np.average(logs, weights=dofs)
        if -dofs.sum() / 2 * np.log(squares @ np.exp(-logs) / squares.sum()) > cost:
            return np.exp(logs / 2), cost
    return np.ones(len(x)), 0


def compute_cutoff(rms: float, scale: float, dof: float) -> float:
    """Return the size past which a t test rejects, with the tail area of `CUTOFF`.

    Outliers near the cutoff inflate the inliers' `rms`. The robust `scale` resists them,
    but has fewer degrees of freedom. Either may reject.
    """
    dofs = np.maximum([dof, _MEDIAN_EFFICIENCY * dof], 1)
    return float(np.min(stdtrit(dofs, ndtr(CUTOFF)) * [rms, scale]))


def compute_mask_cost(outlier_counts: Array, row_counts: Array) -> float:
    """Return minus the log probability that these rows of each group are the outliers.

    The law is beta-binomial, given the discounted counts of the preceding groups. The
    rate of outliers is at most 1/2, or noise that is larger in a region would pass for them.
    """
    counts = np.array([outlier_counts, row_counts - outlier_counts])
    prior = (counts.sum(axis=1, keepdims=True) + 0.5) / (counts.sum() + 1)
    indices = np.arange(len(row_counts))
    lags, costs = indices - indices[:, None] - 1, []
    for decay in _RATE_DECAYS:
        past = prior + counts @ np.triu((decay**indices)[lags], 1)
        terms = betaln(*past) - betaln(*(past + counts))
        costs.append(
            np.where(past[0] > past[1], np.log(2) * row_counts, terms).sum()
            + _CLUSTER_COST * (decay < 1)
        )
    return float(
        min(costs) + _OUTLIER_COUNT_POWER * np.log(max(outlier_counts.sum(), 1))
    )


def compute_correlation_gain(values: Array) -> float:
    """Return the log likelihood that an AR(1) model gains: underfitting is not noise."""
    correlation = max(values[1:] @ values[:-1], 0) / (values @ values or 1)
    return float(-len(values) / 2 * np.log1p(-(correlation**2)))


def run_row_tests(
    residuals: Residuals,
    inliers: Mask,
    groups: Groups,
    copy_factor: float,
    is_local: bool,
) -> RowTests:
    """Estimate the noise from the `inliers`, as a function of x if `is_local`; test all rows."""
    values, leverages, steps, size, min_scale = residuals
    min_scale = max(min_scale, float(np.sqrt(np.mean(np.square(steps)) / 12)))
    counts = copy_factor * groups.sum_rows(inliers)
    dofs = np.maximum(
        counts - groups.sum_rows(inliers * leverages), _MIN_ROW_DOF * counts
    )
    squares = copy_factor * groups.sum_rows((inliers * values) ** 2)
    squares = np.maximum(squares, dofs * min_scale**2)
    stds, cost = fit_relative_stds(groups.x, squares, dofs)
    is_heteroscedastic = cost != 0
    if not is_local:
        stds, cost = np.ones(len(dofs)), 0
    rms = np.sqrt(squares @ stds**-2 / dofs.sum())
    row_stds = stds[groups.indices] if cost else None

    # The residual of an omitted row includes the error of the curve.
    errors = np.sqrt(1 + leverages * ~inliers)
    if row_stds is not None:
        errors *= row_stds
    scale = estimate_scale(values / errors, groups.frequencies, size, min_scale)
    cutoff = compute_cutoff(rms, scale, dofs.sum() / (1 + cost / _COST_PER_PARAMETER))
    passes = np.abs(values) <= cutoff * errors + steps / 2

    cost += counts @ np.log(rms * stds)
    sums = groups.sum_rows(inliers * values)[counts > 0]
    cost -= compute_correlation_gain(sums / (rms * stds * np.sqrt(counts))[counts > 0])
    if len(rows := np.flatnonzero(~inliers)):
        # The outliers are Gaussian too. The last term of their variance pays for their mean.
        weights = None if groups.frequencies is None else groups.frequencies[rows]
        row_counts = copy_factor * groups.counts
        count = (row_counts - counts).sum()
        mean = np.average(values[rows], weights=weights)
        variance = (
            np.average((values[rows] - mean) ** 2, weights=weights) + mean**2 / count
        )
        cost += count / 2 * np.log(max(variance, rms**2))
        cost += compute_mask_cost(row_counts - counts, row_counts)
    return RowTests(passes, row_stds, is_heteroscedastic, scale, cost)
