r"""How large the Jacobi polynomials are, and how well they approximate.

A degree may be one integer or a sequence of them. In the formulas :math:`(a)_k` is the
rising factorial, :math:`\gamma = \alpha + \beta`, and :math:`q, q'` are the larger and the
smaller of the two exponents.
"""

import math
from typing import Any

import numpy as np

from ..numerics.arguments import (
    Array,
    check_finite,
    raise_at_first_index,
    validate_integer,
    validate_real,
)
from ..numerics.jacobi import MAX_INDEX
from ._types import Degrees, Finite, LargeDegrees, Positive
from ._validation import check_hypothesis, validate_arguments

_MAX_SMOOTHNESS = 1000  # a little above this, the Sobolev constant overflows


def _sort_exponents(alpha: float, beta: float) -> tuple[float, float]:
    """Return the larger exponent and the smaller, if the endpoint theorem covers them."""
    check_hypothesis(alpha >= -0.5, "alpha must be at least -1/2", alpha)
    check_hypothesis(beta >= -0.5, "beta must be at least -1/2", beta)
    return max(alpha, beta), min(alpha, beta)


@np.errstate(over="ignore")
def _multiply_ratios(name: str, ratios: Array, lengths: Any) -> Any:
    """Multiply the first `lengths` of `ratios`. An overflow is blamed on `name`."""
    products = np.append(1.0, ratios).cumprod()[lengths]
    return check_finite(
        name, products, "makes the maximum too large for a double", lengths
    )


@validate_arguments
def jacobi_sup(k: Degrees, alpha: Finite = 0, beta: Finite = 0) -> Any:
    r"""Return :math:`M_k`, the maximum of :math:`|p_k|` on [-1, 1].

    It is reached at the endpoint with the larger exponent. :math:`M_0 = 1`, and

    .. math:: M_k^2 = (2k + \gamma + 1) \frac{(\gamma + 2)_{k-1} (q + 1)_k}{k!\,(q' + 1)_k}.

    Parameters
    ----------
    k : int or sequence of int
        At most 20,000.
    alpha, beta : float
        Each at least -1/2.

    Examples
    --------
    >>> jacobi_sup(range(4)) ** 2
    array([1., 3., 5., 7.])
    """
    high, low = _sort_exponents(alpha, beta)
    gamma = high + low
    j = np.arange(2.0, k.max() + 1)
    first = (gamma + 3) * ((high + 1) / (low + 1))
    later = (1 + 2 / (2 * j + gamma - 1)) * (1 + gamma / j) * ((j + high) / (j + low))
    return _multiply_ratios("k", np.sqrt(np.append(first, later)), k)


@validate_arguments
def christoffel_sup(degree: Degrees, alpha: Finite = 0, beta: Finite = 0) -> Any:
    r"""Return :math:`K(N)`, the maximum of :math:`\sum_{k \le N} p_k^2` on [-1, 1].

    .. math:: K(N) = \frac{(\gamma + 2)_N (q + 2)_N}{N!\,(q' + 1)_N}.

    Parameters
    ----------
    degree : int or sequence of int
        N, at most 20,000.
    alpha, beta : float
        Each at least -1/2.

    Examples
    --------
    >>> print(f"{christoffel_sup(10):g} {christoffel_sup(10, -0.5, -0.5):g}")
    121 21
    """
    high, low = _sort_exponents(alpha, beta)
    j = np.arange(1.0, degree.max() + 1)
    ratios = (j + high + low + 1) / j * ((j + high + 1) / (j + low))
    return _multiply_ratios("degree", ratios, degree)


@validate_arguments
def sobolev_factor(
    degree: LargeDegrees, order: int, alpha: float = 0, beta: float = 0
) -> Any:
    r"""Return the least C with :math:`\|f - \pi_N f\| \le C \|(1-x^2)^{r/2} f^{(r)}\|`.

    Both norms, and the projection, are those of the Jacobi weight.

    .. math:: C^{-2} = \prod_{j < r} (N + 1 - j)(N + \gamma + 2 + j).

    Parameters
    ----------
    degree : int or sequence of int
        N, at least r - 1.
    order : int
        r, from 1 to 20,000.
    alpha, beta : float
        Each greater than -1.

    Examples
    --------
    >>> print(f"{sobolev_factor(2, 1) ** -2:g} {sobolev_factor(2, 3) ** -2:g}")
    12 720
    """
    m = degree + 1.0
    order = validate_integer("order", order, 1, MAX_INDEX)
    gamma = validate_real("alpha", alpha, -1) + validate_real("beta", beta, -1)
    raise_at_first_index(
        "degree", m < order, f"is below order - 1 = {order - 1}", degree
    )
    factor = 1.0
    for j in range(order):
        factor = factor / np.sqrt((m - j) * (m + (1 + j + gamma)))
    return factor


@validate_arguments
def fractional_factor(degree: LargeDegrees, s: Positive) -> Any:
    r"""Return the least C with :math:`\|f - \pi_N f\| \le C |f|_s`, for real s > 0.

    Here :math:`|f|_s^2 = \sum_k (k(k+1))^s \langle f, \widetilde P_k \rangle^2`, and

    .. math:: C = ((N + 1)(N + 2))^{-s/2}.

    Examples
    --------
    >>> print(f"{fractional_factor(3, 2):g}")
    0.05
    """
    return ((degree + 1.0) * (degree + 2.0)) ** (-s / 2)


@validate_arguments
def fractional_sobolev_constant(s: Positive) -> float:
    r"""Return a C with :math:`|f|_s^2 \le C D_\theta(f^{(r)}) + (r(r+1))^s \|f\|^2`.

    Here :math:`s = r + \theta` with r an integer and :math:`0 < \theta < 1`,
    :math:`D_\theta(v)` is the squared Gagliardo seminorm, that is, the integral of
    :math:`(v(x) - v(y))^2 / |x - y|^{1 + 2\theta}` over the square, and

    .. math:: C = 6 (1 - \theta) \frac{((r + 1)(r + 2))^{r + 1}}{(2r + 2)!}.

    Parameters
    ----------
    s : float
        Positive, below 1,000, and not an integer.

    Examples
    --------
    >>> print(f"{fractional_sobolev_constant(0.5):g} {fractional_sobolev_constant(1.5):g}")
    3 4.5
    """
    r, theta = divmod(s, 1)
    check_hypothesis(theta > 0, "s must not be an integer", s)
    check_hypothesis(s < _MAX_SMOOTHNESS, f"s must be below {_MAX_SMOOTHNESS}", s)
    m = int(r) + 1
    return 6 * (1 - theta) * ((m * (m + 1)) ** m / math.factorial(2 * m))


@validate_arguments
def bandlimited_factor(degree: LargeDegrees, c: Positive) -> Any:
    r"""Return a C with :math:`\|f - \pi_N f\| \le C \|f\|_{\mathbb R}` for bandwidth c.

    .. math:: C = \frac{1}{\sqrt{\pi c (e^2 - 1)}} \Bigl(\frac{ec}{2N + 2}\Bigr)^{N + 2}.

    Parameters
    ----------
    degree : int or sequence of int
        N, with N + 1 at least ec/2.
    c : float
        The bandwidth, positive.

    Examples
    --------
    >>> print(f"{bandlimited_factor(40, 20):.2e}")
    1.59e-09
    """
    m = degree + 1.0
    min_m = math.e * c / 2
    raise_at_first_index("degree + 1", m < min_m, f"is below ec/2 = {min_m:g}", m)
    log_constant = -(math.log(c) + math.log(math.pi * math.expm1(2))) / 2
    return np.exp(log_constant + (m + 1) * (math.log(min_m) - np.log(m)))
