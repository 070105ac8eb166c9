"""Choose the family, the noise model and the periodic terms, one question at a time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import gammaln, stdtr

from ...data.groups import Groups
from ...data.resolution import find_resolution
from ...numerics.arguments import Array
from ...numerics.families import compute_count_log_pmf, compute_variance, invert_link
from .correlation import FitFunction, fit_correlated
from .curve_fit import CurveFit
from .periodic import add_periodic_terms, confirm_periodic_terms, set_period
from .reweighting import Problem, WeightedFit, reweight, start_link
from .working_model import WorkingModel

NOISE_COMPONENTS = ("heteroscedastic", "autocorrelated", "student_t")
EXACT_NOISE = 1e-5  # of the spread of y: smaller residuals are errors of approximation
MAX_POOLED_GROUPS = 1000  # more means measure the noise well enough by themselves
_GROUP_EFFECT_PENALTY = 4  # in log evidence, for a second variance
_MIN_WITHIN_FRACTION = 1e-12  # of the variance of the means: less is an exact copy
_MAX_COPY_SQUARES = 1e-9  # rounding error: two integers that differ give 1/2
_ROUNDING_VARIANCE = 1 / 8  # in squared steps: rounding's 1/12, and half as much again
_MIN_REPEAT_FRACTION = 0.1  # of neighbours with equal y, for rounding to make stairs
_RUN_WINDOW = 5  # runs of equal y over which their typical length is taken
# Past it, the less likely noise model is dropped from the average.
_CERTAIN_WEIGHT = 0.95
_MAX_KURTOSIS = 10  # working residuals with heavier tails show correlation by chance
_MIN_ZERO_FRACTION = 0.05  # so many zeros put a Gaussian model out of the running
_MIN_DISPERSION = 0.7  # unless the counts vary much less than Poisson's
_COUNT_MARGINS = {"poisson": 3, "negative_binomial": -1}  # priors, in log likelihood
_VARIANCE_PARAMETER_COUNT = 3  # about what a variance function spends


@dataclass(frozen=True)
class Options:
    """The user's choices. `components` is None for "auto", and `period` is mapped."""

    family: str
    components: frozenset[str] | None
    dof: float | None
    period: float | None
    monotone: str | None
    is_stretched: bool = False

    def get_flag(self, component: str) -> bool | None:
        return None if self.components is None else component in self.components

    @property
    def finds_periods(self) -> bool:
        return not (self.dof or self.period or self.monotone or self.is_stretched)


class Selection(NamedTuple):
    """The likeliest fit, and perhaps one with another noise model, of `other_weight`."""

    problem: Problem
    best: WeightedFit
    correlation: float = 0
    other: CurveFit | None = None
    other_weight: float = 0
    is_rounded: bool = False


def compute_widths(groups: Groups) -> Array:
    """Return the width of an even spread of x with each group's variance."""
    return np.sqrt(12 * groups.x_squares / groups.weights)


def _search_first(problem: Problem, model: WorkingModel, options: Options) -> CurveFit:
    if options.period is not None:
        model = set_period(model, options.period, compute_widths(problem.groups))
    return problem.search(model)


def is_exact(fit: CurveFit) -> bool:
    model = fit.model
    spread = np.sqrt(
        np.average((model.y - fit.normalized.y_offset) ** 2, weights=model.weights)
    )
    limit = float(EXACT_NOISE * spread * np.sqrt(model.weights.mean()))
    return len(model.x) < 3 or fit.sigma <= limit


def _select_pooling(problem: Problem, options: Options) -> tuple[Problem, CurveFit]:
    """Say whether rows with the same x are separate observations, or share their noise."""
    groups, model = problem.groups, problem.make_model()
    dof = groups.counts.sum() - len(groups.x)
    if not dof or problem.known_sigma or len(groups.x) > MAX_POOLED_GROUPS:
        return problem, _search_first(problem, model, options)
    pooled_problem = replace(problem, is_pooled=True)
    squares = float(groups.y_squares.sum())
    if len(groups.x) < 3 and squares:
        return pooled_problem, _search_first(
            problem, pooled_problem.make_model(), options
        )
    fit = _search_first(problem, model, options)
    squares = max(squares, dof * problem.resolution**2 / 12) if squares else 0
    if squares <= _MIN_WITHIN_FRACTION * dof * fit.sigma**2:
        return problem, fit
    pooled = _search_first(problem, pooled_problem.make_model(), options)
    # Shared noise makes the means scatter more than their rows imply, never less.
    if fit.normalized.y_scale and dof * fit.sigma**2 > squares:
        within_evidence = gammaln(dof / 2) - dof / 2 * np.log(np.pi * squares)
        if (
            fit.log_evidence + within_evidence - _GROUP_EFFECT_PENALTY
            > pooled.log_evidence
        ):
            return problem, fit
    return pooled_problem, pooled


def _fit_rounded(problem: Problem, fit: CurveFit, y_offset: float) -> CurveFit | None:
    """Refit if rounding is all the noise: a run of equal readings is then one observation."""
    groups, step = problem.groups, problem.resolution
    squares = groups.weights @ (groups.y - fit.fitted) ** 2 + groups.y_squares.sum()
    if squares >= _ROUNDING_VARIANCE * step**2 * groups.counts.sum():
        return None
    levels = np.rint((groups.y + y_offset - groups.y_range[0]) / step)
    is_new = np.r_[True, np.diff(levels) != 0]
    if is_new.mean() > 1 - _MIN_REPEAT_FRACTION:
        return None
    # A return to the level before is flicker at a step, and starts no run.
    starts = np.flatnonzero(is_new)
    is_new[starts[2:]] = levels[starts[2:]] != levels[starts[:-2]]
    runs = is_new.cumsum() - 1
    lengths = median_filter(
        np.bincount(runs, groups.weights), _RUN_WINDOW, mode="nearest"
    )
    weights = groups.weights / lengths[runs]
    sigma = _ROUNDING_VARIANCE**0.5 * step
    model = replace(fit.model, weights=weights, known_sigma=sigma, within_squares=0)
    return problem.search(replace(model, observation_count=len(weights)))


def _add_periodic(
    problem: Problem, current: WeightedFit, options: Options
) -> WeightedFit:
    if not options.finds_periods or is_exact(current.fit):
        return current
    fit = add_periodic_terms(
        current.fit, problem.search, compute_widths(problem.groups)
    )
    return current if fit is current.fit else replace(current, fit=fit)


def _select_correlation(
    problem: Problem, current: WeightedFit, options: Options
) -> Selection:
    flag, fit = options.get_flag("autocorrelated"), current.fit
    if flag is False or is_exact(fit):
        return Selection(problem, current)
    if problem.family != "gaussian":
        squares = fit.innovations**2
        if not flag and np.mean(squares**2) > _MAX_KURTOSIS * np.mean(squares) ** 2:
            return Selection(problem, current)
        # Correlated counts have no likelihood here, so their dispersion is estimated.
        fit = problem.search(replace(fit.model, known_sigma=None))
    if not (alternative := fit_correlated(fit, problem.search, bool(flag))):
        return Selection(problem, current)
    correlated, correlation, weight = alternative
    if weight <= 1 - _CERTAIN_WEIGHT:
        return Selection(problem, current)
    if options.period is None:
        confirmed = confirm_periodic_terms(correlated, problem.search)
        correlated, weight = confirmed, weight if confirmed is correlated else 1
    elif weight < 0.5:
        return Selection(problem, current)
    else:  # some harmonics were chosen to fit the noise
        model = replace(correlated.model, periodic=None)
        correlated, weight = _search_first(problem, model, options), 1
    if weight < 0.5:
        return Selection(problem, current, 0, correlated, weight)
    best = replace(current, fit=correlated)
    if weight < _CERTAIN_WEIGHT:
        return Selection(problem, best, correlation, current.fit, 1 - weight)
    return Selection(
        problem, reweight(problem, _add_periodic(problem, best, options)), correlation
    )


def _select_noise(
    problem: Problem, current: WeightedFit, options: Options
) -> Selection:
    """Continue from a first fit. Each change of the weights may uncover a cycle."""
    current = _add_periodic(problem, current, options)
    weighted = current if is_exact(current.fit) else reweight(problem, current)
    if weighted.fit is not current.fit:
        if options.period is None:
            weighted = replace(
                weighted, fit=confirm_periodic_terms(weighted.fit, problem.search)
            )
        current = _add_periodic(problem, weighted, options)
        current = current if current is weighted else reweight(problem, current)
    return _select_correlation(problem, current, options)


def _select_gaussian(problem: Problem, options: Options, y_offset: float) -> Selection:
    problem, fit = _select_pooling(problem, options)
    if not fit.normalized.y_scale:
        return Selection(problem, WeightedFit(fit))
    may_be_rounded = problem.resolution and not (
        problem.known_sigma or options.components
    )
    if may_be_rounded and (rounded := _fit_rounded(problem, fit, y_offset)):
        return Selection(problem, WeightedFit(rounded), is_rounded=True)
    return _select_noise(problem, WeightedFit(fit), options)


def _discount_copies(groups: Groups) -> Groups:
    """Count each x about once if its integers all agree, which independent ones would not."""
    if not groups.is_integer or groups.y_squares.sum() > _MAX_COPY_SQUARES:
        return groups
    factor = min(groups.counts.sum() / (groups.counts @ groups.counts), 1)
    return replace(groups.convert(factor, 0), counts=factor * groups.counts)


def _select_link(
    problem: Problem, family: str, options: Options, y_offset: float
) -> Selection:
    groups = _discount_copies(problem.groups)
    y = (groups.y + y_offset).clip(*groups.y_range)
    # Proportions have a likelihood only if frequency_weight gave their denominators.
    has_likelihood = groups.is_integer or (
        family == "binomial" and groups.counts.min() > 1
    )
    has_overdispersion = {"auto": None, "negative_binomial": True}.get(
        options.family, False
    )
    problem = replace(
        problem,
        groups=replace(groups, y=y),
        family=family,
        known_sigma=1 if has_likelihood else None,
        has_overdispersion=has_overdispersion and family != "binomial",
    )
    model, overdispersion, eta = start_link(problem)
    first = WeightedFit(
        _search_first(problem, model, options), overdispersion=overdispersion
    )
    current = reweight(problem, first, eta)
    if not np.ptp(groups.y_range):
        return Selection(problem, current)
    if (periodic := _add_periodic(problem, current, options)) is not current:
        current = reweight(problem, periodic)
    selection = _select_correlation(problem, current, options)
    if selection.best.overdispersion:
        return selection._replace(problem=replace(problem, family="negative_binomial"))
    return selection


def compute_row_variance(selection: Selection) -> float:
    """Return the variance of one row's noise, where the variance function is 1."""
    problem, (fit, shape) = (
        selection.problem,
        (selection.best.fit, selection.best.shape),
    )
    groups = problem.groups
    if problem.known_sigma and fit.model.correlations is None:
        return problem.known_sigma**2
    precision = 1 if shape.log_variances is None else np.exp(-shape.log_variances)
    variance = fit.sigma**2
    if problem.family != "gaussian" or (problem.is_pooled and np.isinf(shape.tail_dof)):
        return variance
    if selection.is_rounded or np.isfinite(shape.tail_dof):
        squares = np.sum(precision * groups.weights * (groups.y - fit.fitted) ** 2)
        variance = squares / max(len(groups.x) - fit.dof, 1)
    within = np.sum(precision * compute_within_squares(groups, fit))
    return float((len(groups.x) * variance + max(within, 0)) / groups.counts.sum())


def compute_within_squares(groups: Groups, fit: CurveFit) -> Array:
    """Return the squares within each group that the slope of the curve does not explain."""
    if len(groups.x) < 2:
        return groups.y_squares
    return groups.y_squares - np.gradient(fit.fitted, groups.x) ** 2 * groups.x_squares


def _score_integers(
    selection: Selection, rows: Groups, y_offset: float, row_count: float
) -> float:
    """Return Akaike's estimate of the log probability of the integer responses in `rows`."""
    groups, best = selection.problem.groups, selection.best
    y, eta = np.rint(rows.y + y_offset), np.interp(rows.x, groups.x, best.fit.fitted)
    parameter_count = best.fit.dof
    if selection.problem.family == "gaussian":
        std: float | Array = compute_row_variance(selection) ** 0.5
        shape = best.shape
        if np.isfinite(shape.tail_dof) and groups.counts.max() == 1:
            std = shape.scale
        if shape.log_variances is not None:
            std = std * np.exp(np.interp(rows.x, groups.x, shape.log_variances) / 2)
            parameter_count += _VARIANCE_PARAMETER_COUNT
        distances = np.abs(y - y_offset - eta)
        ends = [(side - distances) / np.maximum(std, 1e-6) for side in (0.5, -0.5)]
        upper, lower = stdtr(min(shape.tail_dof, 1e6), ends)
        log_pmf = np.log(np.maximum(upper - lower, 1e-300))
    else:
        log_pmf = compute_count_log_pmf(
            y, invert_link("poisson", eta), best.overdispersion
        )
    score = rows.counts @ log_pmf / rows.counts.sum() * row_count - parameter_count
    if (correlations := best.fit.model.correlations) is not None:
        score -= np.log1p(-(correlations**2)).sum() / 2
    return float(score + _COUNT_MARGINS.get(selection.problem.family, 0))


def _needs_count_family(selection: Selection, rows: Groups, y_offset: float) -> bool:
    groups, best = selection.problem.groups, selection.best
    mean = invert_link("poisson", best.fit.fitted)
    squares = groups.weights @ (groups.y - mean) ** 2 + groups.y_squares.sum()
    expected = groups.weights @ compute_variance("poisson", mean, 0)
    zero_fraction = np.average(np.rint(rows.y + y_offset) == 0, weights=rows.counts)
    return bool(
        zero_fraction >= _MIN_ZERO_FRACTION and squares >= _MIN_DISPERSION * expected
    )


def select_model(
    groups: Groups,
    rows: Groups,
    y_offset: float,
    known_sigma: float | None,
    options: Options,
    search: FitFunction,
) -> Selection:
    """Fit the merged `groups`. `rows` holds single rows: all, or a few thousand."""
    flags = options.get_flag("heteroscedastic"), options.get_flag("student_t")
    resolution = find_resolution(rows.y)
    problem = Problem(
        groups, "gaussian", False, known_sigma, resolution, *flags, None, search
    )
    (lowest, highest), family = groups.y_range, options.family
    is_gaussian = known_sigma or any(flags) or not groups.is_integer
    if family == "gaussian" or (
        family == "auto" and (is_gaussian or not 0 <= lowest < highest)
    ):
        return _select_gaussian(problem, options, y_offset)
    if family != "auto" or highest == 1:
        return _select_link(
            problem, "binomial" if family == "auto" else family, options, y_offset
        )
    counts = _select_link(problem, "poisson", options, y_offset)
    if _needs_count_family(counts, rows, y_offset):
        return counts
    candidates = [counts, _select_gaussian(problem, options, y_offset)]
    row_count = counts.problem.groups.counts.sum()
    return max(candidates, key=lambda s: _score_integers(s, rows, y_offset, row_count))
