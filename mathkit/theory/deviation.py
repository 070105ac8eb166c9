r"""Error bounds for the estimator :math:`\hat f = \frac2n \sum_i Y_i K(X_i, \cdot)`.

The design is uniform on [-1, 1]. The deviation bounds hold for any kernel whose operator
has norm at most 1. They see it through `k_star`, the largest :math:`\|K(x, \cdot)\|`: this
is :math:`(N + 1) / \sqrt2` for Legendre, and at most :math:`\sqrt{c / \pi}` for Sinc.
"""

import math
from typing import Any

from ._types import Count, NonNegative, NonNegativeArray, Positive, Probability
from ._validation import validate_arguments


@validate_arguments
def bounded_deviation(
    k_star: Positive,
    sup_norm: NonNegative,
    norm: NonNegative,
    epsilon: NonNegativeArray,
    n: Count,
    delta: Probability,
) -> Any:
    r"""Bound :math:`\|\hat f - E \hat f\|` with probability 1 - `delta`, by

    .. math:: 2 \sqrt2\, k_* (\|f\|_\infty + \varepsilon) \sqrt{\log(2 / \delta) / n}.

    Parameters
    ----------
    k_star : float
    sup_norm : float
        The supremum of the absolute value of f.
    norm : float
        The norm of f in L2(-1, 1). The bound does not depend on it; the parameter remains
        so that positional calls stay valid.
    epsilon : array_like
        A number that the size of the noise never exceeds. For symmetric noise, and not in
        general, the largest size in the sample will do: pass one for each sample.
    n : int
    delta : float

    Examples
    --------
    >>> bounded_deviation(0.5**0.5, 0, 0, [1, 3], 100, 2 / math.e)
    array([0.2, 0.6])
    """
    largest_term = 2 * k_star * (sup_norm + epsilon)
    return largest_term * math.sqrt(2 * (math.log(2) - math.log(delta)) / n)


@validate_arguments
def sub_gaussian_deviation(
    k_star: Positive,
    sup_norm: NonNegative,
    tau: NonNegative,
    n: Count,
    delta: Probability,
) -> float:
    r"""Bound :math:`\|\hat f - E \hat f\|` with probability 1 - `delta`, by

    .. math:: 2 k_* (\|f\|_\infty + \tau) \bigl(1 + \sqrt{2 \log(2 / \delta)}\bigr) / \sqrt n,

    for noise that is sub-Gaussian with parameter `tau`.

    Examples
    --------
    >>> print(f"{sub_gaussian_deviation(21 / 2**0.5, 1, 0.1, 1000, 0.05):.2f}")
    3.84
    """
    mean_bound = 2 * k_star * (sup_norm + tau) / math.sqrt(n)
    return mean_bound * (1 + math.sqrt(2 * (math.log(2) - math.log(delta))))


@validate_arguments
def smooth_rate(
    s: Positive,
    radius: NonNegative,
    sup_norm: NonNegative,
    sigma: NonNegative,
    n: Count,
) -> tuple[int, float]:
    r"""Return a degree for the Legendre estimator, and a bound on its root-MISE.

    If :math:`\|f - \pi_N f\| \le R (N + 1)^{-s}` for every N, with R the `radius`, then
    :math:`N + 1 = \lceil n^{1 / (2s + 1)} \rceil` gives a root-MISE of at most

    .. math:: \sqrt{R^2 + 4 \|f\|_\infty^2 + 4 \sigma^2}\; n^{-s / (2s + 1)}.

    Examples
    --------
    >>> smooth_rate(0.5, 3, 2, 0, 10_000)
    (99, 0.5)
    """
    power = 1 / (2 * s + 1)
    constant = math.hypot(radius, 2 * sup_norm, 2 * sigma)
    # Rounding must not lift an exact root, such as 3125 ** (1 / 5), to the next integer.
    dimension = math.ceil(n**power * (1 - 1e-14))
    return dimension - 1, constant * n ** ((power - 1) / 2)


@validate_arguments
def bandlimited_rate(
    c: Positive,
    line_norm: NonNegative,
    sup_norm: NonNegative,
    sigma: NonNegative,
    n: Count,
) -> tuple[int, float]:
    r"""Return a degree for the Legendre estimator, and a bound on its root-MISE.

    If f has bandwidth `c` and norm `line_norm` in :math:`L^2(\mathbb R)`, then
    :math:`N + 1 = \lceil (ec + \log n) / 2 \rceil` gives a MISE of at most

    .. math:: \frac1n \Bigl(\frac{\|f\|_{\mathbb R}^2}{\pi c (e^2 - 1)}
              + (ec + \log n + 2)(\|f\|_\infty^2 + \sigma^2)\Bigr).

    Examples
    --------
    >>> degree, bound = bandlimited_rate(20, (math.pi / 20) ** 0.5, 1, 0.1, 1000)
    >>> print(f"{degree} {bound:.3f}")
    30 0.253
    """
    twice_dimension = math.e * c + math.log(n)
    bias = line_norm / math.sqrt(math.pi * c * math.expm1(2))
    deviation = math.sqrt(twice_dimension + 2) * math.hypot(sup_norm, sigma)
    degree = math.ceil(twice_dimension / 2) - 1
    return degree, math.hypot(bias, deviation) / math.sqrt(n)
