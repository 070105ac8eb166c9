"""Polynomial least squares on the inliers: search, then fit and test in turn."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ..data.resolution import find_robust_resolution
from ..data.sample import Sample, check_magnitude
from ..data.transforms import Interval
from ..data.transport import fit_rank_transport
from ..data.weights import Weights
from ..numerics.arguments import Array, Mask
from ..numerics.basis import make_univariate_basis
from ..numerics.chebyshev import sum_series
from ..numerics.chunks import Chunk, ChunkSource
from ..numerics.thinning import choose_ranks, index_by_rank
from ..results.polynomial import PolynomialResult, RobustResult
from ..results.state import FitState
from . import robust_search
from .degree_selection import MAX_TAME_DEGREE, select_univariate_degree
from .least_squares import build_result, fit_whole_basis
from .outlier_test import Groups, Residuals, RowTests, group_rows, run_row_tests
from .polynomial_tuning import tune_polynomial
from .robust_search import CUTOFF, RobustFit, SearchProblem, compute_consensus_score
from .tuning import read_rows

MAX_ROBUST_DEGREE = 200
_SEARCH_DEGREES = (0, 1, 2, 3, 5, 8, 12, 18, 27, 40, 60)  # in ratios of about 1.5
_CHEAP_DEGREE = 12  # searches up to the next degree after it are always made
_COEFFICIENT_PENALTY = 4  # in consensus score: twice Akaike's, as the search overfits
_RESIDUAL_CLIP = 2  # scales: outliers then make no pattern in the residuals
_MIN_CLIPPED_VARIANCE = 0.1  # keeps exact data from showing rounding error as a pattern
_MAX_ITERATIONS = 20  # two or three are usual; a variance function may need ten
_MAX_RESTORED_ITERATIONS = 3  # one to weight the rows, and two to remove gross outliers
_LEVERAGE_TOLERANCE = 5e-4  # of the total: rows with less barely move the curve
_MAX_CROWDED_IQR = 0.5  # the middle half of x then fills a quarter of the domain
_RANK_COST_MARGIN = 22  # in log likelihood: about the cost of three outliers
_HIGH_LEVERAGE = 0.5  # Huber's limit: such a row would bend the fit to itself
_MIN_REMOTE_GAP = 0.25  # of the range of x: a uniform sample of 30 seldom has one
_MAX_REMOTE_FRACTION = 0.15  # more rows are a part of the design
_GAP_CELLS = 1024  # x is binned to find the gaps, which spares a sort
_MIN_ZERO_FRACTION = 0.25  # counts with so many zeros are skewed
_MAX_OMITTED_COUNT_FRACTION = 0.05  # of their total: the bias of the mean curve
_MAX_OUTLIER = 1e130  # an outlier may be of any size, so it is clipped
_MAX_INLIER = 1e100  # data this large are not clipped, so that they are refused

Search = Callable[[SearchProblem, bool], RobustFit]


@dataclass(frozen=True)
class _Data:
    """A sample with y less its median. `copy_factor` is the fraction that are not copies."""

    x: Array
    y: Array
    weights: Weights
    copy_factor: float
    min_scale: float
    resolution: float
    groups: Groups


class _InlierFit(NamedTuple):
    """A candidate set of `inliers`, with its `cost` in log likelihood and the fit behind it."""

    result: PolynomialResult
    inliers: Mask
    leverages: Array
    tests: RowTests
    cost: float


def _find_max_degree(n: float) -> int:
    """Past this degree, a polynomial can bend to meet an outlier near an end."""
    return int(min(max(n / 4, min(1, n - 3)), 2 * np.sqrt(n), MAX_ROBUST_DEGREE))


def _list_search_degrees(sorted_x: Array, n: float, degree: int | None) -> list[int]:
    distinct_count = 1 + int(np.count_nonzero(sorted_x[1:] != sorted_x[:-1]))
    if degree is None:
        highest = min(distinct_count - 1, _find_max_degree(n), int(1.5 * np.sqrt(n)))
        highest = min(highest, _SEARCH_DEGREES[-1])
        return [d for d in _SEARCH_DEGREES if d < highest] + [highest]
    if degree >= distinct_count:
        raise ValueError(
            f"degree {degree} is too high for {distinct_count} distinct values of X. "
            f"The largest possible degree is {distinct_count - 1}"
        )
    return [degree]


def _measure_patterns(problem: SearchProblem, residuals: Array, scale: float) -> Array:
    """Return how strongly the clipped residuals follow each function of the basis.

    For noise and scattered outliers, these are about chi-squared with one degree of freedom.
    """
    clipped = (residuals / scale).clip(-_RESIDUAL_CLIP, _RESIDUAL_CLIP)
    clipped -= np.average(clipped, weights=problem.frequencies)
    variance = np.average(clipped**2, weights=problem.frequencies)
    products = problem.basis @ problem.apply_frequencies(clipped)
    return products**2 / max(variance, _MIN_CLIPPED_VARIANCE)


def _find_initial_fit(data: _Data, degree: int | None, search: Search) -> RobustFit:
    """Search a subsample at the given degree, or at several; return a Chebyshev series."""
    sorted_x = np.sort(data.x)
    degrees = _list_search_degrees(sorted_x, data.weights.observation_count, degree)
    n, frequencies = len(sorted_x), data.weights.frequencies
    ranks = {
        d: choose_ranks(n, robust_search.count_search_rows(n, d + 1)) for d in degrees
    }
    all_ranks = np.concatenate([*ranks.values()])
    find_rows = index_by_rank(data.x, data.y, sorted_x, all_ranks)

    def make_problem(degree: int) -> SearchProblem:
        rows = find_rows(ranks[degree])
        counts = None if frequencies is None else frequencies[rows]
        x, y = data.x[rows], data.y[rows]
        return robust_search.make_polynomial_problem(
            x, degree, y, counts, max(data.min_scale, data.resolution / np.sqrt(12))
        )

    # All fits are scored on the rows of the highest degree, and on one scale.
    top, top_x = make_problem(degrees[-1]), sorted_x[ranks[degrees[-1]]]
    penalty = max(_COEFFICIENT_PENALTY, np.log(len(top_x)))
    is_promising = np.ones(degrees[-1] + 1, dtype=bool)
    fits, residuals = [], []
    for d in degrees:
        if not is_promising[d]:
            continue
        problem = top if d == degrees[-1] else make_problem(d)
        fit = search(problem, 0 < d <= MAX_TAME_DEGREE)
        fits.append(fit._replace(coefficients=problem.inverse @ fit.coefficients))
        residuals.append(top.y - sum_series(fits[-1].coefficients, top_x))
        sizes = np.array([len(fit.coefficients) for fit in fits])
        scale = min(fit.scale for fit in fits)
        scores = compute_consensus_score(np.array(residuals), top.frequencies, scale)
        best = int(np.argmin(scores + penalty * sizes))
        # Akaike's rule: a degree is worth a search if it follows a pattern in the residuals.
        patterns = _measure_patterns(top, residuals[best], fits[best].scale)
        size = int(sizes[best])
        is_promising[size : len(patterns)] = np.cumsum(patterns[size:] - 2) > 0
        # A steep end has too few rows to make a pattern, so the next degree is always tried.
        is_promising[: 3 * max(_CHEAP_DEGREE, size) // 2 + 1] = True
    return fits[best]


def _fit_rows(
    data: _Data,
    rows: Mask,
    degree: int | None,
    max_degree: int,
    stds: Array | None = None,
) -> tuple[PolynomialResult, float]:
    """Fit the marked `rows`. Also return the factor by which their weights were scaled."""
    values, frequencies = data.weights.values, data.weights.frequencies
    if stds is not None:
        values = (1 if values is None else values) / stds**2
    n = float(rows.sum() if frequencies is None else frequencies[rows].sum())
    weights = None if values is None else values[rows]
    factor = data.copy_factor * (1 if weights is None else n / weights.sum())
    if factor != 1:
        weights = np.full(rows.sum(), factor) if weights is None else factor * weights
    chunk = Chunk(data.x[rows], data.y[rows][:, None], weights)
    source = ChunkSource(chunk.select, len(chunk.x), n * data.copy_factor)
    if degree is None:
        max_degree = min(max_degree, _find_max_degree(source.weight_sum))
        min_variance = np.array([data.min_scale**2])
        selection = select_univariate_degree(source, 0, 0, min_variance, max_degree)
    else:
        try:
            selection = fit_whole_basis(make_univariate_basis(degree, 0, 0), source)
        except ValueError as error:
            if rows.all():
                raise
            raise ValueError(
                f"on the {rows.sum()} inliers, which hold most of the weight, {error}"
            ) from None
    if sigma := data.weights.known_sigma:
        sigma *= np.sqrt(factor / data.copy_factor)
    return build_result(selection, np.zeros(1), sigma), factor


def _limit_degree(result: PolynomialResult) -> int:
    """Return the highest degree worth trying after a few rows have changed."""
    return 2 * result.basis.size + _CHEAP_DEGREE


def _iterate_fits(
    data: _Data, inliers: Mask, degree: int | None, eligible: Mask | None
) -> Iterator[_InlierFit]:
    """Fit the inliers and test all rows in turn.

    If `eligible` is None the variance is constant. Otherwise it may vary with x, and only
    those rows can be inliers.
    """
    weights, frequencies = data.weights.values, data.weights.frequencies
    precisions: Any = 1 if weights is None else weights
    if frequencies is not None:
        precisions = precisions / frequencies
    steps = data.resolution * np.sqrt(precisions)
    stds, max_degree = None, MAX_ROBUST_DEGREE
    for _ in range(_MAX_ITERATIONS):
        result, factor = _fit_rows(data, inliers, degree, max_degree, stds)
        size = result.basis.size
        residuals = (data.y - result.compute_mean(data.x)[:, 0]) * np.sqrt(precisions)
        leverages = result.basis.sum_squares(result.inverse, data.x)
        leverages *= factor * precisions / (1 if stds is None else stds**2)
        tests = run_row_tests(
            Residuals(residuals, leverages, steps, size, data.min_scale),
            inliers,
            data.groups,
            data.copy_factor,
            eligible is not None,
        )
        cost = tests.cost + _COEFFICIENT_PENALTY / 2 * size
        passes = tests.passes if eligible is None else tests.passes & eligible
        change = leverages[passes != inliers].sum() / size
        is_final = change < _LEVERAGE_TOLERANCE and (
            stds is not None or tests.stds is None
        )
        yield _InlierFit(
            result, passes if is_final else inliers, leverages, tests, cost
        )
        if is_final:
            return
        inliers, stds, max_degree = passes, tests.stds, _limit_degree(result)


def _generate_candidates(
    data: _Data, degree: int | None, search: Search
) -> Iterator[_InlierFit]:
    """Yield the fits of steps 2 to 4 of the algorithm in Chapter 14."""
    start = _find_initial_fit(data, degree, search)
    residuals = data.y - sum_series(start.coefficients, data.x)
    inliers = np.abs(residuals) <= CUTOFF * start.scale + data.resolution / 2
    # Only the last fit competes: the start's own cutoff is too tight for a small sample.
    (fit,) = deque(_iterate_fits(data, inliers, degree, None), maxlen=1)
    yield fit
    # No inlier measures the noise at a remote row, so no variance function may excuse it.
    # With a free degree, though, such rows may be the part of the curve that was missed.
    eligible = fit.inliers | (fit.leverages < _HIGH_LEVERAGE) | (degree is None)
    if fit.tests.is_heteroscedastic:
        inliers = fit.inliers
        for fit in _iterate_fits(data, inliers, degree, eligible):
            yield fit
    # Neighbours that fail together may show underfitting or more noise, not outliers.
    restored = data.groups.find_dense_rows(~fit.inliers) & eligible
    if degree is not None and restored.any():
        # A given degree cannot grow, and noise falls on both sides: one side is a burst.
        signs = np.sign(data.y - fit.result.compute_mean(data.x)[:, 0])
        balance, count = (
            data.groups.sum_rows(v * restored).sum() for v in (signs, 1.0)
        )
        restored &= abs(balance) <= CUTOFF * np.sqrt(count)
    if restored.any():
        fits = _iterate_fits(data, fit.inliers | restored, degree, eligible)
        yield from islice(fits, _MAX_RESTORED_ITERATIONS)


def _find_inliers(data: _Data, degree: int | None, search: Search) -> _InlierFit:
    return min(_generate_candidates(data, degree, search), key=attrgetter("cost"))


def _find_remote_rows(x: Array, inliers: Mask, frequencies: Array | None) -> Mask:
    """Mark the few inliers at either end that a wide gap parts from the rest."""
    weights = inliers * (1 if frequencies is None else frequencies)
    cells = ((x + 1) * (_GAP_CELLS / 2)).astype(np.intp)
    counts = np.bincount(cells, weights)
    occupied = np.flatnonzero(counts)
    gaps, fractions = np.diff(occupied), counts[occupied].cumsum()[:-1] / counts.sum()
    is_wide = gaps > _MIN_REMOTE_GAP * np.ptp(occupied)
    first = occupied[1:][is_wide & (fractions < _MAX_REMOTE_FRACTION)].max(initial=0)
    last = occupied[:-1][is_wide & (fractions > 1 - _MAX_REMOTE_FRACTION)].min(
        initial=_GAP_CELLS
    )
    return inliers & ((cells < first) | (cells > last))


def _test_remote_rows(data: _Data, inliers: Mask) -> Mask:
    """Return the `inliers` less any remote rows that a fit to the others contradicts.

    A free degree can bend to meet such a row at little cost, so no residual shows it.
    """
    remote = _find_remote_rows(data.x, inliers, data.weights.frequencies)
    others = inliers & ~remote
    if not remote.any() or not (half_width := np.ptp(data.x[others]) / 2):
        return inliers
    x = (data.x - data.x[others].min()) / half_width - 1
    with np.errstate(over="ignore", invalid="ignore"):
        fit = next(_iterate_fits(replace(data, x=x), others, None, inliers))
    # The extrapolation may be wrong too, so a row that continues the trend is kept.
    ends = fit.result.compute_mean(np.array([-1.0, 1]))[:, 0]
    changes = data.y - np.where(x < 0, *ends)
    is_consistent = changes * x * np.sign(ends[1] - ends[0]) > 0
    is_consistent |= np.abs(changes) <= CUTOFF * np.sqrt(2) * fit.tests.scale
    is_consistent |= fit.tests.passes | ~np.isfinite(fit.leverages)
    return others | (remote & is_consistent)


def _check_counts(y: Array, inliers: Mask, frequencies: Array | None) -> None:
    """Refuse counts whose outliers cannot be told from the tail of a skewed law."""
    if (
        y.min() != 0
        or np.average(inliers & (y == 0), weights=frequencies) < _MIN_ZERO_FRACTION
    ):
        return
    omitted, total = (np.average(v, weights=frequencies) for v in (y * ~inliers, y))
    if omitted > _MAX_OMITTED_COUNT_FRACTION * total:
        raise ValueError(
            f"y holds counts with many zeros, and its apparent outliers are "
            f"{omitted / total:.0%} of its total, so omitting them would bias the mean; "
            "use Smoother, which models counts"
        )


def fit_robust(
    sample: Sample, degree: int | None, search: Search, is_white: bool
) -> FitState:
    """Fit one response at this `degree`, or fit the automatic polynomial to its inliers."""
    y = sample.y[:, 0].astype(float)
    median, min_scale = robust_search.find_median_and_resolution(y)
    if max(abs(median), min_scale) < _MAX_INLIER:
        y = y.clip(-_MAX_OUTLIER, _MAX_OUTLIER)
    check_magnitude(y[:, None])
    weights, interval = sample.weights, sample.metadata.transform
    assert isinstance(interval, Interval)
    copy_factor = 1.0
    if degree is None:
        copy_factor = sample.compute_effective_size() / weights.observation_count
    x = sample.compute_unit_x()
    resolution = find_robust_resolution(x, y, weights.frequencies)
    groups = group_rows(x, weights.frequencies)
    data = _Data(x, y - median, weights, copy_factor, min_scale, resolution, groups)
    fit = _find_inliers(data, degree, search)
    if (
        degree is None
        and np.ptp(interval.compute_quartiles(sample.x)) < _MAX_CROWDED_IQR
    ):
        ranked_x = fit_rank_transport(x, weights.values, 0, 0)[1]
        groups = group_rows(ranked_x, weights.frequencies)
        ranked_data = replace(data, x=ranked_x, groups=groups)
        ranked = _find_inliers(ranked_data, degree, search)
        is_tame = fit.result.degrees[0] <= MAX_TAME_DEGREE
        if ranked.cost < fit.cost + (0 if is_tame else _RANK_COST_MARGIN):
            fit = ranked
    if degree is None:
        fit = fit._replace(inliers=_test_remote_rows(data, fit.inliers))
    if resolution:
        _check_counts(y, fit.inliers, weights.frequencies)
    if degree is None:
        state = tune_polynomial(read_rows(sample.select_rows(fit.inliers), is_white))
    else:
        result = replace(
            _fit_rows(data, fit.inliers, degree, degree)[0], y_offset=np.array([median])
        )
        state = FitState(sample.metadata, result)
    is_kept = np.ones(len(x), dtype=bool) if sample.is_kept is None else sample.is_kept
    inlier_mask = is_kept.copy()
    inlier_mask[is_kept] = fit.inliers
    values: dict[str, Any] = {
        f.name: getattr(state.result, f.name) for f in fields(state.result)
    }
    outliers = np.flatnonzero(is_kept & ~inlier_mask)
    result = RobustResult(
        **values, scale=fit.tests.scale, inlier_mask=inlier_mask, outliers=outliers
    )
    return replace(state, result=result)
