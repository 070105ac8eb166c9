"""The deviation bounds and rates, against exact laws and the exact risk."""

import math

import mpmath
import numpy as np
import pytest
from scipy.stats import binom, norm

import mathkit as mk
from mathkit.theory import deviation

VALID = {
    deviation.bounded_deviation: dict(
        k_star=2, sup_norm=1, norm=1, epsilon=1, n=9, delta=0.1
    ),
    deviation.sub_gaussian_deviation: dict(k_star=2, sup_norm=1, tau=1, n=9, delta=0.1),
    deviation.smooth_rate: dict(s=1, radius=1, sup_norm=1, sigma=1, n=9),
    deviation.bandlimited_rate: dict(c=1, line_norm=1, sup_norm=1, sigma=1, n=9),
}


@pytest.mark.parametrize("delta", [0.9, 0.05, 5e-324])
def test_legendre_case_is_the_first_term_of_the_published_constant(delta):
    degree, sup_norm, size, epsilon, n = 20, 1.5, 0.4, 0.3, 1000
    constant = 2 * (degree + 1) * (sup_norm + epsilon)
    published = constant * mpmath.sqrt(mpmath.log(2 / mpmath.mpf(delta)) / n)
    bound = deviation.bounded_deviation(21 / 2**0.5, sup_norm, size, epsilon, n, delta)
    assert bound == pytest.approx(float(published), rel=1e-13)


@pytest.mark.parametrize("probability", [0.5, 0.3, 0.02])
@pytest.mark.parametrize("n", [1, 7, 400])
@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-6])
def test_bound_holds_for_a_response_with_nonzero_mean(probability, n, delta):
    # At degree 0, with f = 1 on this fraction of the interval and -1 elsewhere.
    counts = np.arange(n + 1)
    deviations = 2**0.5 * 2 * np.abs(counts / n - probability)
    bound = deviation.bounded_deviation(0.5**0.5, 1, 2**0.5, 0, n, delta)
    assert binom.pmf(counts, n, probability)[deviations > bound].sum() <= delta


def test_epsilon_may_be_an_array():
    sizes = np.arange(6.0).reshape(2, 3)
    each = [deviation.bounded_deviation(2, 1, 1, e, 9, 0.1) for e in sizes.flat]
    together = deviation.bounded_deviation(2, 1, 1, sizes, 9, 0.1)
    np.testing.assert_array_equal(together, np.reshape(each, (2, 3)))


@pytest.mark.parametrize("delta", [0.05, 1e-3, 1e-9])
def test_bounds_enclose_the_exact_quantiles_at_degree_zero(delta):
    # With f = 0 the deviation is sqrt(2) times the size of the mean of the noise.
    n = 10_000
    k_star = 0.5**0.5
    signs = 2**0.5 * (2 * binom.isf(delta / 2, n, 0.5) / n - 1)
    assert 0.7 < signs / deviation.bounded_deviation(k_star, 0, 0, 1, n, delta) < 1
    gaussian = norm.isf(delta / 2) * (2 / n) ** 0.5
    assert 0.5 < gaussian / deviation.sub_gaussian_deviation(k_star, 0, 1, n, delta) < 1


def test_sub_gaussian_value():
    bound = deviation.sub_gaussian_deviation(3, 2, 5, 49, 2 * math.exp(-8))
    assert bound == pytest.approx(30)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_degree_at_and_just_past_an_exact_root(order):
    for root in range(1, 60):
        n = root ** (2 * order + 1)
        assert deviation.smooth_rate(order, 1, 1, 1, n)[0] == root - 1
        assert deviation.smooth_rate(order, 1, 1, 1, n + 1)[0] == root


def test_smooth_rate_value():
    assert deviation.smooth_rate(1, 3, 2, 6, 1000) == (9, pytest.approx(1.3))


@pytest.mark.parametrize("n", [1, 10, 1000])
@pytest.mark.parametrize("sigma", [0, 3])
def test_smooth_rate_encloses_the_exact_risk_of_a_jump(n, sigma):
    degree, bound = deviation.smooth_rate(0.5, 2**0.5, 1, sigma, n)
    risk = mk.projection_risk(mk.LegendreKernel(degree), mk.signals.step, sigma)
    assert 0.65 < risk.root_mise(n) / bound <= 1


@pytest.mark.parametrize("n", [10, 10**4, 10**12])
@pytest.mark.parametrize("c", [1, 20])
def test_bandlimited_rate_encloses_the_exact_risk(c, n):
    degree, bound = deviation.bandlimited_rate(c, (math.pi / c) ** 0.5, 1, 10, n)
    risk = mk.projection_risk(mk.LegendreKernel(degree), mk.signals.sinc(c), 10)
    assert 0.85 < risk.root_mise(n) / bound <= 1


def test_bandlimited_bias_term():
    expected = 3 / mpmath.sqrt(mpmath.pi * 2 * (mpmath.e**2 - 1) * 100)
    assert deviation.bandlimited_rate(2, 3, 0, 0, 100) == (
        5,
        pytest.approx(float(expected)),
    )


@pytest.mark.parametrize("function", VALID, ids=lambda function: function.__name__)
@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, "1"])
def test_each_invalid_argument_is_named(function, bad):
    for name in VALID[function]:
        with pytest.raises((ValueError, TypeError), match=f"^{name} "):
            function(**VALID[function] | {name: bad})


@pytest.mark.parametrize(("name", "bad"), [("n", 0), ("delta", 0), ("delta", 1)])
def test_edges_of_the_hypotheses_raise(name, bad):
    for function in (deviation.bounded_deviation, deviation.sub_gaussian_deviation):
        with pytest.raises(ValueError, match=f"^{name} "):
            function(**VALID[function] | {name: bad})
