"""The least-squares bounds against mpmath, known best approximations and simulation."""

import mpmath
import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from scipy.special import spherical_jn

import mathkit as mk
from mathkit.theory import least_squares_bounds as bounds


def test_error_and_risk_against_mpmath():
    m, K, n, e, b, tau, d = map(mpmath.mpf, (6, 36, 9000, 0.02, 0.07, 0.3, 0.25))
    s = mpmath.sqrt(2 * mpmath.log(30))
    rest = K**0.5 * (e + b * s) / (1 - d) + tau * (m**0.5 + s) / (1 - d) ** 0.5
    error = bounds.least_squares_error(6, 36, 9000, 0.02, 0.07, 0.3, 0.1, 0.25)
    assert error == pytest.approx(float(mpmath.sqrt(e**2 + rest**2 / n)))
    tail = m * (mpmath.exp(-d) / (1 - d) ** (1 - d)) ** (n / K)
    risk = e**2 + (K * e**2 / (1 - d) + tau**2 * m) / (n * (1 - d)) + 16 * tail
    assert bounds.truncated_risk(6, 36, 9000, 0.02, 0.3, 2, 0.25) == pytest.approx(
        float(risk)
    )


@pytest.mark.parametrize("sigma", [0, 0.3])
def test_bounds_hold_and_are_near_for_the_next_polynomial(sigma):
    """For f = p_4 under the arcsine law, the bias is 1 and the true coefficients are 0."""
    rng = np.random.default_rng(0)
    n = 2000
    P = mk.jacobi(range(5), np.cos(rng.uniform(0, np.pi, (100, n))), -0.5, -0.5)
    y = P[..., 4:] + rng.normal(0, sigma, (100, n, 1))
    squares = 1 + np.sum((np.linalg.pinv(P[..., :4]) @ y) ** 2, axis=(1, 2))
    risk = bounds.truncated_risk(4, 7, n, 1, sigma, 2, [0.3, 0.4, 0.5]).min()
    assert (risk - 1) / 6 < squares.mean() - 1 < risk - 1
    error = bounds.least_squares_error(4, 7, n, 1, 2**0.5, sigma, 0.05)
    assert 0.8 * error < np.sqrt(np.quantile(squares, 0.95)) < error


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_error_does_not_depend_on_units(scale):
    error = bounds.least_squares_error(4, 7, 900, scale, 2 * scale, scale, 0.1)
    assert error / scale == pytest.approx(
        bounds.least_squares_error(4, 7, 900, 1, 2, 1, 0.1)
    )


@pytest.mark.parametrize(("degree", "order"), [(0, 1), (9, 1), (9, 10), (20_000, 40)])
def test_jackson_against_mpmath(degree, order):
    expected = (mpmath.pi / 2) ** order / mpmath.ff(degree + 1, order)
    assert bounds.jackson_factor(degree, order) / float(expected) == pytest.approx(1)


@pytest.mark.parametrize("m", [1, 2, 5, 12])
def test_jackson_covers_the_next_power(m):
    """The distance from x^m to lower degree is 2^(1-m), and its mth derivative is m!."""
    assert 2.0 ** (1 - m) <= bounds.jackson_factor(m - 1, m) * float(
        mpmath.factorial(m)
    )


@pytest.mark.parametrize(("degree", "c"), [(0, 1e-5), (30, 20), (3000, 2000)])
def test_bandlimited_against_mpmath(degree, c):
    m, half = degree + 1, mpmath.mpf(c) / 2
    expected = (
        2 * mpmath.sqrt(c / ((2 * m + 1) * mpmath.pi)) * half**m / mpmath.factorial(m)
    )
    factor = bounds.bandlimited_uniform_factor(degree, c)
    assert factor / float(expected) == pytest.approx(1)


def test_bandlimited_covers_chebyshev_interpolation():
    x = np.linspace(-1, 1, 501)
    fit = Chebyshev.interpolate(lambda x: spherical_jn(1, x / 10), 0)
    error = np.abs(fit(x) - spherical_jn(1, x / 10)).max()
    bound = bounds.bandlimited_uniform_factor(0, 0.1) * np.sqrt(np.pi / 0.3)
    assert 0.99 * bound < error <= bound


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (
            bounds.least_squares_error,
            (4, 7, 100, 0, 0, 1, 0.1),
            "n must be at least .* got 100",
        ),
        (
            bounds.least_squares_error,
            (4, 3, 900, 0, 0, 1, 0.1),
            "at least the dimension",
        ),
        (bounds.least_squares_error, (4, 7, 900, 2, 1, 1, 0.1), "at least bias"),
        (bounds.least_squares_error, (4, 7, 900, 0, 0, -1, 0.1), "tau must not be"),
        (bounds.truncated_risk, (4, 7, 900, 0, 1, 1, [0.5, 1]), "at index 1"),
        (bounds.truncated_risk, (4, 7, 900, 2, 1, 1), "level must be at least bias"),
        (bounds.truncated_risk, (4, 7, 900, 0, 1e200, 1), "too large"),
        (bounds.jackson_factor, (1, 3), "below order - 1"),
        (bounds.bandlimited_uniform_factor, (3, 0), "c must be greater"),
        (bounds.bandlimited_uniform_factor, (3000, 6000), "too large"),
    ],
)
def test_invalid_arguments(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_least_squares_error_requires_exactly_the_stated_sample_size():
    min_size = int(np.ceil(21 * np.log(3 * 11 / 0.05) / ((1 - np.log(2)) / 2)))
    assert bounds.least_squares_error(11, 21, min_size, 0, 0, 0.1, 0.05) > 0
    with pytest.raises(ValueError, match="n must be at least"):
        bounds.least_squares_error(11, 21, min_size - 1, 0, 0, 0.1, 0.05)
