import numpy as np
import pytest
from numpy.polynomial.legendre import legvander
from numpy.testing import assert_allclose
from scipy import stats

import mathkit as mk

parametrize_projections = pytest.mark.parametrize(
    "estimator_class", [mk.LegendreProjection, mk.SincProjection]
)


@pytest.fixture
def data(rng):
    x = np.r_[-1, 1, rng.uniform(-1, 1, 998)]
    return x, np.exp(x) + rng.normal(size=1000)


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 8, 20, 63, 64, 127, 200])
def test_legendre_equals_its_defining_sum(degree, data):
    x, y = data
    at, scale = np.linspace(-1, 1, 401), np.sqrt(np.arange(degree + 1) + 0.5)
    coefficients = 2 / len(x) * y @ (legvander(x, degree) * scale)
    fit = mk.LegendreProjection(degree, (-1, 1)).fit(x, y)
    assert_allclose(fit.coef_, coefficients, rtol=0, atol=1e-12)
    expected = legvander(at, degree) * scale @ coefficients
    assert_allclose(fit.predict(at), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("c", [0.1, 0.7, 2, 6, 20, 50, 133.3, 300])
def test_sinc_equals_its_defining_sum_inside_and_outside(c, data):
    x, y = data
    at = np.r_[np.linspace(-3, 3, 601), 1 + 1e-15, -1 - 1e-7, 1e4]
    expected = (
        2 / len(x) * c / np.pi * np.sinc(c / np.pi * np.subtract.outer(at, x)) @ y
    )
    with pytest.warns(mk.ExtrapolationWarning):
        predicted = mk.SincProjection(c, (-1, 1)).fit(x, y).predict(at)
    assert_allclose(predicted, expected, rtol=0, atol=1e-10)


@parametrize_projections
def test_density_in_the_users_units(estimator_class, rng):
    distribution = stats.beta(2, 1, loc=10, scale=4)
    x, y = distribution.rvs(300_000, random_state=rng), rng.normal(size=300_000)
    fit = estimator_class(5, domain=(10, 14), density=distribution.pdf).fit(x, y)
    expected = (
        fit.kernel_([-0.5, 0.9], (x - 12) / 2)
        @ (y / (2 * distribution.pdf(x)))
        / len(x)
    )
    assert_allclose(fit.predict([11, 13.8]), expected, atol=1e-11)


@parametrize_projections
@pytest.mark.parametrize(
    ("density", "message"),
    [
        (lambda x: 1.0, "integrate to 1"),
        (lambda x: np.maximum(2 * x, 0), "not positive at index 0"),
        (lambda x: [0.5, 0.5], "one value for each x"),
        ("uniform", "must be a function"),
    ],
)
def test_invalid_density(estimator_class, density, message, data):
    with pytest.raises((TypeError, ValueError), match=message):
        estimator_class(density=density).fit(*data)


@parametrize_projections
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(size=100),
        lambda rng: rng.normal(size=400),
        lambda rng: rng.beta(0.5, 0.5, 2000),
        lambda rng: rng.beta(1.2, 1, 100_000),
        lambda rng: np.r_[rng.uniform(0, 4, 500), rng.uniform(6, 10, 500)],
        lambda rng: np.repeat(np.arange(6), 100),
    ],
)
def test_refuses_a_clearly_non_uniform_design(estimator_class, draw, rng):
    x = draw(rng)
    with pytest.raises(ValueError, match="not uniform.*density"):
        estimator_class(20, (x.min(), x.max())).fit(x, np.ones(len(x)))


def test_accepts_uniform_designs(rng):
    designs = [rng.random(n) for n in rng.integers(2, 400, 1000)]
    designs += [rng.integers(0, 101, 10**6), np.arange(7), np.linspace(0, 1, 50)]
    for x in designs:
        assert_allclose(
            mk.LegendreProjection(0).fit(x, np.ones(len(x))).predict(x[0]), 1
        )
        mk.LegendreProjection(20).fit(x, x)


def test_a_domain_much_wider_than_the_data_is_not_uniform(data):
    with pytest.raises(ValueError, match="not uniform"):
        mk.SincProjection(domain=(-2, 2)).fit(*data)


@parametrize_projections
def test_intercept_follows_the_origin_of_y(estimator_class, data):
    x, y = data
    low, high = (
        estimator_class(fit_intercept=True).fit(x, y + s).predict(x) for s in (0, 1e9)
    )
    assert_allclose(high - 1e9, low, atol=1e-5)
