"""analyze_epidemic, and the reader of Johns Hopkins' files."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import optimize, stats

import mathkit as mk
from mathkit.methods import epidemic

DATES = np.arange("2021-01-04", "2022-01-03", dtype="datetime64[D]")  # from a Monday
RATE = np.log(2) / 7
WEEKDAYS = np.array([0.7, 1.1, 1.3, 1.3, 1.2, 0.9, 0.5])
HEADER = "Province/State,Country/Region,Lat,Long"
US_HEADER = (
    "UID,iso2,iso3,code3,FIPS,Admin2,Province_State,Country_Region,Lat,Long_,"
    "Combined_Key,Population"
)
GLOBAL_FILE = f"""{HEADER},1/30/20,1/31/20,2/1/20,2/2/20,2/4/20
Ontario,Canada,51.25,-85.32,1,3,,9,8
Quebec,Canada,,,10,20,30,40,40
,"Korea, South",35.9,127.8,4,11,11,15,16
Reunion,France,-21.1,55.5,0,1,2,3,4
,France,46.2,2.2,5,5,6,6,6
"""


def make_means(day_count, has_weekdays=False, initial=50):
    factors = np.resize(WEEKDAYS, day_count) if has_weekdays else 1
    return initial * np.exp(RATE * np.arange(day_count)) * factors


def analyze_counts(counts, **options):
    return mk.analyze_epidemic(DATES[: len(counts)], counts, **options)


@pytest.fixture
def write_file(tmp_path):
    def write(text):
        (path := tmp_path / "cases.csv").write_text(text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("day_count", [14, 17, 28, 45, 57, 120])
@pytest.mark.parametrize("has_weekdays", [False, True])
@pytest.mark.parametrize("initial", [20, 1000])
def test_doubling_time_without_noise(day_count, has_weekdays, initial):
    result = analyze_counts(make_means(day_count, has_weekdays, initial).round())
    assert result.dates[-1] == DATES[day_count - 1] and not result.is_excluded.any()
    assert result.doubling_time.value[-1] == pytest.approx(7, rel=0.02)
    assert result.halving_time.value[-1] == np.inf


@pytest.mark.parametrize(
    ("day_count", "overdispersion", "has_weekdays"),
    [
        (21, 0.01, True),
        (21, 0.3, False),
        (42, 0.05, False),
        (42, 0.3, True),
        (56, 0.01, False),
        (70, 0.05, True),
    ],
)
def test_doubling_time_coverage(day_count, overdispersion, has_weekdays, rng):
    means = make_means(day_count, has_weekdays, initial=20)
    law = stats.nbinom(1 / overdispersion, 1 / (1 + overdispersion * means))
    results = [analyze_counts(law.rvs(random_state=rng)) for _ in range(300)]
    value, lower, upper = np.transpose(
        [np.array(r.doubling_time)[:, -1] for r in results]
    )
    print(
        f"covered {np.mean((lower <= 7) & (upper >= 7)):.3f}",
        *np.median([value, lower, upper], 1),
    )
    assert np.mean((lower <= 7) & (upper >= 7)) >= 0.9
    assert np.median(value) == pytest.approx(7, rel=0.1)
    assert np.median(upper) < np.inf  # an uninformative interval would also cover
    estimates = [result.overdispersion for result in results]
    assert np.mean(estimates) == pytest.approx(overdispersion, rel=0.3)


def test_mode_maximizes_scipy_likelihood(rng):
    stops = np.r_[1:10, 12, 13, 14, 17, 18, 19, 20]
    starts = np.r_[0, stops[:-1]]
    totals = rng.negative_binomial(5, 5 / (5 + 40 * (stops - starts))).astype(float)
    reports = epidemic.Reports(starts, stops, totals)
    mode = epidemic.find_mode(reports, 0.03, np.r_[np.full(20, 3.0), np.zeros(6)], 0.1)
    size = reports.lengths / mode.overdispersion

    def compute_objective(a):
        means = np.add.reduceat(np.exp(a[:20] + np.resize(a[20:], 20)), starts)
        penalty = np.sum((np.diff(a[:20], 2) / 0.03) ** 2) + a[20:] @ a[20:]
        return (
            penalty / 2 - stats.nbinom.logpmf(totals, size, size / (size + means)).sum()
        )

    expected = optimize.minimize(
        compute_objective, np.r_[np.full(20, 3.7), np.zeros(7)]
    )
    assert mode.coefficients[:20] == pytest.approx(expected.x[:20], abs=0.02)


def test_decline_has_halving_time():
    result = analyze_counts(make_means(42)[::-1])
    value, lower, upper = (values[-1] for values in result.halving_time)
    assert lower < value == pytest.approx(7) and value < upper
    assert result.doubling_time.value[-1] == np.inf
    assert "halving time, days    7.0" in result.summary()


@pytest.mark.parametrize("generation_time", [(5.2, 1.72), (3, 3), (12, 4)])
def test_reproduction_number_matches_quadrature(generation_time):
    mean, std = generation_time
    law = stats.gamma((mean / std) ** 2, scale=std**2 / mean)
    result = analyze_counts(make_means(28), generation_time=generation_time)
    for rates, values in zip(
        result.growth_rate, result.reproduction_number, strict=True
    ):
        expected = 1 / law.expect(lambda t, rate=rates[-1]: np.exp(-rate * t))
        assert values[-1] == pytest.approx(expected)


@pytest.mark.parametrize("first", range(7))
def test_weekday_factors_start_on_monday(first):
    counts = 1000 * np.resize(WEEKDAYS, 100)
    result = mk.analyze_epidemic(DATES[first:100], counts[first:])
    assert result.weekday_factors == pytest.approx(WEEKDAYS, rel=0.01)
    assert result.trend.value == pytest.approx(1000, rel=0.01)
    assert result.seven_day_average[6:] == pytest.approx(1000)
    assert result.fitted == pytest.approx(result.counts, rel=0.01)


@pytest.mark.parametrize("placeholder", [0, 1, np.nan])
def test_weekly_reports_give_daily_trend(placeholder):
    means = make_means(70, initial=1000)
    counts = np.full(70, placeholder, float)
    counts[6::7] = means.reshape(-1, 7).sum(axis=1)
    result = analyze_counts(counts)
    assert result.doubling_time.value[-1] == pytest.approx(7, rel=0.02)
    assert result.trend.value[-1] == pytest.approx(means[-1], rel=0.02)


def test_corrections_backlogs_and_trailing_zeros():
    counts = np.r_[make_means(50), 0, 0]
    counts[[30, 44]] = -500, 100 * counts[44]
    result = analyze_counts(counts)
    assert result.doubling_time.value == pytest.approx(7)
    assert result.dates[-1] == DATES[49]
    assert list(result.dates[result.is_excluded]) == [DATES[44]]
    assert "1, totalling -500" in result.summary()
    assert "last complete report, left out: 2" in result.summary()


def test_last_report_is_kept_with_caution():
    result = analyze_counts(np.r_[np.full(30, 100), 1000])
    assert not result.is_excluded.any() and "If it is a backlog" in result.summary()


def test_lost_days_are_dropped_on_request():
    is_kept = ~np.isin(np.arange(40), [20, 36, 37])
    arguments = DATES[:40][is_kept], make_means(40)[is_kept]
    dropped = mk.analyze_epidemic(*arguments, missing="drop")
    assert dropped.doubling_time.value == pytest.approx(7)
    assert "pooled with the next: 3" in mk.analyze_epidemic(*arguments).summary()


def test_zeros_of_rare_disease_are_counts(rng):
    counts = rng.poisson(1, 200)
    result = analyze_counts(counts)
    assert np.array_equal(result.spread_counts, np.trim_zeros(counts, "f"))
    assert result.fitted.sum() == pytest.approx(counts.sum(), rel=0.1)


def test_finished_outbreak_has_no_last_growth_rate():
    counts = np.r_[100 * np.exp(-(((np.arange(60) - 25) / 10) ** 2)), np.zeros(100)]
    result = analyze_counts(counts.round())
    assert np.isnan(result.doubling_time.value[-1])
    assert "too few cases" in result.summary()
    plt.switch_backend("Agg")
    result.plot()[0].figure.canvas.draw()
    plt.close("all")


def test_until_and_start_select_days(rng):
    counts = rng.poisson(make_means(60))
    result = analyze_counts(counts, start="2021-01-10", until=DATES[39])
    expected = mk.analyze_epidemic(DATES[6:40], counts[6:40], start=DATES[6])
    assert np.array_equal(result.growth_rate, expected.growth_rate)


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates.astype(str).tolist(),
        lambda dates: dates.tolist(),
        lambda dates: pd.Series(dates),
        lambda dates: pd.DatetimeIndex(dates).tz_localize("Asia/Tokyo"),
    ],
)
def test_date_types_and_row_order(convert, rng):
    counts, order = rng.poisson(make_means(30)), rng.permutation(30)
    result = mk.analyze_epidemic(convert(DATES[order]), counts[order])
    expected = analyze_counts(counts)
    assert np.array_equal(result.dates, expected.dates)
    assert np.array_equal(result.growth_rate, expected.growth_rate)


def test_running_totals():
    totals = np.cumsum(make_means(40))
    original = totals.copy()
    assert "cumulative=True" in analyze_counts(totals).summary()
    result = analyze_counts(totals, cumulative=True)
    assert result.counts[-1] == pytest.approx(make_means(40)[-1])
    assert np.array_equal(totals, original) and totals.flags.writeable


def test_result_is_frozen():
    result = analyze_counts(make_means(20))
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.level = 0.5
    with pytest.raises(ValueError, match="read-only"):
        result.growth_rate.value[0] = 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"counts": np.zeros(20)}, "no positive value"),
        ({"counts": np.r_[np.zeros(15), 1:6]}, "got 5 in the 5 days"),
        ({"counts": np.ones(19)}, "shapes (20,) and (19,)"),
        ({"counts": ["many"] * 20}, "counts must hold numbers"),
        ({"counts": np.r_[np.ones(19), np.inf]}, "index 19"),
        ({"counts": None}, "counts is required"),
        ({"source": np.arange(20)}, "dates[0] must be a date"),
        ({"source": [*DATES[:19], np.datetime64("NaT", "D")]}, "dates[19]"),
        ({"source": DATES[np.r_[:19, 3]]}, "repeats 2021-01-07"),
        ({"source": [*DATES[:19], "2031-01-01"]}, "Check the year"),
        ({"source": "cases.csv"}, "counts must be None"),
        ({"generation_time": 5}, "generation_time must be"),
        ({"generation_time": (0, 1)}, "generation_time[0]"),
        ({"level": 95}, "level"),
        ({"missing": "zero"}, "missing"),
        ({"until": "March"}, "until must be a date"),
        ({"until": "2020-01-01"}, "up to until"),
        ({"start": "2022-01-01"}, "start must be 2021-01-23 or earlier"),
        ({"country": "Italy"}, "only if source is a path"),
    ],
)
def test_invalid_arguments_name_the_cause(changes, message):
    arguments = {"source": DATES[:20], "counts": np.full(20, 50)} | changes
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        mk.analyze_epidemic(**arguments)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (("Canada",), [12, np.nan, 26, np.nan, -1]),
        (("canada", "Quebec"), [10, 10, 10, np.nan, 0]),
        (("Korea, South",), [7, 0, 4, np.nan, 1]),
        (("France",), [1, 2, 1, np.nan, 1]),
        (("France", ""), [0, 1, 0, np.nan, 0]),
    ],
)
def test_johns_hopkins_rows_are_summed_and_differenced(selection, expected, write_file):
    dates, counts = mk.datasets.read_johns_hopkins(write_file(GLOBAL_FILE), *selection)
    assert (str(dates[0]), str(dates[-1])) == ("2020-01-30", "2020-02-04")
    np.testing.assert_array_equal(counts, [np.nan, *expected])


@pytest.mark.parametrize(
    ("header", "prefix", "options"),
    [
        ("\ufeff" + HEADER, ",Italy,41.9,12.6", {"country": "Italy"}),
        (
            US_HEADER,
            '1,US,USA,840,39001.0,Adams,Ohio,US,38,-83,"Adams, Ohio, US",9',
            {},
        ),
    ],
)
def test_johns_hopkins_file_is_recognized(header, prefix, options, write_file):
    days = "".join(f",{day.month}/{day.day}/21" for day in DATES[:40].tolist())
    row = prefix + "".join(f",{total:.0f}" for total in make_means(40).cumsum())
    result = mk.analyze_epidemic(
        write_file(f"{header}{days}\n{row}\n{row}\n"), **options
    )
    assert result.dates[-1] == DATES[39]
    assert result.trend.value[-1] == pytest.approx(2 * make_means(40)[-1], rel=0.01)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (GLOBAL_FILE, {}, "holds 3 countries"),
        (GLOBAL_FILE, {"country": "South Korea"}, "['Korea, South']"),
        (GLOBAL_FILE, {"country": "Canada", "province": "Ohio"}, "province='Ohio'"),
        (GLOBAL_FILE.replace(",30,", ",x,"), {"country": "Canada"}, "line 3: 'x'"),
        (GLOBAL_FILE[:-4], {"country": "Canada"}, "line 6"),
        (GLOBAL_FILE.replace("2/2/20", "2/30/20"), {}, "'2/30/20' is not a date"),
        (GLOBAL_FILE.replace("2/2/20", "2/1/20"), {}, "after 2020-02-01"),
        (HEADER + ",1/22/20\n", {}, "has no rows"),
        ("date,cases\n2020-03-01,5\n", {"country": "Italy"}, "lacks Johns Hopkins'"),
    ],
)
def test_invalid_johns_hopkins_file_names_the_cause(text, options, message, write_file):
    with pytest.raises(ValueError, match=re.escape(message)):
        mk.analyze_epidemic(write_file(text), **options)
