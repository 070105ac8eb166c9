"""The input contract that all estimators of one variable share."""

import datetime
import pickle
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import mathkit as mk

ESTIMATORS = [
    mk.LegendreProjection(6),
    mk.SincProjection(6),
    mk.KernelRidge(mk.SincKernel(6)),
    mk.KernelRidge(mk.LegendreKernel(6)),
    mk.JacobiRegression(),
    mk.JacobiRegression(7, 0.5, -0.5, transport="ranks"),
    mk.RobustRegression(),
    mk.Smoother(),
    mk.RobustRegression(5, "ransac", trials=50),
]
pytestmark = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)

X = np.random.default_rng(0).permutation(np.r_[0:60, 0:60:3])
Y = np.sin(X / 9) + np.random.default_rng(1).normal(0, 0.1, len(X))
DAYS = np.datetime64("2021-03-01") + X.astype("m8[D]")
MIDNIGHTS = DAYS.astype("M8[s]").tolist()


def fit_predict(estimator, x=X, y=Y, **options):
    return clone(estimator).fit(x, y, **options).predict(x)


FORMS = {
    "list": X.tolist(),
    "column": X[:, None],
    "float32": X.astype(np.float32),
    "int8": (4 * (X - 30)).astype(np.int8),
    "uint8": X.astype(np.uint8),
    "nanoseconds": 1_700_000_000_000_000_001 + X,
    "uint64": np.uint64(2**64 - 100) + X.astype(np.uint64),
    "whole int64 range": (X - 30) * 2**58,
    "decimals": [Decimal(int(v)) / 10 for v in X],
    "series": pd.Series(X, index=X[::-1]),
    "frame": pd.DataFrame({"x": X}),
    "nullable": pd.Series(X, dtype="Int64"),
    "unmasked": np.ma.masked_array(X),
    "days": DAYS,
    "datetime64[ns]": DAYS.astype("M8[ns]"),
    "dates": DAYS.tolist(),
    "datetimes": MIDNIGHTS,
    "timestamps": list(pd.to_datetime(1_700_000_000_000_000_001 + X)),
    "zoned series": pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "zoned frame": pd.DataFrame({"t": pd.to_datetime(DAYS, utc=True)}),
    "zoned datetimes": [t.replace(tzinfo=ZoneInfo("Asia/Tokyo")) for t in MIDNIGHTS],
    "durations": X.astype("m8[ms]"),
    "timedeltas": [datetime.timedelta(hours=int(v)) for v in X],
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_x(estimator, form):
    assert_allclose(
        fit_predict(estimator, FORMS[form]), fit_predict(estimator), atol=1e-9
    )


def test_fit_and_predict_in_different_date_units(estimator):
    fit = (
        clone(estimator).set_params(domain=(DAYS.min().item(), DAYS.max())).fit(DAYS, Y)
    )
    expected = fit_predict(clone(estimator).set_params(domain=(X.min(), X.max())))
    assert_allclose(fit.predict(DAYS.astype("M8[ns]")), expected, atol=1e-9)
    assert_allclose(fit.predict(DAYS[4].item()), expected[4], atol=1e-9)
    with pytest.raises(TypeError, match="X column 0 must hold dates.* got numbers"):
        fit.predict([1.0])
    with pytest.raises(TypeError, match="with a time zone"):
        fit.predict(FORMS["zoned series"])


@given(st.integers(-100, 100), st.integers(-1000, 1000), st.integers(-100, 100))
def test_units_and_origin_do_not_matter(estimator, x_power, origin, y_power):
    scaled = fit_predict(estimator, (X + origin) * 10.0**x_power, Y * 10.0**y_power)
    assert_allclose(scaled / 10.0**y_power, fit_predict(estimator), atol=1e-7)


@given(st.permutations(range(len(X))))
def test_order_does_not_matter(estimator, order):
    assert_allclose(
        fit_predict(estimator, X[order], Y[order]),
        fit_predict(estimator)[order],
        atol=1e-8,
    )


def test_frequency_weights_are_repeated_rows(estimator, rng):
    x, y = np.r_[X, 500], np.r_[Y, 7]
    weights = np.r_[rng.integers(1, 4, len(X)), 0]
    weighted = clone(estimator).fit(x, y, frequency_weight=weights)
    repeated = clone(estimator).fit(x.repeat(weights), y.repeat(weights))
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-7)


def test_many_responses(estimator):
    if not get_tags(estimator).target_tags.multi_output:
        with pytest.raises(ValueError, match="y must be one response"):
            fit_predict(estimator, y=np.c_[Y, Y])
        return
    expected = np.c_[fit_predict(estimator), fit_predict(estimator, y=Y**2)]
    assert_allclose(fit_predict(estimator, y=np.c_[Y, Y**2]), expected, atol=1e-8)
    assert fit_predict(estimator, y=Y[:, None]).shape == (len(X), 1)


def test_inputs_are_neither_changed_nor_kept(estimator):
    x, y, weights = X.astype(float), Y.copy(), np.full(len(X), 2.0)
    fit = clone(estimator).fit(x, y, weights)
    before = fit.predict(x)
    assert_array_equal([x, y, weights], [X, Y, np.full(len(X), 2.0)])
    x[:] = y[:] = weights[:] = 0
    assert_array_equal(fit.predict(X), before)


def test_works_with_scikit_learn(estimator):
    fit = clone(estimator).fit(X, Y)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X), fit.predict(X))
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X[:, None], Y)
    assert_allclose(pipeline.score(X[:, None], Y), fit.score(X, Y))
    folds = KFold(4, shuffle=True, random_state=0)
    search = GridSearchCV(estimator, {"domain": [(0, 59), (-1, 60)]}, cv=folds).fit(
        X, Y
    )
    assert search.best_score_ > 0.3


def replace_index_3(values, value):
    return [*values[:3], value, *values[4:]]


INVALID_DATA = [
    ({"X": replace_index_3(X, np.nan)}, "X has a missing.* at index 3"),
    ({"y": replace_index_3(Y, np.nan)}, "y has a missing.* at index 3"),
    ({"y": replace_index_3(Y, np.inf)}, "y has .*infinite value at index 3"),
    ({"X": replace_index_3(X, None)}, "X has a missing value at index 3"),
    (
        {"y": pd.Series(replace_index_3(Y, None), dtype="Float64")},
        "y has a missing.* index 3",
    ),
    (
        {"X": replace_index_3(DAYS, np.datetime64("NaT", "D"))},
        "X has a missing value at index 3",
    ),
    ({"X": replace_index_3(MIDNIGHTS, pd.NaT)}, "X has a missing value at index 3"),
    ({"X": replace_index_3(MIDNIGHTS, 4)}, "X begins with dates.* at index 3"),
    ({"y": np.ma.masked_equal(Y, Y[3])}, "y has a missing value at index 3"),
    ({"X": replace_index_3(X, "n/a")}, "X has 'n/a' at index 3"),
    ({"y": replace_index_3(Y, 1j)}, "y has 1j at index 3"),
    ({"y": DAYS}, "y must hold real numbers"),
    ({"y": Y[1:]}, "y must have one row for each"),
    ({"y": None}, "y is None"),
    ({"X": [], "y": []}, "at least one row"),
    ({"X": np.ones(len(X))}, "X has no range"),
    ({"X": np.c_[X, X][..., None]}, "X must be a vector or a table"),
    (
        {"sample_weight": replace_index_3(Y**2, -1)},
        "sample_weight is negative at index 3",
    ),
    ({"sample_weight": 0 * Y}, "sample_weight are all zero"),
    ({"sample_weight": [1, 2]}, "one for each"),
]


@pytest.mark.parametrize(
    ("change", "message"), INVALID_DATA, ids=[message for _, message in INVALID_DATA]
)
def test_invalid_data_is_named_and_the_previous_fit_is_kept(estimator, change, message):
    fit = clone(estimator).fit(X, Y)
    with pytest.raises((TypeError, ValueError), match=message):
        fit.fit(**{"X": X, "y": Y, **change})
    assert_array_equal(fit.predict(X), fit_predict(estimator))


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ((59, 0), "in order"),
        (3, "in order"),
        ((0, np.inf), "infinite"),
        ((0, 58), f"outside the domain .* index {np.argmax(X)}"),
        (DAYS[np.argsort(X)[[0, -1]]], "domain holds dates"),
    ],
)
def test_invalid_domain(estimator, domain, message):
    with pytest.raises((TypeError, ValueError), match=message):
        clone(estimator).set_params(domain=domain).fit(X, Y)


def test_prediction(estimator):
    with pytest.raises(NotFittedError):
        clone(estimator).predict(X)
    fit = clone(estimator).fit(X, Y)
    assert isinstance(fit.predict(59.5), float) and fit.predict([]).shape == (0,)
    with pytest.warns(mk.ExtrapolationWarning):
        fit.predict(100)
    with pytest.raises(ValueError, match="index 1"):
        fit.predict([1, np.nan])
