"""Write the fixture of a release: `python tests/stored_fits.py tests/data/fits-X.pickle.xz`.

It maps each case's name to two pickles of the fit, from before and after its first use,
and to the outputs that the release gave. Only the public API is used, so the script runs
on any release.
"""

import lzma
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from sklearn.metrics.pairwise import rbf_kernel

import mathkit as mk

ATTRIBUTES = [
    *("basis_", "block_condition_numbers_", "coef_", "condition_number_"),
    *("degree_", "dof_", "gcv_", "indices_"),
    *("inlier_mask_", "intercept_", "n_components_", "n_features_in_"),
    *("n_sweeps_", "outliers_", "penalty_", "scale_"),
    *("sigma_", "smallest_eigenvalue_", "transport_", "truncation_factor_"),
]

# RandomState's stream is frozen, so every NumPy version builds the same cases.
_rng = np.random.RandomState(0)
X = np.r_[0, 1, _rng.uniform(0, 1, 118)]
NOISE = _rng.normal(0, 0.1, 120)
Y = np.sin(5 * X) + NOISE
Y2 = np.c_[Y, 50 + X**2 - NOISE]
WEIGHTS = _rng.uniform(0.5, 2, 120)
SKEWED = _rng.lognormal(0, 2, 120)
TABLE = _rng.uniform(0, 1, (120, 2))
SURFACE = np.sin(3 * TABLE[:, 0]) * TABLE[:, 1] + NOISE
FRAME = pd.DataFrame(TABLE, columns=["dose", "age"])
DATES = np.datetime64("2021-03-01", "s") + (X * 1e7).astype("m8[s]")
GRID = np.linspace(0, 1, 20) ** 1.5
CURVES = _rng.normal(size=(120, 20)).cumsum(axis=1)
RESPONSE = np.trapezoid(CURVES * np.cos(3 * GRID), GRID) + NOISE
CONTAMINATED = Y + 5 * (np.arange(120) % 9 == 4)
UNIT, SINC, LEGENDRE = (0, 1), mk.SincKernel(6), mk.LegendreKernel(7)

#: Each case is an estimator and the arguments of its `fit`.
CASES = {
    "legendre": (mk.LegendreProjection(6, fit_intercept=False), X, Y),
    "legendre centred": (mk.LegendreProjection(6, UNIT, None, True), X, Y2, WEIGHTS),
    "legendre default": (mk.LegendreProjection(), X, Y + 100),
    "sinc density": (mk.SincProjection(9, UNIT, np.ones_like, False), X, Y),
    "sinc dates": (mk.SincProjection(9, fit_intercept=True), DATES, Y),
    "ridge default": (mk.KernelRidge(), X, Y2),
    "ridge sinc": (mk.KernelRidge(SINC, 1e-4, domain=UNIT), X, Y, WEIGHTS),
    "ridge legendre": (mk.KernelRidge(LEGENDRE, [1e-3, 0.1]), X, Y2),
    "ridge no intercept": (mk.KernelRidge(LEGENDRE, 1e-3, False), X, Y),
    "ridge few rows": (mk.KernelRidge(penalty=1e-3), X[:15], Y[:15]),
    "ridge own units": (mk.KernelRidge(np.outer, 0.01), X[:30], Y[:30], WEIGHTS[:30]),
    "ridge one column": (mk.KernelRidge(rbf_kernel), X[:30, None], Y[:30]),
    "ridge box": (mk.KernelRidge(rbf_kernel, 1e-3, False, [UNIT] * 2), TABLE, SURFACE),
    "jacobi default": (mk.JacobiRegression(), X, Y2),
    "jacobi": (mk.JacobiRegression(7, 0.5, -0.5, UNIT, truncate=0.9), X, Y, WEIGHTS),
    "jacobi large exponents": (mk.JacobiRegression(5, 8, 3), X, Y),
    "jacobi by QR": (mk.JacobiRegression(7, domain=(-3, 1)), X, Y),
    "jacobi zoned dates": (mk.JacobiRegression(5), pd.to_datetime(DATES, utc=True), Y),
    "jacobi durations": (mk.JacobiRegression(5), DATES - DATES[0], Y),
    "jacobi integers": (mk.JacobiRegression(5), 2**60 + (X * 1e4).astype(int), Y),
    "jacobi ranks": (mk.JacobiRegression(6, transport="ranks"), SKEWED, Y),
    "jacobi default ranks": (mk.JacobiRegression(), SKEWED, np.tanh(SKEWED) + NOISE),
    "jacobi cdf": (mk.JacobiRegression(4, 1, 0, transport=ndtr), X, Y),
    "jacobi two cdfs": (mk.JacobiRegression(2, transport=[ndtr, expit]), TABLE, Y),
    "jacobi tensor": (mk.JacobiRegression(3, index_set="tensor"), FRAME, SURFACE),
    "jacobi table ranks": (mk.JacobiRegression(3, transport="ranks"), TABLE, SURFACE),
    "jacobi table default": (mk.JacobiRegression(), TABLE, SURFACE),
    "robust": (mk.RobustRegression(6), X, CONTAMINATED, WEIGHTS),
    "robust ransac": (mk.RobustRegression(6, "ransac", trials=50), X, CONTAMINATED),
    "robust default": (mk.RobustRegression(), SKEWED, np.tanh(SKEWED) + NOISE),
    "smoother": (mk.Smoother(UNIT), X[:24], Y[:24], WEIGHTS[:24]),
    "smoother dates": (mk.Smoother(), DATES[:12], np.exp(X[:12]) + NOISE[:12]),
    "smoother stretched": (mk.Smoother(), SKEWED[:30], np.log(SKEWED[:30]) + Y[:30]),
    "smoother constant": (mk.Smoother(), X[:9], np.full(9, 3.0)),
    "functional default": (mk.FunctionalRegression(), CURVES, RESPONSE),
    "functional pca": (mk.FunctionalRegression(GRID, 5, "pca"), CURVES, RESPONSE),
    "functional backfit": (
        mk.FunctionalRegression(GRID, 6, "cosine", "backfit"),
        *(CURVES, RESPONSE, WEIGHTS),
    ),
    "stream projection": (mk.SincProjection(9, UNIT, fit_intercept=True), X, Y),
    "stream ridge": (mk.KernelRidge(SINC, 1e-4, domain=UNIT), X, Y2),
    "stream jacobi": (mk.JacobiRegression(5, domain=UNIT), X, Y, WEIGHTS),
    "stream smoother": (mk.Smoother(UNIT), X[:16], Y[:16]),
}
if "truncate" in mk.FunctionalRegression().get_params():  # since 0.3
    CASES["functional truncated"] = (
        mk.FunctionalRegression(GRID, 5, "cosine", truncate=0.4),
        *(CURVES, RESPONSE, WEIGHTS),
    )
    CASES["jacobi reference"] = (mk.JacobiRegression(), X, Y + 8 * X**2 * NOISE)
    CASES["ridge ranks"] = (mk.KernelRidge(), SKEWED, np.tanh(SKEWED) + NOISE)
    CASES["sinc default"] = (mk.SincProjection(), X, Y2)
    CASES["functional few rows"] = (mk.FunctionalRegression(), CURVES[:9], RESPONSE[:9])


def fit_case(name):
    estimator, *arguments = pickle.loads(pickle.dumps(CASES[name]))
    return (estimator.partial_fit if "stream" in name else estimator.fit)(*arguments)


def collect_outputs(fit, name):
    """Return every public attribute and answer of a fit, by name."""
    x = CASES[name][1][:8]
    outputs = {key: getattr(fit, key) for key in ATTRIBUTES if hasattr(fit, key)}
    outputs["mean"] = fit.predict(x)
    if not isinstance(fit, mk.LegendreProjection | mk.SincProjection):
        outputs["std"] = fit.predict(x, return_std=True)[1]
    if CASES[name][1] is X:
        outputs["extrapolation"] = fit.predict([-0.05, 1.05])
    if isinstance(fit, mk.KernelRidge):
        outputs["gcv scores"] = fit.gcv_curve_.scores[60:]  # above rounding error
    if isinstance(fit, mk.JacobiRegression):
        outputs["certificate"] = fit.error_certificate(0.01)
    if name in ("jacobi", "robust"):
        outputs["monomials"] = fit.to_polynomial().coef
    if isinstance(fit, mk.FunctionalRegression):
        outputs["slope"] = fit.slope([0, 0.3, 1], return_std=True)
    if isinstance(fit, mk.Smoother):
        outputs["derivative"] = fit.derivative(x, return_std=True)
        outputs["band"] = fit.band(x, simultaneous=True)
        outputs["family weights"] = list(fit.shares_.values())
        outputs["rows"] = fit.moments_.rows
    return {key: np.asarray(value).tolist() for key, value in outputs.items()}


def build_fixture():
    fixture = {}
    for name, (estimator, *arguments) in CASES.items():
        fit = fit_case(name)
        unused = pickle.dumps(fit)
        outputs = collect_outputs(fit, name)
        fixture[name] = {"pickles": [unused, pickle.dumps(fit)], "outputs": outputs}
        if "stream" in name:
            fixture[name]["moments"] = pickle.dumps(estimator.moments(*arguments))
    return fixture


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(lzma.compress(pickle.dumps(build_fixture())))
