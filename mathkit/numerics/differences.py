"""Derivatives of a smooth function by finite differences."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from .arguments import Array

_STENCIL = np.arange(-3.0, 4)  # exact to degree 6
_LAGRANGE_BASIS = np.linalg.inv(np.vander(_STENCIL, increasing=True))
# Of the truncation error, at the least, for derivatives up to the fourth.
_ERROR_ORDER = 4


def differentiate(
    function: Callable[[Array], Array],
    x: Array,
    order: int,
    lengths: Array,
    limits: tuple[float, float],
) -> Array:
    """Return a derivative of each column of `function`, which is constant beyond `limits`.

    The function changes appreciably over the `lengths`, one for each x. Near a limit the
    stencil is one-sided.
    """
    # This step balances truncation error against rounding error.
    steps = lengths * np.finfo(float).eps ** (1 / (order + _ERROR_ORDER))
    margins = _STENCIL[-1] * steps
    centers = x.clip(limits[0] + margins, limits[1] - margins)
    inside = x.clip(*limits)
    weights = polyval((inside - centers) / steps, polyder(_LAGRANGE_BASIS, order))
    weights *= (x == inside) / steps**order
    points = centers + _STENCIL[:, None] * steps
    values = function(points.ravel()).reshape(len(_STENCIL), len(x), -1)
    return np.einsum("sn,snj->nj", weights, values - values[0])
