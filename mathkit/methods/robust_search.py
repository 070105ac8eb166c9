"""Linear regression that ignores outliers: the quantile-start search, and RANSAC.

Both work in a basis that is orthonormal on the sample, and carry several candidate fits
at once, one to a row. Neither is guaranteed to find the best fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ..data.sample import MAX_MAGNITUDE
from ..numerics import arguments
from ..numerics.arguments import Array, Indices, Mask
from ..numerics.chebyshev import build_chebyshev_rows, chebyshev_nodes, node_masses
from ..numerics.chunks import make_chunk_slices
from ..numerics.linalg import Tolerances, build_normal_equations, factorize, weight_rows
from .least_squares import MAX_QR_GROWTH

CUTOFF = 3.5  # scales: Gaussian noise passes it once in 2,000 rows
_SCORE_CUTOFF = 3  # scales at which the consensus score stops growing
_TRIMMED_SCORE_CUTOFF = 2.5  # Rousseeuw's: a lower cutoff is less biased by leverage
_BISQUARE_CUTOFF = 4.685  # 95% efficient for Gaussian noise
_QUANTILES = np.array([[0.25], [0.5], [0.75]])
# Of the ranks of x: each omits a cluster of up to 40% at one end, or 25% at both.
_TRIMMED_RANGES = np.array([[0, 0.6], [0.4, 1], [0.25, 0.75]])
_LOWER_QUARTILE = float(ndtri(0.625))  # of the absolute value of a standard normal
_TRIMMED_MEDIAN = float(ndtri(0.25 + ndtr(_SCORE_CUTOFF) / 2))
_MAX_SCALE_STEPS = 20
_QUANTILE_STEPS = 10  # more would give a fit time to climb into a cluster of outliers
_MIN_RESIDUAL_FRACTION = 0.1  # of the median residual: bounds the quantile weights
_MAX_BISQUARE_STEPS = 40
_SELECTION_STEP = 4  # by then each candidate is near its own local minimum
_STEP_TOLERANCE = 0.5  # scales: half a standard error of each coefficient
_DAMPING = 1e-12  # where the weights leave a direction undetermined, the fit stays
_FINALIST_COUNT = 5
_BATCH_ENTRIES = 2**19  # bounds the residuals held for a batch of subsets
# Overlapping sixteenths, eighths and quarters of the rows.
_WINDOWS = np.array(
    [(k / parts, (k + 4) / parts) for parts in (64, 32, 16) for k in range(parts - 3)]
)
_MAX_GROWTH = 1e6  # of rounding error, in steps that the next step corrects
_SEARCH_ROWS_PER_COEFFICIENT = 80  # a first curve is then good to a tenth of a scale
_MIN_SEARCH_ROWS = 800


class RobustFit(NamedTuple):
    """The ``coefficients``, the ``scale`` of the noise, and the mask of ``inliers``."""

    coefficients: Array
    scale: float
    inliers: Mask


def estimate_scale(
    residuals: Array, frequencies: Array | None, size: int, min_scale: float
) -> float:
    """Estimate the standard deviation of the inliers, from a fit with `size` coefficients.

    It starts from the lower quartile of the absolute residuals, which outliers barely move,
    and repeats "the median of those within three scales". It keeps at least half the data.
    """
    sizes = np.abs(residuals)
    counts = None
    if frequencies is None:
        sizes.sort()
    else:
        order = sizes.argsort()
        sizes, counts = sizes[order], frequencies[order].cumsum()
    total = len(sizes) if counts is None else counts[-1]

    def find_quantile(fraction: float, among: float) -> float:
        # A fit can make `size` residuals zero, so that many say nothing about the noise.
        rank = min(size + fraction * max(among - size, 1), total)
        return sizes.item(
            ceil(rank) - 1 if counts is None else counts.searchsorted(rank)
        )

    min_scale = max(min_scale, find_quantile(0.5, total) / _SCORE_CUTOFF)
    scale = max(min_scale, find_quantile(0.25, total) / _LOWER_QUARTILE)
    for _ in range(_MAX_SCALE_STEPS):
        within = int(sizes.searchsorted(_SCORE_CUTOFF * scale, "right"))
        median = find_quantile(0.5, within if counts is None else counts[within - 1])
        previous, scale = scale, max(min_scale, median / _TRIMMED_MEDIAN)
        if scale == previous:
            break
    return scale


def compute_consensus_score(
    residuals: Array, frequencies: Array | None, scale: float
) -> Array:
    """Return the sum of the squares in units of `scale`, each capped at 9."""
    losses = np.minimum((residuals / scale) ** 2, _SCORE_CUTOFF**2)
    return losses.sum(axis=-1) if frequencies is None else losses @ frequencies


def _find_upper_medians(rows: Array) -> Array:
    half = rows.shape[-1] // 2
    return np.partition(rows, half)[..., half, None]


def _find_median(values: Array) -> float:
    """As `numpy.median`, with one partition where that takes three."""
    lower, upper = np.split(np.partition(values, len(values) // 2), [len(values) // 2])
    return float(upper[0] if len(values) % 2 else lower.max() / 2 + upper[0] / 2)


def find_median_and_resolution(y: Array) -> tuple[float, float]:
    """Return the median, and a scale below which differences near it are rounding error."""
    median = _find_median(y)
    deviations = np.abs(y - median)
    deviation = _find_median(deviations[deviations > 0]) if deviations.any() else 0
    # A fit at condition number 1e7 keeps nine digits, and y itself fourteen.
    return median, max(1e-9 * deviation, 1e-14 * abs(median), 1e-150)


def count_search_rows(row_count: int, size: int) -> int:
    """Return how many of the rows are enough to find a first fit of `size` coefficients."""
    enough = max(_MIN_SEARCH_ROWS, _SEARCH_ROWS_PER_COEFFICIENT * size)
    return row_count if row_count <= 1.5 * enough else enough


@dataclass(frozen=True)
class SearchProblem:
    """The rows of `basis` are orthonormal on the sample; `inverse` gives their coefficients.

    For polynomials, `quadrature` holds the maps from weights to moments and on to masses
    at Chebyshev nodes, and the basis at those nodes. That makes Gram matrices cheap.
    """

    basis: Array
    inverse: Array
    y: Array
    frequencies: Array | None
    min_scale: float
    quadrature: tuple[Array, Array, Array] | None = None

    def apply_frequencies(self, values: Array) -> Array:
        return values if self.frequencies is None else values * self.frequencies

    def compute_residuals(self, fits: Array) -> Array:
        return self.y - fits @ self.basis

    def build_grams(self, weights: Array) -> Array:
        basis = self.basis
        if self.quadrature is not None:
            rows, masses, basis = self.quadrature
            weights = weights @ rows.T @ masses.T
        return (basis * weights[:, None]) @ basis.T

    def solve_weighted(self, residuals: Array, weights: Array) -> Array:
        """Return the least-squares fit to each row of `residuals`, with a row of `weights`."""
        weights = self.apply_frequencies(weights)
        cross = (weights * residuals) @ self.basis.T
        return _solve_damped(self.build_grams(weights), cross)

    def estimate_scales(self, residuals: Array) -> Array:
        options = (self.frequencies, len(self.basis), self.min_scale)
        return np.array([[estimate_scale(row, *options)] for row in residuals])

    def select_ranks(self, ranges: Array) -> Mask:
        """Return a mask of the rows for each (lower, upper] range of relative ranks."""
        ranks = self.apply_frequencies(np.ones(len(self.y))).cumsum()
        ranks /= ranks[-1]
        return (ranges[:, :1] < ranks) & (ranks <= ranges[:, 1:])

    def compute_leverages(self) -> Array:
        return self.apply_frequencies(np.einsum("ij,ij->j", self.basis, self.basis))


def _solve_damped(grams: Array, cross: Array) -> Array:
    diagonals = np.einsum("kii->ki", grams)
    diagonals += _DAMPING * diagonals.sum(axis=1, keepdims=True)
    return np.linalg.solve(grams, cross[..., None])[..., 0]


def make_problem(
    functions: Array, y: Array, frequencies: Array | None, min_scale: float
) -> tuple[SearchProblem, bool]:
    """Orthonormalise the leading independent rows of `functions`; say if that took QR."""
    equations = build_normal_equations(functions.T, y[:, None], frequencies)
    scales = np.full(len(functions), np.sqrt(equations.gram.max()))
    tolerances = Tolerances(scales, len(functions) * _MAX_GROWTH, MAX_QR_GROWTH)
    blocks = (weight_rows(matrix, frequencies) for matrix in [functions.T])
    factorization = factorize(equations, tolerances, blocks)
    inverse = np.zeros((len(functions), len(factorization.inverse)))
    inverse[factorization.columns] = factorization.inverse
    problem = SearchProblem(inverse.T @ functions, inverse, y, frequencies, min_scale)
    return problem, factorization.is_qr


def make_polynomial_problem(
    x: Array, degree: int, y: Array, frequencies: Array | None, min_scale: float
) -> SearchProblem:
    """Return the search among the Chebyshev series of this degree, for ascending `x`."""
    rows = build_chebyshev_rows(x, 2 * degree)
    problem, is_qr = make_problem(rows[: degree + 1], y, frequencies, min_scale)
    if is_qr:  # the basis is too large at the nodes for its products to be summed there
        return problem
    nodes = chebyshev_nodes(2 * degree)
    node_basis = problem.inverse.T @ build_chebyshev_rows(nodes, degree)
    quadrature = rows, node_masses(np.eye(len(rows))), node_basis
    return replace(problem, quadrature=quadrature)


def _select_best(
    problem: SearchProblem, residuals: Array, scales: Array, factor: float
) -> int:
    scores = compute_consensus_score(
        residuals, problem.frequencies, factor * scales.min()
    )
    return int(scores.argmin())


def _minimize_bisquare(
    problem: SearchProblem, fits: Array, trim_ends: bool = False
) -> RobustFit:
    """Descend Tukey's bisquare loss from each fit, and keep the one of best consensus."""
    scale_factor = _TRIMMED_SCORE_CUTOFF / _SCORE_CUTOFF if trim_ends else 1
    residuals = problem.compute_residuals(fits)
    for step in range(_MAX_BISQUARE_STEPS):
        if step % 2 == 0:
            scales = problem.estimate_scales(residuals)
        if step == _SELECTION_STEP:
            kept = [_select_best(problem, residuals, scales, scale_factor)]
            fits, residuals, scales = fits[kept], residuals[kept], scales[kept]
        ratios = np.minimum(np.abs(residuals) / (_BISQUARE_CUTOFF * scales), 1)
        steps = problem.solve_weighted(residuals, (1 - ratios**2) ** 2)
        fits = fits + steps
        residuals = problem.compute_residuals(fits)
        if (np.abs(steps) < _STEP_TOLERANCE * scales).all():
            break
    scales = problem.estimate_scales(residuals)
    best = _select_best(problem, residuals, scales, scale_factor)
    scale = float(scales[best, 0])
    return RobustFit(fits[best], scale, np.abs(residuals[best]) <= CUTOFF * scale)


def search_from_quantiles(problem: SearchProblem, trim_ends: bool = False) -> RobustFit:
    """Start from a few steps of reweighting towards each of the quartile regressions.

    With outliers on one side, the far quartile runs through the inliers even where the
    median does not. The coefficients are those of the orthonormal basis.

    Rows of high leverage attract every quantile. With `trim_ends`, for rows in order of x,
    median regressions that omit one end or both are further starts.
    """
    levels, is_used = _QUANTILES, np.ones((len(_QUANTILES), len(problem.y)), dtype=bool)
    if trim_ends:
        levels = np.vstack([levels, np.full((len(_TRIMMED_RANGES), 1), 0.5)])
        is_used = np.vstack([is_used, problem.select_ranks(_TRIMMED_RANGES)])
    constant = problem.apply_frequencies(problem.basis).sum(axis=1)
    fits = np.tile(constant * _find_median(problem.y), (len(levels), 1))
    for _ in range(_QUANTILE_STEPS):
        residuals = problem.compute_residuals(fits)
        sizes = np.abs(residuals)
        min_size = _MIN_RESIDUAL_FRACTION * _find_upper_medians(sizes)
        sizes = np.maximum(sizes, np.maximum(min_size, problem.min_scale))
        slopes = is_used * (0.5 + (levels - 0.5) * np.sign(residuals))
        fits += problem.solve_weighted(residuals, slopes / sizes)
    return _minimize_bisquare(problem, fits, trim_ends)


def _fit_random_subsets(
    problem: SearchProblem, trials: int, subset_size: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield batches of fits to random subsets.

    The rows are cut into strata of equal total leverage, and a subset takes one from each.
    That spreads it out, so that even a minimal subset is usually stable.
    """
    size, row_count = problem.basis.shape
    leverage = problem.compute_leverages().cumsum()
    batch_size = max(1, _BATCH_ENTRIES // max(row_count, subset_size * size))
    for start in range(0, trials, batch_size):
        shape = (min(batch_size, trials - start), subset_size)
        draws = np.arange(subset_size) + rng.random(shape)
        rows = np.searchsorted(leverage[:-1], draws * leverage[-1] / subset_size)
        matrices = problem.basis.T[rows]
        cross = np.vecmat(problem.y[rows], matrices)
        yield _solve_damped(matrices.mT @ matrices, cross)


def _fit_without_windows(problem: SearchProblem, inliers: Mask) -> Iterator[Array]:
    """Yield batches of fits to the `inliers` outside a window, which may hold a burst."""
    batch_size = max(1, _BATCH_ENTRIES // problem.basis.size)
    for batch in make_chunk_slices(len(_WINDOWS), batch_size):
        is_used = inliers & ~problem.select_ranks(_WINDOWS[batch])
        yield problem.solve_weighted(problem.y, is_used.astype(float))


def search_from_subsets(
    problem: SearchProblem,
    trim_ends: bool,
    trials: int,
    subset_size: int,
    rng: np.random.Generator,
) -> RobustFit:
    """Start from the quantile method's fit, and from the subsets of best consensus.

    At a high degree few minimal subsets are clean, and none is if a burst fills a stratum.
    So the subsets that leave out one window of that fit's inliers compete as well.
    """
    first = search_from_quantiles(problem, trim_ends)
    finalists = np.empty((0, len(problem.basis)))
    scale = np.inf
    for batch in chain(
        _fit_without_windows(problem, first.inliers),
        _fit_random_subsets(problem, trials, max(subset_size, len(problem.basis)), rng),
    ):
        fits = np.vstack([finalists, batch])
        residuals = problem.compute_residuals(fits)
        tightest = _find_upper_medians(np.abs(residuals)).argmin()
        scale = min(scale, problem.estimate_scales(residuals[[tightest]]).item())
        scores = compute_consensus_score(residuals, problem.frequencies, scale)
        finalists = fits[scores.argsort()[:_FINALIST_COUNT]]
    return _minimize_bisquare(
        problem, np.vstack([first.coefficients, finalists]), trim_ends
    )


def _subsample_by_leverage(problem: SearchProblem, count: int) -> tuple[Indices, Array]:
    """Choose about `count` rows, and say how many rows each stands for.

    Rows of high leverage are favoured, so that a column that is seldom nonzero keeps its
    rows. They are taken at even steps in order of residual, whatever order they came in.
    """
    order = problem.compute_residuals(problem.basis @ problem.y).argsort()
    fractions = problem.compute_leverages()[order] / len(problem.basis)
    probabilities = np.minimum(count * np.maximum(fractions, 1 / len(order)), 1)
    is_chosen = np.diff(np.floor(probabilities.cumsum() + 0.5), prepend=0) > 0
    return order[is_chosen], 1 / probabilities[is_chosen]


def robust_least_squares(matrix: ArrayLike, y: ArrayLike) -> RobustFit:
    """Regress `y` on the columns of any `matrix`, by the quantile-start method.

    Use it for a model that is more than a polynomial, such as a trend with weekday effects.
    The columns must be linearly independent, and should span the constants.

    Returns
    -------
    RobustFit
        ``coefficients``, ``scale``, and ``inliers``: the rows within 3.5 scales.

    Examples
    --------
    >>> fit = robust_least_squares(np.ones((5, 1)), [1, 1, 2, 1, 1])
    >>> fit.coefficients.round(9), fit.inliers
    (array([1.]), array([ True,  True, False,  True,  True]))
    """
    matrix = arguments.validate_float_array("matrix", matrix)
    y = arguments.validate_float_array("y", y)
    if matrix.ndim != 2 or y.shape != matrix.shape[:1] or not matrix.size:
        raise ValueError(
            f"matrix must have a row for each y; got shapes {matrix.shape}, {y.shape}"
        )
    is_large = np.abs(y) > MAX_MAGNITUDE
    arguments.raise_at_first_index("y", is_large, "is past the limit of 1e140", y)
    row_count, size = matrix.shape
    _, min_scale = find_median_and_resolution(y)
    norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    normalized = matrix / np.where(norms, norms, 1)
    problem, _ = make_problem(normalized.T, y, None, min_scale)
    if len(problem.basis) < size:
        raise ValueError(
            "the columns of matrix are linearly dependent: "
            f"column {len(problem.basis)} is a combination of those before it"
        )
    if (count := count_search_rows(row_count, size)) < row_count:
        rows, counts = _subsample_by_leverage(problem, count)
        functions = problem.basis[:, rows]
        thinned, _ = make_problem(functions, y[rows], counts / counts.mean(), min_scale)
        start = thinned.inverse @ search_from_quantiles(thinned).coefficients
        fit = _minimize_bisquare(problem, start[None])
    else:
        fit = search_from_quantiles(problem)
    return fit._replace(coefficients=problem.inverse @ fit.coefficients / norms)
