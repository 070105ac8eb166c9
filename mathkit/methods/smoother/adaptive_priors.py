"""Priors that adapt to the data: roughness that varies with x, or a spectrum with peaks.

Both start from a stationary prior and repeat MacKay's update. Where the fit holds more
energy than its degrees of freedom would by chance, the prior is loosened, and where less,
tightened. The evidence of each step is penalised for the total variation of the change,
since that change was itself fitted to the data.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.fft import dct, next_fast_len
from scipy.ndimage import gaussian_filter1d

from ...numerics.arguments import Array
from ...numerics.linalg import factor_cholesky
from ...numerics.moments import build_gram
from ...numerics.posterior import Posterior
from ...numerics.priors import (
    HALF_PERIOD,
    MAX_LOG_RATIO,
    MIN_LOG_RATIO,
    compute_precision,
)
from .prior_search import FamilySearch, fit_diagonal_prior, prune_posteriors

# These constants were chosen by experiment; chapter 19 states them.
_MAX_LOCAL_STEPS = 5
_MAX_SPECTRAL_STEPS = 4
_MIN_STEP_GAIN = 0.5  # in log evidence
_WINDOW = 1.5  # the energy is averaged over about this many degrees of freedom
_PSEUDOCOUNT = 0.08  # added to energy and freedom, so that no ratio is extreme
_TOTAL_VARIATION_PENALTY = 0.35
_MARGIN_FREEDOM = 1 / 50  # beyond the data, the fit has almost no freedom
_MAX_LOG_WEIGHT_RANGE = 20  # a wider range leaves the weight matrix few digits
_LOG_WEIGHT_RANGE_PER_ORDER = 6  # lets the local length scale vary by a factor of 20
_MIN_SPECTRAL_LOG_RATIO = -8  # a term this small can still recover in a later step
_LOG_WEIGHT_GRID = np.linspace(-30, 30, 61)


def _compute_penalty(change: Array) -> float:
    return 1 + _TOTAL_VARIATION_PENALTY * np.abs(np.diff(change)).sum()


def _take_while_improving(
    steps: Iterator[Posterior], max_steps: int
) -> list[Posterior]:
    kept: list[Posterior] = []
    previous = -np.inf
    for step in islice(steps, max_steps):
        kept = prune_posteriors([*kept, step])
        if step.evidence < previous + _MIN_STEP_GAIN or not np.isfinite(step.evidence):
            break
        previous = step.evidence
    return kept


def _compute_excess_energy(energy: Array, freedom: Array) -> Array:
    """Return the log of energy over freedom, averaged over windows of equal freedom."""
    total, energies = np.cumulative_sum([freedom, energy], axis=1, include_initial=True)
    edges, width = np.linspace(0, total[-1], 4 * int(total[-1] + 1), retstep=True)
    density = np.diff(np.interp(edges, total, energies)) / width
    smoothed = gaussian_filter1d(density, _WINDOW / width)
    excess = np.log((smoothed + _PSEUDOCOUNT) / (1 + _PSEUDOCOUNT))
    return np.interp(total[1:] - freedom / 2, edges[1:] - width / 2, excess)


def _iterate_local_priors(family: FamilySearch, order: int) -> Iterator[Posterior]:
    _, fit, log_ratios = family
    regression, n = fit.regression, fit.regression.observation_count
    cell_count = next_fast_len(2 * regression.size, real=True)
    centers = (np.arange(cell_count) + 0.5) / cell_count
    is_margin = np.abs(centers - 0.5) >= 0.5 / HALF_PERIOD
    operator = np.sqrt(compute_precision(log_ratios, n))
    # The degrees of freedom that a constant log w would leave, for looking up locally.
    freedoms = (1 / (1 + np.exp(_LOG_WEIGHT_GRID[:, None] - log_ratios))).sum(axis=1)
    # Looser than this, the fit could swing freely between neighbouring points.
    min_log_w = min(0, log_ratios[regression.size // 3])
    max_range = min(_LOG_WEIGHT_RANGE_PER_ORDER * order, _MAX_LOG_WEIGHT_RANGE)
    log_w = np.zeros(cell_count)
    while True:
        freedom = np.interp(log_w - np.log(HALF_PERIOD), _LOG_WEIGHT_GRID, freedoms)
        freedom *= np.where(is_margin, _MARGIN_FREEDOM, 1) / cell_count
        if freedom.sum() < 2:
            return
        roughness = dct(
            np.r_[0, operator[: fit.size - 1] * fit.mean[1:]], 3, n=cell_count
        )
        energy = roughness**2 * np.exp(log_w) / (2 * cell_count * fit.noise_variance)
        log_w = np.maximum(
            log_w - 2 * _compute_excess_energy(energy, freedom), min_log_w
        )
        log_w = np.minimum(log_w, log_w.min() + max_range)
        size = max(2, int(np.count_nonzero(log_ratios - log_w.min() > MIN_LOG_RATIO)))
        weight = build_gram(dct(np.exp(log_w)) / cell_count, size + 1)[1:, 1:]
        if len(triangle := factor_cholesky(weight)) < size:
            return
        scales = operator[:size]
        log_det = 2 * (
            np.log(scales * triangle.diagonal()).sum() - _compute_penalty(log_w)
        )
        unresolved = np.exp(log_ratios[size:]).sum() / n
        fit = Posterior(
            regression, weight * scales * scales[:, None], log_det, unresolved
        )
        yield fit


def adapt_locally(family: FamilySearch, order: int) -> list[Posterior]:
    """Adapt a Matern prior, whose penalty is the integral of (Df)^2 for a D of this `order`.

    The penalty becomes the integral of w (Df)^2. In the cosines, multiplication by w is a
    Toeplitz-plus-Hankel matrix, like a Gram matrix.
    """
    return _take_while_improving(_iterate_local_priors(family, order), _MAX_LOCAL_STEPS)


def _iterate_spectral_priors(family: FamilySearch) -> Iterator[Posterior]:
    fit, log_ratios = family.best, family.log_ratios.copy()
    regression, size = fit.regression, fit.size - 1
    while True:
        precision = compute_precision(log_ratios[:size], regression.observation_count)
        freedom = 1 - precision * np.einsum("ij,ij->i", fit.root[1:], fit.root[1:])
        energy = precision * fit.mean[1:] ** 2 / fit.noise_variance
        smoothed = gaussian_filter1d([energy, freedom.clip(0)], _WINDOW) + _PSEUDOCOUNT
        updated = log_ratios[:size] + np.log(smoothed[0] / smoothed[1])
        log_ratios[:size] = updated.clip(_MIN_SPECTRAL_LOG_RATIO, MAX_LOG_RATIO)
        penalty = _compute_penalty((log_ratios - family.log_ratios)[:size])
        fit = fit_diagonal_prior(regression, log_ratios, size, penalty)
        yield fit


def adapt_spectrum(family: FamilySearch) -> list[Posterior]:
    """Adapt the spectrum itself, which suits a signal with a few dominant frequencies."""
    return _take_while_improving(_iterate_spectral_priors(family), _MAX_SPECTRAL_STEPS)
