"""Kernel ridge regression, with the penalty chosen by generalised cross-validation."""

import math
from typing import NamedTuple

import numpy as np

from ..numerics.arguments import Array, Mask
from ..numerics.linalg import factor_penalized, solve_triangle
from ..numerics.ridge_systems import RidgePath, RidgeSystem, compute_ridge_path
from ..results.ridge import RidgeResult

#: Penalties that are tried, in units of the mean of K(x, x). Below them lies rounding error.
_RELATIVE_PENALTIES = np.logspace(-13, 3, 129)
_MAX_VARIANCE_RATIO = 2  # over the domain against at the data, for a stable fit
_MIN_RESIDUAL_DOF = 5  # with fewer, both criteria are easily misled
_MAX_DEVIANCE = 4  # about the 95% point of chi-squared with one degree of freedom
_TIE_TOLERANCE = 1e-10  # the relative rounding error of a GCV score or a penalty


class GCVCurve(NamedTuple):
    """The GCV ``scores`` at the ``penalties`` tried, and which were ``admissible``."""

    penalties: Array
    scores: Array
    admissible: Mask


def list_penalties(system: RidgeSystem) -> Array:
    return system.centered.kernel_scale * _RELATIVE_PENALTIES


@np.errstate(divide="ignore", invalid="ignore")  # a penalty of 0 has no likelihood
def compute_deviance(system: RidgeSystem, path: RidgePath) -> Array:
    """Return -2 log marginal likelihood, up to a constant that no kernel changes."""
    objective = path.rss + path.p * (path.inverse**2 @ system.compute_norm_terms())
    n = system.weight_sum - system.has_intercept
    deviance = n * np.log(objective.clip(np.finfo(float).tiny))
    return deviance - np.log(path.p * path.inverse).sum(axis=1, keepdims=True)


def mark_enough_residuals(system: RidgeSystem, path: RidgePath) -> Mask:
    n = system.weight_sum
    return (path.dof <= n - min(n / 3, _MIN_RESIDUAL_DOF))[:, None]


def _mark_admissible(system: RidgeSystem, path: RidgePath) -> Mask:
    """Mark the penalties at which GCV, which sees only the design points, can be trusted.

    Either the fit is stable, meaning that its variance over the whole domain is at most
    twice that at the design points, or the marginal likelihood asks for so little penalty.
    In both cases a few degrees of freedom must be left for the residuals.
    """
    n, squared = system.weight_sum, path.inverse**2
    domain_variance = 1 + n * squared @ system.compute_variance_terms()
    data_variance = 1 + squared @ system.spectrum.eigenvalues**2
    is_stable = domain_variance <= _MAX_VARIANCE_RATIO * data_variance
    deviance = compute_deviance(system, path)
    is_plausible = np.logical_or.accumulate(deviance <= deviance.min(0) + _MAX_DEVIANCE)
    return (is_plausible | is_stable[:, None]) & mark_enough_residuals(system, path)


def compute_gcv_curve(system: RidgeSystem) -> GCVCurve:
    """Return the GCV score of each response over the whole range of penalties."""
    penalties = list_penalties(system)
    path = compute_ridge_path(system, penalties)
    return GCVCurve(penalties, path.gcv, _mark_admissible(system, path))


def select_penalties(curve: GCVCurve) -> Array:
    """Return the admissible minimiser for each response, refined between grid points."""
    log_step = math.log(curve.penalties[1] / curve.penalties[0])
    penalties = []
    for scores in np.where(curve.admissible, curve.scores, np.inf).T:
        # Of penalties that tie, the largest is the safest.
        index = np.flatnonzero(scores <= scores.min() * (1 + _TIE_TOLERANCE))[-1]
        shift = 0.0
        if 0 < index < len(scores) - 1:
            before, least, after = scores[index - 1 : index + 2]
            if least < min(before, after) and max(before, after) < np.inf:
                shift = (before - after) / (2 * (before - 2 * least + after))
        penalties.append(curve.penalties[index] * math.exp(log_step * shift))
    return np.array(penalties)


def _check_solvable(system: RidgeSystem, penalty: float) -> None:
    smallest = system.centered.kernel_scale * _RELATIVE_PENALTIES[0]
    if penalty >= smallest * (1 - _TIE_TOLERANCE):  # a listed penalty can be given back
        return
    eigenvalue = system.spectrum.eigenvalues.min(initial=np.inf)
    if penalty + eigenvalue / system.weight_sum < smallest:
        raise ValueError(
            f"penalty {penalty:g} leaves the system singular in double precision; "
            f"use at least {1.1 * smallest:.2g}"
        )


def solve_ridge(
    system: RidgeSystem,
    penalties: Array | None,
    y_offset: Array,
    known_sigma: float | None,
) -> RidgeResult:
    """Solve at one penalty for each response. If `penalties` is None, GCV chooses them."""
    equations, column_means, y_mean, _ = system.centered
    factors = None
    if penalties is None:
        penalties = select_penalties(compute_gcv_curve(system))
    else:
        _check_solvable(system, penalties.min())
        if penalties.min() == penalties.max():  # Cholesky costs a tenth of the spectrum
            diagonal = np.full(len(equations.gram), system.weight_sum * penalties[0])
            factors = factor_penalized(equations.gram, equations.cross, diagonal)
    if factors:
        coefficients = system.to_coefficients(solve_triangle(*factors))
    else:
        s, vectors, b = system.spectrum
        coefficients = vectors @ (b / (s[:, None] + system.weight_sum * penalties))
    intercept = y_offset + (y_mean - column_means @ coefficients)
    return RidgeResult(system, penalties, coefficients, intercept, known_sigma)
