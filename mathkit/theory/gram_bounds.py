r"""Bounds on the spectrum of a Gram matrix G, and on its condition number :math:`\kappa`.

Except in `ridge_condition_bound`, the kernel is the Sinc kernel of bandwidth c. Bounds that
soon leave the range of a double are returned as decimal logarithms, to compare with
`log10_condition_number`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from ..numerics import arguments
from ..numerics.arguments import Array
from ..numerics.kernels import MAX_BANDWIDTH, validate_vector
from ._types import Finite, FiniteArray, Positive, Probability
from ._validation import check_hypothesis, validate_arguments

_MAX_POINTS = 2**53  # past this, neighbouring integers are the same double


@validate_arguments
def ridge_condition_bound(diagonal: Positive, penalty: Positive) -> float:
    r"""Bound :math:`\kappa(G + n\lambda\,\mathrm{Id})` by :math:`1 + K_{\max}/\lambda`.

    This holds for any points and any positive semi-definite kernel with
    :math:`K(x, x) \le K_{\max}`, which is `diagonal`.

    Examples
    --------
    >>> ridge_condition_bound(3, 0.5)
    7.0
    """
    bound = 1 + diagonal / penalty
    arguments.check_finite("penalty", np.array(bound), "overflows the bound", penalty)
    return bound


@validate_arguments
def log10_smallest_eigenvalue_bound(n: int, c: Positive) -> float:
    r"""Return :math:`\log_{10}` of an upper bound for :math:`n \ge 2` points of [-1, 1].

    .. math:: \lambda_{\min}(G) \le \frac{n\,c^{2n-1}}{\pi\,(2n-1)\,4^{n-2}\,(n-1)!^2}.

    Examples
    --------
    >>> print(f"{10 ** log10_smallest_eigenvalue_bound(2, 1):.4f}")
    0.2122
    """
    n = arguments.validate_integer("n", n, 2, _MAX_POINTS)
    powers = (2 * n - 1) * math.log(c) - (n - 2) * math.log(4) - 2 * math.lgamma(n)
    return (powers + math.log(n / (math.pi * (2 * n - 1)))) / math.log(10)


@validate_arguments
def log10_condition_floor(n: int, c: Finite) -> float:
    r"""Return :math:`\log_{10}` of a lower bound for :math:`n \ge 2` points of [-1, 1].

    For :math:`c \ge \pi/2` the largest eigenvalue is at least n/4, and so

    .. math:: \kappa(G) \ge \pi\,(2n-1)\,4^{n-3}\,(n-1)!^2 / c^{2n-1}.

    Examples
    --------
    >>> print(f"{log10_condition_floor(75, 30):.1f}")
    41.0
    """
    check_hypothesis(c >= math.pi / 2, "c must be at least pi/2", c)
    return -log10_smallest_eigenvalue_bound(n, c) + math.log10(n / 4)


def log10_condition_ceiling(x: ArrayLike, c: float) -> float:
    r"""Return :math:`\log_{10}` of an upper bound for the n points `x` of [-1, 1].

    .. math:: \kappa(G) \le n^2 \sum_j \prod_{k \ne j} \sin^{-2}(c\,(x_j - x_k)/n).

    It is infinite if two points coincide.

    Examples
    --------
    >>> print(f"{10 ** log10_condition_ceiling([0, 1], np.pi):.4f}")
    8.0000
    """
    x = np.atleast_1d(validate_vector("x", x))
    c = arguments.validate_real("c", c, 0, MAX_BANDWIDTH)
    n = arguments.validate_integer("the number of points", len(x), 1)
    arguments.raise_at_first_index("x", np.abs(x) > 1, "is outside [-1, 1]", x)
    if len(np.unique(x)) < n:
        return math.inf

    def sum_log_sines(j: int) -> float:
        # The sine is its argument times a sinc, so that a tiny gap cannot underflow.
        gaps = np.abs(np.delete(x, j) - x[j])
        sincs = np.abs(np.sinc(c * gaps / (n * np.pi)))
        return float(np.sum(np.log(gaps) + np.log(sincs) + math.log(c) - math.log(n)))

    log_sum = logsumexp([-2 * sum_log_sines(j) for j in range(n)])
    return 2 * math.log10(n) + float(log_sum) / math.log(10)


@validate_arguments
def condition_tail_floor(t: FiniteArray, c: Positive) -> Array:
    r"""Bound :math:`P(\kappa(G) \ge t)` from below, for two or more uniform points.

    For :math:`t \ge 1` the bound is :math:`d - d^2/4`, where d is the smaller of 2 and
    :math:`\sqrt{12/(t+1)}/c`.

    Examples
    --------
    >>> print(condition_tail_floor(11, 1))
    0.75
    """
    arguments.raise_at_first_index("t", t < 1, "is less than 1", t)
    d = np.minimum(np.sqrt(12 / (t + 1)), 2 * c) / c
    return d - d**2 / 4


@validate_arguments
def top_eigenvalue_radius(n: int, c: Positive, delta: Probability) -> float:
    r"""Bound :math:`|\lambda_{\max}(G/n) - \lambda_0/2|`, for n independent uniform points.

    With probability at least :math:`1 - \delta` it is at most

    .. math:: \frac{c}{\pi\sqrt n}\bigl(1 + \sqrt{\log(1/\delta)}\bigr).

    Examples
    --------
    >>> print(f"{top_eigenvalue_radius(100, np.pi, np.exp(-4)):.4f}")
    0.3000
    """
    n = arguments.validate_integer("n", n, 1, _MAX_POINTS)
    return c / (math.pi * math.sqrt(n)) * (1 + math.sqrt(-math.log(delta)))


def sinc_ridge_condition_bound(n: int, c: float, penalty: float, delta: float) -> float:
    r"""Bound :math:`\kappa(G + n\lambda\,\mathrm{Id})`, for n independent uniform points.

    With probability at least :math:`1 - \delta` it is at most
    :math:`1 + (1/2 + r)/\lambda`, where r is `top_eigenvalue_radius`.

    Examples
    --------
    >>> print(f"{sinc_ridge_condition_bound(100, np.pi, 0.01, np.exp(-4)):.1f}")
    81.0
    """
    return ridge_condition_bound(0.5 + top_eigenvalue_radius(n, c, delta), penalty)
