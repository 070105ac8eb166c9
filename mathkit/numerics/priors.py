r"""The smoother's families of priors.

Most of them put independent priors on the cosines :math:`\cos k\pi(x + L)/2L`. On an
interval [-L, L] somewhat wider than the data, that is close to a stationary Gaussian
process, whose spectrum is the list of variances. The cosines are the Chebyshev polynomials
of `cosine_variable`, so the moment engine serves for them too.

A prior is given by its *log ratios*: for each k, the logarithm of the coefficient's prior
variance over the variance with which n points could measure it. A family has two
parameters: the `peak` log ratio, and the `cutoff`, which is the k at which the ratio is 1.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .arguments import Array
from .chebyshev import build_chebyshev_rows, chebyshev_nodes, interpolate

HALF_PERIOD = 1.25  # L: the margin frees the curve's slope at the ends of the data
# Past it, the prior's precision is lost in the Gram matrix's rounding.
MAX_LOG_RATIO = 31
MIN_LOG_RATIO = -3  # a term below it is shrunk by over 95%, and is left out


def cosine_variable(x: Array) -> Array:
    """Return the t for which T_k(t) is the k-th cosine."""
    return np.cos(np.pi / (2 * HALF_PERIOD) * (x + HALF_PERIOD))


def convert_cosines(coefficients: Array, degree: int) -> Array:
    """Turn columns of coefficients of the cosines into Chebyshev series in x."""
    t = cosine_variable(chebyshev_nodes(degree))
    return interpolate(build_chebyshev_rows(t, len(coefficients) - 1).T @ coefficients)


def _compute_power_shape(power: float, k: Array, peak: float) -> Array:
    return peak * (1 - k**power)


def _compute_matern_shape(order: float, k: Array, peak: float) -> Array:
    """The Matern spectrum is proportional to (1 + (k / k0)^2)^(-order)."""
    return peak - order * np.log1p(k**2 * np.expm1(peak / order))


#: The log ratios of each family, as functions of k / cutoff and the peak.
SHAPES: dict[str, Callable[[Array, float], Array]] = {
    "bandlimited": partial(_compute_power_shape, 8),
    "Gaussian": partial(_compute_power_shape, 2),
    "Matern 7/2": partial(_compute_matern_shape, 4),
    "Matern 3/2": partial(_compute_matern_shape, 2),
    "Matern 1/2": partial(_compute_matern_shape, 1),
    "polynomial": partial(_compute_power_shape, 1),
}


def compute_precision(log_ratios: Array, observation_count: float) -> Array:
    """Return the prior precisions, over the noise's, that have these log ratios."""
    return observation_count / 2 * np.exp(-np.maximum(log_ratios, -MAX_LOG_RATIO))
