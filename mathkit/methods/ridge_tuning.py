"""The automatic bandwidth of ridge regression with the Sinc kernel.

One bandwidth cannot suit both the bulk and the tail of a skewed design. So where x is
clearly not uniform, the kernel is also tried on its smoothed ranks.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ..data.transport import Transport
from ..numerics.arguments import Array, Mask
from ..numerics.basis import make_univariate_basis
from ..numerics.kernels import MAX_BANDWIDTH, SincKernel
from ..numerics.moments import Moments, compute_moments
from ..numerics.ridge_systems import FeatureSystem, RidgePath, compute_ridge_path
from ..results.curve import FittedCurve
from ..results.ridge import RidgeResult
from ..results.state import FitState
from . import ridge
from .bandwidth_search import minimize_over_bandwidths
from .degree_selection import compute_residual_variances, find_max_degree
from .least_squares import fit_nested
from .targets import RANK_RISK_RATIO, make_target, measure_frequency
from .tuning import MAX_STREAMED_BANDWIDTH, TuningData, tune

_FIRST_BANDWIDTH = 32  # the moments for it serve all smaller ones, and most curves
# In its place, if no test of the residuals will look for finer detail.
_WIDE_BANDWIDTH = 128
_GUESS_PENALTY = 2  # in deviance for each degree, beyond the 1 in an unbiased variance
_RANK_DEVIANCE = 6  # the gain that makes it worth leaving the axis of x


def _prepare_systems(
    data: TuningData, transport: Transport | None, has_intercept: bool
) -> Callable[[float], FeatureSystem]:
    """Return a function from a bandwidth to its system, which reads the rows seldom."""
    source = data.transport_source(transport)

    @cache
    def get_moments(bandwidth: float) -> Moments:
        kernel = SincKernel(bandwidth)
        moments = (
            source
            if isinstance(source, Moments)
            else compute_moments(source, kernel.degree, kernel.product_degree)
        )
        return moments if has_intercept else moments.shift_y(data.y_offset)

    def make_system(bandwidth: float) -> FeatureSystem:
        factor = 2 ** max(np.ceil(np.log2(bandwidth / _FIRST_BANDWIDTH)), 0)
        moments = get_moments(min(factor * _FIRST_BANDWIDTH, MAX_BANDWIDTH))
        return FeatureSystem(SincKernel(bandwidth), moments, has_intercept)

    return make_system


def _list_transports(data: TuningData) -> list[Transport | None]:
    if len(data.distinct_x) < 3 or data.smooth_cdf.is_linear:
        return [None]
    return [None, Transport((data.smooth_cdf,), 0, 0)]


def _find_max_bandwidth(data: TuningData) -> float:
    """Return the limit, or a bandwidth with about three points in each cycle."""
    limit = (
        MAX_STREAMED_BANDWIDTH if isinstance(data.source, Moments) else MAX_BANDWIDTH
    )
    return min(limit, len(data.distinct_x))


@np.errstate(divide="ignore", invalid="ignore")  # a given penalty may be 0
def _compute_path(system: FeatureSystem, penalties: Array | None) -> RidgePath:
    return compute_ridge_path(
        system, ridge.list_penalties(system) if penalties is None else penalties
    )


def _evaluate_path(
    data: TuningData, system: FeatureSystem, path: RidgePath, x: Array, response: int
) -> tuple[Array, Mask]:
    """Return the curve of each penalty at `x`, less the offset, and which are plausible."""
    features = system.compute_root(system.spectrum.vectors, 0, x).T
    level = (
        system.centered.y_mean[response]
        - (not system.has_intercept) * data.y_offset[response]
    )
    curves = path.inverse * system.spectrum.projections[:, response] @ features + level
    variances = path.gcv[:, response] * (path.inverse @ features**2).max(axis=1)
    return curves, data.mark_plausible(curves, variances, response)


def _solve(
    data: TuningData,
    system: FeatureSystem,
    transport: Transport | None,
    penalties: Array,
) -> RidgeResult:
    y_offset = system.has_intercept * data.y_offset
    return replace(
        ridge.solve_ridge(system, penalties, y_offset, data.known_sigma),
        transport=transport,
    )


def _guess_bandwidth(
    data: TuningData, make_system: Callable[[float], FeatureSystem]
) -> float:
    """Return half the degree that a polynomial needs at the data, stable or not.

    Below the curve's frequency the likelihood is flat, so a search must not start there.
    """
    system = make_system(_WIDE_BANDWIDTH if data.is_white else _FIRST_BANDWIDTH)
    n = system.weight_sum
    basis = make_univariate_basis(find_max_degree(n, system.kernel.degree), 0, 0)
    variances = compute_residual_variances(
        fit_nested(basis, system.moments), data.min_variance
    )
    scores = n * np.log(variances) + _GUESS_PENALTY * np.arange(len(variances))[:, None]
    return scores.argmin(axis=0).max() / 2


def _fit_by_likelihood(
    data: TuningData, has_intercept: bool, penalties: Array | None
) -> RidgeResult:
    """Choose the bandwidth by marginal likelihood, and then any penalty by GCV."""

    def search(
        transport: Transport | None,
    ) -> tuple[float, FeatureSystem, Transport | None]:
        make_system = _prepare_systems(data, transport, has_intercept)
        start = _guess_bandwidth(data, make_system)

        def evaluate(bandwidth: float) -> tuple[float, FeatureSystem]:
            system = make_system(bandwidth)
            path = _compute_path(system, penalties)
            deviance = ridge.compute_deviance(system, path)
            if penalties is not None:
                return float(deviance.trace()), system
            deviance = np.where(
                ridge.mark_enough_residuals(system, path), deviance, np.inf
            )
            return deviance.min(axis=0).sum(), system

        deviance, system = minimize_over_bandwidths(
            evaluate, start, _find_max_bandwidth(data)
        )
        return deviance + _RANK_DEVIANCE * bool(transport), system, transport

    _, system, transport = min(
        map(search, _list_transports(data)), key=lambda item: item[0]
    )
    if penalties is None:
        curve, path = ridge.compute_gcv_curve(system), _compute_path(system, None)
        x = data.make_probes(system.kernel.degree)
        x = transport(x) if transport else x
        for j, admissible in enumerate(curve.admissible.T):
            admissible &= _evaluate_path(data, system, path, x, j)[1]
        penalties = ridge.select_penalties(curve)
    return _solve(data, system, transport, penalties)


def _fit_nearest(
    data: TuningData, curve: FittedCurve, has_intercept: bool, penalties: Array | None
) -> RidgeResult:
    transports = _list_transports(data)
    tops = [
        min(measure_frequency(data, curve, bool(t)), _find_max_bandwidth(data))
        for t in transports
    ]
    target = make_target(data, curve, int(min(tops)))

    def search(transport: Transport | None, top: float) -> tuple[float, RidgeResult]:
        make_system = _prepare_systems(data, transport, has_intercept)
        x = transport(target.x) if transport else target.x

        def evaluate(bandwidth: float) -> tuple[float, tuple[FeatureSystem, Array]]:
            system = make_system(bandwidth)
            path = _compute_path(system, penalties)
            risks = np.empty_like(path.rss)
            for j in range(risks.shape[1]):
                curves, is_plausible = _evaluate_path(data, system, path, x, j)
                risks[:, j] = target.compute_risks(curves, path.dof, j)
                if penalties is None:
                    risks[
                        ~(
                            is_plausible
                            & ridge.mark_enough_residuals(system, path)[:, 0]
                        ),
                        j,
                    ] = np.inf
            if penalties is not None:
                return np.log(risks.diagonal()).mean(), (system, penalties)
            # Of penalties that tie, the largest is the safest.
            chosen = ridge.list_penalties(system)[::-1][risks[::-1].argmin(axis=0)]
            return np.log(risks.min(axis=0)).mean(), (system, chosen)

        highest = min(2 * top + _FIRST_BANDWIDTH, _find_max_bandwidth(data))
        score, (system, chosen) = minimize_over_bandwidths(evaluate, top / 2, highest)
        return score - np.log(RANK_RISK_RATIO) * bool(transport), _solve(
            data, system, transport, chosen
        )

    return min(map(search, transports, tops), key=lambda item: item[0])[1]


def tune_ridge(
    data: TuningData, has_intercept: bool, penalties: Array | None
) -> FitState:
    """Choose the bandwidth, and the `penalties` unless they are given."""
    first_result = _fit_by_likelihood(data, has_intercept, penalties)
    return tune(
        data,
        first_result,
        lambda curve: _fit_nearest(data, curve, has_intercept, penalties),
    )
