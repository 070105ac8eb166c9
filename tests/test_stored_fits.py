"""Saved and pickled fits, of this release and of every earlier one, load whole."""

import lzma
import pickle
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import mathkit as mk
from tests.stored_fits import CASES, DATES, collect_outputs, fit_case

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
    "ignore::mathkit.ExtrapolationWarning",
)
#: The cases whose defaults have changed since 0.2, with the parameters that restore them.
CHANGED_DEFAULTS = {
    "legendre": {"domain": (0, 1)},
    "legendre default": {"degree": 20, "domain": (0, 1)},
    "sinc dates": {"domain": (DATES.min(), DATES.max())},
    "ridge default": {"kernel": mk.SincKernel(30)},
    "ridge few rows": {"kernel": mk.SincKernel(30)},
}
REDESIGNED = {"jacobi default", "jacobi default ranks", "robust default"}
FIXTURES = {
    path.name[len("fits-") : -len(".pickle.xz")]: pickle.loads(
        lzma.decompress(path.read_bytes())
    )
    for path in (Path(__file__).parent / "data").glob("fits-*.pickle.xz")
}


def assert_same_outputs(fit, name, expected, tolerance=1e-9):
    outputs = collect_outputs(fit, name)
    # An ill-conditioned fit is defined only to the rounding error of its coefficients.
    condition_number = np.max(expected.get("condition_number_", 1))
    tolerance = max(tolerance, 10 * np.finfo(float).eps * condition_number**0.5)
    for key, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            atol = tolerance * np.abs(value).max(initial=0)
            assert_allclose(outputs[key], value, rtol=0, atol=atol, err_msg=key)
        else:
            assert_array_equal(outputs[key], value, err_msg=key)


def assert_similar_curve(fit, name, expected):
    """For a smoother that this release solves: its search of the priors is not 0.2's."""
    outputs = collect_outputs(fit, name)
    differences = np.abs(np.subtract(outputs["mean"], expected["mean"]))
    assert np.all(differences <= 0.5 * np.array(expected["std"]))
    assert_allclose(outputs["std"], expected["std"], rtol=0.25)
    assert outputs["rows"] == expected["rows"]


@pytest.mark.parametrize(
    ("version", "name"),
    [(version, name) for version in sorted(FIXTURES) for name in FIXTURES[version]],
)
def test_released_pickle_gives_the_released_outputs(version, name):
    entry = FIXTURES[version][name]
    unused, used = map(pickle.loads, entry["pickles"])
    assert_same_outputs(used, name, entry["outputs"])
    # Before its first use, a stream holds only its moments.
    compare = assert_similar_curve if name == "stream smoother" else assert_same_outputs
    compare(unused, name, entry["outputs"])


@pytest.mark.parametrize("name", sorted(FIXTURES["0.2"].keys() - REDESIGNED))
def test_new_fit_agrees_with_release_0_2(name):
    expected, (estimator, *arguments) = FIXTURES["0.2"][name]["outputs"], CASES[name]
    if isinstance(estimator, mk.Smoother):  # 0.2 had only this noise model
        fit = clone(estimator).set_params(noise_model="iid").fit(*arguments)
        assert_similar_curve(fit, name, expected)
    elif name in CHANGED_DEFAULTS:
        fit = clone(estimator).set_params(**CHANGED_DEFAULTS[name]).fit(*arguments)
        assert_same_outputs(fit, name, expected)
    else:
        assert_same_outputs(fit_case(name), name, expected)


@pytest.mark.parametrize("name", [name for name in CASES if "stream" in name])
@pytest.mark.parametrize("version", sorted(FIXTURES))
def test_released_moments_add_to_new_ones(version, name):
    entry, (estimator, *arguments) = FIXTURES[version][name], CASES[name]
    x, y, *weights = (argument[::2] for argument in arguments)
    piece = (x, y + 0.1, *weights)
    expected = fit_case(name).partial_fit(*piece).predict(x)
    moments = pickle.loads(entry["moments"]) + estimator.moments(*piece)
    assert_allclose(
        clone(estimator).fit_moments(moments).predict(x), expected, rtol=1e-8
    )
    for stored in entry["pickles"]:
        fit = pickle.loads(stored).partial_fit(*piece)
        assert_allclose(fit.predict(x), expected, rtol=1e-8)


def test_released_pickle_loads_before_mathkit_is_imported():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).rows)"
    stored = FIXTURES["0.2"]["stream ridge"]["moments"]
    child = subprocess.run(
        [sys.executable, "-c", code], input=stored, capture_output=True
    )
    assert child.stdout.split() == [b"120"], child.stderr


def list_functions(fit):
    parameters = fit.get_params()
    names = [k for k in ("kernel", "density", "transport") if k in parameters]
    is_stored = (str, type(None), mk.SincKernel, mk.LegendreKernel)
    return {k: parameters[k] for k in names if not isinstance(parameters[k], is_stored)}


@pytest.mark.parametrize(
    ("source", "name"),
    [("new", name) for name in CASES] + [("0.1", name) for name in FIXTURES["0.1"]],
)
def test_save_and_pickle_keep_every_output(name, source, tmp_path):
    pickles = None if source == "new" else FIXTURES[source][name]["pickles"]
    fit = fit_case(name) if pickles is None else pickle.loads(pickles[0])
    mk.save_fit(fit, tmp_path / "fit")
    copies = [
        mk.load_fit(tmp_path / "fit", **list_functions(fit)),
        pickle.loads(pickle.dumps(fit)),
    ]
    for copy in copies:
        assert_same_outputs(copy, name, collect_outputs(fit, name), 1e-11)
        assert repr(copy) == repr(fit)


DAYS = pd.date_range("2024-01-01", periods=30, tz="Asia/Tokyo")
NAIVE = DAYS.tz_localize(None)


@pytest.mark.parametrize(
    ("x", "domain"),
    [
        (DAYS, (DAYS[0], DAYS[-1])),
        (DAYS, DAYS[[0, -1]]),
        (DAYS, pl.Series(DAYS[[0, -1]])),
        (NAIVE, [NAIVE[0].date(), NAIVE[-1]]),
        (NAIVE, NAIVE[[0, -1]].to_period("D")),
        (NAIVE - NAIVE[0], (timedelta(0), pd.Timedelta(days=29))),
        (range(30), (Decimal(0), np.int8(29))),
    ],
)
def test_saved_stream_takes_more_data(x, domain, tmp_path):
    y = np.arange(30.0) ** 2
    fit = mk.JacobiRegression(1, domain=domain).partial_fit(x[:20], y[:20])
    mk.save_fit(fit, tmp_path / "fit.npz")
    continued = mk.load_fit(tmp_path / "fit.npz").partial_fit(x[20:], y[20:])
    assert_allclose(continued.predict(x), clone(fit).fit(x, y).predict(x))


@pytest.fixture
def saved_path(tmp_path):
    mk.save_fit(fit_case("jacobi"), path := tmp_path / "fit.npz")
    return path


def test_every_truncated_file_is_refused(saved_path):
    content = saved_path.read_bytes()
    for length in range(0, len(content), 37):
        saved_path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="fit.npz' is truncated"):
            mk.load_fit(saved_path)


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=[1])
    (tmp_path / "fit.pickle").write_bytes(pickle.dumps(fit_case("jacobi")))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not from save_fit"):
            mk.load_fit(path)


def test_newer_format_is_refused(tmp_path, monkeypatch):
    fit = fit_case("jacobi")
    with monkeypatch.context() as patch:
        patch.setattr("mathkit.serialization.FORMAT_VERSION", 99)
        mk.save_fit(fit, tmp_path / "fit.npz")
        stored = pickle.dumps(fit)
    for load in (
        lambda: mk.load_fit(tmp_path / "fit.npz"),
        lambda: pickle.loads(stored),
    ):
        with pytest.raises(ValueError, match="format version 99.*upgrade mathkit"):
            load()


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_failed_save_leaves_the_old_file(saved_path, error, monkeypatch):
    def write_part(file, **arrays):
        file.write(b"PK")
        raise error

    content = saved_path.read_bytes()
    monkeypatch.setattr(np, "savez_compressed", write_part)
    with pytest.raises(error):
        mk.save_fit(fit_case("robust"), saved_path)
    with pytest.raises(NotFittedError):
        mk.save_fit(mk.Smoother(), saved_path)
    assert list(saved_path.parent.iterdir()) == [saved_path]
    assert saved_path.read_bytes() == content


def test_save_keeps_a_file_private(saved_path):
    saved_path.chmod(0o600)
    mode = saved_path.stat().st_mode
    mk.save_fit(fit_case("robust"), saved_path)
    assert saved_path.stat().st_mode == mode


def test_own_function_must_be_passed_again(tmp_path):
    fit, path = fit_case("ridge own units"), tmp_path / "fit.npz"
    mk.save_fit(fit, path)
    with pytest.raises(ValueError, match=r"load_fit\(path, kernel=...\)"):
        mk.load_fit(path)
    with pytest.raises(TypeError, match="needs no function for .'density'."):
        mk.load_fit(path, kernel=np.outer, density=np.exp)
    with pytest.raises(ValueError, match="no longer among its parameters"):
        mk.save_fit(fit.set_params(kernel=np.minimum.outer), path)


@pytest.mark.parametrize("curve", [np.exp, mk.signals.runge, mk.signals.example1])
@pytest.mark.parametrize("sigma", [0.01, 0.3])
def test_stored_smoother_is_under_one_megabyte(curve, sigma, rng, tmp_path):
    x = rng.uniform(-1, 1, 2000)
    fit = mk.smooth(x, curve(x) + rng.normal(0, sigma, 2000))
    fit.band(x)
    mk.save_fit(fit, tmp_path / "fit.npz")
    assert max((tmp_path / "fit.npz").stat().st_size, len(pickle.dumps(fit))) < 1e6
