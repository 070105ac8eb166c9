import pickle

import dask
import numpy as np
import pytest
from dask.distributed import Client
from numpy.testing import assert_allclose
from sklearn.base import clone

import mathkit as mk

DOMAIN = (0, 10)
GRID = np.linspace(*DOMAIN, 101)
ESTIMATORS = [
    mk.LegendreProjection(12, DOMAIN),
    mk.SincProjection(15, DOMAIN, density=lambda x: 0.1, fit_intercept=True),
    mk.KernelRidge(domain=DOMAIN),
    mk.KernelRidge(mk.SincKernel(30), domain=DOMAIN),
    mk.LegendreProjection(domain=DOMAIN),
    mk.SincProjection(domain=DOMAIN),
    mk.KernelRidge(mk.LegendreKernel(9), 1e-3, False, DOMAIN),
    mk.JacobiRegression(domain=DOMAIN),
    mk.JacobiRegression(14, -0.5, 0.5, DOMAIN),
    mk.Smoother(DOMAIN),
]
parametrize_estimators = pytest.mark.parametrize(
    "estimator", ESTIMATORS, ids=lambda e: type(e).__name__
)


@pytest.fixture
def data(rng):
    x = np.sort(rng.uniform(*DOMAIN, 3000))  # so that no batch covers the domain
    return x, np.sin(2 * x) + np.abs(x - 4) / 5 + rng.normal(0, 0.3, 3000)


def split_batches(*arrays):
    return zip(*(np.split(array, [1, 8, 500, 1900]) for array in arrays), strict=True)


def assert_same(fit, expected):
    # The least bandwidth that fits comes with a tiny penalty, which amplifies rounding.
    atol = 1e-7 if getattr(fit, "kernel", None) == "auto" else 1e-10
    assert_allclose(fit.predict(GRID), expected.predict(GRID), rtol=0, atol=atol)


@parametrize_estimators
@pytest.mark.parametrize("kind", ["none", "whole", "relative"])
def test_streamed_and_merged_equal_in_memory(estimator, data, kind, rng):
    if kind != "none":
        weights = rng.integers(1, 4, 3000) if kind == "whole" else rng.random(3000) / 99
        data = (*data, weights)
    expected, streamed = clone(estimator).fit(*data), clone(estimator)
    for batch in split_batches(*data):
        streamed.partial_fit(*batch)
    assert_same(streamed, expected)
    parts = [
        pickle.loads(pickle.dumps(estimator.moments(*batch)))
        for batch in split_batches(*data)
    ]
    assert_same(clone(estimator).fit_moments(sum(parts[::-1])), expected)


@parametrize_estimators
def test_partial_fit_continues_after_predict_and_after_an_error(estimator, data):
    (x, y), streamed = data, clone(estimator)
    streamed.partial_fit(x[::2], y[::2]).predict(GRID)
    with pytest.raises(ValueError, match="outside the domain"):
        streamed.partial_fit([11], [0])
    assert_same(streamed.partial_fit(x[1::2], y[1::2]), clone(estimator).fit(x, y))
    assert_same(streamed.fit(x, -y), clone(estimator).fit(x, -y))


def test_partial_fit_after_fit_keeps_the_earlier_rows(data):
    x, y = data
    for estimator in (mk.Smoother(DOMAIN), mk.KernelRidge(domain=DOMAIN)):
        continued = clone(estimator).fit(x[:9], y[:9]).partial_fit(x[9:], y[9:])
        assert_same(continued, estimator.fit(x, y))
    with pytest.raises(ValueError, match="use partial_fit from the start"):
        mk.JacobiRegression(domain=DOMAIN).fit(x, y).partial_fit(x, y)


def test_dask(data):
    with Client(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    ):
        for estimator in ESTIMATORS:
            parts = [
                dask.delayed(estimator.moments)(*batch)
                for batch in split_batches(*data)
            ]
            merged = clone(estimator).fit_moments(dask.delayed(sum)(parts).compute())
            assert_same(merged, clone(estimator).fit(*data))


def test_moments_stay_small(rng):
    smoother, sizes = mk.Smoother((0, 1)), []
    for _ in range(100):
        smoother.partial_fit(*rng.random((2, 5000)))
        sizes.append(len(pickle.dumps(smoother)))
    assert smoother.moments_.rows == 500_000 and max(sizes) < 1_000_000
    # By 50,000 rows nearly every cell is occupied, and only the preview's size varies.
    assert max(sizes[9:]) < min(1.1 * sizes[9], 500_000)


def test_refusals(data, rng):
    moments = mk.Smoother(DOMAIN).moments(*data)
    for call, message in [
        (lambda: mk.Smoother().partial_fit(*data), "require domain="),
        (lambda: moments + mk.Smoother((0, 11)).moments(*data), "do not add"),
        (lambda: mk.Smoother((0, 11)).fit_moments(moments), "for the domain"),
        (
            lambda: mk.KernelRidge().fit_moments(moments),
            "moments must be for ridge.* got those for smoother",
        ),
        (
            lambda: mk.KernelRidge(np.outer, domain=DOMAIN).moments(*data),
            "only SincKernel",
        ),
        (
            lambda: mk.SincProjection(domain=(0, 20)).partial_fit(*data).predict(1),
            "not uniform",
        ),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


@pytest.mark.parametrize("estimator_class", [mk.LegendreProjection, mk.SincProjection])
@pytest.mark.parametrize("first_method", ["fit", "partial_fit"])
def test_non_uniform_batch_keeps_the_previous_fit(estimator_class, first_method, data):
    x, y = data
    fit = getattr(estimator_class(6, DOMAIN), first_method)(x, y)
    fit.predict(GRID)
    for method in (fit.partial_fit, fit.fit):
        with pytest.raises(ValueError, match="not uniform"):
            method(x / 10, y)
        assert fit.moments_.rows == len(x)
        assert_same(fit, clone(fit).fit(x, y))


@parametrize_estimators
def test_hasattr_does_not_raise_after_one_row(estimator, data):
    x, y = data
    fit = clone(estimator).partial_fit(x[:1], y[:1])
    attributes = {name for name in dir(type(fit)) if hasattr(fit, name)}
    assert "moments_" in attributes and "feature_names_in_" not in attributes
    fit.partial_fit(x[1:], y[1:])
    assert_same(fit, clone(estimator).fit(x, y))


def test_skewed_stream_is_fitted_on_ranks_as_in_memory(rng):
    x = rng.lognormal(0, 2, 3000)
    y = rng.normal(np.sin(np.log(x)), 0.1)
    for estimator in (mk.JacobiRegression, mk.KernelRidge):
        streamed = estimator(domain=(0, x.max()))
        for batch in split_batches(x, y):
            streamed.partial_fit(*batch)
        assert streamed.transport_ == "ranks"
        assert np.std(streamed.predict(x) - np.sin(np.log(x))) < 0.05


@pytest.mark.parametrize(
    "estimator_class", [mk.LegendreProjection, mk.JacobiRegression]
)
def test_hasattr_is_false_until_the_batches_give_a_fit(estimator_class, data):
    x, y = data
    fit = estimator_class(20, domain=DOMAIN).partial_fit(x[:500], y[:500])
    assert not hasattr(fit, "coef_")
    assert hasattr(fit.partial_fit(x[500:], y[500:]), "coef_")


def test_fit_from_moments_at_a_high_degree_and_the_largest_exponents():
    x = np.cos(np.pi * (np.arange(3000) + 0.5) / 3000)
    fit = mk.JacobiRegression(1100, 0.5, 0.5, domain=(-1, 1)).partial_fit(x, np.sin(x))
    assert_allclose(fit.predict(x), np.sin(x), rtol=0, atol=1e-11)
