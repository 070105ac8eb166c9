"""An invalid argument of an estimator or a public function raises an error that names it."""

import inspect
import pkgutil
import re
from functools import partial
from importlib import import_module

import numpy as np
import pytest

import mathkit as mk
import mathkit.theory

INVALID_VALUES = ["text", np.nan, -np.inf, 1j, object(), [[1, 2], [3]]]

X = np.linspace(-1, 1, 40)
Y = np.sin(3 * X) + np.cos(np.arange(40) ** 2) / 10
CURVES = np.cos(np.outer(np.arange(40) ** 2, range(1, 7)))
KERNEL = mk.SincKernel(3)
NOISE = mk.noise.gaussian(1)
RNG = np.random.default_rng(0)

# A valid value for a parameter of each name. Any other that has no default gets 0.5.
VALID_ARGUMENTS = {
    **dict.fromkeys(
        ["degree", "k", "order", "size", "dimension", "outliers", "dof"], 4
    ),
    **dict.fromkeys(["candidates", "runs", "stream", "shape"], 3),
    **dict.fromkeys(["s", "decay", "k_star", "k_max", "t", "condition"], 1.5),
    **dict.fromkeys(["bound", "score_bound", "radius"], 6),
    **dict.fromkeys(
        ["scales", "coefficients", "eigenvalues", "energies"], [1, 0.5] * 2
    ),
    **dict.fromkeys(["differences", "least_eigenvalues"], [1, 0.5]),
    **dict.fromkeys(["y", "values", "samples"], Y),
    "n": 1000,
    "c": 2.5,
    "x": X,
    "X": X,
    "f": np.exp,
    "kernel": KERNEL,
    "noise": NOISE,
    "rng": RNG,
    "matrix": CURVES,
    "orders": [[0, 1], [1, 0]],
    "trial": lambda rng: rng.random(),
    "estimator": mk.LegendreProjection(2, (-1, 1)),
    "columns": {"a": [1.5]},
}
OVERRIDES = {
    "gauss_jacobi": {"n": 4},
    "gauss_legendre": {"n": 4},
    "log10_condition_number": {"x": [0, 1]},
    "plateau_bound": {"c": 20},
    "log_plateau_bound": {"c": 20},
    "large_penalty_error": {"penalty": 1},
    "slope": {"t": 0.5},
    "weighted_bias": {"c": 6},
    "gershgorin_interval": {"matrix": np.eye(2)},
    "has_recession_direction": {"y": 1.0 * (Y > 0)},
    "compute_optimism": {"matrix": np.eye(2), "covariance": np.eye(2)},
    "compute_sandwich_covariance": {"covariance": np.eye(6)},
}


def list_functions(module):
    return [
        function
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not name.startswith("_") and function.__module__.startswith(module.__name__)
    ]


def list_public_callables():
    theory = pkgutil.iter_modules(mathkit.theory.__path__, "mathkit.theory.")
    modules = [mk, mk.designs, mk.noise, mk.signals, mk.datasets]
    modules += [
        import_module(module.name) for module in theory if "._" not in module.name
    ]
    functions = dict.fromkeys(f for module in modules for f in list_functions(module))
    # These display results or use files, and have tests of their own.
    for function in (
        mk.check_bound,
        mk.check_lower_bound,
        mk.check_equal,
        mk.check_formula,
        mk.analyze_epidemic,
        mk.check_rate,
        mk.slider,
        mk.save_fit,
        mk.load_fit,
    ):
        del functions[function]
    smoother = mk.smooth(X, Y)
    line = mk.JacobiRegression(1).fit(X, Y)
    prolate = mk.Prolate(3)
    return [
        *functions,
        *(mk.SincKernel, mk.LegendreKernel, mk.Prolate, mk.FunctionalModel),
        *(KERNEL.__call__, KERNEL.diagonal, mk.LegendreKernel(3).diagonal),
        *(prolate.__call__, prolate.log_eigenvalues, prolate.legendre_coefficients),
        *(smoother.predict, smoother.derivative, smoother.band),
        *(line.predict, line.error_certificate, mk.KernelRidge().fit(X, Y).predict),
        *(mk.designs.uniform.__call__, NOISE.__call__),
        mk.FunctionalRegression().fit(CURVES, Y).slope,
    ]


def find_unreported_parameters(call, valid_arguments):
    """Return the parameters whose invalid values are accepted, or not named in the error."""
    call(**valid_arguments)
    failures = {}
    for name in valid_arguments:
        for value in INVALID_VALUES:
            try:
                call(**valid_arguments | {name: value})
            except Exception as error:
                is_named = re.search(rf"\b{name}\b", str(error))
                if not is_named or not isinstance(error, TypeError | ValueError):
                    failures[name] = value, error
            else:
                failures[name] = value, "accepted"
    return failures


@pytest.mark.parametrize(
    "function", list_public_callables(), ids=lambda f: f.__qualname__
)
def test_function_errors_name_the_parameter(function):
    valid_arguments = {
        name: VALID_ARGUMENTS.get(name, 0.5) if p.default is p.empty else p.default
        for name, p in inspect.signature(function).parameters.items()
    }
    valid_arguments |= OVERRIDES.get(function.__name__, {})
    assert not find_unreported_parameters(function, valid_arguments)


def fit_estimator(estimator_class, **parameters):
    estimator_class(**parameters).fit(
        CURVES if estimator_class is mk.FunctionalRegression else X, Y
    )


@pytest.mark.parametrize(
    "estimator",
    [
        mk.LegendreProjection(4),
        mk.SincProjection(4),
        mk.KernelRidge(KERNEL),
        mk.JacobiRegression(),
        mk.RobustRegression(2),
        mk.RobustRegression(2, "ransac", trials=20),
        mk.Smoother(),
        mk.FunctionalRegression(),
    ],
    ids=repr,
)
def test_estimator_errors_name_the_parameter(estimator):
    estimator_class = type(estimator)
    assert not find_unreported_parameters(
        partial(fit_estimator, estimator_class), estimator.get_params()
    )
