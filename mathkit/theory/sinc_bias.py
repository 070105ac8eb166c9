r"""The bias of Sinc projection, and the rates of convergence that it allows.

Norms are those of L2(-1, 1), and the design is uniform. Throughout,
:math:`J^2 = f(-1)^2 + f(1)^2` and :math:`S = \|f\|^2 + 2\sigma^2`.
"""

import math
from typing import NamedTuple

from ._types import Count, Finite, NonNegative, Positive
from ._validation import check_hypothesis, validate_arguments


class Interval(NamedTuple):
    """A lower and an upper bound on one quantity."""

    lower: float
    upper: float


class Tuning(NamedTuple):
    """A bandwidth, and the mean integrated squared error that a theorem gives for it."""

    bandwidth: float
    mise: float


@validate_arguments
def plateau_loss(c: Positive) -> float:
    r"""Bound :math:`\sum_{k \le c/3} (1 - \lambda_k)` by :math:`7 c^{-1/2} (e^2/6)^{-c/3}`.

    Examples
    --------
    >>> print(f"{plateau_loss(60):.4f}")
    0.0140
    """
    return 7 / math.sqrt(c) * math.exp(-c / 3 * (2 - math.log(6)))


@validate_arguments
def weighted_bias(
    c: Finite, s: Positive, norm: NonNegative, weighted_norm: NonNegative
) -> float:
    r"""Bound :math:`\|f - Q_c f\|` through the prolate coefficients of f, for :math:`c \ge 6`.

    .. math:: 7 c^{-1/2} (e^2/6)^{-c/3} \|f\| + \lfloor c/3 \rfloor^{-s} \|f\|_{s,c}

    The `weighted_norm` is given by
    :math:`\|f\|_{s,c}^2 = \sum_k (1 + k^2)^s \langle f, \psi_k \rangle^2`. It grows
    with c, so the bound does not tend to zero: see `weighted_floor`.

    Examples
    --------
    >>> print(f"{weighted_bias(60, 1, norm=1, weighted_norm=10):.4f}")
    0.5140
    """
    check_hypothesis(c >= 6, "c must be at least 6", c)
    return plateau_loss(c) * norm + math.pow(c // 3, -s) * weighted_norm


@validate_arguments
def weighted_floor(s: Positive, norm: Positive, moment: NonNegative) -> float:
    r"""Return a lower bound on the second term of `weighted_bias`, for every `c`.

    With `moment` equal to :math:`\|xf\|`, it is

    .. math:: \frac{\|xf\|}{2} \Bigl(\frac{\|xf\|^2}{6 \|f\|^2}\Bigr)^s.

    Examples
    --------
    >>> print(f"{weighted_floor(1, norm=2, moment=1):.5f}")
    0.02083
    """
    check_hypothesis(moment <= norm, f"moment cannot exceed the norm {norm}", moment)
    return moment / 2 * math.pow((moment / norm) ** 2 / 6, s)


@validate_arguments
def boundary_bias(
    c: Positive, left: Finite, right: Finite, slope_norm: NonNegative
) -> Interval:
    r"""Enclose :math:`\|f - Q_c f\|`, given f(-1), f(1) and :math:`\|f'\|`.

    The bias is within :math:`(4J/\pi + \|f'\|) / c` of :math:`J / \sqrt{2\pi c}`, and is
    at most :math:`(|f(-1)| + |f(1)|) / \sqrt{2\pi c} + \|f'\| / c`.

    Examples
    --------
    >>> print("{:.4f} {:.4f}".format(*boundary_bias(1000, 1, 1, slope_norm=0)))
    0.0160 0.0196
    """
    J = math.hypot(left, right)
    layer_norm = 1 / math.sqrt(2 * math.pi * c)
    remainder = 4 / math.pi * J / c + slope_norm / c
    triangle_bound = (abs(left) + abs(right)) * layer_norm + slope_norm / c
    lower = max(0.0, J * layer_norm - remainder)
    return Interval(lower, min(J * layer_norm + remainder, triangle_bound))


@validate_arguments
def variance_bounds(
    c: Positive, norm: NonNegative, sup_norm: NonNegative, sigma: NonNegative
) -> Interval:
    r"""Enclose V, which is n times the integrated variance of Sinc projection.

    .. math:: 0 \le \frac{2cS}{\pi} - V
              \le \frac4{\pi^2} (\|f\|_\infty^2 + \sigma^2)(1 + \log^+ \pi c) + \|f\|^2

    Examples
    --------
    >>> print("{:.1f} {:.1f}".format(*variance_bounds(100, 0, 0, sigma=1)))
    124.6 127.3
    """
    upper = 2 * c / math.pi * (norm**2 + 2 * sigma**2)
    lost_energy = 2 / math.pi**2 * (1 + max(0, math.log(math.pi * c)))
    deficit = 2 * (sup_norm**2 + sigma**2) * lost_energy + norm**2
    return Interval(max(0.0, upper - deficit), upper)


@validate_arguments
def smooth_rate(
    n: Count, s: Positive, seminorm: Positive, norm: Positive, sigma: NonNegative
) -> Tuning:
    r"""Return a bandwidth and a bound on its MISE, when f extended by zero is smooth.

    The `seminorm` D is the norm on the whole line of the derivative of order `s` of that
    extension. Then

    .. math:: c = (\pi s D^2 n / S)^{1/(2s+1)}, \qquad
              \mathrm{MISE} \le (2 + 1/s) \frac{cS}{\pi n}.

    Examples
    --------
    >>> print("{:.3f} {:.5f}".format(*smooth_rate(1000, 1, seminorm=1, norm=1, sigma=0)))
    14.646 0.01399
    """
    root_S = math.hypot(norm, math.sqrt(2) * sigma)
    log_ratio = math.log(seminorm) - math.log(root_S)
    c = math.exp((math.log(math.pi * s * n) + 2 * log_ratio) / (2 * s + 1))
    return Tuning(c, (2 + 1 / s) * c * root_S**2 / (math.pi * n))


@validate_arguments
def boundary_rate(
    n: Count, left: Finite, right: Finite, norm: Positive, sigma: NonNegative
) -> Tuning:
    r"""Return the best bandwidth and MISE to leading order, when f(-1) or f(1) is not 0.

    For f with a derivative in L2, as n tends to infinity,

    .. math:: c = \frac J2 \sqrt{n / S}, \qquad
              \inf_c \mathrm{MISE} \sim \frac{2J}{\pi} \sqrt{S / n}.

    Examples
    --------
    >>> print("{:.1f} {:.5f}".format(*boundary_rate(10_000, 0, 1, norm=1, sigma=0)))
    50.0 0.00637
    """
    J = math.hypot(left, right)
    if not J:
        raise ValueError("left and right are both 0, so use smooth_rate instead")
    scale = math.hypot(norm, math.sqrt(2) * sigma) / math.sqrt(n)
    return Tuning(J / (2 * scale), 2 * J * scale / math.pi)
