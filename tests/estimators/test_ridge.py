import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge
from sklearn.metrics.pairwise import rbf_kernel

import mathkit as mk

DESIGNS = {
    "uniform": lambda n, rng: rng.uniform(-1, 1, n),
    "skewed": lambda n, rng: 2 * rng.beta(0.6, 9, n) - 1,
    "tied": lambda n, rng: rng.uniform(-1, 1, n).round(1),
}
AT = np.r_[np.linspace(-1, 1, 201), 1.1, -1.001]


def evaluate_laplace_kernel(x, y):
    return np.exp(-np.abs(np.subtract.outer(x, y)))


def solve_dense(kernel, x, y, penalty, intercept, at):
    """Return mean, standard deviation, dof and GCV from the (bordered) n x n system."""
    n, size = len(x), len(x) + intercept
    system = np.ones((n + 1, n + 1))
    system[:n, :n], system[n, n] = kernel(x, x) + n * penalty * np.eye(n), 0

    def compute_smoother(points):
        right = np.r_[kernel(x, points), np.ones((1, len(points)))][:size]
        solution = np.linalg.solve(system[:size, :size], right)
        return solution[:n].T, np.diag(kernel(points, points)) - np.sum(
            right * solution, 0
        )

    hat, (rows, variance) = compute_smoother(x)[0], compute_smoother(at)
    rss, dof = np.sum((y - hat @ y) ** 2), np.trace(hat)
    std = np.sqrt(rss / (n - dof) * variance / (n * penalty))
    return rows @ y, std, dof, rss / n / (1 - dof / n) ** 2


@pytest.mark.parametrize(
    "kernel", [mk.SincKernel(0.5), mk.SincKernel(30), mk.LegendreKernel(12)], ids=repr
)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n", [5, 30, 46, 400])
@pytest.mark.parametrize(
    ("penalty", "intercept"), [(1e-5, False), (1e-5, True), (0.1, True)]
)
def test_equals_the_dense_solve(kernel, design, n, penalty, intercept, rng):
    x = DESIGNS[design](n, rng)
    y = 3 + np.sin(5 * x) + rng.normal(0, 0.1, n)
    fit = mk.KernelRidge(kernel, penalty, intercept, (-1, 1)).fit(x, y)
    mean, std, dof, score = solve_dense(kernel, x, y, penalty, intercept, AT)
    assert_allclose(fit.predict(AT), mean, rtol=1e-8, atol=1e-8)
    assert_allclose(fit.predict(AT, return_std=True)[1], std, rtol=1e-4)
    assert_allclose([fit.dof_, fit.gcv_], [dof, score], rtol=1e-4)


def test_far_outside_the_domain(rng):
    x, y, at = rng.uniform(-1, 1, 200), rng.normal(size=200), np.array([1.5, -4, 300])
    fit = mk.KernelRidge(mk.SincKernel(30), 1e-4, domain=(-1, 1)).fit(x, y)
    with pytest.warns(mk.ExtrapolationWarning):
        observed = fit.predict(at, return_std=True)
    assert_allclose(
        observed,
        solve_dense(fit.kernel, x, y, 1e-4, True, at)[:2],
        rtol=1e-8,
        atol=1e-9,
    )


def test_callable_kernel_receives_the_unmapped_vector(rng):
    x, y = rng.uniform(0, 5, 60), rng.normal(size=60)
    fit = mk.KernelRidge(evaluate_laplace_kernel, 0.01).fit(x, y)
    assert_allclose(
        fit.predict(5 * AT, return_std=True),
        solve_dense(evaluate_laplace_kernel, x, y, 0.01, True, 5 * AT)[:2],
    )


@pytest.mark.parametrize("dimension", [1, 3])
def test_against_scikit_learn(dimension, rng):
    x, y, weights = (
        rng.normal(size=(80, dimension)),
        rng.normal(size=80),
        rng.random(80),
    )
    ours = mk.KernelRidge(rbf_kernel, 0.01, fit_intercept=False).fit(x, y, weights)
    theirs = ReferenceRidge(0.01 * weights.sum(), kernel="rbf").fit(x, y, weights)
    assert_allclose(ours.predict(x + 0.1), theirs.predict(x + 0.1), atol=1e-10)


def test_default_penalty_in_several_variables(rng):
    x, fresh = rng.uniform(-1, 1, (2, 300, 2))
    fit = mk.KernelRidge(rbf_kernel).fit(x, x.prod(axis=1) + rng.normal(0, 0.1, 300))
    assert fit.score(fresh, fresh.prod(axis=1)) > 0.97


def test_gcv_is_not_leave_one_out():
    fit = mk.KernelRidge(np.outer, 1 / 3, fit_intercept=False).fit([1, 2, 3], [1, 2, 4])
    assert_allclose(fit.gcv_, 0.3152966, atol=5e-8)


@pytest.mark.parametrize("n", [2, 20, 200])
def test_the_intercept_is_not_shrunk(n):
    fit = mk.KernelRidge().fit(np.arange(n), np.full(n, 1000))
    assert_allclose(
        fit.predict([0, 0.5, 1], return_std=True), [[1000] * 3, [0] * 3], atol=1e-9
    )


def test_standard_error_of_a_mean():
    fit = mk.KernelRidge(mk.LegendreKernel(0)).fit([0, 1, 2], [1, 2, 3])
    assert_allclose(fit.predict(0.3, return_std=True), [2, 0.57735], atol=1e-5)


def test_repeated_x():
    fit = mk.KernelRidge().fit(np.repeat([0, 1, 2], 10), np.arange(30) % 2)
    assert_allclose(fit.predict([0, 0.4, 1, 2]), 0.5)
    assert (
        mk.KernelRidge().fit(*mk.datasets.motorcycle()).score(*mk.datasets.motorcycle())
        > 0.75
    )


@pytest.mark.parametrize("intercept", [False, True])
def test_no_penalty_is_least_squares(intercept, rng):
    x, y = rng.normal(size=(2, 100))
    fit = mk.KernelRidge(mk.LegendreKernel(5), 0, intercept).fit(x, y)
    assert_allclose(fit.predict(x), np.polynomial.Legendre.fit(x, y, 5)(x), atol=1e-9)
    assert_allclose(fit.dof_, 6)


def test_exact_data_are_reproduced(rng):
    x = rng.uniform(-1, 1, 500)
    fit = mk.KernelRidge(domain=(-1, 1)).fit(x, mk.signals.example1(x))
    assert_allclose(fit.predict(x), mk.signals.example1(x), atol=1e-6)


def test_tuning_is_exposed(rng):
    x = rng.uniform(-1, 1, 120)
    y = np.c_[np.sin(9 * x), x] + rng.normal(0, [0.05, 1], (120, 2))
    fit = mk.KernelRidge(mk.SincKernel(30), domain=(-1, 1)).fit(x, y)
    again = mk.KernelRidge(fit.kernel, fit.penalty_, domain=(-1, 1)).fit(x, y)
    assert fit.penalty_[0] < fit.penalty_[1] and fit.dof_[0] > fit.dof_[1]
    assert_allclose(
        again.predict(AT, return_std=True), fit.predict(AT, return_std=True)
    )
    penalties, scores, _ = fit.gcv_curve_
    for i in range(48, 129, 16):
        assert_allclose(
            scores[i, 1], solve_dense(fit.kernel, x, y[:, 1], penalties[i], True, x)[3]
        )


def test_fractional_weights_are_relative(rng):
    x, weights = rng.random((2, 200))
    y = np.sin(9 * x) + rng.normal(0, 0.1, 200)
    small, large = (mk.KernelRidge().fit(x, y, weights * s) for s in (1e-3, 1e3))
    assert_allclose(
        small.predict(x, return_std=True), large.predict(x, return_std=True)
    )


def test_gcv_is_not_heavy_tailed_in_a_small_sample(rng):
    f, rule, penalties = (
        mk.signals.example1,
        mk.gauss_legendre(100),
        np.logspace(-3, 0, 19),
    )

    def run_trial(rng):
        x = rng.uniform(-1, 1, 50)
        y = f(x) + rng.normal(0, 0.1, 50)
        tuned = mk.KernelRidge(mk.SincKernel(30), domain=(-1, 1)).fit(x, y)
        fixed = mk.KernelRidge(tuned.kernel, penalties, domain=(-1, 1)).fit(
            x, np.tile(y, (19, 1)).T
        )
        fits = np.c_[tuned.predict(rule.nodes), fixed.predict(rule.nodes)]
        return rule.norm(fits - f(rule.nodes)[:, None])

    errors = mk.monte_carlo(run_trial, 500, rng).mean(axis=0)
    assert errors[0] < 1.3 * errors[1:].min()


def test_gcv_is_the_plain_minimiser_in_a_large_sample(rng):
    def is_gcv_minimum(rng):
        x = rng.uniform(-1, 1, 400)
        fit = mk.KernelRidge(mk.SincKernel(30)).fit(
            x, mk.signals.example1(x) + rng.normal(0, 0.1, 400)
        )
        penalties, scores, _ = fit.gcv_curve_
        nearest = np.abs(np.log(penalties / fit.penalty_)).argmin()
        return scores[nearest] <= scores.min() * (1 + 1e-9)

    assert mk.monte_carlo(is_gcv_minimum, 200, rng).mean() > 0.95


def test_large_samples(rng):
    x, y = rng.random((2, 80_000))
    tracemalloc.start()
    mk.KernelRidge().fit(x, y)
    with pytest.raises(ValueError, match="80,000 rows, past the limit of 5,000"):
        mk.KernelRidge(evaluate_laplace_kernel).fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "kernel must be .* a function"),
        ({"kernel": mk.SincKernel}, "kernel must be .* a function"),
        ({"kernel": np.multiply}, "must return a matrix"),
        ({"kernel": np.subtract.outer}, "not symmetric"),
        (
            {"kernel": lambda x, y: -evaluate_laplace_kernel(x, y)},
            "not positive definite",
        ),
        (
            {"kernel": lambda x, y: np.nan * evaluate_laplace_kernel(x, y)},
            r"kernel\(x, y\) has a missing",
        ),
        ({"penalty": "loo"}, "penalty.* must be one of .*gcv"),
        ({"penalty": -1}, "negative"),
        ({"penalty": [1, 2]}, "one for each"),
        ({"penalty": 0}, "singular in double precision"),
        ({"fit_intercept": "no"}, "True or False"),
    ],
)
def test_invalid_parameters(options, message, rng):
    with pytest.raises((TypeError, ValueError), match=message):
        mk.KernelRidge(**options).fit(*rng.random((2, 100)))


@pytest.mark.parametrize("n", [5, 10, 20])
def test_default_does_not_interpolate_a_tiny_sample(n, rng):
    for x in rng.uniform(-1, 1, (30, n)):
        y = mk.signals.example1(x) + rng.normal(0, 0.1, n)
        assert mk.KernelRidge().fit(x, y).dof_ < 0.76 * n


def test_least_listed_penalty_can_be_given_back(rng):
    for _ in range(20):
        x, y = rng.random((2, 50))
        fit = mk.KernelRidge(mk.SincKernel(30)).fit(x, y)
        penalty = fit.gcv_curve_.penalties[0]
        again = mk.KernelRidge(fit.kernel, penalty).fit(x[::-1], y[::-1])
        assert again.penalty_ == penalty
