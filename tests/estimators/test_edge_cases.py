"""Data on which a default could be silently wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import mathkit as mk

X = np.linspace(0, 1, 200)
CURVE = np.sin(5 * X)
Y = CURVE + np.random.default_rng(0).normal(0, 0.1, 200)
SELF_TUNING = [mk.JacobiRegression(), mk.KernelRidge(), mk.Smoother()]
PROJECTIONS = [mk.LegendreProjection(8), mk.SincProjection(8)]


def parametrize_estimators(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=repr)


def compute_rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_nanoseconds_do_not_overflow():
    days = np.array(["1700-01-01", "1860-01-01", "2020-01-01"], "M8[D]")
    years, nanoseconds = [1700, 1860, 2020], days.astype("M8[ns]")
    assert_allclose(
        mk.JacobiRegression(1).fit(nanoseconds, years).predict(days), years, 1e-5
    )
    older = np.array(["1500-01-01", "2000-01-01"], "M8[D]")
    fit = mk.JacobiRegression(1).fit(older, [1500, 2000])
    assert_allclose(fit.predict(nanoseconds), years, 1e-5)


def test_periods_are_read_as_their_start_time():
    months = pd.period_range("2001-01", periods=200, freq="M")
    expected = mk.smooth(months.to_timestamp(), Y).predict(months.to_timestamp())
    assert_allclose(mk.smooth(months, Y).predict(pd.Series(months)), expected)


def test_durations_in_months():
    months = np.arange(200).astype("m8[M]")
    assert_allclose(
        mk.smooth(months, Y).predict(months), mk.smooth(X, Y).predict(X), atol=1e-8
    )


@parametrize_estimators(PROJECTIONS)
class TestProjectionIntercept:
    def test_a_large_mean_is_subtracted(self, estimator):
        centred = clone(estimator).set_params(fit_intercept=True).fit(X, Y).predict(X)
        for offset in (10, -273, 1e9):
            actual = clone(estimator).fit(X, Y + offset).predict(X)
            assert_allclose(actual - offset, centred, atol=1e-5)

    def test_a_small_mean_is_not_subtracted(self, estimator):
        fit = clone(estimator).set_params(domain=(0, 1)).fit(X, np.c_[Y + 1, Y + 100])
        plain = fit.kernel_(2 * X - 1) @ (Y + 1) / 100
        assert_allclose(fit.predict(X)[:, 0], plain, atol=1e-12)
        assert_allclose(fit.intercept_, [0, 100 + Y.mean()])

    def test_intercept_is_chosen_from_all_batches(self, estimator):
        whole = clone(estimator).set_params(domain=(0, 1))
        stream = clone(whole)
        for rows in np.split(np.arange(200), 40):
            stream.partial_fit(X[rows], Y[rows] + 100)
        assert_allclose(stream.predict(X), whole.fit(X, Y + 100).predict(X), atol=1e-10)


@parametrize_estimators(
    [
        *SELF_TUNING,
        *PROJECTIONS,
        mk.RobustRegression(),
        mk.KernelRidge(fit_intercept=False),
    ]
)
@pytest.mark.parametrize("size", [1e-170, 1e160])
def test_the_limit_on_y_holds_everywhere(estimator, size):
    with pytest.raises(ValueError, match="size of y is past the limit"):
        clone(estimator).fit(X, size * Y)


def test_the_limit_on_y_holds_for_each_response():
    with pytest.raises(ValueError, match="size of y is past the limit"):
        mk.JacobiRegression().fit(X, np.c_[Y, 1e-170 * Y])


@parametrize_estimators([*SELF_TUNING, *PROJECTIONS])
@pytest.mark.parametrize("weight", [1e-320, 1e-200, 1e-120, 1e120, 1e200, 1e308])
@pytest.mark.parametrize("size", [1e-100, 1, 1e100])
def test_weights_of_any_size_are_accepted(estimator, weight, size):
    fit = clone(estimator).fit(X, size * Y, np.full(200, weight))
    expected = clone(estimator).fit(X, Y).predict(X)
    assert_allclose(fit.predict(X) / size, expected, atol=1e-7)


@parametrize_estimators([*SELF_TUNING, mk.JacobiRegression(7)])
@pytest.mark.parametrize("heavy_weight", [1e3, 1e5, 1e8, 1e12, 1e16])
def test_one_dominant_weight_is_fitted_or_refused(estimator, heavy_weight):
    weights = np.full(200, 0.5)
    weights[50] = heavy_weight
    try:
        fit = clone(estimator).fit(X, np.where(weights > 1, CURVE, Y), weights)
    except ValueError as error:
        assert "too concentrated" in str(error) and heavy_weight > 1e3
    else:
        assert compute_rms(fit.predict(X) - CURVE) < 0.06


@parametrize_estimators(SELF_TUNING)
def test_standard_errors_of_group_means(estimator, rng):
    sizes = rng.integers(20, 60, 200)
    y = CURVE + rng.normal(size=200) / np.sqrt(sizes)
    whole, fractional = (
        clone(estimator).fit(X, y, w).predict(X, return_std=True)
        for w in (sizes, sizes / 7)
    )
    assert_allclose(whole, fractional, rtol=1e-6)


@parametrize_estimators(SELF_TUNING)
@pytest.mark.parametrize("copies", [2, 150])
def test_copies_in_a_large_sample(estimator, copies, rng):
    x = rng.random(30_000 // copies)
    y, order = np.sin(5 * x) + rng.normal(0, 0.1, len(x)), rng.permutation(30_000)
    many = clone(estimator).fit(x.repeat(copies)[order], y.repeat(copies)[order])
    expected = clone(estimator).fit(x, y).predict(x, return_std=True)
    # The smoother bins so many rows, which joins some distinct x.
    atol = 0.1 * expected[1].min() if isinstance(estimator, mk.Smoother) else 1e-5
    assert_allclose(many.predict(x, return_std=True), expected, atol=atol)


def test_ties_in_a_large_sample_still_count(rng):
    x = rng.integers(0, 5, 600_000)
    assert mk.smooth(x, rng.normal(x)).moments_.effective_sample_size == len(x)


def test_group_means_in_two_variables(rng):
    x, sizes = rng.random((150, 2)), rng.choice([4, 16], 150)
    surface = np.sin(3 * x[:, 0]) * x[:, 1]
    y = surface + rng.normal(0, 0.3 / np.sqrt(sizes))
    weighted = (
        mk.JacobiRegression()
        .fit(x, y, frequency_weight=sizes)
        .predict(x, return_std=True)
    )
    repeated = mk.JacobiRegression().fit(x.repeat(sizes, 0), y.repeat(sizes))
    assert compute_rms(weighted[0] - surface) < 0.6 * compute_rms(y - surface)
    assert_allclose(repeated.predict(x, return_std=True), weighted, atol=1e-8)


def test_default_does_not_oscillate_in_a_sparse_tail(rng):
    excursions = []
    for x in rng.lognormal(size=(100, 50)):
        y = np.sin(2 * x) * np.exp(-x / 3) + rng.normal(0, 0.1, 50)
        curve = (
            mk.JacobiRegression().fit(x, y).predict(np.linspace(x.min(), x.max(), 200))
        )
        excursions.append(np.abs(curve - (y.max() + y.min()) / 2).max() / np.ptp(y))
    assert np.mean(np.greater(excursions, 0.85)) <= 0.03  # a polynomial in x: about 15%


@parametrize_estimators([*SELF_TUNING, mk.RobustRegression(), mk.JacobiRegression(1)])
@pytest.mark.parametrize("index", [0, 50, 77, 199])
def test_a_fill_value_in_x_is_named(estimator, index):
    x = X.copy()
    x[index] = 9.97e36
    with pytest.raises(ValueError, match=f"lost in rounding at index {index}"):
        clone(estimator).fit(x, Y)


def test_a_fill_value_in_a_curve_is_named(rng):
    curves = rng.normal(size=(200, 12))
    curves[31, 4] = -1e20
    with pytest.raises(ValueError, match=r"lost in rounding at index \(31, 4\)"):
        mk.FunctionalRegression().fit(curves, Y)


@pytest.mark.parametrize("degree", ["auto", 7])
@pytest.mark.parametrize("log_weight_std", [1, 2])
def test_robust_regression_with_inverse_variance_weights(degree, log_weight_std, rng):
    weights = np.exp(log_weight_std * rng.normal(size=200))
    noise = 0.1 / np.sqrt(weights)
    y, outliers = CURVE + rng.normal(0, noise), np.arange(10, 190, 12)
    y[outliers] += 15 * np.maximum(noise[outliers], 0.1)
    fit = mk.RobustRegression(degree).fit(X, y, weights)
    assert (
        set(outliers) <= set(fit.outliers_) and len(fit.outliers_) <= len(outliers) + 5
    )
    assert compute_rms(fit.predict(X) - CURVE) < 0.06


def test_standard_errors_of_robust_group_means(rng):
    sizes = rng.integers(30, 50, 200)
    y = CURVE + rng.normal(size=200) / np.sqrt(sizes)
    robust, plain = (
        estimator_class().fit(X, y, sizes).predict(X, return_std=True)[1]
        for estimator_class in (mk.RobustRegression, mk.JacobiRegression)
    )
    assert 0.7 < np.median(robust / plain) < 1.4


@parametrize_estimators([*SELF_TUNING, mk.RobustRegression()])
def test_a_block_of_equal_rows_in_a_large_sample(estimator, rng):
    x = rng.uniform(-1, 1, 30_000)
    y = np.sin(5 * x) + rng.normal(0, 0.1, 30_000)
    x[:6000] = y[:6000] = 0
    assert compute_rms(clone(estimator).fit(x, y).predict(x) - np.sin(5 * x)) < 0.02


def test_counts_that_are_zero_at_most_sites(rng):
    x = rng.integers(0, 10, 30_000)
    fit = mk.KernelRidge().fit(x, rng.poisson(np.where(x > 6, x, 0)))
    assert_allclose(fit.predict([2, 9]), [0, 9], atol=0.3)


def test_a_periodic_design_in_a_large_sample():
    x = np.tile([0.0, 1.0], 70_000)
    assert_allclose(mk.JacobiRegression(1).fit(x, 3 * x).predict(0.5), 1.5)


@parametrize_estimators([*SELF_TUNING, *PROJECTIONS, mk.RobustRegression()])
def test_a_huge_value_of_weight_zero(estimator):
    fit = clone(estimator).fit(np.r_[X, 0.5], np.r_[Y, 1e300], np.r_[np.ones(200), 0])
    assert_allclose(fit.predict(X), clone(estimator).fit(X, Y).predict(X), atol=1e-9)


@pytest.mark.parametrize("outlier", [1e150, -1e308])
def test_an_outlier_of_any_size(outlier):
    fit = mk.RobustRegression().fit(X, np.r_[Y[:77], outlier, Y[78:]])
    assert 77 in fit.outliers_ and compute_rms(fit.predict(X) - CURVE) < 0.04


def test_ridge_with_only_an_intercept():
    fit = mk.KernelRidge(mk.LegendreKernel(0), 1e-3).fit(X, Y)
    assert_allclose(fit.predict(X), Y.mean())


def test_other_sources_of_randomness():
    assert set(mk.noise.rademacher(2)(50, np.random.RandomState(0))) == {-2, 2}
    seed = np.random.SeedSequence(1)
    fit = mk.RobustRegression(7, "ransac", trials=20, random_state=seed).fit(X, Y)
    assert compute_rms(fit.predict(X) - CURVE) < 0.04


def test_robust_refusals_name_the_cause():
    with pytest.raises(ValueError, match="y is past the limit of 1e140 at index 0"):
        mk.robust_least_squares(np.c_[X**0, X], 1e300 * (2 + Y))
    weights = np.r_[np.ones(100), 500, np.ones(99)]
    with pytest.raises(ValueError, match="inliers, which hold most of the weight"):
        mk.RobustRegression(14).fit(X, Y, frequency_weight=weights)
