r"""Error bounds for kernel ridge regression without an intercept.

The design law :math:`\rho` is any law on a compact metric space. Norms are those of
:math:`L^2(\rho)`, and the :math:`\mu_k` are the eigenvalues of its covariance operator; for
the uniform law on [-1, 1], they are half those for dx. The kernel is continuous, with
:math:`K(x, x) \le K_{\max}`, called `k_max`. The regression function satisfies the source
condition :math:`\sum_k f_k^2 / \mu_k^{2r} \le R^2`, with :math:`0 < r \le 1`
and R the `radius`.
"""

import math

import numpy as np

from ..numerics.arguments import check_finite, validate_real
from ._types import Count, NonNegative, NonNegativeArray, Positive, Probability
from ._validation import ROUNDING, check_hypothesis, validate_arguments

_MAX_ADDEND = 1e290  # adding less than this to a double cannot overflow


def _compute_log_ratio(numerator: float, delta: float) -> float:
    """Return log(`numerator` / `delta`), even where the quotient would overflow."""
    return math.log(numerator) - math.log(delta)


@validate_arguments
def effective_dimension(eigenvalues: NonNegativeArray, penalty: Positive) -> float:
    r"""Return :math:`d(\lambda) = \sum_k \mu_k / (\mu_k + \lambda)`.

    Examples
    --------
    >>> effective_dimension([3, 1, 0], 1)
    1.25
    """
    if penalty > _MAX_ADDEND:
        eigenvalues, penalty = eigenvalues / 2, penalty / 2
    return float(np.sum(eigenvalues / (eigenvalues + penalty)))


@validate_arguments
def source_bias(r: float, radius: NonNegative, penalty: Positive) -> float:
    r"""Bound the error :math:`\|f_\lambda - f\|_\rho` with unlimited data by :math:`\lambda^r R`.

    Examples
    --------
    >>> source_bias(0.5, 3, 0.25)
    1.5
    """
    return penalty ** validate_real("r", r, above=0, highest=1) * radius


@validate_arguments
def bernstein_radius(
    bound: Positive, spread: NonNegative, n: Count, delta: Probability
) -> float:
    r"""Bound the norm of a mean of independent centred vectors, with probability 1 - `delta`.

    If their norms are at most b = `bound`, with root mean square at most v = `spread`, it is

    .. math:: v (1 + 2 \sqrt L) / \sqrt n + 2 b L / n, \qquad L = \log(1 / \delta).

    Examples
    --------
    >>> print(f"{bernstein_radius(2, 1, 100, 1 / math.e):.2f}")
    0.34
    """
    L = -math.log(delta)
    return spread * ((1 + 2 * math.sqrt(L)) / math.sqrt(n)) + bound * (2 * L / n)


@validate_arguments
def any_penalty_error(
    k_max: Positive,
    response_bound: Positive,
    r: float,
    radius: float,
    penalty: Positive,
    n: Count,
    delta: Probability,
) -> float:
    r"""Bound :math:`\|\hat f - f\|_\rho` with probability 1 - `delta`, by

    .. math:: \frac{M K_{\max}}{\lambda \sqrt n}
              \bigl(1 + \sqrt{2 \log(1 / \delta)}\bigr) + \lambda^r R.

    M, the `response_bound`, must bound the responses and not only the regression function.

    Examples
    --------
    >>> print(f"{any_penalty_error(1, 1, 1, 3, 1, 100, 1 / math.e**2):.1f}")
    3.3
    """
    factor = (1 + math.sqrt(-2 * math.log(delta))) / math.sqrt(n)
    deviation = response_bound * factor * (k_max / penalty)
    return deviation + source_bias(r, radius, penalty)


@validate_arguments
def smallest_penalty(k_max: Positive, n: Count, delta: Probability) -> float:
    r"""Return :math:`8 K_{\max} \log(4 / \delta) / \sqrt n`, where `large_penalty_error` starts.

    Examples
    --------
    >>> print(f"{smallest_penalty(1, 100, 4 / math.e**2):.1f}")
    1.6
    """
    return k_max * (8 * _compute_log_ratio(4, delta) / math.sqrt(n))


@validate_arguments
def large_penalty_error(
    k_max: Positive,
    response_bound: Positive,
    r: float,
    radius: float,
    penalty: Positive,
    n: Count,
    delta: Probability,
) -> float:
    r"""Bound :math:`\|\hat f - f\|_\rho` with probability 1 - `delta`, by

    .. math:: 8 M \log(4 / \delta) \sqrt{K_{\max} / (n \lambda)} + \lambda^r R.

    M, the `response_bound`, must bound the responses and not only the regression function.
    The `penalty` must be at least `smallest_penalty`.

    Examples
    --------
    >>> print(f"{large_penalty_error(1, 1, 0.5, 3, 4, 100, 4 / math.e**2):.1f}")
    6.8
    """
    bias = source_bias(r, radius, penalty)
    min_penalty = smallest_penalty(k_max, n, delta)
    requirement = f"penalty must be at least smallest_penalty = {min_penalty:g}"
    check_hypothesis(penalty >= min_penalty * (1 - ROUNDING), requirement, penalty)
    factor = 8 * _compute_log_ratio(4, delta) * math.sqrt(k_max / penalty / n)
    return response_bound * factor + bias


@validate_arguments
def bandlimited_error(
    c: Positive,
    response_bound: Positive,
    line_norm: NonNegative,
    n: Count,
    delta: Probability,
) -> float:
    r"""Bound the error in L2(-1, 1) of Sinc ridge regression at the `smallest_penalty`.

    For f of bandwidth `c` and a uniform design, with probability 1 - `delta` it is at most

    .. math:: 4 (M + \sqrt{c / \pi}\, \|f\|_{\mathbb R}) \sqrt{\log(4 / \delta)}\, n^{-1/4}.

    For any other design law on [-1, 1], this bounds :math:`\sqrt 2\, \|\hat f - f\|_\rho`.

    Examples
    --------
    >>> print(f"{bandlimited_error(math.pi, 2, 1, 16, 4 / math.e**4):.1f}")
    12.0
    """
    factor = 4 * math.sqrt(_compute_log_ratio(4, delta) / math.sqrt(n))
    return (response_bound + math.sqrt(c / math.pi) * line_norm) * factor


@validate_arguments
def root_mean_square_error(
    k_max: Positive,
    sigma: NonNegative,
    r: float,
    radius: float,
    dimension: NonNegative,
    penalty: Positive,
    n: Count,
) -> float:
    r"""Bound the root of :math:`E \|\hat f - f\|_\rho^2`, for any noise of finite variance.

    With :math:`q = K_{\max} / (n \lambda)`, and d the effective `dimension`, its square is

    .. math:: (1 + q)^2 D^2 \lambda^{2r} R^2 + (1 + q) \sigma^2 d / n,

    where D is 1 if `r` is at most 1/2, and :math:`1 + \sqrt q / 2` otherwise. The noise may be
    heteroscedastic, if `sigma` bounds its standard deviation at every x.

    Examples
    --------
    >>> print(f"{root_mean_square_error(1, 1, 0.5, 1, 6, 0.01, 100):.1f}")
    0.4
    """
    bias = source_bias(r, radius, penalty)
    q = k_max / n / penalty
    check_finite(
        "penalty", np.array(q), "is too small: k_max / penalty overflows", penalty
    )
    if r > 0.5:
        bias *= 1 + math.sqrt(q) / 2
    noise = sigma * math.sqrt(dimension / n)
    return math.hypot((1 + q) * bias, math.sqrt(1 + q) * noise)


@validate_arguments
def polynomial_rate(
    k_max: Positive,
    sigma: NonNegative,
    r: float,
    radius: float,
    scale: Positive,
    decay: float,
    n: Count,
) -> tuple[float, float]:
    r"""Return a penalty, and a bound on the root of :math:`E \|\hat f - f\|_\rho^2` there.

    If :math:`\mu_k \le b (k + 1)^{-\alpha}`, with b the `scale` and :math:`\alpha > 1` the
    `decay`, the penalty is :math:`K_{\max} n^{-\alpha / (2 \alpha r + 1)}` and the bound is

    .. math:: \Bigl(9 K_{\max}^{2r} R^2 + \frac{2 \alpha \sigma^2}{\alpha - 1}
              (b / K_{\max})^{1 / \alpha}\Bigr)^{1/2} n^{-\alpha r / (2 \alpha r + 1)}.

    `r` must be at least :math:`(\alpha - 1) / (2 \alpha)`.

    Examples
    --------
    >>> print(np.round(polynomial_rate(1, 2, 0.5, 1, 1, 2, 1000), 12))
    [0.01 0.5 ]
    """
    alpha = validate_real("decay", decay, above=1)
    r = validate_real("r", r, above=0, highest=1)
    min_r = (1 - 1 / alpha) / 2
    requirement = f"r must be at least (decay - 1) / (2 decay) = {min_r:g}"
    check_hypothesis(r >= min_r * (1 - ROUNDING), requirement, r)
    penalty = k_max * math.pow(n, -1 / (2 * r + 1 / alpha))
    dimension = alpha / (alpha - 1) * math.pow(scale / penalty, 1 / alpha)
    noise = sigma * math.sqrt(2 * dimension / n)
    return penalty, math.hypot(3 * source_bias(r, radius, penalty), noise)
