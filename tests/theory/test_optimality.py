"""The lower bounds, the oracle excess and Scheffé's factor against brute force and mpmath."""

import math

import mpmath
import numpy as np
import pytest
from numpy.polynomial import Polynomial
from scipy import stats

from mathkit.theory import optimality


def maximize_box_bound(n, s, height, sigma, mass):
    """Try every number of bumps, with the bump's energy by exact integration."""
    primitive = (Polynomial([1, 0, -1]) ** (2 * math.ceil(s))).integ()
    m = np.arange(1.0, 20_000)
    energy = mass * (primitive(1) - primitive(-1))
    return np.max(energy / (n * energy / (m * sigma**2) + (np.pi * m**s / height) ** 2))


def compute_max_derivative(r):
    return np.abs((Polynomial([1, 0, -1]) ** r).deriv(r)(np.linspace(-1, 1, 999))).max()


@pytest.mark.parametrize("r", [1, 2, 4])
@pytest.mark.parametrize("level", [1e-3, 5])
def test_lipschitz_bound_is_the_maximum_over_hyperrectangles(r, level):
    sizes = [1, 37, 5000, 10**8]
    height = min(level, 3 * 0.5**r / compute_max_derivative(r))
    expected = [maximize_box_bound(n, r, height, 0.2, 0.3 * 0.5) for n in sizes]
    actual = optimality.lipschitz_minimax(sizes, r, 3, level, 0.2, 0.3, 0.5)
    np.testing.assert_allclose(actual, expected, rtol=1e-10)


@pytest.mark.parametrize(("s", "d2"), [(0.3, 4), (1, 4), (1.5, 100), (3, 5745.6)])
@pytest.mark.parametrize("level", [1e-3, 5])
def test_sobolev_bound_is_the_maximum_over_hyperrectangles(s, d2, level):
    height = min(level, 2 / (2**0.5 * d2 ** (s / (2 * math.ceil(s)))))
    for n in (1, 40, 10**5):
        actual = optimality.sobolev_minimax(n, s, 2, level, 0.2)
        assert actual == pytest.approx(
            maximize_box_bound(n, s, height, 0.2, 0.5), rel=1e-10, abs=0
        )


@pytest.mark.parametrize("height", [0.1, 2, 20])
def test_box_bound_is_just_below_the_bayes_risk(height):
    t = np.linspace(-height, height, 401)
    z = np.linspace(-30, 30, 1201)[:, None]
    joint = np.cos(np.pi * t / (2 * height)) ** 2 * np.exp(-((z - t) ** 2) / 2)
    mean = joint @ t / joint.sum(axis=1)
    risk = 3 * np.sum(joint * (mean[:, None] - t) ** 2) / joint.sum()
    assert 0.77 * risk < optimality.box_lower_bound([3], height, 12, 6) < risk


def test_box_bound_adds_over_directions():
    actual = optimality.box_lower_bound([1, 4], np.pi, 8, 2)
    assert actual == pytest.approx(1 / 3 + 4 / 9)


def test_oracle_excess():
    assert optimality.oracle_excess(1, 5, 1e300) == 0
    assert optimality.oracle_excess(8, 6, 3) == pytest.approx(18 * math.log(2))


@pytest.mark.parametrize(("m", "n"), [(1, 2), (2, 5), (11, 400), (40, 41)])
@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-30])
def test_scheffe_factor_has_the_stated_tail(m, n, delta):
    square = mpmath.mpf(optimality.scheffe_factor(m, n, delta)) ** 2
    cut = (n - m) / (n - m + square)
    tail = mpmath.betainc((n - m) / 2, m / 2, 0, cut, regularized=True)
    assert float(tail / delta) == pytest.approx(1)


def test_scheffe_factor_limits():
    assert optimality.scheffe_factor(1, 9, 0.05) == pytest.approx(stats.t.isf(0.025, 8))
    limit = stats.chi2.isf(0.05, 7) ** 0.5
    assert optimality.scheffe_factor(7, 10**12, 0.05) == pytest.approx(limit)


def test_extreme_arguments_do_not_overflow():
    low, high = optimality.lipschitz_minimax([1e150, 1e300], 1, 1, 1, 1)
    assert high / low * 1e100 == pytest.approx(1)
    assert optimality.sobolev_minimax(10, 1000, 1, 1, 1) == 0
    assert optimality.box_lower_bound([1e300], 1e300, 1, 1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        (
            "box_lower_bound",
            ([1, 0], 1, 5, 1),
            "energies is not positive at index 1",
        ),
        ("box_lower_bound", ([], 1, 5, 1), "energies is empty"),
        ("box_lower_bound", ([1], 1e300, 5, 1e300), "too large"),
        ("lipschitz_minimax", (5, 1, 1, 1, 0), "sigma must be greater"),
        ("lipschitz_minimax", (0, 1, 1, 1, 1), "n is not positive"),
        ("lipschitz_minimax", (5, 1, 1, 1, 1, 0.6), "probability of 1.2"),
        ("sobolev_minimax", (5, 0, 1, 1, 1), "s must be greater"),
        ("oracle_excess", (0, 5, 1), "candidates must be at least 1"),
        ("scheffe_factor", (5, 5, 0.05), "n must exceed"),
        ("scheffe_factor", (5, 9, 1), "delta must lie"),
        ("scheffe_factor", (1, 2, 1e-300), "too small"),
    ],
)
def test_invalid_arguments(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(optimality, name)(*arguments)
