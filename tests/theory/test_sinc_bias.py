"""The bounds for Sinc projection, against exact risks and high-precision integrals."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import Legendre
from scipy.optimize import minimize_scalar

import mathkit as mk
from mathkit.theory import sinc_bias

RULE = mk.gauss_legendre(200)


def compute_exact_risk(c, f, sigma=0):
    return mk.projection_risk(mk.SincKernel(c), f, sigma)


@pytest.mark.parametrize("c", [0.1, 3, 6, 8.9, 30, 300, 3000])
def test_plateau_loss_is_the_tilted_poisson_sum(c):
    x = mpmath.mpf(c)
    scale = 7 * mpmath.exp(-x) / mpmath.sqrt(x)
    head = sum((2 * x) ** k / mpmath.factorial(k) for k in range(int(c // 3) + 1))
    tilted = scale * (6 * mpmath.e) ** (x / 3)
    assert scale * head <= sinc_bias.plateau_loss(c)
    assert sinc_bias.plateau_loss(c) == pytest.approx(float(tilted), rel=1e-11, abs=0)


@pytest.mark.parametrize("c", [6, 20, 61])
@pytest.mark.parametrize("s", [0.1, 1, 2])
@pytest.mark.parametrize("f", [mk.signals.one, mk.signals.example1, lambda x: x**8])
def test_weighted_bound_exceeds_the_bias_and_its_lower_bound(c, s, f):
    k = np.arange(c + 40)
    values = f(RULE.nodes)
    a = RULE.integral(values[:, None] * mk.Prolate(c)(k, RULE.nodes))
    weighted = np.sqrt((1 + k**2) ** s @ a**2)
    norm = RULE.norm(values)
    assert compute_exact_risk(c, f).bias <= sinc_bias.weighted_bias(
        c, s, norm, weighted
    )
    lower = sinc_bias.weighted_floor(s, norm, RULE.norm(RULE.nodes * values))
    assert lower <= sinc_bias.weighted_bias(c, s, 0, weighted)


def test_values_worked_by_hand():
    assert sinc_bias.weighted_bias(14, 2, 0, 8) == 0.5
    assert sinc_bias.weighted_floor(2, 4, 2) == pytest.approx(1 / 576)
    c = 50 / np.pi  # so that each layer has norm 1/10
    assert sinc_bias.boundary_bias(c, 3, -4, 0) == pytest.approx((0.1, 0.7))
    assert sinc_bias.boundary_bias(c, 0, 0, c) == pytest.approx((0, 1))
    lower, upper = sinc_bias.variance_bounds(np.e**3 / np.pi, 1, 1, 2)
    assert (upper, upper - lower) == pytest.approx(
        (18 * np.e**3 / np.pi**2, 80 / np.pi**2 + 1)
    )


@settings(max_examples=30, deadline=None)
@given(
    st.floats(0.01, 150),
    st.lists(st.integers(-5, 5), min_size=1, max_size=5),
    st.sampled_from([0, 0.1, 10]),
)
def test_intervals_enclose_the_exact_risk(c, coefficients, sigma):
    f = Legendre(coefficients)
    risk = compute_exact_risk(c, f, sigma)
    top = np.abs(f(np.linspace(-1, 1, 2001))).max()
    lower, upper = sinc_bias.boundary_bias(c, f(-1), f(1), RULE.norm(f.deriv()))
    assert lower <= risk.bias <= upper
    lower, upper = sinc_bias.variance_bounds(c, RULE.norm(f), top, sigma)
    assert lower <= risk.variance <= upper


def test_bias_of_a_constant_against_the_sine_integral():
    def missed(x):
        return 1 - (mpmath.si(40 * (1 - x)) + mpmath.si(40 * (1 + x))) / mpmath.pi

    squared = 2 * mpmath.quad(
        lambda x: missed(x) ** 2, mpmath.linspace(0, 1, 6), method="gauss-legendre"
    )
    lower, upper = sinc_bias.boundary_bias(40, 1, 1, 0)
    assert lower < mpmath.sqrt(squared) < upper < 3 * lower


@pytest.mark.parametrize("s", [0.3, 1, 4])
def test_smooth_rate_minimises_the_bound(s):
    best = minimize_scalar(
        lambda c: 9 * c ** (-2 * s) + 2 * c * 4.5 / (np.pi * 500),
        bounds=(1, 1000),
        method="bounded",
    )
    tuning = sinc_bias.smooth_rate(500, s, 3, 2, 0.5)
    assert tuning == pytest.approx((best.x, best.fun), rel=1e-5)


def test_boundary_rate_is_near_the_exact_optimum():
    n = 40_000
    norm = RULE.norm(np.exp)
    c, mise = sinc_bias.boundary_rate(n, 1 / np.e, np.e, norm, 1)
    low, middle, high = (
        compute_exact_risk(t * c, np.exp, 1).mise(n) for t in (0.8, 1, 1.25)
    )
    assert middle == pytest.approx(mise, rel=0.02)
    assert middle < min(low, high)


def test_large_arguments_do_not_overflow():
    assert sinc_bias.plateau_loss(1e300) == 0
    assert sinc_bias.weighted_bias(1e9, 1e3, 1, 1) == 0
    assert np.isfinite(sinc_bias.smooth_rate(10**12, 150, 1e300, 1, 0)).all()


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("plateau_loss", (0,), "c must be greater than 0"),
        ("weighted_bias", (5.9, 1, 1, 1), "c must be at least 6"),
        ("weighted_bias", (6, 0, 1, 1), "s must be greater than 0"),
        ("weighted_floor", (1, 1, 2), "cannot exceed the norm"),
        ("boundary_bias", (1, np.nan, 0, 0), "left must be finite"),
        ("boundary_bias", (1, 0, 0, -1), "slope_norm must not be negative"),
        ("variance_bounds", (1, 1, 1, -1), "sigma must not be negative"),
        ("smooth_rate", (0, 1, 1, 1, 1), "n must be at least 1"),
        ("smooth_rate", (9, 1, 1, 0, 1), "norm must be greater than 0"),
        ("boundary_rate", (9, 0, 0, 1, 1), "both 0"),
    ],
)
def test_arguments_outside_the_hypotheses_raise(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(sinc_bias, name)(*arguments)
