"""Least squares on the scores of curves, with the basis and the truncation chosen by BIC."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.sample import Sample
from ..data.transforms import Interval
from ..numerics import linalg
from ..numerics.arguments import Array, raise_at_first_index
from ..numerics.curves import OFFSET_ROUNDING, Curves, center_curves
from ..numerics.dyadic import backfit, block_condition_numbers
from ..numerics.grid_bases import build_grid_basis, compute_trapezoid_weights
from ..numerics.linalg import Factorization, NormalEquations, Tolerances
from ..numerics.truncation import taper
from ..results.functional import FunctionalResult

BASES = ("pca", "cosine", "legendre")
MAX_COMPONENTS = 1000
_MAX_VALUE = 1e300  # leaves room to subtract two values
_MAX_UNSCALED = 1e100  # squares of larger or smaller curves may not be representable
_FIRST_SEARCH_SIZE = 100  # doubled while the last functions still hold signal
_TAIL_START = 0.8  # the last fifth of the functions shows whether signal remains
_TAIL_THRESHOLD = 3  # times the noise variance, which noise alone seldom averages
_BIC_TOLERANCE = 1e-3  # so that rounding error does not choose the basis
_MAX_SEARCH_GROWTH = 1e11  # of rounding error: five digits are enough to compare fits
_MAX_FINAL_GROWTH = 1e6  # the chosen fit keeps ten
_RESIDUAL_ROUNDING = 1e-13  # relative to the range of y
_MAX_SCALE_RATIO = 1e6  # one value that dwarfs the curves' differences is a fill value
_PROBE_CURVES = 16
_MIN_RIDGE_SIZE = 4  # with fewer curves, BIC allows only a constant
_RIDGE_RAMP = (10, 20)  # the ridge fit's weight falls to 0 between these sample sizes
_RIDGE_PENALTY_COUNT = 50


class _Candidate(NamedTuple):
    """The nested fits on the rows of `basis`, and the best number of them."""

    basis: Array
    fit: Factorization
    size: int


def _is_accurate(fit: Factorization, size: int, max_growth: float) -> bool:
    """Whether the fit on `size` functions, and its RSS, amplify rounding error less."""
    if fit.is_qr or not size:
        return True
    coefficients = fit.inverse[:size, :size] @ fit.z[:size, 0]
    rss = fit.compute_nested_rss()[:, 0]
    is_rss_accurate = rss[0] + coefficients @ coefficients < max_growth * rss[size]
    return fit.growth[size - 1] < max_growth and is_rss_accurate


@dataclass(frozen=True)
class _Problem:
    """`curves` on a `grid`, with `n` observations. An RSS below `min_rss` is rounding."""

    curves: Curves
    grid: Array
    n: float
    min_rss: float

    def build_basis(self, name: str, size: int) -> Array:
        if name == "pca":
            return self.curves.find_principal_components(size)
        return build_grid_basis(name, self.grid, size)

    def fit_scores(self, basis: Array, max_growth: float) -> Factorization:
        """Omit each function whose scores repeat those of earlier ones."""
        curves, size = self.curves, len(basis)
        max_qr_growth = curves.rounding_error**-2
        tolerances = Tolerances(np.ones(size), max_growth, max_qr_growth, True)
        if (columns := curves.equations) is not None and size:
            gram = basis @ columns.gram @ basis.T
            equations = NormalEquations(gram, basis @ columns.cross, columns.squares)
            fit = linalg.factorize(equations, tolerances, curves.iterate_scores(basis))
            if _is_accurate(fit, size, max_growth):
                return fit
        return linalg.factorize_by_qr(curves.iterate_scores(basis), tolerances)

    def compute_rss(self, fit: Factorization) -> Array:
        return np.maximum(fit.compute_nested_rss()[:, 0], self.min_rss)

    def compute_bic(self, fit: Factorization) -> Array:
        k, n = np.arange(len(fit.z) + 1), self.n
        # The last factor keeps the choice from interpolation, where any residual vanishes.
        penalty = k * np.log(n) * n / np.maximum(n - k - 2, 1e-6)
        return n * np.log(self.compute_rss(fit)) + penalty

    def count_averaged(self, size: int) -> int:
        # Much further out, one lucky coefficient over a tiny scale would ruin the slope.
        return int(min(size + size // 2, self.n - 3))


def _has_signal_in_tail(
    problem: _Problem, fit: Factorization, size: int, search_size: int
) -> bool:
    tail = fit.z[fit.columns + 1 > _TAIL_START * search_size]
    noise = problem.compute_rss(fit)[-1] / max(problem.n - len(fit.z) - 1, 1)
    excess = np.sum(tail**2 - _TAIL_THRESHOLD * noise)
    return size > len(fit.z) - len(tail) or excess > 0


def _fit_basis(problem: _Problem, name: str, size: int | None) -> _Candidate:
    """Fit on `size` functions, or search as far as there is signal."""
    if size is not None:
        basis = problem.build_basis(name, size)
        fit = problem.fit_scores(basis, _MAX_FINAL_GROWTH)
        return _Candidate(basis, fit, len(fit.z))
    # Twice n leaves room for omitted functions: symmetric curves omit every second.
    max_size = int(min(len(problem.grid), MAX_COMPONENTS, 2 * problem.n))
    search_size = min(max_size, _FIRST_SEARCH_SIZE)
    # One eigenproblem gives all the principal components.
    basis = problem.build_basis(name, max_size if name == "pca" else search_size)
    while True:
        fit = problem.fit_scores(basis[:search_size], _MAX_SEARCH_GROWTH)
        size = int(problem.compute_bic(fit).argmin())
        has_signal = _has_signal_in_tail(problem, fit, size, search_size)
        if search_size == max_size or not has_signal:
            break
        search_size = min(2 * search_size, max_size)
        if name != "pca":
            basis = problem.build_basis(name, search_size)
    used = min(max(size, problem.count_averaged(size)), len(fit.z))
    if not _is_accurate(fit, used, _MAX_FINAL_GROWTH):
        fit = problem.fit_scores(basis[:used], 0)
    return _Candidate(basis, fit, min(size, len(fit.z)))


def _select_basis(
    problem: _Problem, names: list[str], requested_size: int | None
) -> tuple[str, _Candidate, Array]:
    """Return the first of the best bases, its fits, and a shrinkage factor for each z."""
    least_bic = np.inf
    for name in names:
        candidate = _fit_basis(problem, name, requested_size)
        bic = problem.compute_bic(candidate.fit)[candidate.size]
        if bic < least_bic - _BIC_TOLERANCE:
            least_bic, best_name, best = bic, name, candidate
    _, fit, size = best
    if requested_size or not size:
        return best_name, best, np.ones(size)
    variance = problem.compute_rss(fit)[size] / (problem.n - size - 1)
    z = fit.z[: problem.count_averaged(size), 0]
    return best_name, best, taper(z, np.log(problem.n) * variance)


def _fit_ridge(problem: _Problem) -> tuple[Array, Array, float]:
    """Return a ridge slope, a root of its covariance, and the least GCV score.

    The fits for all penalties are averaged, with weights proportional to GCV^(-n/2).
    """
    n = problem.n
    basis = problem.build_basis("pca", min(len(problem.grid), math.ceil(n)))
    fit = problem.fit_scores(basis, 0)
    if not len(z := fit.z[:, 0]):
        return np.zeros(len(problem.grid)), basis[:0], math.inf
    eigenvalues = fit.inverse.diagonal() ** -2.0
    penalties = np.geomspace(
        10 * eigenvalues.max(), eigenvalues.min() / 1000, _RIDGE_PENALTY_COUNT
    )[:, None]
    # The last row is an infinite penalty, which leaves a constant.
    residual_factors = np.vstack(
        [penalties / (eigenvalues + penalties), np.ones_like(z)]
    )
    rss = problem.compute_rss(fit)[-1] + residual_factors**2 @ z**2
    residual_dof = max(n - 1 - len(z), 0) + residual_factors.sum(axis=1)
    gcv = rss * (n / residual_dof) ** 2
    weights = (gcv.min() / gcv) ** (n / 2)
    weights[-1] *= _RIDGE_PENALTY_COUNT / 2  # a prior probability of 1/3
    factors = np.average(1 - residual_factors, axis=0, weights=weights)
    functions = fit.inverse.T @ basis[fit.columns]
    return (factors * z) @ functions, np.sqrt(factors)[:, None] * functions, gcv.min()


def _average_with_ridge(
    problem: _Problem, result: FunctionalResult, bic: float
) -> FunctionalResult:
    """Average `result` with a ridge fit, in inverse proportion to their estimated errors.

    In a small sample BIC allows very few functions, and the best basis often fits by
    chance. An exact fit has no error, so it keeps all the weight.
    """
    slope, covariance_root, gcv = _fit_ridge(problem)
    error = math.exp(bic / problem.n)
    weight = float(np.interp(problem.n, _RIDGE_RAMP, (1, 0))) * error / (error + gcv)
    roots = np.sqrt(compute_trapezoid_weights(problem.grid))
    covariance_roots = [
        math.sqrt(1 - weight) * result.covariance_root,
        math.sqrt(weight) * covariance_root / roots,
    ]
    return replace(
        result,
        slope=(1 - weight) * result.slope + weight * slope / roots,
        covariance_root=np.vstack(covariance_roots),
        ridge_rank=len(covariance_root),
    )


def _find_largest(name: str, values: Array) -> float:
    largest = max(float(values.max()), -float(values.min()))
    if largest > _MAX_VALUE:
        is_invalid = np.abs(values) > _MAX_VALUE
        raise_at_first_index(name, is_invalid, "is past the limit of 1e300", values)
    return largest


def _center_and_scale(
    x: Array, y: Array, weights: Array | None, roots: Array, keep_gram: bool
) -> tuple[Curves, float]:
    """Return the centred curves, and the power of two by which `x` was divided first."""
    with np.errstate(over="ignore", invalid="ignore"):
        curves = center_curves(x, y, weights, roots, keep_gram)
    # A scale of exactly 1 may stand for squares that underflowed to zero.
    if 1 / _MAX_UNSCALED < curves.scale < _MAX_UNSCALED and curves.scale != 1:
        return curves, 1
    unit = 2.0 ** math.frexp(_find_largest("X", x))[1]
    return center_curves(x / unit, y, weights, roots, keep_gram), unit


def _check_resolution(x: Array, scale: float) -> None:
    """Refuse a value so distant, as a fill value is, that the other curves look equal."""
    probes = x[:: 1 + len(x) // _PROBE_CURVES]
    steps = np.sort(np.abs(np.diff(probes, axis=0)).max(axis=1))
    if len(steps) > 3 and 0 < steps[len(steps) // 2] < scale / _MAX_SCALE_RATIO:
        is_distant = np.abs(x - np.median(probes, axis=0)) > scale / 2
        cause = "has a value so distant that the rest are lost in rounding"
        raise_at_first_index("X", is_distant, cause, x)


def fit_functional(
    sample: Sample,
    interval: Interval,
    grid: Array,
    bases: list[str],
    size: int | None,
    solver: str,
) -> FunctionalResult:
    """Fit curves on a `grid` in [-1, 1] with `size` functions, or choose that number."""
    x, y = sample.x.astype(float, copy=False), sample.y.astype(float)
    count, weights = sample.weights.observation_count, sample.weights.values
    weights = None if weights is None else weights * (len(x) / count)
    largest_y = _find_largest("y", y[:, 0])
    # Subtracting one row first makes a constant y exactly zero.
    y_origin = y[0 if weights is None else weights.argmax(), 0]
    y_scale = float(np.abs(y - y_origin).max()) or largest_y or 1.0
    y = (y - y_origin) / y_scale
    y_shift = np.average(y[:, 0], weights=weights)
    roots = np.sqrt(compute_trapezoid_weights(grid))
    keep_gram = "pca" in bases and len(x) >= len(grid)
    curves, x_unit = _center_and_scale(x, y - y_shift, weights, roots, keep_gram)
    _check_resolution(x, x_unit * curves.scale)

    n = count if size and len(bases) == 1 else sample.compute_effective_size()
    min_rss = (_RESIDUAL_ROUNDING + OFFSET_ROUNDING * largest_y / y_scale) ** 2
    problem = _Problem(curves, grid, n, min_rss)
    name, (basis, fit, best_size), factors = _select_basis(problem, bases, size)
    bic = problem.compute_bic(fit)[best_size]
    fit = fit.truncate(len(factors))
    scores, z = linalg.invert_triangle(fit.inverse), fit.z[:, 0]
    coefficients, sweep_count = fit.inverse @ (factors * z), 0
    if solver == "backfit":
        coefficients, sweep_count = backfit(scores, factors * z)

    residual_dof = count - len(factors) - 1
    if (sigma := sample.weights.known_sigma) is not None:
        mean_std = sigma / y_scale / math.sqrt(count)
    elif residual_dof > 0.5:
        mean_std = math.sqrt(max(fit.rss[0], 0) / residual_dof)
    else:
        mean_std = math.inf
    functions = basis[fit.columns] / roots
    result = FunctionalResult(
        interval,
        grid,
        slope=coefficients @ functions,
        covariance_root=(fit.inverse * np.sqrt(factors)).T @ functions,
        block_condition_numbers=block_condition_numbers(scores),
        x_mean=x_unit * curves.mean,
        x_scale=x_unit * curves.scale,
        y_mean=y_origin + y_scale * y_shift,
        y_scale=y_scale,
        mean_std=mean_std,
        basis=name,
        sweep_count=sweep_count,
    )
    is_automatic = size is None and set(bases) == set(BASES)
    if is_automatic and _MIN_RIDGE_SIZE <= n < _RIDGE_RAMP[1]:
        return _average_with_ridge(problem, result, bic)
    return result


def truncate_slope(result: FunctionalResult, radius: float) -> FunctionalResult:
    """Project the slope on the L2 ball of `radius` (`thm-functional-truncated-risk`)."""
    log_factor = math.log(radius) - result.compute_log_slope_norm()
    if log_factor >= 0:
        return result
    factor = math.exp(log_factor)
    return replace(
        result,
        slope=factor * result.slope,
        covariance_root=factor * result.covariance_root,
        truncation_factor=factor,
    )
