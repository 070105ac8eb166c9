r"""Risks and bounds for the slope of a functional linear model.

The scores are :math:`\xi_j Z_j`, with `scales` :math:`\xi_j` and independent, centred
:math:`Z_j` of variance 1. The slope has the `coefficients` :math:`b_j`, of which the first
N, the `size`, are estimated. A risk is :math:`E\|\hat\beta - \beta\|^2`. Write
:math:`T = \sum_{j > N} b_j^2` and :math:`S(J) = \sum_{j \in J} \xi_j^{-2}`, and let the L
dyadic blocks :math:`J_k` have :math:`m_k` members.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.arguments import Array, validate_choice, validate_integer, validate_real
from ..numerics.dyadic import dyadic_blocks
from ._types import Count, Finite, FiniteArray, NonNegative, PositiveArray, Probability
from ._validation import ROUNDING, check_hypothesis, check_overflow, validate_arguments
from .concentration import chernoff_lower_tail, sub_gaussian_radius

__all__ = [
    "condition_bound",
    "exact_risk",
    "oracle_error_bound",
    "truncated_risk_bound",
]


@validate_arguments
def validate_model(
    scales: PositiveArray, coefficients: FiniteArray
) -> tuple[Array, Array]:
    """Return the two sequences as vectors of one length, the scales positive."""
    if scales.ndim != 1 or scales.shape != coefficients.shape or not scales.size:
        raise ValueError(
            "scales and coefficients must be vectors of one length; "
            f"got shapes {scales.shape} and {coefficients.shape}"
        )
    return scales, coefficients


@validate_arguments
@np.errstate(over="ignore")
def _compute_risk_terms(
    scales: ArrayLike,
    coefficients: ArrayLike,
    sigma: NonNegative,
    size: int,
    estimator: str,
) -> tuple[float, Array, Array]:
    """Return T, and for each regression its m and its noise variance times S."""
    xi, b = validate_model(scales, coefficients)
    size = validate_integer("size", size, 1, len(xi))
    validate_choice("estimator", estimator, ("joint", "oracle", "marginal"))
    blocks = [slice(0, size)] if estimator == "joint" else dyadic_blocks(size)
    variances = []
    for block in blocks:
        unexplained = np.zeros(0) if estimator == "oracle" else np.delete(xi * b, block)
        variances.append(np.sum((math.hypot(sigma, *unexplained) / xi[block]) ** 2))
    sizes = np.array([block.stop - block.start for block in blocks])
    return check_overflow(np.sum(b[size:] ** 2)), sizes, np.array(variances)


def exact_risk(
    scales: ArrayLike,
    coefficients: ArrayLike,
    sigma: float,
    n: int,
    size: int,
    estimator: str = "joint",
) -> float:
    r"""Return :math:`T + \sum_J v(J)^2 S(J) / (n - |J| - 1)`, for normal scores.

    The "joint" `estimator` has the one set :math:`J = \{1, \dots, N\}`, and the "marginal"
    and the "oracle" have the dyadic blocks. For the oracle :math:`v(J) = \sigma`, and
    otherwise :math:`v(J)^2 = \sigma^2 + \sum_{j \notin J} \xi_j^2 b_j^2`. If an intercept
    is fitted too, give n - 1 for `n`.

    Examples
    --------
    >>> exact_risk([1, 0.5, 0.25], [1, 1, 2], sigma=0.5, n=13, size=2)
    4.25
    """
    tail, sizes, variances = _compute_risk_terms(
        scales, coefficients, sigma, size, estimator
    )
    n = validate_integer("n", n, int(sizes.max()) + 2, 1e300)
    return float(check_overflow(tail + np.sum(variances / (n - 1.0 - sizes))))


@validate_arguments
def truncated_risk_bound(
    scales: ArrayLike,
    coefficients: FiniteArray,
    sigma: float,
    n: Count,
    size: int,
    estimator: str = "joint",
    *,
    score_bound: float,
    radius: float,
    d: Probability,
) -> float:
    r"""Bound the risk of an estimate projected on the ball of `radius` R, for 0 < d < 1.

    .. math:: T + \sum_J \Bigl(\frac{v(J)^2 S(J)}{n(1-d)}
              + 4R^2 |J| \exp\Bigl(-\frac{n c_-(d)}{z^2 |J|}\Bigr)\Bigr)

    Each :math:`|Z_j|` is at most z, the `score_bound`, and :math:`\|\beta\| \le R`. The
    rest is as for `exact_risk`.

    Examples
    --------
    >>> bound = truncated_risk_bound([1], [1], 1, 100, 1, score_bound=1, radius=1, d=0.5)
    >>> print(f"{bound:.4f}")
    0.0200
    """
    tail, sizes, variances = _compute_risk_terms(
        scales, coefficients, sigma, size, estimator
    )
    # The upper limits keep the squares finite.
    z = validate_real("score_bound", score_bound, highest=1e100)
    radius = validate_real("radius", radius, highest=1e150)
    norm = math.hypot(*coefficients)
    check_hypothesis(z >= 1, "score_bound must be at least 1", z)
    requirement = f"radius must be at least the slope's norm {norm:g}"
    check_hypothesis(radius >= norm * (1 - ROUNDING), requirement, radius)
    failure = sum(chernoff_lower_tail(d, m, z**2 * m, n) for m in sizes)
    risk = tail + variances.sum() / (n * (1 - d)) + 4 * radius**2 * failure
    return float(check_overflow(risk))


@validate_arguments
@np.errstate(over="ignore")
def condition_bound(
    s: NonNegative, size: Count, d: Probability, spread: Finite = 1
) -> float:
    r"""Bound the sum of the blocks' condition numbers by :math:`q^2 4^s L (1+d)/(1-d)`.

    The numbers :math:`j^s \xi_j` differ by at most the factor q, the `spread`, and the
    Gram matrix of the :math:`Z_j` in each block is within `d` of the identity.

    Examples
    --------
    >>> condition_bound(2, 64, 0.5)
    288.0
    """
    check_hypothesis(spread >= 1, "spread must be at least 1", spread)
    per_block = np.square(spread * np.exp2(s)) * (1 + d) / (1 - d)
    return float(check_overflow(per_block * len(dyadic_blocks(size))))


@validate_arguments
@np.errstate(over="ignore")
def oracle_error_bound(
    least_eigenvalues: PositiveArray,
    size: Count,
    tau: float,
    n: int,
    delta: Probability,
) -> float:
    r"""Bound the oracle's squared error less T, with probability 1 - `delta`.

    .. math:: \frac{\tau^2}{n} \sum_k
              \frac{(\sqrt{m_k} + \sqrt{2\log(L/\delta)})^2}{\lambda_{\min}(G_k)}

    The curves are held fixed, :math:`G_k` is the Gram matrix of a block's scores over n,
    and the noise is `tau`-sub-Gaussian.

    Examples
    --------
    >>> print(f"{oracle_error_bound([1], 1, 1, 100, np.exp(-2)):.4f}")
    0.0900
    """
    sizes = [block.stop - block.start for block in dyadic_blocks(size)]
    if least_eigenvalues.shape != (len(sizes),):
        raise ValueError(
            f"least_eigenvalues must have one value for each of {len(sizes)} blocks; "
            f"got shape {least_eigenvalues.shape}"
        )
    n = validate_integer("n", n, max(sizes))
    radii = sub_gaussian_radius(np.sqrt(sizes), 1, tau, delta / len(sizes))
    return float(check_overflow(np.sum((radii / np.sqrt(least_eigenvalues)) ** 2) / n))
