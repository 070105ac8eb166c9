"""The trend and growth rate of daily counts, by the algorithm of Chapter 15.

The logarithm of a day's mean is a trend plus a weekday effect. A report is negative
binomial, and its mean is the sum over the days that it covers. The penalty is on changes
in the growth rate, so exponential growth is not penalised.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert
from scipy.optimize import brentq
from scipy.special import gammaln, softmax, stdtrit

from ..numerics.arguments import Array, Indices, Mask
from ..numerics.linalg import factor_cholesky, invert_triangle

WINDOW_DAYS = 56
MIN_DAYS = 14
MIN_POSITIVE_REPORTS = 4
MAX_REPORT_DAYS = WINDOW_DAYS // 2  # a longer report may lie in no window
BACKLOG_RATIO = 3
_MIN_BACKLOG = 30  # cases; a smaller cluster may be chance
_INCOMPLETE_FRACTION = 0.1
_MAX_INCOMPLETE_DAYS = 14  # after which low counts are a new level
_STARTUP_CASES = 100
_MIN_CASES_FOR_STARTUP = 1000
_MIN_KEPT_REPORTS = 21
_MIN_POOLING_RATE = 5  # cases a day; below it, zeros are plausible counts
_STEP_STDS = 0.002 * 2.0 ** np.arange(5)  # tau, for the daily change in growth rate
_WEEKDAY_STD = 1.0
_WEEKDAY_BASIS = helmert(7).T  # orthonormal columns that sum to zero
_OVERDISPERSION_RANGE = (1e-6, 20.0)
_MAX_ITERATIONS = 50
_TOLERANCE = 1e-3  # on the squared step, in posterior standard deviations


@dataclass(frozen=True)
class Reports:
    """Report j has ``totals[j]`` cases, on days ``starts[j]`` to ``stops[j] - 1``."""

    starts: Indices
    stops: Indices
    totals: Array

    @property
    def lengths(self) -> Indices:
        return self.stops - self.starts

    def select(self, mask: Mask, origin: int = 0) -> "Reports":
        """Return the reports in `mask`, with days counted from `origin`."""
        starts, stops = self.starts[mask] - origin, self.stops[mask] - origin
        return Reports(starts, stops, self.totals[mask])

    def spread(self, day_count: int) -> Array:
        """Return each day's equal part of its report, or NaN if no report covers it."""
        daily = np.full(day_count, np.nan)
        for start, stop, total in zip(
            self.starts, self.stops, self.totals, strict=True
        ):
            daily[start:stop] = total / (stop - start)
        return daily


def pool_reports(counts: Array, pools_missing: bool) -> Reports:
    """Pool each day that has no report, or an incomplete one, with the days after it.

    A negative count hides the cases since the last report, so no report covers those days.
    The same holds for NaN, unless `pools_missing`.
    """
    rows, rates, start, total = [], list[float](), 0, 0.0
    for day, count in enumerate(counts.tolist()):
        if count < 0 or (np.isnan(count) and not pools_missing):
            start, total = day + 1, 0.0
        elif not np.isnan(count):
            total += count
            recent = sum(rates[-7:]) / max(len(rates[-7:]), 1)
            length = day + 1 - start
            rate = total / length
            if recent >= _MIN_POOLING_RATE:
                is_new_level = count > 0 and length > _MAX_INCOMPLETE_DAYS
                if rate < _INCOMPLETE_FRACTION * recent and not is_new_level:
                    continue
                # A backlog must not make the days after it look incomplete.
                rate = min(rate, recent / _INCOMPLETE_FRACTION)
            rows.append((start, day + 1, total))
            rates += [rate] * length
            start, total = day + 1, 0.0
    starts, stops, totals = np.reshape(rows, (-1, 3)).T
    return Reports(starts.astype(np.intp), stops.astype(np.intp), totals)


def count_startup_reports(reports: Reports) -> int:
    """Return how many reports to omit, since the first cases reflect the start of testing."""
    if reports.totals.sum() < _MIN_CASES_FOR_STARTUP:
        return 0
    count = int(np.searchsorted(reports.totals.cumsum(), _STARTUP_CASES)) + 1
    return max(min(count, len(reports.totals) - _MIN_KEPT_REPORTS), 0)


def find_backlogs(reports: Reports) -> Mask:
    """Flag each report whose daily rate far exceeds all others within a week of it."""
    rates = reports.totals / reports.lengths
    is_backlog = np.zeros(len(rates), bool)
    for j in np.flatnonzero(reports.totals >= _MIN_BACKLOG):
        is_near = reports.stops > reports.starts[j] - 7
        is_near &= reports.starts < reports.stops[j] + 7
        is_near[j] = False
        is_backlog[j] = is_near.any() and (
            rates[j] > BACKLOG_RATIO * rates[is_near].max()
        )
    return is_backlog


@dataclass(frozen=True)
class Mode:
    """The posterior mode for one tau: a trend value for each day, then 6 contrasts."""

    coefficients: Array
    covariance_root: Array
    overdispersion: float
    residual_dof: float
    log_evidence: float


def _estimate_overdispersion(reports: Reports, mean: Array, dof: float) -> float:
    """Return the alpha at which Pearson's statistic equals `dof`."""
    squares, slopes = (reports.totals - mean) ** 2 / mean, mean / reports.lengths

    def compute_excess(log_alpha: float) -> float:
        return squares @ (1 / (1 + np.exp(log_alpha) * slopes)) - dof

    lower, upper = np.log(_OVERDISPERSION_RANGE)
    if compute_excess(lower) <= 0:
        return _OVERDISPERSION_RANGE[0]
    if compute_excess(upper) >= 0:
        return _OVERDISPERSION_RANGE[1]
    return float(np.exp(brentq(compute_excess, lower, upper, xtol=1e-4)))


def find_mode(reports: Reports, step_std: float, initial: Array, alpha: float) -> Mode:
    """Alternate damped Fisher scoring with updates of the overdispersion `alpha`."""
    n, y = reports.stops[-1], reports.totals
    days = np.arange(n)
    design = np.hstack([np.eye(n), _WEEKDAY_BASIS[days % 7]])
    covers = 1.0 * ((reports.starts[:, None] <= days) & (days < reports.stops[:, None]))
    penalty_root = np.eye(n + 4, n + 6, 2) / _WEEKDAY_STD
    penalty_root[: n - 2] = np.diff(np.eye(n, n + 6), 2, axis=0) / step_std
    penalty = penalty_root.T @ penalty_root

    def evaluate(a: Array) -> tuple[Array, Array, float]:
        """Return the means of the days and of the reports, and the objective."""
        daily, size = np.exp(np.clip(design @ a, -100, 100)), reports.lengths / alpha
        mean = covers @ daily
        loss = y @ np.log1p(size / mean) + size @ np.log1p(mean / size)
        return daily, mean, loss + np.sum((penalty_root @ a) ** 2) / 2

    a, dof = initial, 1.0
    for iteration in range(_MAX_ITERATIONS):
        daily, mean, objective = evaluate(a)
        jacobian = (covers * daily / mean[:, None]) @ design
        weights = mean / (1 + alpha * mean / reports.lengths)
        information = (jacobian.T * weights) @ jacobian
        root = invert_triangle(factor_cholesky(information + penalty))
        gradient = jacobian.T @ (weights * (y / mean - 1))
        whitened = root.T @ (gradient - penalty_root.T @ (penalty_root @ a))
        dof = max(len(y) - weights @ np.sum((jacobian @ root) ** 2, axis=1), 1.0)
        is_last = iteration == _MAX_ITERATIONS - 1
        if is_last or (iteration and whitened @ whitened < _TOLERANCE):
            break
        step = root @ whitened
        while (trial := evaluate(a + step))[2] > objective and abs(step).max() > 1e-8:
            step /= 2
        a = a + step
        alpha = _estimate_overdispersion(reports, trial[1], dof)
    size = reports.lengths / alpha
    # Laplace's approximation, without the terms that depend on neither tau nor alpha.
    log_evidence = np.sum(gammaln(y + size) - gammaln(size)) - objective
    log_evidence += np.log(root.diagonal()).sum() - (n - 2) * np.log(step_std)
    return Mode(a, root, alpha, dof, log_evidence)


@dataclass(frozen=True)
class TrendFit:
    """`log_trend` and `growth_rate` have three rows: estimate, lower and upper limit.

    `weekday_factors` average 1, and start at day 0. They and `overdispersion` are those of
    the last window that could be fitted.
    """

    log_trend: Array
    growth_rate: Array
    fitted: Array
    weekday_factors: Array
    overdispersion: float


def fit_window(reports: Reports, level: float) -> TrendFit:
    """Average the fits for each tau by their evidence. The reports start at day 0."""
    n = reports.stops[-1]
    centres = (reports.starts + reports.stops - 1) / 2
    log_rates = np.log((reports.totals + 0.5) / reports.lengths)
    a, alpha = np.r_[np.interp(np.arange(n), centres, log_rates), np.zeros(6)], 0.1
    modes = []
    for step_std in _STEP_STDS[::-1]:
        modes.append(mode := find_mode(reports, step_std, a, alpha))
        a, alpha = mode.coefficients, mode.overdispersion
    weights = softmax([mode.log_evidence for mode in modes])
    coefficients = np.array([mode.coefficients for mode in modes])
    dof = weights @ [mode.residual_dof for mode in modes]

    def compute_interval(contrasts: Array) -> Array:
        values = coefficients @ contrasts.T
        estimate = weights @ values
        within = [np.sum((contrasts @ m.covariance_root) ** 2, axis=1) for m in modes]
        std = np.sqrt(weights @ (within + (values - estimate) ** 2))
        return estimate + np.outer([0, -1, 1], stdtrit(dof, (1 + level) / 2) * std)

    factors = np.exp(_WEEKDAY_BASIS @ (weights @ coefficients)[n:])
    # The trend is the mean over weekdays, and these are its logarithm's derivatives.
    contrasts = np.eye(n, n + 6)
    contrasts[:, n:] = factors @ _WEEKDAY_BASIS / factors.sum()
    log_trend = compute_interval(contrasts)
    log_trend += (weights @ coefficients)[:n] + np.log(factors.mean()) - log_trend[0]
    growth_rate = compute_interval(np.diff(contrasts, axis=0)[np.r_[0, : n - 1]])
    factors /= factors.mean()
    fitted = np.exp(log_trend[0]) * factors[np.arange(n) % 7]
    alpha = weights @ [mode.overdispersion for mode in modes]
    return TrendFit(log_trend, growth_rate, fitted, factors, float(alpha))


def fit_trend(reports: Reports, day_count: int, level: float) -> TrendFit | None:
    """Blend the fits to overlapping windows, since reporting practice changes.

    A day is NaN if no window about it has enough cases. Return None if all are.
    """
    sums, weight_sums, last = np.zeros((7, day_count)), np.zeros(day_count), None
    for stop in reversed(range(day_count, 0, -WINDOW_DAYS // 2)):
        if stop <= WINDOW_DAYS // 2 < day_count:
            continue  # the next window reaches day 0
        is_inside = (reports.starts >= stop - WINDOW_DAYS) & (reports.stops <= stop)
        if np.count_nonzero(reports.totals[is_inside]) < MIN_POSITIVE_REPORTS:
            continue
        days = np.arange(reports.starts[is_inside][0], reports.stops[is_inside][-1])
        if len(days) < MIN_DAYS:
            continue
        fit = fit_window(reports.select(is_inside, days[0]), level)
        taper = np.minimum(days - days[0], days[-1] - days) + 1
        sums[:, days] += taper * np.vstack([fit.log_trend, fit.growth_rate, fit.fitted])
        weight_sums[days] += taper
        last = np.roll(fit.weekday_factors, days[0]), fit.overdispersion
    if last is None:
        return None
    blend = sums / np.where(weight_sums > 0, weight_sums, np.nan)
    return TrendFit(blend[:3], blend[3:6], blend[6], *last)


def compute_reproduction_number(growth_rate: Array, mean: float, std: float) -> Array:
    """Return R by the Euler-Lotka equation, for a gamma generation time."""
    if std == 0:
        return np.exp(growth_rate * mean)
    return np.maximum(1 + growth_rate * std**2 / mean, 0) ** (mean / std) ** 2
