"""Least squares in a nested basis, at every degree at once.

The normal equations are solved first. Iterative refinement follows when digits are at
stake, and Householder QR takes over where refinement would not converge. Both need the
rows, so a fit from moments alone has neither.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..numerics.arguments import Array, Indices
from ..numerics.basis import JacobiBasis, get_jacobi_series
from ..numerics.chunks import Chunk, ChunkSource
from ..numerics.linalg import (
    Factorization,
    NormalEquations,
    Tolerances,
    factorize,
    sum_column_products,
    weight_rows,
)
from ..numerics.moments import Moments
from ..results.polynomial import PolynomialResult

Source = ChunkSource | Moments

MAX_CHOLESKY_GROWTH = 1e10  # of rounding error: each refinement then gains six digits
MAX_QR_GROWTH = 1e24  # growth is a squared condition number, so four digits remain
_EXACT_GROWTH = 30  # for each function: as accurate as QR with no refinement
_TWO_STEP_GROWTH = 1e7  # past it, one refinement does not reach rounding error
_MIN_RSS_FRACTION = 1e-6  # a smaller RSS has lost over six digits to cancellation
_MIN_MEAN_SQUARE = 1e-3  # a function that is zero on the sample still has rounding


@dataclass(frozen=True)
class NestedFit:
    """The fits to `source` at every degree of `basis`."""

    source: Source
    basis: JacobiBasis
    factorization: Factorization

    def compute_rss(self) -> Array:
        """Return the residual sums of squares: a row for each degree, a column a response."""
        return self.factorization.compute_nested_rss()[self.basis.sizes]

    def compute_traces(self) -> Array:
        """Return the trace of the inverse of A, the Gram matrix over n, at each degree."""
        inverse = self.factorization.inverse
        traces = sum_column_products(inverse, inverse).cumsum()
        return self.source.weight_sum * traces[self.basis.sizes - 1]

    def truncate(self, size: int) -> "NestedFit":
        """Return the fits on the first `size` functions."""
        if size >= self.basis.size:
            return self
        basis = self.basis.select(slice(size))
        return NestedFit(self.source, basis, self.factorization.truncate(size))

    def compute_coefficients(self, degrees: Indices) -> Array:
        """Return a column for each response: its fit at its own degree."""
        is_used = np.arange(self.basis.size)[:, None] < self.basis.sizes[degrees]
        return self.factorization.inverse @ (self.factorization.z * is_used)


class Selection(NamedTuple):
    """A nested `fit`, and the degree that each response takes from it."""

    fit: NestedFit
    degrees: Indices


def fit_nested(
    basis: JacobiBasis, source: Source, max_qr_growth: float = 0
) -> NestedFit:
    """Fit on the functions of `basis` that the sample can tell apart.

    In one variable that ends at the first dependent function. In several, dependent ones
    are omitted, as a full set of dummy variables requires. Without `max_qr_growth`, QR is
    not tried.
    """
    blocks = None
    if isinstance(source, Moments):
        series = get_jacobi_series(basis.size - 1, basis.alpha, basis.beta)
        equations = source.build_normal_equations(series)
    else:
        equations = source.sum(basis.build_normal_equations)
        if max_qr_growth:
            blocks = (
                weight_rows(np.hstack([basis.build_matrix(x), y]), weights)
                for x, y, weights in source.split(basis.block_rows)
            )
    # The size of the terms from which each function's sums were formed.
    if isinstance(source, Moments) or basis.uses_moments:
        scales = np.sqrt(source.weight_sum) * basis.compute_series_norms()
    else:
        min_square = _MIN_MEAN_SQUARE * source.weight_sum
        scales = np.sqrt(np.maximum(equations.gram.diagonal(), min_square))
    is_multivariate = len(basis.max_orders) > 1
    tolerances = Tolerances(scales, MAX_CHOLESKY_GROWTH, max_qr_growth, is_multivariate)
    factorization = factorize(equations, tolerances, blocks)
    if len(factorization.columns) < basis.size:
        basis = basis.select(factorization.columns)
    fit = NestedFit(source, basis, factorization)
    has_cancelled = np.any(factorization.rss < _MIN_RSS_FRACTION * equations.squares)
    return _refine(fit) if has_cancelled else fit


def _refine(fit: NestedFit) -> NestedFit:
    """Fit the residuals, and add that fit."""
    source, basis, factorization = fit.source, fit.basis, fit.factorization
    if isinstance(source, Moments) or factorization.is_qr:
        return fit
    coefficients = factorization.inverse @ factorization.z

    def build_residual_equations(chunk: Chunk) -> NormalEquations:
        residuals = chunk.y - basis.evaluate(coefficients, chunk.x)
        return basis.build_normal_equations(chunk._replace(y=residuals))

    equations = source.sum(build_residual_equations)
    correction = factorization.inverse.T @ equations.cross
    rss = equations.squares - sum_column_products(correction, correction)
    refined = replace(factorization, z=factorization.z + correction, rss=rss)
    return NestedFit(source, basis, refined)


def fit_whole_basis(basis: JacobiBasis, source: Source) -> Selection:
    """Fit on all of `basis`, or say which degree the design allows."""
    n = round(source.weight_sum)
    is_multivariate = len(basis.max_orders) > 1
    # In one variable, more functions than observations need not be tried.
    tried = basis if is_multivariate or basis.size <= n else basis.select(slice(n))
    fit = fit_nested(tried, source, MAX_QR_GROWTH)
    if fit.basis.size == basis.size or (is_multivariate and fit.basis.size < n):
        response_count = fit.factorization.z.shape[1]
        return Selection(fit, np.full(response_count, len(fit.basis.sizes) - 1))
    largest = int(np.count_nonzero(basis.sizes <= fit.basis.size)) - 1
    limit = " for a fit from moments" if isinstance(source, Moments) else ""
    raise ValueError(
        f"degree {len(basis.sizes) - 1} is too high{limit}: the distinct values of X are "
        f"too few or too crowded. The largest possible degree is {largest}"
    )


def build_result(
    selection: Selection, y_offset: Array, known_sigma: float | None
) -> PolynomialResult:
    """Keep the functions that the degrees use, and make their fit as accurate as QR's."""
    fit, degrees = selection
    size = fit.basis.sizes[degrees.max()]
    fit = fit.truncate(size)
    if (growth := fit.factorization.growth[-1]) > _EXACT_GROWTH * size:
        for _ in range(1 + (growth > _TWO_STEP_GROWTH)):
            fit = _refine(fit)
    return PolynomialResult(
        fit.basis,
        fit.factorization.inverse.copy(),
        fit.compute_coefficients(degrees),
        y_offset,
        degrees,
        fit.compute_rss()[degrees, np.arange(len(degrees))],
        fit.source.weight_sum,
        known_sigma,
    )
