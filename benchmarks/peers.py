"""Self-tuning smoothers. Each takes sorted x, y and a grid, and predicts on the grid."""

import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from numpy.polynomial.legendre import legvander
from pygam import LinearGAM
from scipy.interpolate import make_smoothing_spline
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from . import mgcv
from .harness import CACHE, PEER_DIRECTORY, SINGLE_THREAD, PeerUnavailableError, Timing

BASIS_SIZE = 40  # for mgcv and gamrs, whose default of 10 underfits most test curves
RIDGE_PENALTIES = np.logspace(-3, 3, 7)  # few, since each costs a pass over the rows
GAMRS_PYTHON = PEER_DIRECTORY / "gamrs/bin/python"


def predict_spline(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return make_smoothing_spline(x, y)(grid)


def predict_pygam(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return LinearGAM().gridsearch(x[:, None], y, progress=False).predict(grid)


def predict_gaussian_process(
    x: np.ndarray, y: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    # From the default length scale of 1, the optimiser often converges to pure noise.
    kernel = ConstantKernel() * RBF(0.15) + WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:, None], y)
    return fit.predict(grid[:, None])


def predict_spline_ridge(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    features = SplineTransformer(n_knots=BASIS_SIZE - 2)
    model = make_pipeline(features, RidgeCV(RIDGE_PENALTIES))
    return model.fit(x[:, None], y).predict(grid[:, None])


def predict_legendre_ridge(
    x: np.ndarray, y: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """Requires x in [-1, 1]."""
    fit = RidgeCV(RIDGE_PENALTIES).fit(legvander(x, BASIS_SIZE - 1), y)
    return fit.predict(legvander(grid, BASIS_SIZE - 1))


PYTHON_PEERS = {
    "spline": predict_spline,
    "pygam": predict_pygam,
    "gp": predict_gaussian_process,
}


@CACHE.cache
def predict_cached(
    name: str, x: np.ndarray, y: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    try:
        return PYTHON_PEERS[name](x, y, grid)
    except ValueError:  # SciPy rejects some designs as ill-posed
        return np.full(len(grid), np.nan)


def measure_mgcv(
    model: str, x: np.ndarray, y: np.ndarray, grid: np.ndarray, min_seconds: float
) -> Timing:
    """Return the time of mgcv's fit alone, and its prediction."""
    job = mgcv.Job(x, y, grid, model, BASIS_SIZE)
    (result,) = mgcv.fit_batch([job], min_seconds=min_seconds)
    if result.error:
        raise RuntimeError(f"{model} failed at n={len(x)}: {result.error}")
    return Timing(result.seconds, result.mean)


def measure_gamrs(
    x: np.ndarray,
    y: np.ndarray,
    grid: np.ndarray,
    min_seconds: float,
    family: str = "gaussian",
) -> Timing:
    """Return the time of gamrs's fit alone, and its prediction."""
    if not GAMRS_PYTHON.exists():
        raise PeerUnavailableError("gamrs requires Python 3.14 and `make peers`")
    worker = Path(__file__).with_name("gamrs_worker.py")
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "input.npz")
        output_path = Path(directory, "output.npz")
        np.savez(
            input_path,
            x=x,
            y=y,
            grid=grid,
            k=BASIS_SIZE,
            family=family,
            min_seconds=min_seconds,
        )
        subprocess.run(
            [GAMRS_PYTHON, "-I", worker, input_path, output_path],
            env=os.environ | SINGLE_THREAD,
            check=True,
        )
        with np.load(output_path) as output:
            return Timing(float(output["seconds"]), output["mean"])
