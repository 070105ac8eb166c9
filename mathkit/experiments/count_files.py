"""Read a CSV file of dates and daily counts, as people and spreadsheets save it.

`csv.reader` splits the file. The rest finds the table between titles and footnotes, and
selects one format for each column. Ambiguous or malformed input raises a ValueError.
`read_johns_hopkins` reads a fixed format that has a column for each date.
"""

import csv
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from difflib import get_close_matches
from itertools import pairwise
from os import PathLike
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..numerics.arguments import Array, validate_bool, validate_choice

_Rows = dict[int, list[str]]  # the fields of each row, by line number

_DATE_ORDERS = ("dmy", "mdy", "ymd")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", ".", ".."}
_SAMPLE_SIZE = 500  # lines: enough to pass any title and find the delimiter and dates
_MAX_GAP_DAYS = 366  # a longer gap is most likely a mistyped year
_MIN_RISE_COUNT = 6  # daily counts often rise a few times in a row by chance
_MIN_RISES_PER_FALL = 9  # running totals fall only at a correction

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* )?"
_TIME = r"(?:(?:t|,? )\d\d?:\d\d[\d:.]* ?(?:[ap]m)? ?(?:z|utc|gmt|[+-][\d:]+)?)?"
_DATE_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(_WEEKDAY + "[-/., ]+".join([_DATE_PART] * 3) + r"\.?" + _TIME)
_ANY_DELIMITER = re.compile(r'[ "]*[,;\t|\n][ "]*')
# A date, valid or not, at the start of a line, and then a digit or nothing.
_ROW_START = re.compile(r"(?m)^(\d+[-/. ]\w+[-/. ]|\w+ \d+, ?)\d+\b\W*(\d|$)")
# A number in any format, or a censored count such as <5 or 10+.
_NUMERIC = re.compile(r"[-+−(<>≤≥=~ ]*\d+([., '’]\d+)*([eE][-+]?\d+)?[)*+]?$")
# An unquoted 1,204, in fields joined by "|".
_SPLIT = re.compile(r"(^|\|)-?[1-9]\d{0,2}\|\d{3}(\.\d+)?(\||$)")
# The label of a footnote with a number: "Total 2021" or "Source:".
_LABEL = re.compile(r"(?i)\D*(\b(tota+l|gesamt|sum(me)?\b|mean\b|average|source)|:)")
# Column names, which help to tell counts from other numbers.
_COUNT_NAME = re.compile(r"(?i)(.*[ _])?(cases|counts?|deaths|value|n)$")
_CODE_NAME = re.compile(r"(?i).*code$|(.*[ _])?(id|fips|zip)$")
_NOTES_NAME = re.compile(r"(?i)$|(foot)?note|comment|remark")  # or an empty name
_JOHNS_HOPKINS_HEADER = re.compile(
    r'(^|,)"?Province[/_]State"?,"?Country[/_]Region"?,"?Lat'
)


def _make_error(line: int, value: object, problem: str) -> ValueError:
    return ValueError(f"line {line}: {value!r} {problem}")


def _parse_date(text: str) -> dict[str, date]:
    """Return the date that `text` denotes in each date_order for which it is valid."""
    text = " ".join(text.strip(' "').lower().split())
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text)
    if not (match := _DATE.fullmatch(text)):
        return {}
    dates = {}
    for order in _DATE_ORDERS:
        day, month, year = (match[1 + order.index(part)] for part in "dmy")
        codes = f"%d %{'m' if month.isdigit() else 'b'} %{'Y' if year[2:] else 'y'}"
        with suppress(ValueError):
            dates[order] = datetime.strptime(f"{day} {month[:3]} {year}", codes).date()
    # A leading year or a month name fixes this date, whatever the order of the others.
    is_fixed = len(dates) == 1 and re.search(r"^\d{4}|[a-z]{3}\W+\d+(?![\d:])", text)
    return dict.fromkeys(_DATE_ORDERS, *dates.values()) if is_fixed else dates


def _parse_count(text: str) -> dict[str, float]:
    """Return the number that `text` denotes with each decimal mark for which it is valid."""
    text = re.sub(r"^\((.*)\)$", r"-\1", text.replace("−", "-"))
    counts = dict.fromkeys(".,", np.nan) if text.lower() in _MISSING else {}
    for mark, separator in ((".", "[, '’]"), (",", "[. '’]")):
        integer = rf"(\d+|[1-9]\d?\d?({separator}\d\d\d?)*{separator}\d\d\d)"
        if re.fullmatch(rf"[-+]?{integer}([{mark}]\d+)?([eE][-+]?\d\d?)?", text):
            counts[mark] = float(re.sub(separator, "", text).replace(mark, "."))
    return counts


def _parse_column(rows: _Rows, index: int, name: str, option: str | None) -> Any:
    """Return the values by line. `name` is "date_order" or "decimal", `option` its value.

    If `option` is None, all options that fit every row must give the same values.
    """
    parse = _parse_count if name == "decimal" else _parse_date
    kind = "number" if name == "decimal" else "date"
    parsed: dict[int, Any] = {line: parse(row[index]) for line, row in rows.items()}
    options = [option] if option else list(parsed[min(rows)])
    for line, values in parsed.items():
        if not values.keys() & options:
            detail = f" with {name} in {options}" if values else ""
            raise _make_error(line, rows[line][index], f"is not a {kind}{detail}")
        options = [o for o in options if o in values]
    if kind == "date":  # in 15/03/20, the year is the part with the fewest values
        year_counts = {o: len({v[o].year for v in parsed.values()}) for o in options}
        options = [o for o in options if year_counts[o] == min(year_counts.values())]
    for line, values in parsed.items():
        if len({values[o] for o in options}) > 1:
            fixes = " or ".join(f"{name}={o!r} for {values[o]}" for o in options)
            raise _make_error(line, rows[line][index], f"is ambiguous. Pass {fixes}")
    return {line: values[options[0]] for line, values in parsed.items()}


def _has_date(text: str) -> bool:
    return any(map(_parse_date, _ANY_DELIMITER.split(text)))


def _count_dates(lines: list[str], delimiter: str) -> int:
    """Return the number of dates in the first lines, if they are split at `delimiter`."""
    # One reader for each line, so that an unclosed quotation mark hides no later date.
    rows = (next(csv.reader([s], delimiter=delimiter)) for s in lines[:_SAMPLE_SIZE])
    return sum(bool(_parse_date(field)) for row in rows if row[1:] for field in row)


def _split_rows(lines: list[str]) -> tuple[_Rows, str]:
    """Return the rows that are neither blank nor comments, and the delimiter."""
    rows, line = {}, 1
    try:
        delimiter = max(",;\t| ", key=lambda d: _count_dates(lines, d))
        # strict=True would reject a note like '"Probable" cases', yet accept two stray
        # quotation marks that enclose rows. So test for enclosed rows instead.
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for fields in reader:
            text = "\n".join(field for field in fields if "\n" in field.strip())
            if _ROW_START.search(text) or _has_date(text):
                raise csv.Error("a quoted field encloses another row")
            if not re.match("# |#?$", "".join(fields).strip()):
                rows[line] = [" ".join(field.split()) for field in fields]
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}. Check the quotation marks") from None
    return rows, delimiter


def _is_data(row: list[str], date_index: int) -> bool:
    """Return whether `row` is data, even if malformed, and not a total or a footnote."""
    text, date_text = ",".join(row), "".join(row[date_index : date_index + 1])
    if _parse_date(date_text) or _ROW_START.match(text):
        return True
    is_footnote = _LABEL.match(text) or re.fullmatch(r"\D+ \D+", date_text)
    others = row[:date_index] + row[date_index + 1 :]
    fields = _ANY_DELIMITER.split(text) if _has_date(text) else others
    return not is_footnote and any(map(_NUMERIC.match, fields))


def _find_table(rows: _Rows) -> tuple[list[str], _Rows, list[int]]:
    """Return the header, the data rows and the indexes of the columns of dates."""
    sample = [(i, row) for i, row in rows.items() if i <= _SAMPLE_SIZE and row[1:]]
    dated = [(i, j) for i, row in sample for j, f in enumerate(row) if _parse_date(f)]
    if not dated:
        raise ValueError(
            "no row holds a date beside a count, like 2024-01-31,120. The file starts "
            f"{[*rows.values()][:2]!s:.100}; if that is garbled, pass encoding=..."
        )
    frequency = np.bincount([j for _, j in dated])
    index, width = int(frequency.argmax()), mode(len(rows[i]) for i, _ in dated)
    first = next(i for i, j in dated if j == index)
    # The header is the nearest row above the first date that names the most columns.
    above = {i: ",".join(row) for i, row in reversed(sample) if i < first}
    name_counts = {
        i: min(width, sum(bool(f and not _NUMERIC.match(f)) for f in rows[i]))
        for i, text in above.items()
        if not (_has_date(text) or _ROW_START.match(text))
    }
    header = max(name_counts, key=lambda i: name_counts[i], default=0)
    names = rows.get(header, [f"column {j + 1}" for j in range(width)])
    body = {i: row for i, row in rows.items() if i > header and row != names}
    lines = [i for i, row in body.items() if _is_data(row, index)]
    table = {i: row for i, row in body.items() if lines[0] <= i <= lines[-1]}
    for line, row in table.items():
        if any(row[len(names) :]):
            raise _make_error(line, row, f"has more fields than the header {names}")
        row += [""] * (len(names) - len(row))
    return names, table, np.flatnonzero(frequency > frequency.max() / 2).tolist()


def _find_column(names: list[str], name: str) -> int:
    """Return the index of `name`, ignoring case and underscores."""
    *keys, key = (n.casefold().replace("_", " ") for n in (*names, str(name).strip()))
    if (count := keys.count(key)) != 1:
        raise ValueError(f"{count} columns are named {name!r}; the file has {names}")
    return keys.index(key)


def _infer_column(names: list[str], rows: _Rows, date_index: int) -> int:
    """Return the index of the only column that can hold the counts."""
    others = [j for j in range(len(names)) if j != date_index]
    cells = [(i, j) for i in rows for j in others if _NUMERIC.match(rows[i][j])]
    # For each column of plain numbers, the first line that has one.
    lines = {j: i for i, j in reversed(cells) if _parse_count(rows[i][j])}
    found = {j for j in lines if names[j]} or set(lines)  # a row index has no name
    named = {j for j in others if _COUNT_NAME.match(names[j])}
    if not found & named:  # the numbers may be codes, beside censored counts
        found |= named | {j for _, j in cells if j not in lines}
    if len(found) != 1 or _CODE_NAME.match(names[min(found)]):
        line = max(lines.values(), default=min(rows))
        fix = f"Pass column=..., one of {[names[j] for j in others]}"
        raise _make_error(line, rows[line], f"has no unique count. {fix}")
    return min(found)


def _check_split_numbers(names: list[str], rows: _Rows, index: int) -> None:
    """Raise if an unquoted comma, as in 1,204, may have cut or shifted column `index`."""
    split = {i: r for i, r in rows.items() if _SPLIT.search("|".join(r[: index + 2]))}
    intact = [r for i, r in rows.items() if i not in split and _NUMERIC.match(r[index])]
    # The shift lengthens the row, or puts a number in a column that should have none.
    width = max(map(len, intact or rows.values()))
    for j, name in list(enumerate(names))[index + 1 :]:
        is_text = intact and not any(_NUMERIC.match(row[j]) for row in intact)
        is_spare = is_text or _NOTES_NAME.match(name)
        for line, row in split.items():
            if (is_spare and _NUMERIC.match(row[j])) or len(row) > width:
                raise _make_error(line, row, "may hold a number like 1,204. Quote it")


def read_counts(
    path: str | PathLike[str],
    column: str | None = None,
    *,
    where: Mapping[str, str] | None = None,
    cumulative: bool | None = None,
    date_column: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> tuple[NDArray[np.datetime64], Array]:
    """Read daily counts from a CSV file that has a row for each date.

    Fields may be separated by commas, semicolons, tabs, bars or spaces. Titles, blank rows
    and closing notes are skipped, and rows may come in any order. Dates may be written like
    2024-01-31, 31/01/2024, 1/31/24, 20240131 or 31 Jan 2024; a time of day is ignored. Counts
    may have thousands separators. An ambiguous file raises a `ValueError` that names the line,
    the value, and the argument below that resolves it. So does a malformed row.

    Parameters
    ----------
    path : str or path
    column : str, optional
        The name of the counts, if several columns hold numbers. Without a header the names
        are "column 1", "column 2" and so on.
    where : dict, optional
        Keep only the rows with these values, as in ``{"country": "Italy"}``.
    cumulative : bool, optional
        Whether the counts are running totals, to be differenced; the first then gives no
        daily count. It must be given if they hardly ever fall.
    date_column : str, optional
        The name of the dates, if several columns hold dates.
    date_order : "dmy", "mdy" or "ymd", optional
        Needed if every date can be read in two ways, like 01/02/2024.
    decimal : "." or ",", optional
        The decimal mark. Needed if every count can be read in two ways, like 1.234.
    encoding : str
        For example "cp1252" or "utf-16", if the file was not saved as UTF-8.

    Returns
    -------
    dates : ndarray of datetime64[D]
        Every day from the first to the last.
    counts : ndarray
        NaN for a day that is absent or blank. Zero and negative counts are kept.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "cases.csv")
    ...     _ = path.write_text("Day;Cases\\n15.03.2020;1 204\\n13.03.2020;980\\n")
    ...     dates, counts = read_counts(path)
    >>> print(dates, counts)
    ['2020-03-13' '2020-03-14' '2020-03-15'] [ 980.   nan 1204.]
    """
    validate_choice("date_order", date_order, (*_DATE_ORDERS, None))
    validate_choice("decimal", decimal, (".", ",", None))
    try:
        with open(path, encoding=encoding) as file:
            rows, delimiter = _split_rows(file.readlines())
    except UnicodeError as error:
        fix = "Pass the file's encoding, such as encoding='cp1252' or encoding='utf-16'"
        raise ValueError(f"{error}. {fix}") from None
    names, rows, date_indexes = _find_table(rows)
    if date_column is None and len(date_indexes) > 1:
        raise ValueError(f"several of {names} hold dates. Pass date_column=...")
    date_index = _find_column(names, date_column) if date_column else date_indexes[0]

    # Check every row before applying `where`, which a malformed row would not match.
    dates = _parse_column(rows, date_index, "date_order", date_order)
    if column is None:
        index = _infer_column(names, rows, date_index)
    else:
        index = _find_column(names, column)
    if delimiter == ",":
        _check_split_numbers(names, rows, index)
        # The delimiter is the decimal mark only if some count has no other reading.
        texts = (row[index] for row in rows.values())
        if all("." not in text and "." in _parse_count(text) for text in texts):
            decimal = decimal or "."
    for name, value in (where or {}).items():
        j, key = _find_column(names, name), str(value).casefold()
        examples = sorted({row[j] for row in rows.values()})[:10]
        rows = {i: row for i, row in rows.items() if row[j].casefold() == key}
        if not rows:
            raise ValueError(f"no row has {name} {value!r}; some have {examples}")
    values = _parse_column(rows, index, "decimal", decimal)

    order = sorted(rows, key=dates.get)
    for previous, line in pairwise(order):
        gap, text = (dates[line] - dates[previous]).days, rows[line][date_index]
        if gap == 0:
            fix = "Merge the rows, or select one with where={column: value}"
            raise _make_error(line, text, f"repeats the date of line {previous}. {fix}")
        if gap > _MAX_GAP_DAYS:
            problem = f"comes {gap} days after line {previous}. Check the year"
            raise _make_error(line, text, problem)
    if not (known := [line for line in order if not np.isnan(values[line])]):
        raise ValueError(f"column {names[index]!r} is empty. Pass column=...")
    counts = np.array([values[line] for line in known])
    steps = np.diff(counts, prepend=np.nan)
    min_rises = 1 if re.search("(?i)cum|total", names[index]) else _MIN_RISE_COUNT
    min_rises = max(min_rises, _MIN_RISES_PER_FALL * sum(steps < 0))
    if cumulative is None and sum(steps > 0) >= min_rises:
        problem = "ends a column that hardly ever falls"
        fix = "Pass cumulative=True for running totals, or else cumulative=False"
        raise _make_error(known[-1], rows[known[-1]][index], f"{problem}. {fix}")
    if cumulative is not None and validate_bool("cumulative", cumulative):
        counts = steps
    start, end = dates[order[0]], dates[order[-1]]
    daily = np.full((end - start).days + 1, np.nan)
    daily[[(dates[line] - start).days for line in known]] = counts
    return np.datetime64(start) + np.arange(len(daily)).astype("m8[D]"), daily


def is_johns_hopkins_file(path: str | PathLike[str]) -> bool:
    """Return whether the header is that of a Johns Hopkins time series file."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return bool(_JOHNS_HOPKINS_HEADER.search(file.readline()))


def _select_rows(rows: _Rows, index: int, name: str, value: str) -> _Rows:
    """Return the rows whose field `index` is `value`, ignoring case."""
    key = str(value).casefold()
    if selected := {i: row for i, row in rows.items() if row[index].casefold() == key}:
        return selected
    known = sorted({row[index] for row in rows.values()} - {""})
    words = set(re.findall(r"\w+", key))
    similar = [k for k in known if words & set(re.findall(r"\w+", k.casefold()))]
    similar = get_close_matches(str(value), known) + similar
    examples = list(dict.fromkeys(similar or known))[:10]
    raise ValueError(f"no row has {name}={value!r}; some have {examples}")


def read_johns_hopkins(
    path: str | PathLike[str], country: str | None = None, province: str | None = None
) -> tuple[NDArray[np.datetime64], Array]:
    """Read daily counts from one of Johns Hopkins' Covid-19 time series files.

    Such a file, like ``time_series_covid19_confirmed_global.csv`` or ``..._US.csv``, has a row
    of running totals for each region and a column for each date. The selected rows are summed
    and then differenced.

    Parameters
    ----------
    path : str or path
    country : str, optional
        As the file spells it, such as "US" or "Korea, South". Needed if there are several.
    province : str, optional
        A province or state. By default all are summed, with any overseas territories.
        ``province=""`` selects the row that names none, such as metropolitan France.

    Returns
    -------
    dates : ndarray of datetime64[D]
        Every day from the first to the last.
    counts : ndarray
        NaN for the first day, and for a day that is absent or blank in any selected row; its
        cases are in the next count. Zero and negative counts are kept.
    """
    if not is_johns_hopkins_file(path):
        raise ValueError(
            f"{path} lacks Johns Hopkins' header, Province/State,Country/Region,Lat,... "
            "For a file with a row for each date, pass column=... or where={...}"
        )
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file)
        names = next(reader)
        rows = {
            line: [field.strip() for field in row]
            for line, row in enumerate(reader, start=2)
            if any(row)
        }
    first = next((j for j, name in enumerate(names) if name[:1].isdigit()), None)
    if first is None or not rows:
        raise ValueError(f"{path} has no {'dates' if rows else 'rows'}")
    days: list[date] = []
    for name in names[first:]:
        if not (day := _parse_date(name).get("mdy")):
            raise _make_error(1, name, "is not a date like 1/22/20")
        if days and not 0 < (day - days[-1]).days <= _MAX_GAP_DAYS:
            raise _make_error(1, name, f"is not in the year after {days[-1]}")
        days.append(day)
    for line, row in rows.items():
        if len(row) != len(names):
            problem = f"starts a row of {len(row)} fields; the header has {len(names)}"
            raise _make_error(line, row[:2], problem)
    index = next(j for j, name in enumerate(names) if name.startswith("Province"))
    countries = sorted({row[index + 1] for row in rows.values()})
    if country is not None:
        rows = _select_rows(rows, index + 1, "country", country)
    elif len(countries) > 1:
        fix = f"Pass country=..., such as one of {countries[:5]}"
        raise ValueError(f"{path} holds {len(countries)} countries. {fix}")
    if province is not None:
        rows = _select_rows(rows, index, "province", province)
    totals = np.zeros(len(days))
    for line, row in rows.items():
        for j, text in enumerate(row[first:]):
            value = float(text) if text.isdecimal() else _parse_count(text).get(".")
            if value is None:
                raise _make_error(line, text, f"under {days[j]} is not a number")
            totals[j] += value
    is_known = ~np.isnan(totals)
    offsets = np.array([(day - days[0]).days for day in days])
    daily = np.full(offsets[-1] + 1, np.nan)
    daily[offsets[is_known]] = np.diff(totals[is_known], prepend=np.nan)
    return np.datetime64(days[0]) + np.arange(len(daily)).astype("m8[D]"), daily
