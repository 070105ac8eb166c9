"""Inputs whose correct result is known, for every estimator that accepts them."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import mathkit as mk
from mathkit.numerics.moments import Moments


def evaluate_laplace_kernel(x, y):
    return np.exp(-np.abs(np.subtract.outer(x, y)))


def parametrize_estimators(*estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=repr)


def list_least_squares_estimators(degree):
    """Return every estimator that makes a plain polynomial fit."""
    return (
        mk.JacobiRegression(degree),
        mk.JacobiRegression(degree, -0.5, 2),
        mk.KernelRidge(mk.LegendreKernel(degree), penalty=0),
        mk.RobustRegression(degree),
        mk.RobustRegression(degree, "ransac", trials=50),
    )


RIDGES = (
    mk.KernelRidge(),
    mk.KernelRidge(mk.LegendreKernel(8)),
    pytest.param(
        mk.KernelRidge(evaluate_laplace_kernel, domain=(-60, 60)), id="own kernel"
    ),
)
SELF_TUNED = (
    mk.KernelRidge(),
    mk.JacobiRegression(),
    mk.RobustRegression(),
    mk.Smoother(),
)
PROJECTIONS = (
    mk.LegendreProjection(2, fit_intercept=True),
    mk.SincProjection(2, fit_intercept=True),
)


def draw_noisy_sine(rng, n=150):
    x = rng.random(n)
    return x, np.sin(6 * x) + rng.normal(0, 0.1, n)


@parametrize_estimators(*RIDGES)
@pytest.mark.parametrize("n", [12, 150])  # fewer rows than features, and more
def test_gcv_is_that_of_the_hat_matrix_and_the_tuning_can_be_reused(estimator, n, rng):
    x, y = draw_noisy_sine(rng, n)
    fit = clone(estimator).fit(x, y)
    fixed = clone(estimator).set_params(kernel=fit.kernel_, penalty=fit.penalty_)
    hat = fixed.fit(x, np.eye(n)).predict(x)
    assert_allclose(fit.predict(x), hat @ y, atol=1e-6)
    assert_allclose(fit.dof_, hat.trace(), rtol=1e-5)
    score = np.mean((y - hat @ y) ** 2) / (1 - hat.trace() / n) ** 2
    assert_allclose(fit.gcv_, score, rtol=1e-4)
    _, scores, admissible = fit.gcv_curve_
    assert_allclose(scores[admissible].min(), score, rtol=0.05)


@parametrize_estimators(mk.JacobiRegression(), mk.RobustRegression())
def test_the_chosen_degree_can_be_reused(estimator, rng):
    x = rng.random(150)
    y = np.sin(6 * x) + rng.uniform(-0.1, 0.1, len(x))  # no row is nearly an outlier
    fit = clone(estimator).fit(x, y)
    again = clone(estimator).set_params(degree=fit.degree_).fit(x, y)
    assert fit.transport_ is None
    assert_allclose(again.predict(x), fit.predict(x), atol=1e-9)


@parametrize_estimators(
    *SELF_TUNED, *RIDGES[1:], *PROJECTIONS, mk.KernelRidge(penalty=100)
)
def test_the_intercept_is_not_shrunk(estimator):
    fit = clone(estimator).fit(range(20), np.full(20, 1000))
    assert_allclose(fit.predict(np.linspace(0, 19, 77)), 1000, rtol=1e-13)


@parametrize_estimators(*list_least_squares_estimators(0))
def test_standard_error_of_a_mean(estimator):
    fit = clone(estimator).fit([0, 1, 2], [1, 2, 3])
    assert_allclose(fit.predict(0.3, return_std=True), [2, 3**-0.5])


@parametrize_estimators(
    *list_least_squares_estimators(0)[:3], mk.LegendreProjection(0, (0, 1))
)
def test_weights_are_not_squared(estimator):
    assert_allclose(clone(estimator).fit([0, 1], [0, 1], [1, 3]).predict(0.5), 0.75)


def test_constant_curves_give_the_weighted_mean_and_its_error():
    fit = mk.FunctionalRegression().fit
    assert_allclose(fit(np.ones((2, 4)), [0, 1], [1, 3]).intercept_, 0.75)
    result = fit(np.ones((3, 4)), [1, 2, 3]).predict(np.ones((1, 4)), return_std=True)
    assert_allclose(result, [[2], [3**-0.5]])


@parametrize_estimators(*SELF_TUNED, *RIDGES[1:2], *PROJECTIONS)
def test_no_square_matrix_at_80_000_rows(estimator, rng):
    x, y = draw_noisy_sine(rng, 80_000)
    tracemalloc.start()
    clone(estimator).fit(x, y).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_outliers_are_judged_by_residuals_with_any_design_matrix():
    x = np.arange(100)
    fit = mk.robust_least_squares(np.c_[x**0, x], 10 * x + 100 * (x % 10 == 5))
    assert_allclose(fit.coefficients, [0, 10], atol=1e-9)
    assert_array_equal(fit.inliers, x % 10 != 5)


@parametrize_estimators(
    *[e for e in list_least_squares_estimators(2) if hasattr(e, "to_polynomial")],
    mk.JacobiRegression(),
)
@pytest.mark.parametrize("domain", [None, (-3, 20)])
def test_coefficients_are_in_the_users_variable(estimator, domain):
    fit = clone(estimator).set_params(domain=domain).fit(range(5), np.arange(5) ** 2)
    assert_allclose(fit.to_polynomial().coef, [0, 0, 1], atol=1e-10)


MARCH = pd.to_datetime(["2024-03-01", "2024-03-02", "2024-03-04", "2024-03-03"])
NAIVE = [MARCH.date, *(MARCH.to_numpy(f"M8[{unit}]") for unit in ("D", "h", "s", "ns"))]
ZONED = [
    MARCH.tz_localize("UTC").tz_convert(datetime.timezone(datetime.timedelta(hours=h)))
    for h in (0, -5, 9)
]


@parametrize_estimators(*list_least_squares_estimators(1))
@pytest.mark.parametrize("forms", [NAIVE, ZONED], ids=["units", "time zones"])
def test_prediction_is_independent_of_date_type(estimator, forms):
    for training_dates in forms:
        fit = clone(estimator).fit(training_dates[:3], [0, 1, 3])
        assert_allclose([fit.predict(dates[3:]) for dates in forms], 2)


@parametrize_estimators(*SELF_TUNED, *RIDGES[1:], *list_least_squares_estimators(2)[:3])
def test_repeated_x(estimator):
    fit = clone(estimator).fit(np.repeat([0, 1, 2], 10), np.arange(30) % 2)
    assert_allclose(fit.predict([0, 0.4, 1, 2]), 0.5, atol=1e-9)


@parametrize_estimators(*SELF_TUNED, RIDGES[2])
def test_the_motorcycle_data(estimator):
    x, y = mk.datasets.motorcycle()
    assert (len(x), len(set(x))) == (133, 94)
    assert 0.7 < clone(estimator).fit(x, y).score(x, y) < 0.85


@parametrize_estimators(
    *[e for e in list_least_squares_estimators(7) if hasattr(e, "degree")]
)
def test_five_points_allow_at_most_degree_four(estimator):
    with pytest.raises(ValueError, match="largest possible degree is 4"):
        clone(estimator).fit(range(5), [0, 1, 0, 2, 1])


@parametrize_estimators(
    mk.JacobiRegression(6), mk.KernelRidge(mk.SincKernel(30)), *PROJECTIONS
)
def test_many_responses_take_one_pass_over_x(estimator, rng, monkeypatch):
    estimator = clone(estimator).set_params(domain=(0, 1))
    x, y = rng.random(300), rng.normal(size=(300, 100))
    alone = clone(estimator).fit(x, y[:, 37]).predict(x)
    calls, moments_of = [], Moments.of
    monkeypatch.setattr(
        Moments,
        "of",
        lambda *args, **named: calls.append(1) or moments_of(*args, **named),
    )
    assert_allclose(clone(estimator).fit(x, y).predict(x)[:, 37], alone, atol=1e-7)
    assert len(calls) <= 1


class TestCurvesAsInput:
    """The contract of test_common.py, for a table of curves."""

    x = np.random.default_rng(0).integers(0, 120, (40, 6))
    y = x @ np.arange(6) // 20 + np.random.default_rng(1).integers(0, 5, 40)

    def fit_predict(self, x, y, grid=None):
        return mk.FunctionalRegression(grid).fit(x, y).predict(x, return_std=True)

    @pytest.mark.parametrize(
        "form",
        [
            np.ndarray.tolist,
            np.float32,
            np.int8,
            np.uint8,
            np.asfortranarray,
            np.ma.masked_array,
            pytest.param(lambda a: a.astype(object), id="objects"),
            pytest.param(
                lambda a: pd.DataFrame(a, dtype="Int64").squeeze(), id="nullable"
            ),
        ],
    )
    def test_any_form(self, form):
        assert_allclose(
            self.fit_predict(form(self.x), form(self.y)),
            self.fit_predict(self.x, self.y),
        )

    def test_order_and_a_grid_of_timestamps(self, rng):
        order, grid = rng.permutation(40), 1_700_000_000_000_000_001 + np.arange(6)
        expected = np.array(self.fit_predict(self.x, self.y))[:, order]
        assert_allclose(self.fit_predict(self.x[order], self.y[order], grid), expected)

    def test_a_wide_gap_in_the_grid(self):
        grid = np.array([0, 1, 2, 1e4, 1e4 + 1, 1e4 + 2])
        y = np.trapezoid(self.x * (1 + grid), grid)
        assert_allclose(self.fit_predict(self.x, y, grid)[0], y)

    @pytest.mark.parametrize("value", [None, pd.NA, pd.NaT, np.nan, -np.inf, 1j, "n/a"])
    @pytest.mark.parametrize("name", ["X", "y", "sample_weight", "grid"])
    def test_invalid_value_is_named_and_the_previous_fit_is_kept(self, name, value):
        fit = mk.FunctionalRegression().fit(self.x, self.y)
        before = fit.predict(self.x)
        arguments = {
            "X": self.x,
            "y": self.y,
            "sample_weight": self.y,
            "grid": np.arange(6),
        }
        arguments[name] = arguments[name].astype(object)
        arguments[name][3] = value
        with pytest.raises((TypeError, ValueError), match=rf"^{name} .* index \(?3"):
            fit.set_params(grid=arguments.pop("grid")).fit(**arguments)
        assert_array_equal(fit.predict(self.x), before)

    def test_masked_and_empty(self):
        fit = mk.FunctionalRegression().fit(self.x, self.y)
        masked = np.ma.masked_array(self.x, np.eye(40, 6, -3), dtype=float)
        for call in (fit.predict, lambda x: fit.fit(x, self.y)):
            with pytest.raises(ValueError, match=r"X has a missing value .* \(3, 0\)"):
                call(masked)
        with pytest.raises(ValueError, match="X must"):
            fit.fit(self.x[:0], [])


@parametrize_estimators(
    mk.KernelRidge(), mk.JacobiRegression(), mk.Smoother(), *PROJECTIONS
)
@pytest.mark.parametrize("name", ["X", "y", "sample_weight"])
def test_a_missing_value_in_a_batch(estimator, name):
    batch = dict.fromkeys(["X", "y", "sample_weight"], [1, 2, 3, 4, 4])
    with pytest.raises(ValueError, match=f"^{name} has a missing .* index 3"):
        clone(estimator).set_params(domain=(0, 5)).partial_fit(
            **batch | {name: [1, 2, 3, np.nan, 4]}
        )


@parametrize_estimators(*PROJECTIONS)
def test_projection_is_shift_equivariant_and_refuses_a_gap(estimator, rng):
    x, y = draw_noisy_sine(rng, 400)
    low, high = (clone(estimator).fit(x, y + s).predict(x) for s in (0, 1e9))
    assert_allclose(high - 1e9, low, atol=1e-5)
    with pytest.raises(ValueError, match="X is not uniform"):
        clone(estimator).set_params(domain=(0, 4)).fit(x + 3 * (x > 0.5), y)
