r"""Unequal variance and heavy tails, estimated from the residuals of a fit.

The logarithm of the variance is a penalised gamma regression of the squared residuals on
the average of x and its rank. The tails are Student's. Each is kept only if it raises the
likelihood by more than its parameters would by chance.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.special import gammaln

from ...numerics.arguments import Array

MIN_GROUPS = 20  # fewer residuals say little about either
_MAX_BINS = 48  # each has its own log variance
_SCREEN_SCORE = 2  # standard errors of kurtosis or of a trend, past which a fit is made
_SCREEN_SIZES = np.array([1, 2, 4, 8, 16])  # numbers of cosines in that trend
# Prior sizes of the log variance's curvature.
_CURVATURE_STDS = np.geomspace(0.5, 1000, 8)
_SLOPE_STD = 6  # and of its change across the data
_NEWTON_STEPS = 8
_MAX_NEWTON_STEP = 2  # in log variance, where the exponential leaves its tangent
_MIN_RELATIVE_VARIANCE = 1e-6  # bounds the weights where the residuals vanish
_MAX_GAUSSIAN_DISPERSION = 1.4  # of the squares: two standard errors at 200 rows
_TAIL_DOFS = np.array([2.1, 2.5, 3, 4, 5.5, 8, 12])  # over 2, so that a variance exists
_SCALE_STEPS = 10
_VARIANCE_PENALTY = 1.5  # in log likelihood, for the choice of the smoothness
_TAIL_PENALTY = 4  # and for the choice of the tails
# Standard errors between the mean and the centre of Student's law.
_MAX_SKEW_SCORE = 2.5
_SKEW_CLIP = 6  # scales: one gross outlier is not skewness


class Residuals(NamedTuple):
    """Whitened `values` at `x` with their `dofs`, 1 - leverage, and the same within the groups."""

    x: Array
    values: Array
    dofs: Array
    within_squares: Array
    within_dofs: Array
    min_variance: float


class NoiseShape(NamedTuple):
    """`log_variances` at each group, or None. `tail_dof` and `scale` are Student's."""

    log_variances: Array | None = None
    tail_dof: float = np.inf
    scale: float = 1

    @property
    def is_plain(self) -> bool:
        return self.log_variances is None and self.tail_dof == np.inf


def suggests_shape(innovations: Array, min_score: float = _SCREEN_SCORE) -> bool:
    """Whether two quick score tests leave any doubt that the noise is plain."""
    n = len(innovations)
    if n < MIN_GROUPS:
        return False
    squares = innovations**2 / np.mean(innovations**2)
    kurtosis_score = (np.mean(squares**2) - 3) * np.sqrt(n / 24)
    sizes = np.sqrt(squares)
    terms = dct(sizes, norm="ortho")[1 : _SCREEN_SIZES[-1] + 1] ** 2 / (
        sizes.var() or 1
    )
    trend_scores = (terms.cumsum()[_SCREEN_SIZES - 1] - _SCREEN_SIZES) / np.sqrt(
        2 * _SCREEN_SIZES
    )
    return bool(max(kurtosis_score, trend_scores.max()) > min_score)


@cache
def _build_penalties(size: int) -> tuple[Array, Array]:
    """Return the prior precision for each curvature, and its log pseudo-determinant."""
    first, second = (np.diff(np.eye(size), order, axis=0) for order in (1, 2))
    total_change = first.sum(axis=0)
    penalties = size**3 * second.T @ second / _CURVATURE_STDS[:, None, None] ** 2
    penalties += np.outer(total_change, total_change) / _SLOPE_STD**2
    return penalties, np.linalg.slogdet(penalties + 1 / size)[1]


def fit_log_variances(x: Array, squares: Array, dofs: Array) -> tuple[Array, float]:
    """Return the log variance of each group, and the log evidence that its shape costs."""
    n = len(squares)
    size = min(n, _MAX_BINS)
    # Ranks resolve a dense part of the design, and x itself a sparse tail.
    positions = (np.linspace(0, 1, n) + (x - x[0]) / np.ptp(x)) * (size - 1) / 2
    bins = np.rint(positions).astype(np.intp)
    s, d = np.bincount(bins, squares), np.bincount(bins, dofs)
    penalties, log_dets = _build_penalties(size)
    identity = np.eye(size)
    # A linear smooth of the logarithms starts Newton's method near the solution.
    sums = np.array([np.convolve(values, np.ones(3), "same") for values in (s, d)])
    start = np.log(np.divide(*sums, out=np.ones(size), where=sums[1] > 0))
    information = penalties + identity * d / 2
    eta = np.linalg.solve(information, (d / 2 * start)[:, None])[..., 0]
    for _ in range(_NEWTON_STEPS):
        ratios = s * np.exp(-eta)
        gradient = (ratios - d) / 2 - np.matvec(penalties, eta)
        hessian = penalties + identity * ((ratios + d) / 4)[:, None]
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        eta += step.clip(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
    # Laplace's approximation, relative to a constant variance.
    costs = (
        np.vecdot(eta, np.matvec(penalties, eta)) + np.linalg.slogdet(information)[1]
    )
    costs = (costs - log_dets - np.log(d.mean() / 2)) / 2
    evidences = -(eta @ d + np.exp(-eta) @ s) / 2 - costs
    weights = np.exp(evidences - evidences.max())
    weights /= weights.sum()
    return np.interp(positions, np.arange(size), weights @ eta), float(weights @ costs)


def _fit_student(
    values: Array, dofs: Array, min_variance: float
) -> tuple[float, float, float]:
    """Return the degrees of freedom, the scale, and the log likelihood less Gauss's.

    Each value counts by its `dofs`, as in the score of a variance function.
    """
    squares, nu = values**2, _TAIL_DOFS[:, None]
    variance = np.full(nu.shape, max(2 * np.median(squares), min_variance))
    for _ in range(_SCALE_STEPS):
        weights = dofs * (nu + 1) / (nu + squares / variance)
        variance = np.maximum(weights @ squares / weights.sum(axis=1), min_variance)[
            :, None
        ]
    constants = (
        gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(np.pi * nu * variance) / 2
    )
    scores = (constants - (nu + 1) / 2 * np.log1p(squares / (nu * variance))) @ dofs
    scores += (
        dofs.sum() / 2 * (np.log(2 * np.pi * np.average(squares, weights=dofs)) + 1)
    )
    best = scores.argmax()
    return float(_TAIL_DOFS[best]), float(np.sqrt(variance[best, 0])), scores[best]


def _compute_gaussian_score(residuals: Residuals, log_variances: Array) -> float:
    """Return the log likelihood, at the best scale, less that of constant variance."""
    squares = residuals.values**2 + residuals.within_squares
    dofs = residuals.dofs + residuals.within_dofs
    ratio = squares @ np.exp(-log_variances) / squares.sum()
    return float(-(dofs @ log_variances + dofs.sum() * np.log(ratio)) / 2)


def compute_student_scores(values: Array, tail_dof: float, scale: float) -> Array:
    """Return the score over the Fisher information: Huber's pseudo-residuals."""
    return values * (tail_dof + 3) / (tail_dof + (values / scale) ** 2)


def _is_skewed(values: Array, tail_dof: float, scale: float) -> bool:
    """Whether Student's centre differs from the mean, which the smoother must estimate."""
    for _ in range(3):
        values = values - compute_student_scores(values, tail_dof, scale).mean()
    clipped = values.clip(-_SKEW_CLIP * scale, _SKEW_CLIP * scale)
    differences = clipped - compute_student_scores(values, tail_dof, scale)
    return bool(abs(differences.sum()) > _MAX_SKEW_SCORE * np.linalg.norm(differences))


def estimate_shape(
    residuals: Residuals, has_variance: bool | None, has_tails: bool | None
) -> NoiseShape:
    """Choose the likeliest shape. A flag that is not None decides its part."""
    values = residuals.values / np.sqrt(residuals.dofs)
    squares, dofs = residuals.values**2, residuals.dofs + residuals.within_dofs
    typical = np.median(squares) or squares.mean()
    floor = max(residuals.min_variance, _MIN_RELATIVE_VARIANCE * typical)
    extra = residuals.within_squares + floor * dofs
    candidates = [(0.0, NoiseShape())]
    log_variances = np.zeros(len(values))
    if has_variance is not False:
        # Where the squares scatter more than Gaussian ones, each counts for less.
        log_variances, cost = fit_log_variances(residuals.x, squares + extra, dofs)
        excess = (squares + extra) * np.exp(-log_variances) - dofs
        dispersion = excess @ (excess / dofs) / (2 * np.minimum(dofs, 1).sum())
        if dispersion > _MAX_GAUSSIAN_DISPERSION:
            log_variances, cost = fit_log_variances(
                residuals.x, (squares + extra) / dispersion, dofs / dispersion
            )
        else:
            dispersion = 1
        score = _compute_gaussian_score(residuals, log_variances) / dispersion
        candidates.append((score - cost - _VARIANCE_PENALTY, NoiseShape(log_variances)))
    if has_tails or (has_tails is None and len(values) >= MIN_GROUPS):
        tail_dof, scale, gain = _fit_student(values, residuals.dofs, floor)
        candidates.append((gain - _TAIL_PENALTY, NoiseShape(None, tail_dof, scale)))
        if has_variance is not False and (has_tails or gain > 0):
            standardized = values
            for _ in range(3):  # expectation-maximisation
                weights = (tail_dof + 1) / (tail_dof + (standardized / scale) ** 2)
                log_variances, cost = fit_log_variances(
                    residuals.x, weights * squares + extra, dofs
                )
                standardized = values * np.exp(-log_variances / 2)
                tail_dof, scale, gain = _fit_student(
                    standardized, residuals.dofs, _MIN_RELATIVE_VARIANCE
                )
            gain += _compute_gaussian_score(residuals, log_variances)
            score = gain - cost - _VARIANCE_PENALTY - _TAIL_PENALTY
            candidates.append((score, NoiseShape(log_variances, tail_dof, scale)))

    candidates.sort(key=lambda candidate: -candidate[0])
    shapes = [
        shape
        for _, shape in candidates
        if not (has_variance and shape.log_variances is None)
        and not (has_tails and shape.tail_dof == np.inf)
    ]
    best = shapes[0]
    if has_tails or best.tail_dof == np.inf:
        return best
    stds = 1 if best.log_variances is None else np.exp(best.log_variances / 2)
    if _is_skewed(values / stds, best.tail_dof, best.scale):
        return next(shape for shape in shapes if shape.tail_dof == np.inf)
    return best
