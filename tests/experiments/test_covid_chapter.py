"""Chapter 15 on real data: the reader's cell, and the names of the shipped series."""

import ast
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot as plt

import mathkit as mk

NOTEBOOK = Path(__file__).parents[2] / "chapters" / "15-covid.ipynb"
COUNTRIES = [
    *("US", "United_Kingdom", "France", "Germany", "Italy"),
    *("Spain", "Iran", "India", "Brazil", "Tunisia"),
]


def run_readers_cell(path):
    """Run the reader's cell with only its path changed, and return its result."""
    cells = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    (cell,) = (c for c in cells if "your-data" in c["metadata"].get("tags", []))
    body = ast.parse("".join(cell["source"])).body[1:]
    names = {"path": path, "mk": mk, "plt": plt}
    exec(compile(ast.Module(body, []), NOTEBOOK.name, "exec"), names)
    return names["result"]


@pytest.fixture(autouse=True)
def use_headless_backend(monkeypatch):
    plt.switch_backend("Agg")
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    yield
    plt.close("all")


@pytest.fixture
def johns_hopkins(reference_data):
    """The dates from 22 January 2020, and the daily counts by country."""
    path = reference_data / "covid_daily_cases.csv"
    table = np.genfromtxt(path, delimiter=",", names=True)
    dates = np.datetime64("2020-01-22") + np.arange(len(table)).astype("m8[D]")
    return dates, {country: table[country] for country in COUNTRIES}


def write_counts_file(directory, dates, counts):
    rows = (f"{day},{counts[i]:.0f}\n" for i, day in enumerate(dates))
    path = directory / "cases.csv"
    path.write_text("date,cases\n" + "".join(rows), encoding="utf-8")
    return path


@pytest.mark.parametrize("country", COUNTRIES)
def test_fit_follows_three_years_of_real_counts(country, johns_hopkins, tmp_path):
    dates, cases = johns_hopkins
    result = run_readers_cell(write_counts_file(tmp_path, dates, cases[country]))
    assert len(result.dates) > 1000 and result.dates[-1] >= np.datetime64("2022-12-22")
    assert np.isfinite(result.growth_rate).all()
    is_fitted = ~result.is_excluded & ~np.isnan(result.spread_counts)
    fitted, reported = result.fitted[is_fitted], result.spread_counts[is_fitted]
    assert fitted.sum() == pytest.approx(reported.sum(), rel=0.03)
    assert reported.sum() == pytest.approx(cases[country].sum(), rel=0.05)
    starts = np.arange(0, len(fitted), 28)
    ratios = np.add.reduceat(fitted, starts) / np.add.reduceat(reported, starts)
    assert np.quantile(np.abs(np.log(ratios)), 0.9) < 0.1


def test_real_time_intervals_contain_final_estimates(johns_hopkins):
    dates, cases = johns_hopkins
    is_inside = []
    for counts in cases.values():
        final = mk.analyze_epidemic(dates, counts)
        for i in range(100, 1040, 23):
            early = mk.analyze_epidemic(
                dates[: i + 1], counts[: i + 1], start=dates[i - 55]
            )
            (value,) = final.growth_rate.value[final.dates == early.dates[-1]]
            _, lower, upper = early.growth_rate
            is_inside.append(lower[-1] <= value <= upper[-1])
    print(f"inside: {sum(is_inside)} of {len(is_inside)}")
    assert np.mean(is_inside) >= 0.9


@pytest.mark.parametrize("country", mk.datasets.covid_by_country()[1])
def test_readers_cell_runs_on_shipped_series(country, tmp_path, capsys):
    dates, cases = mk.datasets.covid_by_country()
    result = run_readers_cell(write_counts_file(tmp_path, dates, cases[country]))
    assert result.dates[-1] == np.datetime64("2020-03-31")
    is_erratic = country == "United States?"
    assert ("the totals differ" in capsys.readouterr().out) == is_erratic


def test_named_series_are_the_lettered_ones():
    lettered, (dates, named) = mk.datasets.covid(), mk.datasets.covid_by_country()
    assert list(lettered) == list("ABCDEF") and len(dates) == 84
    assert np.array_equal([*lettered.values()], [*named.values()])


def test_shipped_series_match_johns_hopkins(johns_hopkins):
    reference_dates, reference = johns_hopkins
    dates, cases = mk.datasets.covid_by_country()

    def count_matches(name, country, shift=0):
        days = dates + np.timedelta64(shift, "D")
        _, i, j = np.intersect1d(days, reference_dates, return_indices=True)
        return np.sum(
            (cases[name][i] == reference[country][j]) & (cases[name][i] >= 10)
        )

    expected = {"Italy": (21, 37), "Iran": (35, 39), "Germany": (20, 30)}
    for name, (match_count, day_count) in expected.items():
        assert count_matches(name, name) == match_count
        assert np.sum(cases[name] >= 10) == day_count
    assert count_matches("Italy", "Italy", -1) == 7
    for name in cases.keys() - expected.keys():
        shifts = range(-3, 4)
        assert max(count_matches(name, c, s) for c in COUNTRIES for s in shifts) <= 2
    total, is_early = cases["United States?"].sum(), reference_dates <= dates[-1]
    assert total == 140_640
    assert [c for c in COUNTRIES if reference[c][is_early].sum() >= total] == ["US"]
