import numpy as np
import pytest
from numpy.testing import assert_allclose

import mathkit as mk
from mathkit.methods.robust_search import (
    estimate_scale,
    find_median_and_resolution,
    make_polynomial_problem,
)


def test_any_design_matrix(rng):
    matrix = np.c_[np.ones(500), 1e6 * rng.normal(size=500), np.arange(500) % 7 == 0]
    is_outlier = rng.random(500) < 0.15
    y = matrix @ [1, 2e-6, 3] + rng.normal(0, 0.01, 500) + 5 * is_outlier
    fit = mk.robust_least_squares(matrix, y)
    assert_allclose(fit.coefficients, [1, 2e-6, 3], rtol=0.005)
    assert not fit.inliers[is_outlier].any()
    with pytest.raises(ValueError, match="linearly dependent"):
        mk.robust_least_squares(matrix[:, [0, 1, 1]], y)


@pytest.mark.parametrize("weighted", [False, True])
def test_gram_matrices_from_moments(weighted, rng):
    x, weights = np.sort(rng.uniform(-1, 1, 900)), rng.random((3, 900))
    counts = rng.integers(1, 5, 900).astype(float) if weighted else None
    search = make_polynomial_problem(x, 15, x, counts, 1e-9)
    basis = search.basis
    assert search.quadrature is not None
    assert_allclose(
        basis * (counts if weighted else 1) @ basis.T, np.eye(16), atol=1e-12
    )
    expected = np.einsum("ji,ki,wi->wjk", basis, basis, weights)
    assert_allclose(search.build_grams(weights), expected, atol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 7, 100])
def test_median_against_numpy(n, rng):
    y = rng.normal(size=n)
    assert_allclose(find_median_and_resolution(y)[0], np.median(y), rtol=1e-15)


def test_scale_counts_repeated_rows(rng):
    residuals, counts = rng.standard_t(2, 200), rng.integers(1, 5, 200)
    repeated = estimate_scale(residuals.repeat(counts), None, 6, 0)
    assert estimate_scale(residuals, counts.astype(float), 6, 0) == repeated


def test_a_large_matrix_keeps_its_rare_columns_in_any_order(rng):
    n = 30_000
    matrix = np.c_[np.ones(n), rng.normal(size=n), np.arange(n) < 12]
    is_outlier = np.arange(n) % 4 == 0
    y = (
        matrix @ [1, 2, 30]
        + rng.normal(0, 0.01, n)
        + is_outlier * rng.uniform(1, 10, n)
    )
    fit, order = mk.robust_least_squares(matrix, y), rng.permutation(n)
    assert_allclose(fit.coefficients, [1, 2, 30], rtol=1e-3)
    assert not fit.inliers[is_outlier].any()
    shuffled = mk.robust_least_squares(matrix[order], y[order])
    assert_allclose(shuffled.coefficients, fit.coefficients, rtol=1e-9)


@pytest.mark.parametrize("matrix", [np.c_[np.ones(3), np.zeros(3)], np.eye(3, 4) + 1])
def test_dependent_columns(matrix):
    with pytest.raises(ValueError, match="linearly dependent"):
        mk.robust_least_squares(matrix, [1, 2, 3])
