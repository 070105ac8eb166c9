"""Estimators and data that several test modules share."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.special import expit
from threadpoolctl import threadpool_info

import mathkit as mk

PROJECTIONS = [mk.LegendreProjection(6), mk.SincProjection(6)]
INCREMENTAL = [
    *PROJECTIONS,
    mk.KernelRidge(),
    mk.JacobiRegression(),
    mk.JacobiRegression(5),
    mk.Smoother(),
]
UNIVARIATE = [*INCREMENTAL, mk.RobustRegression()]
ESTIMATORS = [*UNIVARIATE, mk.FunctionalRegression()]
WITH_STD = [estimator for estimator in ESTIMATORS if estimator not in PROJECTIONS]
ROW_COUNT = 120
DESIGNS = {
    "even": lambda n, rng: np.linspace(0, 1, n),
    "uniform": lambda n, rng: rng.random(n),
    "skewed": lambda n, rng: rng.lognormal(-4, 2, n),
    "tied": lambda n, rng: rng.integers(0, 5, n) / 4,
    "gaps": lambda n, rng: rng.random(n) / 50 + rng.choice([0, 0.3, 1], n),
}


def parametrize_estimators(estimators):
    # An address in an id would differ between pytest's worker processes.
    ids = [re.sub(r" at 0x\w+", "", repr(estimator)) for estimator in estimators]
    return pytest.mark.parametrize("estimator", estimators, ids=ids)


def draw_data(estimator, rng):
    """Return an X that `estimator` accepts, in [0, 1] if it is a vector, and a noisy y."""
    x = rng.permutation(np.linspace(0, 1, ROW_COUNT))
    y = np.sin(5 * x) + rng.normal(0, 0.1, ROW_COUNT)
    if isinstance(estimator, mk.FunctionalRegression):
        return np.cos(np.outer(x, range(1, 7))) + rng.normal(0, 0.01, (ROW_COUNT, 6)), y
    return x, y


def predict_with_std(fit, X):
    """Return rows of the mean and, unless `fit` is a projection, the standard error."""
    if isinstance(fit, mk.LegendreProjection | mk.SincProjection):
        return fit.predict(X)[None]
    return np.array(fit.predict(X, return_std=True))


def assert_same_fit(actual, expected, X, atol=1e-8):
    assert_allclose(
        predict_with_std(actual, X),
        predict_with_std(expected, X),
        rtol=0,
        atol=atol,
        equal_nan=False,
    )


def get_blas_limits():
    return {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}


def draw_autoregression(correlation, row_count, rng):
    """Return stationary AR(1) noise of variance 1."""
    innovations = rng.normal(size=row_count)
    innovations[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], innovations)


def compute_rmse(fit, x, expected):
    return np.sqrt(np.mean((fit.predict(x) - expected) ** 2))


def compute_coverage(limits, values):
    return np.mean((limits[0] <= values) & (values <= limits[1]))


SMOOTHER_MODELS = {
    "iid": ("gaussian", "iid"),
    "heteroscedastic": ("gaussian", "heteroscedastic"),
    "autocorrelated": ("gaussian", "autocorrelated"),
    "student_t": ("gaussian", "student_t"),
    "binomial": ("binomial", "iid"),
    "poisson": ("poisson", "iid"),
    "negative_binomial": ("negative_binomial", "iid"),
}


def draw_response(model, x, rng, curve=None):
    """Return y at ascending `x` in [0, 1], its mean and its standard deviation.

    `model` is a key of SMOOTHER_MODELS, and `curve` is on the scale of the link.
    """
    curve = np.sin(2 * np.pi * x) if curve is None else curve
    n, rate, probability = len(x), np.exp(1 + curve), expit(2 * curve)
    std = np.full(n, 0.3)
    match model:
        case "binomial":
            std = np.sqrt(probability * (1 - probability))
            return rng.binomial(1, probability), probability, std
        case "poisson":
            return rng.poisson(rate), rate, np.sqrt(rate)
        case "negative_binomial":
            std = np.sqrt(rate + rate**2 / 2)
            return rng.negative_binomial(2, 2 / (2 + rate)), rate, std
        case "heteroscedastic":
            noise, std = rng.normal(size=n), 0.1 * np.exp(2 * x)
        case "autocorrelated":
            noise = draw_autoregression(0.6, n, rng)
        case "student_t":
            noise = rng.standard_t(4, n) / np.sqrt(2)
        case "iid":
            noise = rng.normal(size=n)
    return curve + std * noise, curve, std
