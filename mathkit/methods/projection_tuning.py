"""The automatic degree or bandwidth of a projection.

Its error includes that of the quadrature over the design, which the residuals of a wiggly
fit understate. So it takes the size whose curve is nearest to a pilot: the automatic
polynomial, or its reference.
"""

from typing import Any

import numpy as np

from ..numerics.arguments import Array
from ..numerics.chebyshev import sum_series
from ..numerics.jacobi import build_legendre_to_chebyshev
from ..numerics.kernels import (
    MAX_BANDWIDTH,
    MAX_DEGREE,
    Kernel,
    LegendreKernel,
    SincKernel,
)
from ..numerics.moments import Moments, build_gram
from ..results.projection import ProjectionResult
from ..results.state import FitState
from .bandwidth_search import minimize_over_bandwidths
from .polynomial_tuning import fit_by_score
from .projection import compute_spacing_moments
from .targets import Target, make_target, measure_frequency
from .tuning import MAX_STREAMED_BANDWIDTH, TuningData, add_references

_HEADROOM = 1.5  # times the pilot's highest frequency: the largest size that is tried
_MIN_SIZE = 8  # added to that
_TIE_TOLERANCE = 1e-6  # of the least risk: the smallest degree within it is taken


def _score(data: TuningData, target: Target, curves: Array, dofs: Any) -> Array:
    """Return the mean log risk of each of the `curves`, or infinity if it is implausible."""
    scores = np.zeros(len(curves))
    for j in range(curves.shape[2]):
        risks = target.compute_risks(curves[..., j], dofs, j)
        scores += np.where(
            data.mark_plausible(curves[..., j], risks, j), np.log(risks), np.inf
        )
    return scores / curves.shape[2]


def _select_degree(
    data: TuningData, target: Target, response: Array, trend: Array
) -> Kernel:
    conversion = build_legendre_to_chebyshev(len(response) - 1)
    terms = (
        sum_series(conversion.T, target.x).T[..., None]
        * (conversion @ response)[:, None]
    )
    scores = _score(data, target, terms.cumsum(axis=0) + trend, np.arange(len(terms)))
    return LegendreKernel(int(np.argmax(scores <= scores.min() + _TIE_TOLERANCE)))


def _select_bandwidth(
    data: TuningData, target: Target, response: Array, trend: Array, highest: float
) -> Kernel:
    def evaluate(bandwidth: float) -> tuple[float, Kernel]:
        kernel = SincKernel(bandwidth)
        curve = kernel.evaluate_sum(response[: kernel.degree + 1], target.x) + trend
        return _score(data, target, curve[None], kernel.trace)[0], kernel

    return minimize_over_bandwidths(evaluate, highest / 4, highest)[1]


def tune_projection(
    data: TuningData, weighted: Moments | None, is_sinc: bool, has_intercept: bool
) -> FitState:
    """Project the `weighted` moments, or else those by spacing, at the best size."""
    pilot = add_references(data, fit_by_score(data))
    size = _HEADROOM * measure_frequency(data, pilot.curve, False) + _MIN_SIZE
    if is_sinc:  # the ends of the domain call for more than the curve does
        size = min(
            2 * size, MAX_BANDWIDTH if weighted is None else MAX_STREAMED_BANDWIDTH
        )
    degree = SincKernel(size).degree if is_sinc else min(int(size), MAX_DEGREE)
    moments = weighted or compute_spacing_moments(data.groups, degree)
    degree = min(degree, len(moments.response) - 1)
    target = make_target(data, pilot.curve, degree)
    # The line that is subtracted, less the offset.
    line = np.array([(has_intercept - 1) * data.y_offset, np.zeros_like(data.y_offset)])
    if is_sinc and has_intercept:
        # The Sinc kernel halves y at the ends, which does no harm if y is zero there.
        ends = pilot.curve.compute_best_estimate(np.array([-1.0, 1]))[0] - data.y_offset
        line = np.array([[0.5, 0.5], [-0.5, 0.5]]) @ ends
    products = build_gram(moments.design, degree + 1)[:, :2]
    response = 2 * (moments.response[: degree + 1] - products @ line)
    trend = sum_series(line, target.x)
    if is_sinc:
        kernel = _select_bandwidth(data, target, response, trend, size)
    else:
        kernel = _select_degree(data, target, response, trend)
    intercept, slope = data.y_offset + line[0], line[1] if is_sinc else None
    result = ProjectionResult(
        kernel, response[: kernel.degree + 1].copy(), intercept, slope, pilot.result
    )
    assert pilot.tuning is not None
    return data.make_state(result, pilot.tuning.references)
