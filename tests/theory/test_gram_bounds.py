"""The bounds on Gram matrices, against mpmath and the cases that attain them."""

import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mathkit as mk
from mathkit.theory import gram_bounds as bounds


def compute_log10_extremes(x, c):
    """The logarithms of the extreme eigenvalues of the Sinc Gram matrix, by mpmath."""
    with mp.workdps(80):
        x = [mp.mpf(value) for value in x]
        gram = mp.matrix([[c / mp.pi * mp.sinc(c * (s - t)) for s in x] for t in x])
        values = mp.eigsy(gram, eigvals_only=True)
        return float(mp.log10(min(values))), float(mp.log10(max(values)))


@given(
    st.lists(st.integers(-100, 100), min_size=2, max_size=6, unique=True),
    st.floats(math.pi / 2, 40),
)
def test_every_design_lies_between_the_condition_bounds(hundredths, c):
    x = np.array(hundredths) / 100
    n = len(hundredths)
    smallest, largest = compute_log10_extremes(x, c)
    assert smallest <= bounds.log10_smallest_eigenvalue_bound(n, c)
    assert bounds.log10_condition_floor(n, c) <= largest - smallest
    assert largest - smallest <= bounds.log10_condition_ceiling(x, c)


@pytest.mark.parametrize(("n", "c"), [(2, 2), (50, 30), (10**9, 6), (3, 1e308)])
def test_the_lower_bound_agrees_with_mpmath(n, c):
    with mp.workdps(40):
        exact = mp.pi * (2 * n - 1) * mp.mpf(4) ** (n - 3) * mp.factorial(n - 1) ** 2
        exact = float(mp.log10(exact / mp.mpf(c) ** (2 * n - 1)))
    assert bounds.log10_condition_floor(n, c) == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize("c", [math.pi / 2, 2.5, 30, 1000])
def test_the_lower_bound_is_above_the_published_bound_on_the_mean(c):
    for n in [2, 3, 10, 100, 10**4, 10**6]:
        published = 2 * n * math.log10(2 * n / (math.e * c)) - math.log10(2)
        assert bounds.log10_condition_floor(n, c) > published


def test_the_two_ends_attain_the_eigenvalue_bound_at_small_bandwidth():
    smallest, _ = compute_log10_extremes([-1, 1], 1e-5)
    bound = bounds.log10_smallest_eigenvalue_bound(2, 1e-5)
    assert bound == pytest.approx(smallest, abs=1e-9)


@pytest.mark.parametrize(
    ("x", "c"),
    [([0.3], 2), ([-1, 0.1, 0.5, 1], 9), ([0, 5e-324], 1e-3), ([-1, 0, 1], 5e-324)],
)
def test_the_upper_bound_agrees_with_mpmath(x, c):
    n = len(x)
    products = [
        mp.fprod(mp.sin(c * (mp.mpf(s) - t) / n) ** -2 for t in x if t != s) for s in x
    ]
    exact = float(mp.log10(n**2 * mp.fsum(products)))
    assert bounds.log10_condition_ceiling(x, c) == pytest.approx(exact, rel=1e-12)


def test_the_upper_bound_of_a_singular_matrix_is_infinite():
    assert bounds.log10_condition_ceiling([0.5, 0, 0.5], 3) == math.inf


def test_the_tail_bound_is_sharp_for_two_points():
    c, gap = 3, 1e-3
    smallest, largest = compute_log10_extremes([0, gap], c)
    probability = mp.quad(lambda d: 1 - d / 2, [0, gap])  # the density of |X_1 - X_2|
    lower_bound = bounds.condition_tail_floor(10 ** (largest - smallest), c)
    assert 0.999_999 * probability < lower_bound <= probability


def test_the_tail_bound_is_a_probability():
    assert bounds.condition_tail_floor([1, 1e300], 5e-324).tolist() == [1, 1]


def test_coincident_points_attain_the_ridge_bound():
    gram = mk.SincKernel(7)(np.zeros(5))
    exact = np.linalg.cond(gram + 5 * 0.01 * np.eye(5))
    assert bounds.ridge_condition_bound(7 / np.pi, 0.01) == pytest.approx(exact)


@pytest.mark.parametrize(
    ("c", "n", "published"),
    [(30, 50, 23505.74), (30, 75, 21027.58), (50, 50, 32508.91), (50, 75, 28378.63)],
)
def test_the_last_column_of_table_3_of_the_first_paper(c, n, published):
    delta = math.exp(-(math.pi**2) * n / (4 * c**2))
    bound = bounds.sinc_ridge_condition_bound(n, c, 1e-4, delta)
    assert bound == pytest.approx(published, abs=0.005)


def test_the_top_eigenvalue_is_within_the_radius():
    rng = mk.seeded_rng(9)
    c = 3
    n = 40
    grams = [mk.SincKernel(c)(rng.uniform(-1, 1, n)) for _ in range(200)]
    top = np.linalg.eigvalsh(grams)[:, -1] / n
    distance = np.abs(top - mk.Prolate(c).eigenvalues(1) / 2)
    radius = bounds.top_eigenvalue_radius(n, c, 0.1)
    mk.check_bound("radius", distance, radius, delta=0.1, reaches=0.12)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (bounds.ridge_condition_bound, (1, 0), "penalty must be greater than 0"),
        (bounds.ridge_condition_bound, (-1, 1), "diagonal must be greater than 0"),
        (bounds.ridge_condition_bound, (1, 5e-324), "overflows"),
        (bounds.log10_smallest_eigenvalue_bound, (1, 3), "n must be at least 2"),
        (bounds.log10_condition_floor, (0, 3), "n must be at least 2"),
        (bounds.log10_condition_floor, (5, 1.5), "c must be at least pi/2"),
        (bounds.log10_condition_ceiling, ([], 3), "number of points"),
        (bounds.log10_condition_ceiling, ([0, 2], 3), "outside .* index 1"),
        (bounds.log10_condition_ceiling, ([0, np.nan], 3), "missing"),
        (bounds.condition_tail_floor, ([2, 0.5], 3), "less than 1 at index 1"),
        (bounds.top_eigenvalue_radius, (0, 3, 0.1), "n must be at least 1"),
        (bounds.sinc_ridge_condition_bound, (5, 3, 0.1, 1), "delta must lie"),
    ],
)
def test_arguments_outside_the_hypotheses_raise(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
