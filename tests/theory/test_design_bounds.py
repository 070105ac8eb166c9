import itertools

import mpmath
import numpy as np
import pytest
from numpy.polynomial.legendre import legvander
from scipy.fft import dct

import mathkit as mk
from mathkit.theory import design_bounds


@pytest.mark.parametrize("degree", [0, 1, 2, 7, 20])
def test_cosine_tail_is_what_parseval_leaves(degree):
    def coefficient(k):
        return mpmath.quad(
            lambda t: (2 * t - 1) * mpmath.sqrt(2) * mpmath.cospi(k * t),
            mpmath.linspace(0, 1, 4),
        )

    left = mpmath.mpf(1) / 3 - sum(coefficient(k) ** 2 for k in range(1, degree + 1))
    assert design_bounds.cosine_tail(degree) == pytest.approx(float(left), rel=1e-9)


def test_cosine_tail_far_out():
    degrees = np.array([10**6, 10**15])
    scaled = design_bounds.cosine_tail(degrees) * degrees.astype(float) ** 3
    np.testing.assert_allclose(scaled, 16 / (3 * np.pi**4))


@pytest.mark.parametrize("n", [2, 3, 10, 60])
def test_rank_bound_against_the_exact_risk_of_a_line(n):
    i = np.arange(1, n + 1)
    low = np.minimum.outer(i, i)
    high = np.maximum.outer(i, i)
    moments = low * (high + 1) / ((n + 1) * (n + 2))  # of uniform order statistics
    transform = dct(np.eye(n), axis=0, norm="ortho")
    energies = np.diag(transform @ moments @ transform.T)
    exact = np.array([9 * energies[m:].sum() / n + 4 * m / n for m in i])
    bound = design_bounds.rank_risk_bound(i - 1, n, 3, 2)
    assert np.all(exact <= bound * (1 + 1e-12))
    assert np.all(bound <= 9 / (2 * i**2) + 4 * i / n)
    if n == 2:
        assert bound[0] == pytest.approx(exact[0])


def test_rank_bound_from_the_spectrum_of_differences():
    n = 12
    differences = np.diff(np.eye(n), axis=0)
    spectrum = np.linalg.eigvalsh(differences.T @ differences)[1:]
    gap = mpmath.quad(lambda s: s**2 * n * (1 - s) ** (n - 1), [0, 1])
    np.testing.assert_allclose(
        design_bounds.rank_risk_bound(range(n - 1), n, 1, 0),
        (n - 1) * float(gap) / (n * spectrum),
    )


@pytest.mark.parametrize("n", [1, 2, 30, 365])
def test_equispaced_bound_holds_and_is_within_a_factor_of_eight(n):
    values = legvander((2 * np.arange(n) + 1) / n - 1, 45)
    values *= np.sqrt(2 * np.arange(46) + 1)
    error = values.T @ values / n - np.eye(46)
    norms = [np.linalg.norm(error[:m, :m], 2) for m in range(1, 47)]
    assert 1 / 8 < max(norms / design_bounds.equispaced_bound(range(46), n)) <= 1


@pytest.mark.parametrize(("degree", "n"), [(0, 4), (1, 5), (3, 17), (5, 400)])
def test_rank_prediction_bound_exceeds_the_worst_case_variance(degree, n):
    # The rank of a new point is uniform, and the design law sets its position in the cell.
    midpoints = (2 * np.arange(n) + 1) / n - 1
    cells = np.linspace(
        np.r_[midpoints[0], midpoints], np.r_[midpoints, midpoints[-1]], 21
    )
    weights = legvander(cells, degree) @ np.linalg.pinv(legvander(midpoints, degree))
    variance = 9 * np.sum(weights**2, axis=2).max(axis=0).mean()
    bound = design_bounds.rank_prediction_bound(degree, n, 0, 0, 3)
    kappa = (n + (degree + 1) ** 2) / (n - (degree + 1) ** 2)
    assert bound / kappa * (1 - 1e-12) <= variance <= bound


@pytest.mark.parametrize("n", [4, 100])
def test_rank_prediction_bound_exceeds_the_exact_risk_of_a_mean(n):
    # For f = F and degree 0 the fit is the mean of n uniform variables.
    assert (1 + 1 / n) / 12 < design_bounds.rank_prediction_bound(0, n, 0.5, 1, 0)


def test_transport_bound_tends_to_the_risk_of_a_mean():
    # For f(x) = x on midpoints of [-1, 1], degree 0 has risk 1/3 + sigma^2 / n unclipped.
    n, sigma = 10**8, 1000
    bias = np.sqrt((1 - n**-2) / 3)
    bound = design_bounds.transport_risk_bound(0, n, 1 / n, bias, sigma, 1, 2)
    assert bound - (1 / 3 + sigma**2 / n) == pytest.approx(8 / n, rel=1e-6)


def test_transport_bound_accepts_equal_gaps():
    for n in range(1, 200):
        assert design_bounds.transport_risk_bound(0, n, 1 / (n + 1), 0, 0, 1, 0) > 0


def test_christoffel_bound_tends_to_the_risk_of_a_mean():
    # At degree 0 the weights are 1, A = 1, and the fit is the mean response.
    bound = design_bounds.christoffel_risk_bound
    assert bound(0, 10, 2, 3, 1e-12) == pytest.approx(4 + (4 + 9) / 10)
    assert bound(4, 10, 2, 3, 0.75) == pytest.approx(4 + 8 * 13)


@pytest.mark.parametrize("exponents", [(0, 0), (-0.5, -0.5), (0.3, 2), (1, -0.5)])
def test_index_set_sup_against_a_grid(exponents):
    orders = [(0, 0, 0), (3, 0, 1), (2, 2, 2), (0, 5, 0)]
    grid = np.array(list(itertools.product(np.linspace(-1, 1, 9), repeat=3)))
    squares = sum(
        np.prod([mk.jacobi(k, grid[:, j], *exponents) for j, k in enumerate(nu)], 0)
        ** 2
        for nu in orders
    )
    assert design_bounds.index_set_sup(orders, *exponents) == pytest.approx(
        squares.max()
    )


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("cosine_tail", (-1,), ValueError, "degree must be at least 0"),
        ("cosine_tail", (1.5,), TypeError, "degree must be an integer"),
        ("rank_risk_bound", ([1, 5], 5, 1, 1), ValueError, "below n = 5 at index 1"),
        ("rank_risk_bound", (1, 5, -1, 1), ValueError, "lipschitz must not be"),
        ("rank_risk_bound", (1, 5, 1e200, 1), ValueError, "too large"),
        ("equispaced_bound", (1, 0), ValueError, "n must be at least 1"),
        ("rank_prediction_bound", (0, 3, 1, 1, 1), ValueError, "n must be at least 4"),
        ("rank_prediction_bound", (2, 9, 1, 1, 1), ValueError, "n must exceed"),
        ("rank_prediction_bound", (1, 9, 1e200, 1, 1), ValueError, "too large"),
        ("transport_risk_bound", (1, 9, 0.09, 1, 1, 1, 1), ValueError, "max_gap must"),
        ("transport_risk_bound", (1, 9, 1.01, 1, 1, 1, 1), ValueError, "max_gap must"),
        ("transport_risk_bound", (1, 9, 0.5, 1, 1, 1e200, 1), ValueError, "too large"),
        ("christoffel_risk_bound", (1, 5, 1, 1, 1), ValueError, "d must lie strictly"),
        ("christoffel_risk_bound", (1, 5, 1, 1e200, 0.5), ValueError, "too large"),
        ("index_set_sup", ([1, 2],), ValueError, "one row for each"),
        ("index_set_sup", ([[1, 2], [1, 2]],), ValueError, "more than once"),
        ("index_set_sup", ([[0.5]],), TypeError, "orders must be an integer"),
        ("index_set_sup", ([[1]], -0.7), ValueError, "alpha must be at least -1/2"),
        ("index_set_sup", ([[1] * 700],), ValueError, "too large"),
    ],
)
def test_invalid_arguments(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(design_bounds, name)(*arguments)
