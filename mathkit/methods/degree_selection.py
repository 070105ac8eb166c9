"""Choosing the degree of a least-squares fit."""

from math import sqrt

import numpy as np

from ..numerics.arguments import Array
from ..numerics.basis import JacobiBasis, list_multi_indices, make_univariate_basis
from ..numerics.chunks import ChunkSource
from ..numerics.kernels import MAX_DEGREE
from ..results.curve import MAX_TRUSTED_ERROR
from ..results.polynomial import damp_increments, split_by_degree
from .least_squares import MAX_CHOLESKY_GROWTH, NestedFit, Selection, Source, fit_nested

MAX_MULTIVARIATE_DEGREE = 60
_MAX_MULTIVARIATE_SIZE = 500  # leaving one row out costs n times its square
_VARIANCE_WEIGHT = 1.5  # 1 is unbiased; the excess guards against a lucky residual
_SIZE_COST = _VARIANCE_WEIGHT - 1  # the same excess, for the leave-one-out error
_FIRST_SEARCH_DEGREE = 200  # doubled while the best degree lies near the end
_TAIL_START = 0.8  # a best degree in the last fifth may not be the minimum
_MIN_LEVERAGE_GAP = 1e-4  # keeps the residual of an interpolated row finite
MAX_TAME_DEGREE = 3  # a cubic does not oscillate in the tail of a design


def compute_residual_variances(fit: NestedFit, min_variance: Array) -> Array:
    dof = round(fit.source.weight_sum, 6) - fit.basis.sizes[:, None]
    variances = np.maximum(fit.compute_rss() / np.maximum(dof, 1), min_variance)
    return np.where(dof >= 1, variances, np.inf)


def find_max_degree(n: float, limit: int = MAX_DEGREE) -> int:
    """Return the highest degree worth trying on `n` observations."""
    return int(max(0, min(n - 2, 4 * sqrt(n) + n / 4, limit)))


def compute_degree_scores(fit: NestedFit, min_variance: Array) -> Array:
    """Estimate the prediction error over the whole domain, gaps included, at each degree.

    It is the residual variance times 1 + 1.5 tr(A^-1) / n. `min_variance` is that of
    rounding error, below which no fit is better than another.
    """
    inflation = (
        1 + _VARIANCE_WEIGHT * fit.compute_traces()[:, None] / fit.source.weight_sum
    )
    return compute_residual_variances(fit, min_variance) * inflation


def select_univariate_degree(
    source: Source,
    alpha: float,
    beta: float,
    min_variance: Array,
    max_degree: int = MAX_DEGREE,
    first_degree: int = _FIRST_SEARCH_DEGREE,
) -> Selection:
    """Minimise the degree's score, doubling `first_degree` while the best is near it."""
    n = round(source.weight_sum, 6)
    max_degree = find_max_degree(n, max_degree)
    degree = min(max_degree, int(4 * sqrt(n)), first_degree)
    while True:
        fit = fit_nested(make_univariate_basis(degree, alpha, beta), source)
        best = compute_degree_scores(fit, min_variance).argmin(axis=0)
        is_exhausted = fit.basis.size <= degree or degree == max_degree
        if is_exhausted or best.max() < _TAIL_START * degree:
            return Selection(fit, best)
        degree = min(2 * degree, max_degree)


def _compute_leave_one_out(
    fit: NestedFit, source: ChunkSource, max_leverages: Array
) -> Array:
    """Return the weighted sums of squared leave-one-row-out residuals, at each degree."""
    basis, totals = fit.basis, np.zeros(max_leverages.shape)
    for x, y, weights in source.split(basis.block_rows):
        q = basis.build_matrix(x) @ fit.factorization.inverse
        weights = np.ones(len(x)) if weights is None else weights
        increments, leverages = split_by_degree(q, fit.factorization.z, basis.sizes)
        # By the Sherman-Morrison formula, omitting a row divides both of these by its gap.
        gaps = np.maximum(1 - weights * leverages, _MIN_LEVERAGE_GAP)
        predictions = y - (y - increments.cumsum(axis=0)) / gaps[..., None]
        increments = np.diff(predictions, axis=0, prepend=0)
        damped = damp_increments(increments, leverages / gaps, max_leverages)
        totals += weights @ (y - damped.cumsum(axis=0)) ** 2
    return totals


def select_multivariate_degree(
    source: ChunkSource,
    index_set: str,
    max_orders: tuple[int, ...],
    alpha: float,
    beta: float,
    min_variance: Array,
) -> tuple[Selection, Array]:
    """Minimise the error of leaving out one row at a time, with all its weight.

    Also return the leverage past which each degree is damped: that of an interpolated row,
    unless the noise is so small that the error there is still negligible.
    Data in several variables seldom fill their box, so the error over the box would be
    dominated by corners where nobody predicts.
    """
    n = round(source.weight_sum, 6)
    linear_size = len(max_orders) + 1
    max_size = int(min(n - 1, max(linear_size, min(n / 2, _MAX_MULTIVARIATE_SIZE))))
    members = np.zeros((1, len(max_orders)), int), np.zeros(1, int)  # the constant
    for degree in range(1, MAX_MULTIVARIATE_DEGREE + 1):
        if not (larger := list_multi_indices(index_set, degree, max_orders, max_size)):
            break
        members = larger
    fit = fit_nested(JacobiBasis(*members, alpha, beta), source, MAX_CHOLESKY_GROWTH)
    variances = np.maximum(fit.compute_rss() / n, min_variance)
    max_leverages = np.maximum(MAX_TRUSTED_ERROR**2 * variances[0] / variances, 1)
    errors = _compute_leave_one_out(fit, source, max_leverages) / n
    costs = 1 + _SIZE_COST * fit.basis.sizes[:, None] / n
    degrees = (np.maximum(errors, min_variance) * costs).argmin(axis=0)
    return Selection(fit, degrees), max_leverages[: degrees.max() + 1]
