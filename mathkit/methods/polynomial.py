"""Polynomial regression: from a sample or its moments to a result."""

from dataclasses import replace

import numpy as np

from ..data.duplicates import count_distinct, merge_duplicates
from ..data.sample import Sample
from ..data.summary import SampleMoments
from ..numerics.arguments import Array
from ..numerics.basis import (
    MAX_BASIS_SIZE,
    JacobiBasis,
    list_multi_indices,
    make_univariate_basis,
)
from ..numerics.chunks import ChunkSource
from ..results.polynomial import PolynomialResult
from .degree_selection import (
    MAX_MULTIVARIATE_DEGREE,
    select_multivariate_degree,
    select_univariate_degree,
)
from .least_squares import build_result, fit_whole_basis
from .polynomial_tuning import build_selected_result
from .tuning import compute_min_variance


def _find_max_orders(x: Array, degree: int) -> tuple[int, ...]:
    """Return the highest order, up to `degree`, that each variable's distinct values allow."""
    # Usually the first few rows show enough values, and no long sort is needed.
    return tuple(
        degree
        if count_distinct(column[: 2 * degree + 2]) > degree
        else min(degree, count_distinct(column) - 1)
        for column in x.T
    )


def _make_basis(
    x: Array, degree: int, alpha: float, beta: float, index_set: str
) -> JacobiBasis:
    if x.ndim == 1:
        return make_univariate_basis(degree, alpha, beta)
    max_orders = _find_max_orders(x, degree)
    members = list_multi_indices(index_set, degree, max_orders, MAX_BASIS_SIZE)
    if members is None:
        raise ValueError(
            f"degree {degree} in {x.shape[1]} variables is past the limit of "
            f"{MAX_BASIS_SIZE:,} basis functions"
        )
    return JacobiBasis(*members, alpha, beta)


def _pick_y_offset(sample: Sample) -> Array:
    """Return one row of y. Least squares needs no better origin to measure y from."""
    weights = sample.weights.values
    row = len(sample.y) // 2 if weights is None else weights.argmax()
    return sample.y[row].astype(float)


def fit_given_degree(
    sample: Sample,
    degree: int,
    alpha: float,
    beta: float,
    index_set: str,
    unit_x: Array | None,
) -> PolynomialResult:
    """Fit a polynomial in the mapped x, or in `unit_x` if x was transported."""
    y_offset = _pick_y_offset(sample)
    basis = _make_basis(sample.x, degree, alpha, beta, index_set)
    selection = fit_whole_basis(basis, sample.make_chunks(y_offset, unit_x))
    return build_result(selection, y_offset, sample.weights.known_sigma)


def fit_automatic_degree(
    sample: Sample, alpha: float, beta: float, index_set: str, unit_x: Array | None
) -> PolynomialResult:
    """As `fit_given_degree`, choosing the degree as if the noise were white.

    This serves several variables, and a transport that the user chose.
    """
    sample = sample.discount_copies()
    y_offset = _pick_y_offset(sample)
    source = sample.make_chunks(y_offset, unit_x)
    largest = np.maximum(sample.y.max(axis=0), -sample.y.min(axis=0)).astype(float)
    min_variance, max_leverages = compute_min_variance(source, largest), None
    if sample.x.ndim > 1:
        merged = merge_duplicates(source.load(slice(None)))
        source = ChunkSource(merged.select, len(merged.x), source.weight_sum)
        max_orders = _find_max_orders(sample.x, MAX_MULTIVARIATE_DEGREE)
        selection, max_leverages = select_multivariate_degree(
            source, index_set, max_orders, alpha, beta, min_variance
        )
    else:
        selection = select_univariate_degree(source, alpha, beta, min_variance)
    result = build_selected_result(selection, y_offset, sample.weights.known_sigma)
    return replace(result, max_leverages=max_leverages if result.degree > 1 else None)


def solve_polynomial(
    summary: SampleMoments, degree: int | None, alpha: float, beta: float
) -> PolynomialResult:
    """Fit from moments alone. If `degree` is None, choose it as if the noise were white."""
    y_offset = summary.y_offset
    if degree is not None:
        basis = make_univariate_basis(degree, alpha, beta)
        selection = fit_whole_basis(basis, summary.parts[0])
        return build_result(selection, y_offset, summary.known_sigma)
    moments = summary.discount_copies()[-1]
    min_variance = compute_min_variance(moments, np.abs(y_offset))
    selection = select_univariate_degree(
        moments, alpha, beta, min_variance, len(moments.response) - 1
    )
    return build_selected_result(selection, y_offset, summary.known_sigma)
