"""The analysis of an epidemic curve in one call. Chapter 15 explains it."""

from dataclasses import dataclass
from datetime import date, datetime
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..methods import epidemic
from ..numerics import arguments
from ..numerics.arguments import Array, Mask
from .count_files import is_johns_hopkins_file, read_counts, read_johns_hopkins

Dates = NDArray[np.datetime64]
_DAY = np.timedelta64(1, "D")
_MAX_GAP_DAYS = 366  # a longer gap is most likely a mistyped year
_MAX_COUNT = 1e12
_MAX_TOTAL_ERROR = 0.1


class Estimate(NamedTuple):
    """An estimate for each day, and the limits of its pointwise interval."""

    value: Array
    lower: Array
    upper: Array


def _invert_rate(rate: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(2) / np.where(rate <= 0, 0, rate)


def _format_last(estimate: Estimate, spec: str) -> str:
    value, lower, upper = (format(values[-1], spec) for values in estimate)
    return f"{value} ({lower} to {upper})"


@dataclass(frozen=True, eq=False, repr=False)
class EpidemicAnalysis:
    """The result of `analyze_epidemic`. Its arrays are read-only.

    An estimate is a named tuple of three arrays, ``value``, ``lower`` and ``upper``, with
    an entry for each date. It is NaN where cases are too few to fit.

    Attributes
    ----------
    dates, counts : ndarray
        Every day from `start` to the last complete report, and its count as given.
    spread_counts, seven_day_average : ndarray
        Each report divided equally among its days, and the mean of that over the week that
        ends on each day. A day that no report covers is NaN, and is left out of the mean.
    is_excluded : ndarray of bool
        The days of the reports that were not fitted, such as backlogs.
    trend : estimate
        The mean daily count, averaged over weekdays.
    fitted : ndarray
        The mean count of each day, with its weekday effect.
    growth_rate : estimate
        The daily change in the logarithm of the trend.
    weekday_factors : ndarray
        From Monday to Sunday, with mean 1, in the last eight weeks that could be fitted.
        Days that are always pooled together cannot be told apart.
    overdispersion : float
        For those weeks, alpha in the variance ``mean + alpha * mean**2``.
    generation_time, level
        As given.
    notes : tuple of str
        What was done to the data, and reasons for caution.
    """

    dates: Dates
    counts: Array
    spread_counts: Array
    seven_day_average: Array
    is_excluded: Mask
    trend: Estimate
    fitted: Array
    growth_rate: Estimate
    weekday_factors: Array
    overdispersion: float
    generation_time: tuple[float, float]
    level: float
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        for value in (*vars(self).values(), *self.trend, *self.growth_rate):
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __repr__(self) -> str:
        return self.summary()

    @property
    def doubling_time(self) -> Estimate:
        """In days. A value or limit is infinite where its growth rate is not positive."""
        value, lower, upper = self.growth_rate
        return Estimate(*map(_invert_rate, (value, upper, lower)))

    @property
    def halving_time(self) -> Estimate:
        """In days. A value or limit is infinite where its growth rate is not negative."""
        return Estimate(*(_invert_rate(-rate) for rate in self.growth_rate))

    @property
    def reproduction_number(self) -> Estimate:
        """The R of steady growth at each day's rate, taking `generation_time` as exact."""
        rates = np.array(self.growth_rate)
        return Estimate(
            *epidemic.compute_reproduction_number(rates, *self.generation_time)
        )

    def summary(self) -> str:
        """Return the estimates for the last day, the assumptions and the `notes`."""
        lines = [f"{self.dates[0]} to {self.dates[-1]}: {len(self.dates)} days."]
        rate, lower, upper = (values[-1] for values in self.growth_rate)
        if np.isnan(rate):
            lines.append("The last eight weeks have too few cases for a growth rate.")
        else:
            name = "doubling" if rate >= 0 else "halving"
            time = self.doubling_time if rate >= 0 else self.halving_time
            rows = {
                "trend, cases a day": _format_last(self.trend, ",.1f"),
                "growth rate, per day": _format_last(self.growth_rate, "+.3f"),
                f"{name} time, days": _format_last(time, ".1f"),
                "reproduction number": _format_last(self.reproduction_number, ".2f"),
            }
            lines.append(f"On the last day, with {100 * self.level:g}% intervals:")
            lines += [f"  {label:<22}{text}" for label, text in rows.items()]
            if lower < 0 < upper:
                lines.append("The interval includes both growth and decline.")
        is_fitted = ~self.is_excluded & ~np.isnan(self.fitted + self.spread_counts)
        ratio = self.fitted[is_fitted].sum() / self.spread_counts[is_fitted].sum()
        mean, std = self.generation_time
        factors = " ".join(f"{factor:.2f}" for factor in self.weekday_factors)
        lines += [
            f"Assumed generation time: gamma, mean {mean:g} days, SD {std:g} days.",
            "Dates are those of reports, which lag behind infections.",
            f"Recent weekday factors, Monday first: {factors}.",
            f"Recent overdispersion: {self.overdispersion:.2g}.",
            f"Fitted / reported cases, on the days fitted: {ratio:.2f}.",
        ]
        if abs(ratio - 1) > _MAX_TOTAL_ERROR:
            lines.append(
                "Caution: the totals differ. Compare the trend with the counts."
            )
        return "\n".join([*lines, *self.notes])

    def plot(self) -> Any:
        """Draw the counts and trend, the growth rate and R. Return the three axes."""
        import matplotlib.pyplot as plt
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        axes = plt.subplots(
            3,
            figsize=(7, 6),
            sharex=True,
            height_ratios=[2, 1, 1],
            layout="constrained",
        )[1]
        top, dates, spread = axes[0], self.dates, self.spread_counts
        kept = np.where(self.is_excluded, np.nan, spread)
        top.plot(dates, kept, ".", color="0.6", ms=3, label="spread counts")
        top.plot(dates, self.seven_day_average, "C2--", lw=1, label="7-day average")
        if (excluded := self.is_excluded).any():
            top.plot(dates[excluded], spread[excluded], "C1x", label="excluded")
        if len(corrected := dates[self.counts < 0]):
            edge, heights = top.get_xaxis_transform(), [0.03] * len(corrected)
            top.plot(corrected, heights, "kv", transform=edge, label="correction")
        panels = {
            "cases a day": self.trend,
            "growth rate\n(per day)": self.growth_rate,
            "reproduction\nnumber": self.reproduction_number,
        }
        for ax, (label, (value, lower, upper)) in zip(
            axes, panels.items(), strict=True
        ):
            ax.plot(dates, value, "C0", label="trend")
            ax.fill_between(dates, lower, upper, color="C0", alpha=0.25, linewidth=0)
            ax.set_ylabel(label)
        top.set_yscale("symlog", linthresh=1, linscale=0.3)  # linear near 0
        top.set_ylim(np.nanmin(spread) / 2 - 0.3, 2 * np.nanmax(spread))
        top.legend(ncols=5, loc="lower center", bbox_to_anchor=(0.5, 1))
        # The wide intervals of sparse weeks must not set the scale.
        value, lower, upper = self.growth_rate
        typical = np.nanquantile(lower, 0.1), np.nanquantile(upper, 0.9)
        shown = np.r_[value, lower[-1], upper[-1], typical, 0]
        limits = np.array([np.nanmin(shown) - 0.02, np.nanmax(shown) + 0.02])
        axes[1].set_ylim(limits)
        axes[1].axhline(0, color="k", linewidth=0.8)
        limits = epidemic.compute_reproduction_number(limits, *self.generation_time)
        axes[2].set_yscale("log", base=2)
        axes[2].set_ylim(limits.clip(2**-4))
        axes[2].yaxis.set_major_formatter("{x:g}")
        axes[2].axhline(1, color="k", linewidth=0.8)
        locator = AutoDateLocator(minticks=3, maxticks=8)
        formatter = ConciseDateFormatter(locator)
        top.xaxis.set(major_locator=locator, major_formatter=formatter)
        return axes


def _convert_date(name: str, value: Any) -> np.datetime64:
    """Return the calendar day of `value`, in its own time zone if it has one."""
    try:
        day = datetime.fromisoformat(value) if isinstance(value, str) else value
        day = day.date() if isinstance(day, datetime) else day
        if isinstance(day, date | np.datetime64) and day == day:  # NaT differs
            return np.datetime64(day).astype("M8[D]")
    except ValueError:
        pass
    raise ValueError(f"{name} must be a date, such as '2020-03-31'; got {value!r}")


def _align_counts(
    dates: Any, counts: ArrayLike, cumulative: bool
) -> tuple[Dates, Array]:
    """Return every day from the first of `dates` to the last, and its count or NaN."""
    try:
        values = np.ma.filled(np.ma.asarray(counts, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"counts must hold numbers; {error}") from None
    if values.ndim != 1 or np.shape(dates) != values.shape or not values.size:
        raise ValueError(
            "dates and counts must be non-empty vectors of equal length; got shapes "
            f"{np.shape(dates)} and {values.shape}"
        )
    arguments.raise_at_first_index(
        "counts", abs(values) > _MAX_COUNT, f"exceeds {_MAX_COUNT:g} in size", values
    )
    days = np.array([_convert_date(f"dates[{i}]", d) for i, d in enumerate(dates)])
    order = np.argsort(days)
    days, values = days[order], values[order]
    gaps = np.diff(days) // _DAY
    if (gaps == 0).any():
        raise ValueError(f"dates repeats {days[gaps.argmin()]}; sum its counts first")
    if (gaps > _MAX_GAP_DAYS).any():
        start, stop = days[gaps.argmax() :][:2]
        raise ValueError(f"dates has no entry from {start} to {stop}. Check the year")
    if arguments.validate_bool("cumulative", cumulative):
        is_known = ~np.isnan(values)
        values[is_known] = np.diff(values[is_known], prepend=np.nan)
    daily = np.full(gaps.sum() + 1, np.nan)
    daily[(days - days[0]) // _DAY] = values
    return days[0] + np.arange(len(daily)) * _DAY, daily


def _read_source(source: Any, counts: Any, options: Any) -> tuple[Dates, Array]:
    if not isinstance(source, str | PathLike):
        if counts is None:
            raise TypeError("counts is required unless source is a path; got None")
        if unused := options.keys() - {"cumulative"}:
            raise TypeError(f"{sorted(unused)} apply only if source is a path")
        return _align_counts(source, counts, options.get("cumulative", False))
    if counts is not None:
        raise TypeError(
            "counts must be None if source is a path. Select a series with column=... "
            f"or country=...; got counts={counts!r:.40}"
        )
    if is_johns_hopkins_file(source) or options.keys() & {"country", "province"}:
        return _align_counts(*read_johns_hopkins(source, **options), False)
    return _align_counts(*read_counts(source, **options), False)


def _describe_data(
    dates: Dates, counts: Array, reports: epidemic.Reports, is_excluded: Mask
) -> list[str]:
    """Return a sentence for each irregularity in the record."""
    notes, known = [], counts[~np.isnan(counts)]
    if pooled := np.sum(reports.lengths - 1):
        notes.append(f"Missing or incomplete days pooled with the next: {pooled}.")
    if len(negative := known[known < 0]):
        notes.append(
            f"Negative corrections, not fitted: {len(negative)}, "
            f"totalling {negative.sum():,.0f} cases."
        )
    if is_excluded.any():
        days = dates[reports.stops[is_excluded] - 1]
        notes.append(
            f"Reports excluded as backlogs or of uncertain period: {len(days)}, totalling "
            f"{reports.totals[is_excluded].sum():,.0f} cases; the last on {days[-1]}."
        )
    if len(tail := counts[reports.stops[-1] :]):
        notes.append(
            f"Days after the last complete report, left out: {len(tail)}, "
            f"with {np.fmax(tail, 0).sum():,.0f} cases."
        )
    if np.any(known % 1):
        notes.append("Caution: some counts are fractional; the intervals assume cases.")
    if np.all(np.diff(known) >= 0) and known[-1] > known[0]:
        notes.append("Caution: counts never fall. Running totals need cumulative=True.")
    return notes


def analyze_epidemic(
    source: Any,
    counts: ArrayLike | None = None,
    *,
    generation_time: tuple[float, float] = (5.2, 1.72),
    level: float = 0.95,
    start: Any = None,
    until: Any = None,
    missing: str = "pool",
    **read_options: Any,
) -> EpidemicAnalysis:
    """Estimate the trend, growth rate, doubling time and reproduction number of daily counts.

    The model is negative binomial, with weekday effects and a growth rate that changes
    gradually. A day with under a tenth of the recent daily count is pooled with the next.
    Negative corrections and isolated backlogs are not fitted. The estimates describe reported
    cases: a change in testing, or a holiday, looks like a change in transmission. The
    intervals assume independent errors, and are too narrow just after an abrupt change.

    Parameters
    ----------
    source : path, or array_like of dates
        A CSV file for `datasets.read_counts`, one of Johns Hopkins' time series files, or
        the dates of `counts` in any order.
    counts : array_like, optional
        New cases on each date, with NaN for a missing value.
    generation_time : (mean, standard deviation)
        Of the gamma law of the days from one infection to those that it causes. The default
        is for Covid-19 in Singapore in early 2020 (Ganyani and others, 2020). It affects
        only the reproduction number, and must be changed for another disease or variant.
    level : float
        The probability of the pointwise credible intervals.
    start : date, optional
        Ignore earlier days. The default is the day after the hundredth case, since the first
        cases mostly show the start of testing. But the last 21 reports are always kept,
        and a record of under 1,000 cases is analysed from its first.
    until : date, optional
        Ignore later days, to see what could have been estimated at the time.
    missing : "pool" or "drop"
        Whether the cases of a blank or absent day are in the next report, or were lost.
    **read_options
        Passed to `datasets.read_counts` (such as `column`, `where` and `cumulative`) or
        to `datasets.read_johns_hopkins` (`country` and `province`). Arrays take only
        `cumulative`.

    Examples
    --------
    >>> dates = np.arange("2020-03-01", "2020-03-29", dtype="datetime64[D]")
    >>> result = analyze_epidemic(dates, np.round(100 * 2 ** (np.arange(28) / 7)))
    >>> print(f"{result.doubling_time.value[-1]:.1f}")
    7.0
    >>> print(f"{result.reproduction_number.value[-1]:.2f}")
    1.65
    """
    if np.shape(generation_time) != (2,):
        raise ValueError(
            f"generation_time must be (mean, standard deviation); got {generation_time}"
        )
    mean = arguments.validate_real("generation_time[0]", generation_time[0], above=0)
    std = arguments.validate_non_negative("generation_time[1]", generation_time[1])
    level = arguments.validate_probability("level", level)
    arguments.validate_choice("missing", missing, ("pool", "drop"))
    dates, daily = _read_source(source, counts, read_options)
    is_used = np.cumsum(daily > 0) > 0
    if until is not None:
        is_used &= dates <= _convert_date("until", until)
    if not is_used.any():
        limit = "" if until is None else f" up to until={until!r}"
        raise ValueError(f"counts has no positive value{limit}")
    dates, daily = dates[is_used], daily[is_used]

    reports = epidemic.pool_reports(daily, missing == "pool")
    is_backlog = epidemic.find_backlogs(reports)
    is_excluded = is_backlog.copy()
    is_excluded[-1] = False  # only later days can tell a backlog from a surge
    is_excluded |= reports.lengths > epidemic.MAX_REPORT_DAYS
    # If reports are not daily, the first covers an unknown period.
    is_excluded[0] |= (reports.lengths[1:2] > 1).any()
    first = reports.starts[epidemic.count_startup_reports(reports)]
    if start is not None:
        first = np.searchsorted(dates, _convert_date("start", start))
    if not (is_kept := reports.starts >= first).any():
        last = dates[reports.starts[-1]]
        raise ValueError(f"start must be {last} or earlier; got {start!r}")
    origin, notes = reports.starts[is_kept][0], []
    if origin:
        total = np.nansum(daily[:origin])
        notes.append(f"Cases before {dates[origin]}, left out: {total:,.0f}.")
    dates, daily = dates[origin:], daily[origin:]
    reports, is_excluded = reports.select(is_kept, origin), is_excluded[is_kept]
    notes += _describe_data(dates, daily, reports, is_excluded)
    if is_backlog[-1]:
        notes.append(
            f"Caution: the last report is over {epidemic.BACKLOG_RATIO} times any in the "
            "week before. If it is a backlog, leave it out with until=..."
        )
    n = int(reports.stops[-1])
    fit = epidemic.fit_trend(reports.select(~is_excluded), n, level)
    if fit is None:
        raise ValueError(
            f"counts must have {epidemic.MIN_POSITIVE_REPORTS} positive reports in a period "
            f"of {epidemic.MIN_DAYS} to {epidemic.WINDOW_DAYS} days; got "
            f"{np.count_nonzero(reports.totals[~is_excluded])} in the {n} days from "
            f"{dates[0]}"
        )
    spread = reports.spread(n)
    weeks = np.lib.stride_tricks.sliding_window_view(spread, 7)
    average = np.ma.masked_invalid(weeks).mean(axis=1).filled(np.nan)
    return EpidemicAnalysis(
        dates=dates[:n],
        counts=daily[:n],
        spread_counts=spread,
        seven_day_average=np.r_[np.full(6, np.nan), average],
        is_excluded=~np.isnan(reports.select(is_excluded).spread(n)),
        trend=Estimate(*np.exp(np.minimum(fit.log_trend, 700))),
        fitted=fit.fitted,
        growth_rate=Estimate(*fit.growth_rate),
        weekday_factors=np.roll(fit.weekday_factors, dates[0].item().weekday()),
        overdispersion=fit.overdispersion,
        generation_time=(mean, std),
        level=level,
        notes=tuple(notes),
    )
