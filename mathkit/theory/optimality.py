r"""Minimax lower bounds, the excess risk of choosing a degree, and confidence bands.

The noise is Gaussian throughout, with standard deviation `sigma`.
"""

import math
from typing import Any

import numpy as np
from scipy.special import betainccinv, betaincinv, betaln

from ..numerics.arguments import validate_integer, validate_real
from ._types import Count, ExactCount, Positive, PositiveArray, Probability
from ._validation import check_hypothesis, exponentiate, validate_arguments

_MAX_ORDER = 1000  # bounds the cancellation between logarithms of factorials
_LOG_PI_SQUARED = 2 * math.log(math.pi)
_LOG_MAX_FRACTIONAL = 40  # above exp(40), every double is an integer
_MASS_TOLERANCE = 1e-9  # a computed density may integrate to 1 plus this
_MIN_BETA_QUANTILE = 1e-300  # below it, the quantile is about to underflow


def _compute_log_information(n: Any, sigma: float) -> Any:
    return np.log(np.asarray(n, float)) - 2 * math.log(sigma)


@validate_arguments
def box_lower_bound(
    energies: PositiveArray, height: Positive, n: Count, sigma: Positive
) -> float:
    r"""Bound from below the worst risk of every estimator over a hyperrectangle.

    It holds :math:`\sum_j \theta_j g_j` for :math:`|\theta_j| \le h`, the `height`. The
    :math:`g_j` are orthogonal for the law of the design, with squared norms :math:`v_j`,
    the `energies`. The bound is

    .. math:: \sum_j \frac{v_j}{n v_j/\sigma^2 + \pi^2/h^2}.

    Examples
    --------
    >>> print(f"{box_lower_bound([1, 1], np.pi, 7, 1):g}")
    0.25
    """
    if not energies.size:
        raise ValueError(f"energies is empty; got shape {energies.shape}")
    log_prior = _LOG_PI_SQUARED - 2 * math.log(height) - np.log(energies.ravel())
    log_terms = -np.logaddexp(_compute_log_information(n, sigma), log_prior)
    return float(exponentiate(np.logaddexp.reduce(log_terms)))


def _compute_log_max_derivative(r: int) -> float:
    """Return the logarithm of 2^r r!, the largest r-th derivative of (1 - x^2)^r."""
    return r * math.log(2) + math.lgamma(r + 1)


def _maximize_bump_bound(
    n: Any, sigma: float, s: float, log_height: float, mass: float
) -> Any:
    """Maximise 1 / (n / (m sigma^2) + pi^2 m^2s / (W h_0^2)) over the integers m."""
    log_information = _compute_log_information(n, sigma)
    log_w = math.log(mass) + betaln(0.5, 2 * math.ceil(s) + 1)
    log_prior = _LOG_PI_SQUARED - log_w - 2 * log_height
    # The denominator falls and then rises, so the best m is next to its stationary point.
    log_m = np.maximum((log_information - log_prior - math.log(2 * s)) / (2 * s + 1), 0)
    m = np.exp(np.minimum(log_m, _LOG_MAX_FRACTIONAL))
    log_m = np.where(
        log_m < _LOG_MAX_FRACTIONAL, np.log([np.floor(m), np.ceil(m)]), log_m
    )
    log_denominators = np.logaddexp(log_information - log_m, log_prior + 2 * s * log_m)
    return exponentiate(-log_denominators.min(axis=0))


@validate_arguments
def lipschitz_minimax(
    n: PositiveArray,
    order: int,
    lipschitz: Positive,
    level: Positive,
    sigma: Positive,
    density: Positive = 0.5,
    half_width: float = 1,
) -> Any:
    r"""Bound from below the worst :math:`E\|\hat f - f\|_\rho^2` of every estimator.

    The worst is over the f with :math:`|f| \le M`, the `level`, whose derivative of order
    r - 1 is L-Lipschitz. The design's density is at least :math:`\rho_0`, the `density`, on
    [-b, b], where b is the `half_width`; the defaults suit the uniform law. The bound is

    .. math:: \max_{m \ge 1} \Bigl(\frac{n}{m\sigma^2} + \frac{\pi^2 m^{2r}}{W h_0^2}\Bigr)^{-1},

    with :math:`W = \rho_0 b \int (1-x^2)^{2r}` and :math:`h_0 = \min(M, L b^r / (2^r r!))`.

    Examples
    --------
    >>> print(f"{lipschitz_minimax(1000, 1, 1, 1, 0.1):.2e}")
    5.85e-05
    """
    r = validate_integer("order", order, 1, _MAX_ORDER)
    b = validate_real("half_width", half_width, 0, 1)
    mass = density * b
    if not 0 < 2 * mass <= 1 + _MASS_TOLERANCE:
        raise ValueError(
            f"density={density} gives [-b, b] a probability of {2 * mass:g}"
        )
    log_height = math.log(lipschitz) + r * math.log(b) - _compute_log_max_derivative(r)
    return _maximize_bump_bound(n, sigma, r, min(math.log(level), log_height), mass)


@validate_arguments
def sobolev_minimax(
    n: PositiveArray, s: float, radius: Positive, level: Positive, sigma: Positive
) -> Any:
    r"""As `lipschitz_minimax`, for a uniform design and :math:`|f| \le M`, :math:`|f|_s \le R`.

    The norm is still that of the design's law: double the result to bound the MISE. The
    power of m is 2s, and with :math:`r = \lceil s \rceil`,

    .. math:: h_0 = \min\Bigl(M, \frac{R}{\sqrt2 D^{s/r}}\Bigr), \qquad
              D^2 = \frac{(r(r+1))^r (2^r r!)^2}{(2r)!} + (r(r-1))^r.

    Examples
    --------
    >>> print(f"{sobolev_minimax(1000, 1, 2**0.5, 1, 0.1):.2e}")
    5.85e-05
    """
    s = validate_real("s", s, 0, _MAX_ORDER)
    r = math.ceil(s)
    log_first = r * math.log(r * (r + 1)) - math.lgamma(2 * r + 1)
    log_second = r * math.log(r * (r - 1)) if r > 1 else -np.inf
    log_d = np.logaddexp(log_first + 2 * _compute_log_max_derivative(r), log_second) / 2
    log_height = math.log(radius) - math.log(2) / 2 - s / r * log_d
    return _maximize_bump_bound(n, sigma, s, min(math.log(level), log_height), 0.5)


@validate_arguments
def oracle_excess(candidates: Count, n: Count, sigma: Positive) -> float:
    r"""Return :math:`4\sigma^2 \log(J)/n`, for J `candidates`.

    The risk of exponential weights, in the empirical norm, exceeds that of the best of J
    projections by at most this.

    Examples
    --------
    >>> print(f"{oracle_excess(41, 100, 0.1):.5f}")
    0.00149
    """
    if candidates == 1:
        return 0.0
    log_numerator = math.log(4 * math.log(candidates))
    return float(exponentiate(log_numerator - _compute_log_information(n, sigma)))


@validate_arguments
def scheffe_factor(dimension: Count, n: ExactCount, delta: Probability) -> float:
    r"""Return the number of standard errors in the half-width of Scheffé's band.

    For m coefficients, the `dimension`, it is :math:`\sqrt{m F}`, where the F distribution
    with m and n - m degrees of freedom exceeds F with probability `delta`.

    Examples
    --------
    >>> print(f"{scheffe_factor(1, 10**6, 0.05):.2f} {scheffe_factor(11, 400, 0.05):.2f}")
    1.96 4.47
    """
    m = dimension
    check_hypothesis(n > m, f"n must exceed the dimension {m} to estimate sigma", n)
    # mF / (n - m) is B / (1 - B) for a Beta variable B. Find both without subtracting.
    quantile = betainccinv(m / 2, (n - m) / 2, delta)
    complement = betaincinv((n - m) / 2, m / 2, delta)
    if not complement > _MIN_BETA_QUANTILE:
        raise ValueError(f"delta is too small for n - dimension = {n - m}; got {delta}")
    return math.sqrt((n - m) * quantile) / math.sqrt(complement)
