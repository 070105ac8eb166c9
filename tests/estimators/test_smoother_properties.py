"""Properties of the smoother that hold for every input."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mathkit as mk
from tests.estimators.helpers import DESIGNS, SMOOTHER_MODELS, draw_response

RESPONSES = {
    "continuous": lambda x, rng: rng.normal(np.sin(5 * x), 0.3),
    "constant": lambda x, rng: np.full(len(x), 3.0),
    "rounded": lambda x, rng: rng.normal(np.sin(5 * x), 0.02).round(1),
    "counts": lambda x, rng: rng.poisson(np.exp(np.sin(5 * x))),
    "zeros": lambda x, rng: np.zeros(len(x)),
    "binary": lambda x, rng: rng.binomial(1, 0.5 + 0.4 * np.sin(5 * x)),
    "separated": lambda x, rng: 1.0 * (x > np.median(x)),
    "huge counts": lambda x, rng: rng.poisson(1e9 * np.exp(np.sin(5 * x))),
    "outliers": lambda x, rng: np.sin(5 * x) + 0.1 * rng.standard_cauchy(len(x)),
}
OPTIONS = [
    {},
    *({"family": name} for name in ("gaussian", "binomial", "poisson")),
    {"family": "negative_binomial"},
    *({"noise_model": name} for name in ("iid", "heteroscedastic", "student_t")),
    {"noise_model": "autocorrelated"},
    {"noise_model": "heteroscedastic+autocorrelated+student_t"},
    {"dof": 2},
    {"dof": 6},
    {"period": 0.3},
    {"period": 2},
    {"monotone": "increasing"},
    {"monotone": "decreasing"},
]
ROW_COUNTS = [1, 2, 3, 4, 5, 8, 15, 40, 150, 500, 2000]
EXPECTED_ERRORS = (
    "is outside .* the range of family|dof must be at most|2 distinct|X has no range"
)


def check_fit(design, response, row_count, options, seed):
    rng = np.random.default_rng(seed)
    x = DESIGNS[design](row_count, rng)
    y, grid = RESPONSES[response](x, rng), np.linspace(x.min(), x.max(), 50)
    try:
        fit = mk.smooth(x, y, **options)
        assert np.isfinite(fit.predict(grid)).all()
        mean, std = fit.predict(grid, return_std=True)
    except ValueError as error:
        if re.search(EXPECTED_ERRORS, str(error)):
            return
        raise
    band, interval = fit.band(grid), fit.predict_interval(grid)
    slopes, noise_std = fit.derivative(grid, 1, True), fit.predict_noise_std(grid)
    assert np.isfinite([std, *band, *interval, *slopes, noise_std]).all()
    assert np.all((band[0] <= mean) & (mean <= band[1]) & (interval[0] <= interval[1]))
    assert not re.search(r"\b(nan|inf)\b", fit.summary())
    margin = np.ptp(y) + 1e-9 + (fit.family_ != "gaussian")
    for values, factor in ((fit.predict(x), 1), (mean, 10)):
        assert y.min() - factor * margin <= values.min()
        if "dof" not in options:  # a line under the log link may exceed any bound
            assert values.max() <= y.max() + factor * margin
    if fit.family_ != "gaussian":
        assert np.min([band, interval]) >= 0
    if fit.family_ == "binomial":
        assert np.max([band, interval]) <= 1
    if "monotone" in options:
        sign = 1 if options["monotone"] == "increasing" else -1
        assert np.all(sign * np.diff(mean) >= -1e-6 * margin)


@settings(max_examples=100)
@given(
    st.sampled_from(list(DESIGNS)),
    st.sampled_from(list(RESPONSES)),
    st.sampled_from(ROW_COUNTS),
    st.sampled_from(OPTIONS),
    st.integers(0, 999),
)
def test_fit_is_finite_and_bounded_or_the_error_names_the_cause(
    design, response, row_count, options, seed
):
    check_fit(design, response, row_count, options, seed)


@pytest.mark.parametrize(
    ("design", "response", "row_count", "options"),
    [
        ("even", "constant", 15, {"period": 2}),
        ("tied", "zeros", 150, {"period": 0.3}),
        ("even", "continuous", 2, {"period": 0.3}),
        ("uniform", "constant", 500, {"family": "poisson"}),
        ("skewed", "constant", 40, {"family": "poisson"}),
        ("even", "constant", 500, {"family": "negative_binomial"}),
        ("skewed", "constant", 2000, {"family": "negative_binomial"}),
        ("skewed", "zeros", 2000, {"family": "negative_binomial"}),
    ],
    ids=str,
)
def test_zero_residuals_give_a_finite_fit(design, response, row_count, options):
    check_fit(design, response, row_count, options, 0)


def compute_outputs(fit, x):
    return np.array([fit.predict(x), *fit.band(x), *fit.predict_interval(x)])


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (-1e30, 0), (3, 1e4)])
@pytest.mark.parametrize(
    "model", ["iid", "heteroscedastic", "autocorrelated", "student_t", "periodic"]
)
def test_continuous_fit_is_equivariant_to_units_and_origin(model, scale, offset, rng):
    x = np.sort(rng.random(300))
    if model == "periodic":
        y = rng.normal(x + np.sin(300 * x), 0.3)
    else:
        y = draw_response(model, x, rng)[0]
    expected, converted_x = compute_outputs(mk.smooth(x, y), x), abs(scale) * x - offset
    fit = mk.smooth(converted_x, scale * y + offset)
    actual = (compute_outputs(fit, converted_x) - offset) / scale
    assert_allclose(np.sort(actual, axis=0), np.sort(expected, axis=0), atol=1e-4)


@pytest.mark.parametrize("model", SMOOTHER_MODELS)
def test_fit_is_independent_of_the_row_order(model, rng):
    x, order = np.sort(rng.random(300)).round(3), rng.permutation(300)
    y = draw_response(model, x, rng)[0]
    actual, expected = mk.smooth(x[order], y[order]), mk.smooth(x, y)
    assert_allclose(compute_outputs(actual, x), compute_outputs(expected, x), atol=1e-6)
