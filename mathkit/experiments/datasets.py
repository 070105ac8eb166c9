"""Real data that ship with the book. ``data/README.md`` gives sources and licences."""

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from ..numerics.arguments import Array, validate_bool, validate_choice
from .count_files import read_counts, read_johns_hopkins

__all__ = [
    "co2",
    "coal",
    "covid",
    "covid_by_country",
    "menarche",
    "motorcycle",
    "read_counts",
    "read_johns_hopkins",
    "tecator",
]


def motorcycle() -> tuple[Array, Array]:
    """Return time (ms) and head acceleration (g) in a simulated motorcycle crash.

    There are 133 readings at 94 distinct times, from Silverman (1985).

    Examples
    --------
    >>> time, acceleration = motorcycle()
    >>> len(time), len(set(time))
    (133, 94)
    """
    with (files(__package__) / "data" / "motorcycle.csv").open(
        encoding="utf-8"
    ) as file:
        time, acceleration = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    return time, acceleration


def covid() -> dict[str, Array]:
    """Return the daily confirmed cases of Covid-19 in six countries, labelled "A" to "F".

    Each series has 84 days from the first quarter of 2020, as reported to the World Health
    Organization. The source (Tan and others, 2021) names neither countries nor dates;
    `covid_by_country` supplies them. A zero may mean that no report arrived.

    Examples
    --------
    >>> cases = covid()
    >>> len(cases["A"]), int(cases["A"].sum())
    (84, 82545)
    """
    text = (files(__package__) / "data" / "covid.csv").read_text(encoding="utf-8")
    header, *rows = text.splitlines()
    columns = np.loadtxt(rows, delimiter=",", unpack=True)
    return dict(zip(header.split(",")[1:], columns[1:], strict=True))


def covid_by_country() -> tuple[NDArray[np.datetime64], dict[str, Array]]:
    """Return the dates, 8 January to 31 March 2020, and the series of `covid` by name.

    The dates, Italy, Iran and Germany were identified by counts that equal Johns Hopkins'
    on the same days. A name that ends in "?" is probable; Chapter 15 has the evidence.

    Examples
    --------
    >>> dates, cases = covid_by_country()
    >>> list(cases)
    ['China?', 'South Korea?', 'Italy', 'Iran', 'Germany', 'United States?']
    >>> print(dates[cases["Italy"].argmax()])
    2020-03-21
    """
    names = ["China?", "South Korea?", "Italy", "Iran", "Germany", "United States?"]
    dates = np.arange("2020-01-08", "2020-04-01", dtype="datetime64[D]")
    return dates, dict(zip(names, covid().values(), strict=True))


def co2() -> tuple[NDArray[np.datetime64], Array]:
    """Return dates and the carbon dioxide (ppm) in the air at Mauna Loa, Hawaii.

    The values are weekly means, from Keeling and Whorf (2004). Of the 2,284 weeks, the 59
    that have no value are left out.

    Examples
    --------
    >>> dates, ppm = co2()
    >>> print(len(dates), dates[0], ppm[0], dates[-1], ppm[-1])
    2225 1958-03-29 316.1 2001-12-29 371.5
    """
    text = (files(__package__) / "data" / "co2.csv").read_text(encoding="utf-8")
    dates, ppm = np.loadtxt(text.splitlines()[1:], str, delimiter=",", unpack=True)
    return dates.astype("datetime64[D]"), ppm.astype(float)


def coal() -> tuple[Array, Array]:
    """Return the years 1851 to 1962 and the number of coal-mining disasters in each.

    A disaster is an explosion in a British mine that killed at least ten people (Jarrett,
    1979). The record runs from 15 March 1851 to 22 March 1962, so the first and last years
    are incomplete.

    Examples
    --------
    >>> year, disasters = coal()
    >>> len(year), int(disasters.sum())
    (112, 191)
    """
    text = (files(__package__) / "data" / "coal.csv").read_text(encoding="utf-8")
    year, disasters = np.loadtxt(text.splitlines()[1:], delimiter=",", unpack=True)
    return year, disasters


def menarche() -> tuple[Array, Array]:
    """Return the ages of 3,918 Warsaw girls, and 1 for each who had reached menarche, else 0.

    The source (Milicer and Szczotka, 1966) gives totals for 25 age groups, so each girl has
    the mean age of her group, in years.

    Examples
    --------
    >>> age, has_reached = menarche()
    >>> len(age), len(set(age)), int(has_reached.sum())
    (3918, 25, 2308)
    """
    text = (files(__package__) / "data" / "menarche.csv").read_text(encoding="utf-8")
    age, total, reached = np.loadtxt(text.splitlines()[1:], delimiter=",", unpack=True)
    outcomes = [np.arange(n) < k for n, k in zip(total, reached, strict=True)]
    return np.repeat(age, total.astype(int)), np.concatenate(outcomes).astype(float)


def tecator(content: str = "fat", repeats: bool = False) -> tuple[Array, Array, Array]:
    """Return 100 wavelengths (nm), absorbance spectra of meat, and each sample's `content`.

    The content is "fat", "water" or "protein", in per cent. Of the 215 published rows, 22
    copy earlier ones and would leak across a split, so they are dropped unless `repeats`.
    The spectra were recorded on a Tecator Infratec Food and Feed Analyzer; a publication
    should name it, as ``data/tecator-permission.txt`` asks.

    Examples
    --------
    >>> wavelength, spectra, fat = tecator()
    >>> spectra.shape, len(tecator(repeats=True)[2])
    ((193, 100), 215)
    """
    contents = ("water", "fat", "protein")
    validate_choice("content", content, contents)
    text = (files(__package__) / "data" / "tecator.csv").read_text(encoding="utf-8")
    rows = np.loadtxt(text.splitlines(), delimiter=",", skiprows=1)
    if not validate_bool("repeats", repeats):
        rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
    wavelength = np.linspace(850, 1050, 100)
    return wavelength, rows[:, :100], rows[:, 100 + contents.index(content)]
