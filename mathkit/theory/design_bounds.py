"""Least squares on transported, equispaced, weighted and multivariate designs.

Throughout, N is the degree and m = N + 1 the dimension.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import zeta

from ..numerics import arguments
from ..numerics.jacobi import MAX_INDEX
from ._types import (
    ExactCount,
    LargeDegree,
    LargeDegrees,
    NonNegative,
    Positive,
    Probability,
)
from ._validation import check_hypothesis, check_overflow, validate_arguments
from .approximation import jacobi_sup

_GAP_TOLERANCE = 1e-9  # relative; equal gaps from a CDF may round to below 1 / (n + 1)


@validate_arguments
def cosine_tail(degree: LargeDegrees) -> Any:
    r"""Return the squared error of f(x) = x, moved from the uniform to the arcsine law.

    .. math:: e_N^2 = \frac{32}{\pi^4} \sum_{k > N,\ k \text{ odd}} k^{-4}.

    Examples
    --------
    >>> print(f"{cosine_tail(0):.6f} {cosine_tail(20):.3g}")
    0.333333 6.81e-06
    """
    first_odd = (degree + 1) | 1
    return 2 / np.pi**4 * zeta(4, first_odd / 2)


@validate_arguments
@np.errstate(over="ignore")
def rank_risk_bound(
    degree: LargeDegrees, n: ExactCount, lipschitz: NonNegative, sigma: NonNegative
) -> Any:
    r"""Bound :math:`E\|\hat f - f\|_n^2` for a cosine series in the ranks of x.

    .. math:: \frac{(n - 1) L^2}{2n(n + 1)(n + 2) \sin^2(m\pi / 2n)} + \frac{\sigma^2 m}{n}.

    Parameters
    ----------
    degree : int or sequence of int
        N, below n.
    n : int
        The number of points, drawn independently from a law with a continuous CDF.
    lipschitz : float
        L, a Lipschitz constant of f composed with that law's quantile function.
    sigma : float
        The standard deviation of the noise.

    Examples
    --------
    >>> print(f"{1 / rank_risk_bound(0, 2, lipschitz=1, sigma=0):g}")
    24
    """
    m = degree + 1.0
    arguments.raise_at_first_index("degree", m > n, f"is not below n = {n}", degree)
    gap_factor = (n - 1) / (2 * n * (n + 1) * (n + 2))
    bias = lipschitz * np.sqrt(gap_factor) / np.sin(m * np.pi / (2 * n))
    return check_overflow(bias**2 + (sigma * np.sqrt(m / n)) ** 2)


@validate_arguments
def equispaced_bound(degree: LargeDegrees, n: ExactCount) -> Any:
    r"""Bound :math:`\|A - \mathrm{Id}\|` by :math:`(N + 1)^2 / n`.

    The basis is Legendre's, and the points are the midpoints of `n` equal cells.

    Examples
    --------
    >>> print(equispaced_bound(9, 200))
    0.5
    """
    return (degree + 1.0) ** 2 / n


@validate_arguments
def rank_prediction_bound(
    degree: LargeDegree,
    n: ExactCount,
    uniform_error: NonNegative,
    lipschitz: NonNegative,
    sigma: NonNegative,
) -> float:
    r"""Bound :math:`E\|\hat f - f\|_\rho^2` for ``JacobiRegression(N, transport="ranks")``.

    .. math:: \frac{n + m^2}{n - m^2}
              \Bigl(\Bigl(2E_N + \frac{3L}{\sqrt n}\Bigr)^2 + \frac{\sigma^2 m}{n}\Bigr).

    Parameters
    ----------
    degree : int
        N, with :math:`m^2 < n`.
    n : int
        The number of points, at least 4, drawn independently from a law :math:`\rho` with a
        continuous CDF.
    uniform_error : float
        :math:`E_N`, the least uniform distance from a polynomial of degree N to h, which is
        f composed with the quantile function of :math:`\rho`.
    lipschitz : float
        L, a Lipschitz constant of h on (0, 1).
    sigma : float
        The standard deviation of the noise.

    Examples
    --------
    >>> print(f"{rank_prediction_bound(9, 300, 0, lipschitz=0, sigma=3):g}")
    0.6
    """
    m = degree + 1
    check_hypothesis(n >= 4, "n must be at least 4", n)
    check_hypothesis(n > m * m, f"n must exceed (degree + 1)^2 = {m * m}", n)
    theta = m * m / n
    kappa = (1 + theta) / (1 - theta)
    bias = 2 * uniform_error + 3 * lipschitz / math.sqrt(n)
    return check_overflow(kappa * (bias * bias + sigma * sigma * m / n))


@validate_arguments
def transport_risk_bound(
    degree: LargeDegree,
    n: ExactCount,
    max_gap: Positive,
    bias: NonNegative,
    sigma: NonNegative,
    level: Positive,
    variation: NonNegative,
) -> float:
    r"""Bound the risk in :math:`L^2(\rho)` of a clipped fit after any monotone transport.

    The risk is conditional on the design, from which the transport may be computed.

    .. math:: D (n b^2 + \sigma^2 m + 4M^2 m + 2M \operatorname{TV}(f)).

    Parameters
    ----------
    degree : int
        N.
    n : int
        The number of design points, all distinct.
    max_gap : float
        D, the largest probability under :math:`\rho` of the n + 1 intervals into which they
        cut the line. It lies between 1 / (n + 1) and 1.
    bias : float
        b, the root-mean-square error at the design points of the fit without noise,
        before clipping.
    sigma : float
        The standard deviation of the noise.
    level : float
        M, a bound on :math:`|f|`. The fit is clipped to [-M, M].
    variation : float
        The total variation of f on the line.

    Examples
    --------
    >>> print(f"{transport_risk_bound(4, 1000, 0.001, 0, 1, level=1, variation=2):g}")
    0.029
    """
    requirement = f"max_gap must lie between 1 / (n + 1) = {1 / (n + 1):g} and 1"
    check_hypothesis(
        1 - _GAP_TOLERANCE <= max_gap * (n + 1) <= n + 1, requirement, max_gap
    )
    m = degree + 1
    return check_overflow(
        max_gap
        * (
            n * bias * bias
            + sigma * sigma * m
            + 4 * level * level * m
            + 2 * level * variation
        )
    )


@validate_arguments
def christoffel_risk_bound(
    degree: LargeDegree,
    n: ExactCount,
    projection_error: NonNegative,
    sigma: NonNegative,
    d: Probability,
) -> float:
    r"""Bound the weighted fit's risk on a Christoffel sample, where it is stable.

    The loss :math:`\|\hat f - f\|_\mu^2` is counted only if :math:`\lambda_{\min}(A) > 1 - d`.
    With :math:`e_N = \|f - \pi_N f\|_\mu` the `projection_error`, its mean is at most

    .. math:: e_N^2 + \frac{m (e_N^2 + \sigma^2)}{n (1 - d)^2}, \qquad 0 < d < 1.

    Examples
    --------
    >>> print(f"{christoffel_risk_bound(9, 100, 0, sigma=1, d=0.5):g}")
    0.4
    """
    e = projection_error
    factor = (degree + 1) / n / (1 - d) ** 2
    return check_overflow(e * e + factor * e * e + factor * sigma * sigma)


@np.errstate(over="ignore")
def index_set_sup(orders: ArrayLike, alpha: float = 0, beta: float = 0) -> float:
    r"""Return :math:`K(\Lambda)`, the maximum of :math:`\sum_\nu p_\nu^2` on the cube.

    .. math:: K(\Lambda) = \sum_{\nu \in \Lambda} \prod_j M_{\nu_j}^2.

    Parameters
    ----------
    orders : array_like of int
        One row for each multi-index, as in ``JacobiRegression.indices_``.
    alpha, beta : float
        Each at least -1/2.

    Examples
    --------
    >>> print(f"{index_set_sup([[0, 0], [1, 0], [0, 1]]):g}")
    7
    """
    rows = arguments.convert_to_array("orders", orders)
    requirement = "orders must have one row for each multi-index"
    check_hypothesis(rows.ndim == 2, requirement, f"shape {rows.shape}")
    degrees = arguments.validate_indices("orders", rows.ravel(), MAX_INDEX)
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    requirement = "orders must not list a multi-index more than once"
    check_hypothesis(counts.max() == 1, requirement, distinct[counts.argmax()])
    maxima = jacobi_sup(degrees, alpha, beta).reshape(rows.shape)
    return float(check_overflow(np.sum(np.prod(maxima, axis=1) ** 2)))
