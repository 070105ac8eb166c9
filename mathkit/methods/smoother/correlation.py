"""Autocorrelated noise: a first-order autoregression, in the order of x or in x itself.

On an even grid such noise has the same law as an Ornstein-Uhlenbeck curve, so no test can
tell them apart. The convention here is that noise decorrelates within a short part of the
domain, and that what persists longer is signal.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...numerics.arguments import Array
from .curve_fit import MAX_COSINES, CurveFit, count_cosines, wrap_posterior
from .prior_search import guess_starts, maximize_scalar, search_family
from .working_model import WorkingModel, normalize_model

_MIN_GROUPS = 30  # fewer cannot show a correlation beside a curve
_MIN_SCORES = (-3, 1.5)  # of the residuals' correlation, past which a search is made
_MIN_FINAL_SCORE = 2.5  # of the estimated correlation, past which it is considered
_ROUGH_FAMILIES = ("Matern 1/2", "Matern 3/2")
_MIN_ROUGH_WEIGHT = 0.2  # a rough fit may have absorbed the correlation
MIN_GROUPS_PER_DOF = 12  # and so may one with few points for each degree of freedom
_MAX_LENGTH = 1 / 20  # the correlation length, as a fraction of the groups
_MIN_CORRELATION = -0.9
_MAX_CORRELATION = 1 - 1e-6  # keeps the innovations of near ties finite
_STEP = 0.25  # in arctanh of the correlation
_SCAN_STEP = 0.45  # likewise
_MAX_SCAN_DROP = 5  # in log evidence: past it, no stronger correlation is tried
_PILOT_COSINES = 64  # the correlation is first estimated beside a smooth curve
_MAX_PILOT_DEFICIT = 12  # in log evidence: more than the other priors usually recover
_PENALTY = 1.2  # in log evidence, for the estimated correlation
_LENGTH_PENALTY = 3.5  # and this much more at the greatest length
_TRANSIENCE_PENALTY = 6  # on a trend that decorrelates as fast as noise does
_MAX_TRANSIENT_CORRELATION = 0.3  # about twice what chance leaves at that length
# Standard deviations: Gaussian noise passes it once in 25 million.
_MAX_INNOVATION = 5.5
_MIN_EXCESS_DOF = 2  # caps that allowance at twice the variance
_EVEN_TOLERANCE = 0.01  # gaps that vary less give the same model in both orders
_DECAY_RATES = np.geomspace(100, 1e-3, 400)  # of the correlation, across one cell

FitFunction = Callable[..., CurveFit]


class CorrelatedFit(NamedTuple):
    """A `fit`, the `correlation` at a typical gap, and the `weight` that the fit earns."""

    fit: CurveFit
    correlation: float
    weight: float


def _set_correlation(model: WorkingModel, gaps: Array, z: float) -> WorkingModel:
    """Return `model` with correlation tanh(z) at a gap of 1."""
    sizes = np.minimum(np.abs(np.tanh(z)) ** gaps, _MAX_CORRELATION)
    return replace(model, correlations=np.sign(z) * sizes)


def measure_correlation(fit: CurveFit) -> float:
    """Return the residuals' lag-one correlation, corrected for the fit, or 0 if doubtful."""
    e = fit.innovations
    correlation = float(e[1:] @ e[:-1] / (e @ e) + fit.dof / len(e))
    is_chance = _MIN_SCORES[0] < correlation * np.sqrt(len(e)) < _MIN_SCORES[1]
    return 0 if is_chance else correlation


def compute_variance_factor(fit: CurveFit) -> float:
    """Return the variance of Student's law that allows for an estimated correlation.

    With m = n (1 - rho) / (1 + rho) effective residuals, the variance of their mean is
    known as well as from m / 2 degrees of freedom.
    """
    if fit.model.correlations is None:
        return 1
    rho = np.median(fit.model.correlations)
    dof = (len(fit.model.x) * (1 - rho) / (1 + rho) - fit.trend_dof) / 2
    return 1 + 2 / max(dof - 2, _MIN_EXCESS_DOF)


def convert_to_rows(correlation: float, row_count: float) -> float:
    """Return the rho for which successive means of `row_count` rows have this correlation."""
    if correlation <= 0:
        return correlation
    rho = np.exp(-_DECAY_RATES / row_count)
    decay = 1 - rho**row_count
    of_means = rho * decay**2 / (row_count * (1 - rho**2) - 2 * rho * decay)
    return float(np.interp(correlation, of_means, rho))


def is_at_ceiling(fit: CurveFit) -> bool:
    """Whether the curve takes all the cosines, so that finer detail is in the residuals."""
    return fit.members[0].posterior.size == MAX_COSINES


def _measure_transience(fit: CurveFit) -> float:
    """Return from 0 to 1 how fully the trend decorrelates within the longest length."""
    trend = fit.fitted - fit.periodic_values
    lags = np.unique(np.linspace(0.5, 1.5, 5) * _MAX_LENGTH * len(trend)).astype(int)
    trend = trend - trend.mean()
    persistence = max(abs(trend[k:] @ trend[: len(trend) - k]) for k in lags) / (
        trend @ trend or 1
    )
    return float(np.clip(2 - persistence / _MAX_TRANSIENT_CORRELATION, 0, 1))


def _compute_score(fit: CurveFit) -> float:
    return fit.log_evidence - _TRANSIENCE_PENALTY * _measure_transience(fit)


def _hides_jump(correlated: CurveFit, independent: CurveFit) -> bool:
    """Whether one huge innovation stands for a jump that the other fit has in its curve."""
    largest, other = (
        np.abs(f.innovations).max() / f.innovations.std()
        for f in (correlated, independent)
    )
    is_local = independent.members[0].family.startswith("local")
    return is_local and bool(largest > max(_MAX_INNOVATION, other))


def _suggests_correlation(fit: CurveFit) -> bool:
    group_count = len(fit.model.x)
    rough_weight = sum(m.weight for m in fit.members if m.family in _ROUGH_FAMILIES)
    return group_count >= _MIN_GROUPS and (
        measure_correlation(fit) != 0
        or rough_weight > _MIN_ROUGH_WEIGHT
        or fit.trend_dof * MIN_GROUPS_PER_DOF > group_count
    )


def _fit_pilot(model: WorkingModel) -> CurveFit:
    normalized = normalize_model(model)
    size = min(count_cosines(model.observation_count), _PILOT_COSINES)
    regression = normalized.build_regression(True, size)
    best = search_family("Matern 7/2", regression, guess_starts(regression)).best
    return wrap_posterior(normalized, "Matern 7/2", best)


def _find_max_z(gaps: Array) -> float:
    return np.arctanh(np.exp(-1 / max(_MAX_LENGTH * len(gaps), 1.5)))


def _estimate(
    fit: CurveFit, gaps: Array, z: float, search: FitFunction
) -> tuple[CurveFit, float]:
    """Maximise the evidence over the correlation and the prior in turn."""
    is_indexed = np.all(gaps == 1)
    bounds = (np.arctanh(_MIN_CORRELATION) if is_indexed else 1e-3, _find_max_z(gaps))
    for _ in range(3):

        @cache
        def compute_evidence(z: float, fit: CurveFit = fit) -> float:
            return fit.refit(_set_correlation(fit.model, gaps, z)).log_evidence

        previous, z = z, maximize_scalar(compute_evidence, z, _STEP, bounds)
        if z != previous:
            fit = search(_set_correlation(fit.model, gaps, z))
        if abs(z - previous) < _STEP:
            break
    return fit, z


def _scan_correlations(model: WorkingModel, gaps: Array) -> tuple[CurveFit, float]:
    """Return the best pilot fit, and its z.

    The evidence may have two maxima: a wiggly curve in nearly white noise, and a smooth one
    in strongly correlated noise. So the prior is searched anew at each step.
    """
    best_score = -np.inf
    for z in np.arange(_STEP, _find_max_z(gaps), _SCAN_STEP):
        pilot = _fit_pilot(_set_correlation(model, gaps, z))
        if (score := _compute_score(pilot)) > best_score:
            best, best_z, best_score = pilot, z, score
        elif score < best_score - _MAX_SCAN_DROP:
            break
    return _estimate(best, gaps, best_z, _fit_pilot)


def fit_correlated(
    fit: CurveFit, search: FitFunction, is_required: bool
) -> CorrelatedFit | None:
    """Return the alternative to a `fit` with independent noise, if it may be better."""
    if not (is_required or _suggests_correlation(fit)):
        return None
    gaps = np.ones(len(fit.model.x) - 1)
    pilot, z = _scan_correlations(fit.model, gaps)
    x_gaps = np.diff(fit.model.x)
    if np.ptp(x_gaps) > _EVEN_TOLERANCE * x_gaps.mean() and z > 0:
        x_gaps /= np.median(x_gaps)
        in_x = pilot.refit(_set_correlation(fit.model, x_gaps, z))
        in_x, z_in_x = _estimate(in_x, x_gaps, z, in_x.refit)
        if in_x.log_evidence > pilot.log_evidence:
            pilot, z, gaps = in_x, z_in_x, x_gaps
    size = pilot.members[0].posterior.size
    if pilot.log_evidence < fit.log_evidence - _MAX_PILOT_DEFICIT:
        # The curve needs more than the pilot's prior, so start from its own.
        if not is_required and (is_at_ceiling(fit) or not measure_correlation(fit)):
            return None
        start = fit.refit(_set_correlation(fit.model, gaps, _STEP))
        pilot, z = _estimate(start, gaps, _STEP, start.refit)
        size = _PILOT_COSINES
    if not is_required and abs(z) * np.sqrt(len(gaps)) < _MIN_FINAL_SCORE:
        return None
    if size >= _PILOT_COSINES:  # no more terms are needed than under independent noise
        size = max(member.posterior.size for member in fit.members)
    max_cosines = min(max(2 * size, _PILOT_COSINES), MAX_COSINES)

    def search_smaller(model: WorkingModel) -> CurveFit:
        return search(model, max_cosines=max_cosines)

    correlated, z = _estimate(search_smaller(pilot.model), gaps, z, search_smaller)
    if not is_required and _hides_jump(correlated, fit):
        return None
    correlation = float(np.tanh(z))
    length = -1 / np.log(correlation) / len(gaps) if correlation > 0 else 0
    penalty = _PENALTY + _LENGTH_PENALTY * length / _MAX_LENGTH
    gain = correlated.log_evidence - _compute_score(fit) - penalty
    return CorrelatedFit(
        correlated, correlation, 1 if is_required else float(expit(gain))
    )
