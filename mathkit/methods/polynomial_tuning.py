"""The automatic polynomial in one variable: its degree, and whether it is one in x.

Past degree 2 sqrt(n) or so, and sooner on a skewed design or in a gap, a polynomial in x
swings between the points. One in the smoothed ranks of x, moved to the arcsine law, is a
cosine series in those ranks and stays stable to a far higher degree. Both compete.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.transport import Transport
from ..numerics.arguments import Array, Mask
from ..numerics.basis import make_univariate_basis
from ..numerics.kernels import MAX_DEGREE
from ..numerics.moments import Moments
from ..results.curve import FittedCurve
from ..results.polynomial import PolynomialResult
from ..results.state import FitState
from .degree_selection import (
    MAX_TAME_DEGREE,
    compute_degree_scores,
    compute_residual_variances,
    find_max_degree,
    select_univariate_degree,
)
from .least_squares import NestedFit, Selection, build_result, fit_nested
from .targets import RANK_RISK_RATIO, make_target, measure_frequency
from .tuning import STREAMED_DEGREE, TuningData, tune

_ARCSINE = (-0.5, -0.5)
# Finer detail shows in the test of the residuals, so the second is for when none is made.
_FIRST_DEGREES = (40, 200)
_MAX_VARIANCE_INFLATION = 2  # against a design of the right law, for a stable fit
_HEADROOM = 1.25  # times the degree: how far a search should be able to look
_MAX_FREE_LEVERAGE = 0.5  # past it there, the design limits the degree
_DEGREE_MARGIN = 8  # added to the degree that a reference calls for
_CHANCE_SCORE = 6  # over n: a difference in log error that chance explains


class _Choice(NamedTuple):
    """A `selection` after any `transport`, with the estimated error of each response."""

    selection: Selection
    transport: Transport | None
    errors: Array


def build_selected_result(
    selection: Selection, y_offset: Array, known_sigma: float | None
) -> PolynomialResult:
    """As `build_result`, counting every degree that y could have led to, in x or in ranks."""
    count = 2 * min(round(selection.fit.source.weight_sum), MAX_DEGREE + 1)
    return replace(
        build_result(selection, y_offset, known_sigma), candidate_count=count
    )


def _get_degree_limit(data: TuningData) -> int:
    return STREAMED_DEGREE if isinstance(data.source, Moments) else MAX_DEGREE


def _evaluate_degrees(
    data: TuningData, fit: NestedFit, x: Array
) -> Iterator[tuple[Array, Mask]]:
    """For each response, yield the curve of each degree at `x`, and which are plausible."""
    q = fit.basis.evaluate(fit.factorization.inverse, x).T
    variances = compute_residual_variances(fit, data.min_variance)
    variances *= np.cumsum(q**2, axis=0).max(axis=1, keepdims=True)
    for j, z in enumerate(fit.factorization.z.T):
        curves = np.cumsum(q * z[:, None], axis=0)
        yield curves, data.mark_plausible(curves, variances[:, j], j)


def _choose_by_score(
    data: TuningData, transport: Transport | None, exponents: tuple[float, float]
) -> _Choice:
    """Minimise the score among the plausible degrees. The errors are those at the data."""
    source, limit = data.transport_source(transport), _get_degree_limit(data)
    fit, degrees = select_univariate_degree(
        source, *exponents, data.min_variance, limit, _FIRST_DEGREES[data.is_white]
    )
    scores = compute_degree_scores(fit, data.min_variance)
    x = data.make_probes(int(degrees.max()))
    x = transport(x) if transport else x
    lower = fit.truncate(int(degrees.max()) + 1)
    for j, (_, is_plausible) in enumerate(_evaluate_degrees(data, lower, x)):
        degrees[j] = np.where(
            is_plausible, scores[: len(is_plausible), j], np.inf
        ).argmin()
    variances = compute_residual_variances(fit, data.min_variance)
    errors = variances[degrees, np.arange(len(degrees))] * (
        1 + (degrees + 1) / source.weight_sum
    )
    return _Choice(Selection(fit, degrees), transport, errors)


def _is_stable(fit: NestedFit, degree: int) -> bool:
    traces = fit.compute_traces()
    return degree < len(traces) and traces[degree] < _MAX_VARIANCE_INFLATION * (
        degree + 1
    )


def _make_rank_transport(data: TuningData) -> Transport:
    return Transport((data.smooth_cdf,), *_ARCSINE)


def _build(data: TuningData, choice: _Choice) -> PolynomialResult:
    result = build_selected_result(choice.selection, data.y_offset, data.known_sigma)
    return replace(result, transport=choice.transport)


def fit_by_score(
    data: TuningData,
    exponents: tuple[float, float] = (0, 0),
    may_use_ranks: bool = True,
) -> PolynomialResult:
    """Choose as if the noise were white. Ranks are tried if the design limits the degree."""
    direct = _choose_by_score(data, None, exponents)
    fit, degree = direct.selection.fit, int(direct.selection.degrees.max())
    larger = fit.truncate(int(_HEADROOM * degree) + 3)
    leverages = larger.basis.sum_squares(
        larger.factorization.inverse, data.make_probes(degree)
    )
    is_free = leverages.max() < _MAX_FREE_LEVERAGE
    if not may_use_ranks or len(data.distinct_x) < 3 or is_free:
        return _build(data, direct)
    ranked = _choose_by_score(data, _make_rank_transport(data), _ARCSINE)
    # Within chance, a polynomial in x is kept unless it could swing.
    sign = -1 if degree <= MAX_TAME_DEGREE or _is_stable(fit, degree) else 1
    margin = sign * _CHANCE_SCORE / fit.source.weight_sum
    prefers_ranks = np.mean(np.log(ranked.errors / direct.errors)) < margin
    return _build(data, ranked if prefers_ranks else direct)


def _fit_nearest(
    data: TuningData,
    curve: FittedCurve,
    exponents: tuple[float, float],
    may_use_ranks: bool,
) -> PolynomialResult:
    limit = find_max_degree(data.source.weight_sum, _get_degree_limit(data))
    degrees = [
        min(
            int(_HEADROOM * measure_frequency(data, curve, uses_ranks))
            + _DEGREE_MARGIN,
            limit,
        )
        for uses_ranks in (False, True)[: 1 + may_use_ranks]
    ]
    target = make_target(data, curve, min(degrees))

    def choose(degree: int, transport: Transport | None) -> _Choice:
        basis = make_univariate_basis(degree, *(_ARCSINE if transport else exponents))
        fit = fit_nested(basis, data.transport_source(transport))
        x = transport(target.x) if transport else target.x
        risks = np.empty((fit.basis.size, len(data.y_offset)))
        for j, (curves, is_plausible) in enumerate(_evaluate_degrees(data, fit, x)):
            risks[:, j] = np.where(
                is_plausible, target.compute_risks(curves, fit.basis.sizes, j), np.inf
            )
        return _Choice(
            Selection(fit, risks.argmin(axis=0)), transport, risks.min(axis=0)
        )

    best = choose(degrees[0], None)
    if may_use_ranks:
        ranked = choose(degrees[1], _make_rank_transport(data))
        if np.mean(np.log(ranked.errors / best.errors)) < np.log(RANK_RISK_RATIO):
            best = ranked
    return _build(data, best)


def tune_polynomial(
    data: TuningData,
    exponents: tuple[float, float] = (0, 0),
    may_use_ranks: bool = True,
) -> FitState:
    first_result = fit_by_score(data, exponents, may_use_ranks)
    return tune(
        data,
        first_result,
        lambda curve: _fit_nearest(data, curve, exponents, may_use_ranks),
    )
