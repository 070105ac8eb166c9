"""Functional regression against brute force, R, and its input contract."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mathkit as mk
from mathkit import FunctionalRegression

BASES = ["pca", "cosine", "legendre"]
J = np.arange(1, 41)
MODEL = mk.FunctionalModel(1 / J, 4 * np.cos(J) / J**2, mk.noise.gaussian(0.1))
T = np.linspace(0, 1, 60) ** 1.5
WEIGHTS = np.trapezoid(np.eye(len(T)), T)
seeds = st.integers(0, 10**6)


def draw_sample(seed=0, n=80):
    scores, y = MODEL.draw(n, np.random.default_rng(seed))
    return MODEL.curves(scores, T), y


X, Y = draw_sample()


def assert_close(actual, expected, tolerance=1e-8):
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def evaluate_basis(basis, x, size):
    if basis == "pca":
        rows = np.linalg.svd((x - x.mean(axis=0)) * np.sqrt(WEIGHTS))[2]
        return (rows[:size] / np.sqrt(WEIGHTS)).T
    if basis == "cosine":
        return np.cos(np.pi * np.outer(T, range(size)))
    return np.polynomial.legendre.legvander(2 * T - 1, size - 1)


@pytest.mark.parametrize("solver", ["direct", "backfit"])
@pytest.mark.parametrize("basis", BASES)
@given(seed=seeds, size=st.integers(1, 12), n=st.sampled_from([20, 90]))
def test_agrees_with_the_textbook_formulas(basis, solver, seed, size, n):
    x, y = draw_sample(seed, n)
    phi = evaluate_basis(basis, x, size)
    design = np.c_[np.ones(n), x * WEIGHTS @ phi]
    inverse = np.linalg.pinv(design)
    b = inverse @ y
    sigma = np.linalg.norm(y - design @ b) / np.sqrt(n - size - 1)
    t = np.linspace(0, 1, 23)
    between = np.array([np.interp(t, T, column) for column in phi.T]).T

    fit = FunctionalRegression(T, size, basis, solver).fit(x, y)
    assert fit.intercept_ == pytest.approx(b[0])
    for (values, errors), rows in [
        (fit.predict(x, return_std=True), design),
        (fit.slope(t, return_std=True), np.c_[0 * t, between]),
    ]:
        assert_close(values, rows @ b)
        assert_close(errors, sigma * np.linalg.norm(rows @ inverse, axis=1))


@pytest.mark.parametrize("size", ["auto", 8])
@pytest.mark.parametrize("smallest", [1e-1, 1e-3, 1e-5, 1e-7])
@pytest.mark.parametrize("noise", [1e-1, 1e-7])
def test_as_accurate_as_qr_whatever_the_conditioning(size, smallest, noise, rng):
    t, amounts = np.linspace(0, 1, 8), rng.normal(size=(2000, 8))
    x = amounts * np.geomspace(1, smallest, 8) @ np.linalg.qr(rng.random((8, 8))).Q
    y = amounts.sum(axis=1) + rng.normal(0, noise, 2000)
    frame = np.linalg.qr(np.c_[np.ones(2000), x]).Q
    expected = frame @ (frame.T @ y)
    sigma = np.linalg.norm(y - expected) / np.sqrt(2000 - 9)
    fit = FunctionalRegression(t, size, "cosine").fit(x, y)
    assert fit.n_components_ == 8
    assert_close(fit.predict(x, True)[1], sigma * np.linalg.norm(frame, axis=1), 1e-3)
    if size == 8:  # "auto" shrinks a little
        assert_close(fit.predict(x), expected, 1e-11 + 1e-14 / smallest)


@pytest.mark.parametrize("offset", [0, 30, 1e9])
def test_every_form_of_curves_is_predicted_alike(offset):
    fit = FunctionalRegression(T).fit(X + offset, Y)
    assert_close(fit.predict(X + offset), fit.predict((X + offset).tolist()), 1e-12)
    for value in (np.nan, np.inf):
        with pytest.raises(ValueError, match=r"X has .*(missing|infinite) .* \(3, 4\)"):
            fit.predict(replace_value(X + offset, (3, 4), value))


@pytest.mark.parametrize("solver", ["direct", "backfit"])
@pytest.mark.parametrize("basis", BASES)
@given(seed=seeds, size=st.integers(1, 12), ratio=st.sampled_from([0.01, 0.7, 1.5]))
def test_truncation_agrees_with_brute_force(basis, solver, seed, size, ratio):
    (x, y), t = draw_sample(seed, 30), 3 + 7 * T
    weights = np.random.default_rng(seed).uniform(0.5, 2, 30)
    weights = np.ones(30) if basis == "pca" else weights / weights.mean()
    phi, roots = evaluate_basis(basis, x, size), np.sqrt(weights)
    centered = x - weights @ x / 30
    scores, y_mean = 7 * centered * WEIGHTS @ phi, weights @ y / 30
    inverse = np.linalg.pinv(roots[:, None] * scores)
    b = inverse @ (roots * y)
    sigma = np.linalg.norm(roots * (y - y_mean - scores @ b)) / np.sqrt(29 - size)
    radius = ratio * np.sqrt(np.trapezoid((phi @ b) ** 2, t))
    factor = min(1, ratio)

    fit = FunctionalRegression(t, size, basis, solver, truncate=radius)
    fit.fit(x, y, weights)
    assert fit.truncation_factor_ == pytest.approx(factor)
    slope, slope_std = fit.slope(t, return_std=True)
    assert_close(slope, factor * phi @ b)
    assert_close(slope_std, factor * sigma * np.linalg.norm(phi @ inverse, axis=1))
    mean, std = fit.predict(x, return_std=True)
    assert_close(mean, y_mean + factor * scores @ b)
    assert_close(fit.intercept_ + np.trapezoid(x * slope, t), fit.predict(x))
    leverage = 1 / 30 + factor**2 * np.sum((scores @ inverse) ** 2, axis=1)
    assert_close(std, sigma * np.sqrt(leverage))


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
@pytest.mark.parametrize("grid", [T, -T])
def test_truncated_default_has_the_requested_norm(unit, grid):
    slope = FunctionalRegression(grid).fit(X, Y).slope(grid)
    fit = FunctionalRegression(grid, truncate=unit / 2).fit(X, unit * Y)
    assert_close(fit.slope(grid) / unit, slope / 2 / np.sqrt(WEIGHTS @ slope**2))


def test_truncation_leaves_a_zero_slope():
    fit = FunctionalRegression(T, truncate=1).fit(0 * X, Y)
    assert fit.truncation_factor_ == 1
    assert_allclose(fit.predict(X), Y.mean())


def test_truncated_standard_errors_match_the_scatter_of_the_slope(rng):
    # With equal scales and no signal, the slope is uniform on the sphere of radius 1.
    scores = np.linalg.qr(np.c_[np.ones(80), rng.normal(size=(80, 12))]).Q[:, 1:]
    t = np.linspace(0, 1, 60)
    x = MODEL.curves(scores, t)
    fit = FunctionalRegression(t, 12, "cosine", truncate=1).fit
    runs = [fit(x, rng.normal(0, 100, 80)).slope(0.3, True) for _ in range(500)]
    slopes, errors = np.transpose(runs)
    # The squared factor has mean 1 / (10 sigma^2), from an inverse chi-squared law.
    mk.check_equal("sphere", mk.average(slopes**2 - 10 / 12 * errors**2), 0)


def test_fit_stored_without_truncation_fields_loads():
    fit = FunctionalRegression(T).fit(X, Y)
    stored = fit.__getstate__()
    del stored["attributes"]["truncate"]
    for name in ("truncation_factor", "ridge_rank"):
        del stored["state"]["fields"]["result"]["fields"][name]
    loaded = FunctionalRegression.__new__(FunctionalRegression)
    loaded.__setstate__(stored)
    assert (loaded.truncate, loaded.truncation_factor_) == (None, 1)
    assert_array_equal(loaded.predict(X, True), fit.predict(X, True))


def test_block_condition_numbers():
    values = np.linalg.svd((X - X.mean(axis=0)) * np.sqrt(WEIGHTS))[1] ** 2
    fit = FunctionalRegression(T, 3, "pca").fit(X, Y)
    assert len(fit.block_condition_numbers_) == 2
    fit.set_params(n_components=11).fit(X, Y)
    expected = values[[0, 2, 4, 8]] / values[[1, 3, 7, 10]]
    assert_allclose(fit.block_condition_numbers_, expected)


@given(
    seed=seeds,
    basis=st.sampled_from(["auto", *BASES]),
    powers=st.tuples(*[st.sampled_from([-100, 0, 7, 100])] * 3),
)
def test_units_and_origins_do_not_matter(seed, basis, powers):
    (x, y), (a, b, c) = draw_sample(seed), 10.0 ** np.array(powers)
    plain = FunctionalRegression(T, basis=basis).fit(x, y)
    t, moved = a * (T - 40), b * (x + 300 * np.exp(T))
    fit = FunctionalRegression(t, basis=basis).fit(moved, c * (y + 5))
    assert (fit.basis_, fit.n_components_) == (plain.basis_, plain.n_components_)
    assert_close(np.array(fit.slope(t, True)) * a * b / c, plain.slope(T, True))
    values, errors = fit.predict(moved, True)
    assert_close([values / c - 5, errors / c], plain.predict(x, True))
    integrals = np.trapezoid(moved * fit.slope(t), t)
    assert_close(fit.intercept_ + integrals, values)


def test_large_offsets_and_dates():
    plain = FunctionalRegression(T).fit(X, Y)
    fit = FunctionalRegression(T).fit(X + 1e9, Y + 1e9)
    assert_close(fit.slope(T), plain.slope(T), 1e-4)
    days = np.datetime64("2024-01-01") + np.arange(60).astype("m8[D]")
    dated, default = FunctionalRegression(days), FunctionalRegression()
    per_second = default.fit(X, Y).slope(np.linspace(0, 1, 60)) / (59 * 86400)
    assert_close(dated.fit(X, Y).slope(days), per_second)


@given(seed=seeds, n=st.sampled_from([15, 70]), size=st.sampled_from(["auto", 5]))
def test_frequency_weights_are_repeated_rows(seed, n, size):
    (x, y), counts = draw_sample(seed, n), np.random.default_rng(seed).integers(0, 5, n)
    estimator = FunctionalRegression(T, size)
    weighted = clone(estimator).fit(x, y, frequency_weight=counts)
    repeated = estimator.fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert_close(weighted.predict(X, True), repeated.predict(X, True), 1e-7)


def test_copies_of_the_data_do_not_lead_to_interpolation():
    once = FunctionalRegression(T).fit(X[:30], Y[:30])
    thrice = FunctionalRegression(T).fit(np.tile(X[:30], (3, 1)), np.tile(Y[:30], 3))
    assert_close(thrice.slope(T), once.slope(T))


@pytest.mark.parametrize("solver", ["direct", "backfit"])
@pytest.mark.parametrize("size", ["auto", 10])
@pytest.mark.parametrize("basis", ["auto", *BASES])
def test_degenerate_data(basis, size, solver, rng):
    t = np.linspace(0, 1, 60)
    fit = FunctionalRegression(t, size, basis, solver).fit
    for x in (0 * X, 0 * X + 0.1, np.tile(X[0], (80, 1))):
        assert_allclose(fit(x, Y).predict(X), Y.mean())
    assert_allclose(fit(X, 0 * Y + 0.1).predict(X), 0.1)
    assert_allclose(fit(X[:1], Y[:1]).predict(X), Y[0])
    # The first, third and fifth scores vanish in both fixed bases.
    odd = np.cos(np.pi * np.outer([1, 3, 5], t))
    amounts = rng.normal(size=(50, 3))
    x, y = 7 + amounts @ odd, amounts @ [1, 2, 3]
    assert fit(x[:40], y[:40]).n_components_ == 3
    assert_close(fit(x[:40], y[:40]).predict(x), y)


def test_defaults_find_the_basis_and_the_size(rng):
    t, x = np.linspace(0, 1, 300), rng.normal(size=(400, 300))
    noise = rng.normal(0, 1e-4, 400)
    fine = np.cos(np.pi * np.outer(t, range(130))).sum(axis=1)  # past the first search
    for slope, basis in [(t**3 - t, "legendre"), (fine, "cosine")]:
        fit = FunctionalRegression().fit(x, np.trapezoid(x * slope, t) + noise)
        assert fit.basis_ == basis
        assert_close(fit.slope(t), slope, 0.02)


def test_defaults_with_few_curves():
    fresh, responses = draw_sample(1, 1000)
    fits = [
        FunctionalRegression(T).fit(*draw_sample(seed, 25)) for seed in range(2, 32)
    ]
    assert min(fit.score(fresh, responses) for fit in fits) > 0.99


@pytest.mark.parametrize("n", [6, 8])
def test_default_matches_ridge_on_few_spectra(n, rng):
    _, spectra, fat = mk.datasets.tecator()
    estimators = FunctionalRegression(), RidgeCV(np.logspace(-8, 2, 21))
    squared_errors = np.zeros((200, 2))
    for row in squared_errors:
        train, test = np.split(rng.permutation(len(fat)), [n])
        for k, estimator in enumerate(estimators):
            predicted = estimator.fit(spectra[train], fat[train]).predict(spectra[test])
            row[k] = np.mean((predicted - fat[test]) ** 2)
    excess = mk.average(squared_errors @ [1, -(1.1**2)])
    mk.check_bound("RMSE within 1.1 times ridge's", excess, 0)


@pytest.mark.parametrize("n", [5, 8, 20])
def test_default_is_near_the_mean_on_pure_noise(n, rng):
    excess = []
    for _ in range(200):
        x, y = MODEL.curves(MODEL.draw(n + 50, rng)[0], T), rng.normal(size=n)
        predicted = FunctionalRegression(T).fit(x[:n], y).predict(x[n:])
        excess.append(1 + np.mean(predicted**2) - 1.1**2 * (1 + y.mean() ** 2))
    mk.check_bound("RMSE within 1.1 times the mean's", mk.average(excess), 0)


@given(seed=seeds, n=st.integers(5, 19))
def test_small_sample_average_keeps_an_exact_fit(seed, n):
    x, _ = draw_sample(seed, n)
    fit = FunctionalRegression(T).fit(x, 3 + x @ (WEIGHTS * (1 + T)))
    assert (fit.basis_, fit.n_components_) == ("legendre", 2)
    assert_close(fit.slope(T), 1 + T)


@given(seed=seeds, n=st.integers(5, 19))
def test_small_sample_average_agrees_with_brute_force(seed, n):
    x, y = draw_sample(seed, n)
    fit = FunctionalRegression(T).fit(x, y)
    single = FunctionalRegression(T, basis=fit.basis_).fit(x, y)
    centered, residuals = x - x.mean(axis=0), y - y.mean()
    bic = [np.log(residuals @ residuals)]
    for k in range(1, n - 2):
        plain = FunctionalRegression(T, k, fit.basis_).fit(x, y)
        log_rss = np.log(np.sum((y - plain.predict(x)) ** 2))
        bic.append(log_rss + k * np.log(n) / (n - k - 2))

    gram = centered * WEIGHTS @ centered.T
    eigenvalues = np.linalg.eigvalsh(gram)[1:]
    slopes, gcv = [0 * T], [residuals @ residuals * (n / (n - 1)) ** 2]
    for penalty in np.geomspace(eigenvalues[0] / 1000, 10 * eigenvalues[-1], 50):
        residual_map = penalty * np.linalg.inv(gram + penalty * np.eye(n))
        errors = residual_map @ residuals
        slopes.append(errors @ centered / penalty)
        gcv.append(errors @ errors * (n / (np.trace(residual_map) - 1)) ** 2)
    weights = np.r_[25, np.ones(50)] * np.power(gcv, -n / 2)
    ridge = np.average(slopes, axis=0, weights=weights)
    weight = min(1, 2 - n / 10) / (1 + min(gcv) / np.exp(min(bic)))
    assert_close(fit.slope(T), (1 - weight) * single.slope(T) + weight * ridge, 1e-6)
    assert fit.n_components_ == single.n_components_


def test_standard_errors_match_the_scatter_of_the_slope(rng):
    fit = FunctionalRegression(T, 6, "cosine").fit
    signal = np.trapezoid(X * np.cos(np.pi * T), T)
    runs = np.array(
        [fit(X, signal + rng.normal(size=80)).slope(0.3, True) for _ in range(500)]
    )
    ratios = (runs[:, 0] - np.cos(0.3 * np.pi)) / runs[:, 1]
    mk.check_equal("student", mk.average(ratios**2), 73 / 71)


def test_works_in_scikit_learn_with_read_only_input():
    x, y, t, counts = (a.copy() for a in (X, Y, T, np.ones(80)))
    for array in (x, y, t, counts):
        array.flags.writeable = False
    fit = FunctionalRegression(t).fit(x, y, counts)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(x), fit.predict(x))
    frame = pd.DataFrame(X).add_prefix("at")
    assert_close(clone(fit).fit(frame, pd.Series(y)).predict(frame), fit.predict(x))
    assert clone(fit).fit(x, y[:, None]).predict(x).shape == (80, 1)
    assert fit.predict(x[:0]).shape == fit.slope([]).shape == (0,)
    assert np.ndim(fit.slope(1)) == 0 and fit.slope(np.eye(2), True)[1].shape == (2, 2)
    pipeline = make_pipeline(StandardScaler(), FunctionalRegression(t))
    search = GridSearchCV(pipeline, {"functionalregression__n_components": [1, 8]})
    assert search.fit(x, y).best_estimator_[-1].n_components_ == 8


def replace_value(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("options", "x", "y", "message"),
    [
        ({}, replace_value(X, (3, 4), np.nan), Y, r"X has a missing .* \(3, 4\)"),
        ({}, replace_value(X, (3, 4), 1e308), Y, r"X is past the limit .* \(3, 4\)"),
        ({}, X, replace_value(Y, 5, np.inf), "y has an infinite .* 5"),
        ({}, X[:, 0], Y, "X must have a row for each curve"),
        ({}, X.astype("M8[D]"), Y, "X must hold real numbers"),
        ({}, X, Y[1:], "y must have one row"),
        ({}, X, np.c_[Y, Y], "y must be one response"),
        ({"grid": T[1:]}, X, Y, "grid must have one point for each of the 60"),
        (
            {"grid": replace_value(T, 7, T[6])},
            X,
            Y,
            "grid is not strictly monotone.* at index 7",
        ),
        ({"grid": replace_value(T, 1, 1e-30)}, X, Y, "grid .* has a step lost .* 1"),
        ({"n_components": 61}, X, Y, "n_components is 61, past the limit of 60"),
        ({"n_components": 0}, X, Y, "n_components must be at least 1"),
        ({"n_components": 2.0}, X, Y, "n_components must be an integer"),
        ({"n_components": "bic"}, X, Y, "n_components must be one of"),
        ({"basis": "spline"}, X, Y, "basis must be one of"),
        ({"solver": None}, X, Y, "solver must be one of"),
        ({"truncate": 0}, X, Y, "truncate must be a positive number.* got 0"),
        ({"truncate": (-1, 1)}, X, Y, r"truncate must be a positive .* got \(-1, 1\)"),
        ({"truncate": np.nan}, X, Y, "truncate has a missing"),
        ({"truncate": "auto"}, X, Y, "truncate must hold real numbers"),
    ],
)
def test_invalid_input_is_named(options, x, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        FunctionalRegression(**options).fit(x, y)


def test_invalid_calls_are_named(monkeypatch):
    with pytest.raises(NotFittedError):
        FunctionalRegression().slope(0.5)
    fit = FunctionalRegression(T, 5).fit(X[:6], Y[:6])
    for request, message in [
        (lambda: fit.slope([0, 1.1]), "t is outside the grid .* 1"),
        (lambda: fit.slope(np.datetime64("2024")), "t must hold numbers.* got dates"),
        (lambda: fit.slope(0, return_std=True), "more observations than coefficients"),
        (lambda: fit.predict(X[:, 1:]), "59 features"),
        (
            lambda: fit.fit(1e-200 * X, Y).predict(1e200 * X),
            "X is so far .* overflows at index 0",
        ),
        (lambda: fit.fit(1e-200 * X, 1e200 * Y).slope(0), "slope that overflows"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            request()
    monkeypatch.setattr("mathkit.estimators.functional.MAX_PCA_SIDE", 50)
    assert FunctionalRegression().fit(X, Y).basis_ != "pca"
    with pytest.raises(ValueError, match="basis 'pca' needs at most 50"):
        FunctionalRegression(basis="pca").fit(X, Y)


@pytest.mark.parametrize("shape", [(30, 20_000), (20_000, 30)])
def test_memory_is_proportional_to_the_data(shape, rng):
    x = rng.normal(size=shape)
    tracemalloc.start()
    FunctionalRegression().fit(x, x.mean(axis=1)).predict(x, return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes


def test_tecator_is_the_published_data(reference_data):
    table = np.loadtxt(reference_data / "tecator.csv", delimiter=",", skiprows=1)
    for column, content in enumerate(["fat", "water", "protein"]):
        _, spectra, y = mk.datasets.tecator(content, repeats=True)
        assert_array_equal(np.c_[y, spectra], table[:, [column, *range(3, 103)]])


def test_ten_principal_components_match_r(reference_data):
    path = reference_data / "tecator_fdausc_pcr10_predictions.csv"
    expected = np.loadtxt(path, delimiter=",", skiprows=1)[:, 2]
    wavelength, spectra, fat = mk.datasets.tecator(repeats=True)
    fit = FunctionalRegression(wavelength, 10, "pca").fit(spectra[:129], fat[:129])
    assert_allclose(fit.predict(spectra[129:]), expected, rtol=0, atol=0.05)


@pytest.mark.parametrize("basis", BASES)
def test_backfitting_reaches_the_same_fit_on_tecator(basis):
    wavelength, spectra, fat = mk.datasets.tecator()
    direct, swept = (
        FunctionalRegression(wavelength, "auto", basis, solver).fit(spectra, fat)
        for solver in ("direct", "backfit")
    )
    assert_close(swept.slope(wavelength), direct.slope(wavelength))
    assert swept.n_sweeps_ > direct.n_sweeps_ == 0


def test_defaults_match_partial_least_squares_on_tecator():
    wavelength, spectra, fat = mk.datasets.tecator()

    def compute_error(estimator):
        predicted = cross_val_predict(estimator, spectra, fat, cv=KFold(10))
        return np.sqrt(np.mean((predicted - fat) ** 2))

    sizes = {"n_components": [5, 10, 15, 20]}
    peer = GridSearchCV(PLSRegression(), sizes, scoring="neg_mean_squared_error")
    assert compute_error(FunctionalRegression(wavelength)) < min(
        2.7, 1.05 * compute_error(peer)
    )
