"""The stability thresholds against mpmath, exact laws and simulated spectra."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mathkit as mk
from mathkit.theory import concentration, stability
from mathkit.theory.approximation import christoffel_sup

EXPONENTS = [(0, 0), (-0.5, -0.5), (1, 0), (-0.5, 0.5), (0.5, 2)]
fractions = st.floats(0.01, 0.99)


def simulate_spectra(degree, n, alpha, beta, runs=200):
    x = 2 * np.random.default_rng(0).beta(beta + 1, alpha + 1, (runs, n)) - 1
    P = mk.jacobi(range(degree + 1), x, alpha, beta)
    return np.linalg.eigvalsh(P.swapaxes(1, 2) @ P / n)


@pytest.mark.parametrize(("alpha", "beta"), EXPONENTS)
def test_gershgorin_radius_from_maxima_on_a_grid(alpha, beta):
    sups = np.abs(mk.jacobi(range(8), np.linspace(-1, 1, 501), alpha, beta)).max(0)
    expected = sups.sum() * (1 + sups[-1] * np.sqrt(2 * np.log(80))) / np.array([2, 30])
    radius = stability.gershgorin_radius(7, [4, 900], 0.1, alpha, beta)
    assert radius == pytest.approx(expected)


@given(st.integers(0, 200), fractions, fractions, st.sampled_from(EXPONENTS))
def test_sample_sizes_invert_their_bounds(degree, d, delta, exponents):
    n = stability.gershgorin_sample_size(degree, d, delta, *exponents)
    assert stability.gershgorin_radius(degree, n, delta, *exponents) == pytest.approx(d)
    m = degree + 1
    K = christoffel_sup(degree, *exponents)
    enough = stability.chernoff_sample_size(m, K, d, delta)
    assert concentration.chernoff_upper_tail(d, m, K, enough) == pytest.approx(
        delta / 2
    )
    assert concentration.chernoff_lower_tail(d, m, K, enough) <= delta / 2
    needed = stability.necessary_sample_size(degree, d, delta, *exponents)
    assert needed < min(n, enough)
    if needed >= 1:
        ceiling = stability.stability_ceiling(degree, needed, d, *exponents)
        assert ceiling == pytest.approx(1 - delta)


@pytest.mark.parametrize(("alpha", "beta"), EXPONENTS[:3])
def test_the_chernoff_size_is_sufficient_and_near_the_minimum(alpha, beta):
    K = christoffel_sup(3, alpha, beta)
    n = int(stability.chernoff_sample_size(4, K, 0.5, 0.05)) + 1
    deviations = np.abs(simulate_spectra(3, n, alpha, beta) - 1).max(axis=1)
    assert 0.1 < np.quantile(deviations, 0.95) < 0.5


@pytest.mark.parametrize(("alpha", "beta"), [*EXPONENTS, (-0.9, -0.7)])
def test_stability_ceiling_against_mpmath(alpha, beta):
    q = mpmath.mpf(max(alpha, beta))
    C = max(1, 1 / ((q + 1) * mpmath.beta(alpha + 1, beta + 1)))
    v = (q + 1) * (q + 2) / (41 * (42 + alpha + beta))
    t = (v / (0.7 * 50 * C)) ** (1 / (q + 2))
    expected = float(50 * C * t ** (q + 1) + v / (0.7 * t))
    assert stability.stability_ceiling(40, 50, 0.3, alpha, beta) == pytest.approx(
        expected
    )
    ends = np.linspace(0.001, 1, 200)
    mass = stats.beta.cdf(ends, float(q) + 1, min(alpha, beta) + 1)
    assert np.all(mass <= float(C) * ends ** float(q + 1) * (1 + 1e-12))


def test_too_few_points_are_unstable():
    ceiling = stability.stability_ceiling(30, 100, 0.5, 1, 0)
    assert np.mean(simulate_spectra(30, 100, 1, 0, runs=50)[:, 0] >= 0.5) <= ceiling < 1


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (stability.gershgorin_radius, (3, 0, 0.1), "n is less than 1"),
        (stability.gershgorin_radius, (3, 9, 0.1, -0.6), "alpha must be at least"),
        (stability.gershgorin_radius, (-1, 9, 0.1), "degree must be at least"),
        (stability.gershgorin_sample_size, (3, 1, 0.1), "d must lie strictly"),
        (stability.gershgorin_sample_size, (3, 1e-200, 0.1), "too large"),
        (stability.chernoff_sample_size, (5, 4, 0.5, 0.1), "at least the dimension"),
        (stability.chernoff_sample_size, (5, 9, 1e-200, 0.1), "too large"),
        (stability.chernoff_sample_size, (5, 9, 0.5, 0), "delta must lie strictly"),
        (stability.stability_ceiling, (3, 9, 0.5, 0, -1), "beta must be greater"),
        (stability.necessary_sample_size, (20_000, 0.5, 0.1, 200), "too large"),
    ],
)
def test_invalid_arguments(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
