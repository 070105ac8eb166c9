"""The package under the book *Stable Nonparametric Regression*.

From Python 3.15, each name is imported when first used, so the plain functions do not wait
for scikit-learn.
"""

__version__ = "0.3.0"
__lazy_modules__ = [
    "mathkit.data.summary",
    "mathkit.estimators.base",
    "mathkit.estimators.functional",
    "mathkit.estimators.jacobi",
    "mathkit.estimators.projection",
    "mathkit.estimators.ridge",
    "mathkit.estimators.robust",
    "mathkit.estimators.smoother",
    "mathkit.experiments",
    "mathkit.experiments.checks",
    "mathkit.experiments.epidemic",
    "mathkit.experiments.functional_model",
    "mathkit.experiments.monte_carlo",
    "mathkit.experiments.report",
    "mathkit.experiments.signals",
    "mathkit.experiments.sliders",
    "mathkit.experiments.tables",
    "mathkit.methods.robust_search",
    "mathkit.numerics.chebyshev",
    "mathkit.numerics.conditioning",
    "mathkit.numerics.jacobi",
    "mathkit.numerics.kernels",
    "mathkit.numerics.prolate",
    "mathkit.numerics.quadrature",
    "mathkit.persistence",
    "mathkit.theory.risk",
]

from .data.summary import SampleMoments
from .estimators.base import ExtrapolationWarning
from .estimators.functional import FunctionalRegression
from .estimators.jacobi import JacobiRegression
from .estimators.projection import LegendreProjection, SincProjection
from .estimators.ridge import KernelRidge
from .estimators.robust import RobustRegression
from .estimators.smoother import Smoother, smooth
from .experiments import datasets, designs, noise, signals
from .experiments.checks import (
    check_bound,
    check_equal,
    check_formula,
    check_lower_bound,
    check_rate,
)
from .experiments.epidemic import EpidemicAnalysis, analyze_epidemic
from .experiments.functional_model import FunctionalModel
from .experiments.monte_carlo import (
    Average,
    average,
    monte_carlo,
    seeded_rng,
    simulate_errors,
)
from .experiments.report import CheckError
from .experiments.signals import Signal
from .experiments.sliders import slider
from .experiments.tables import table
from .legacy_modules import register_legacy_modules
from .methods.robust_search import robust_least_squares
from .numerics.chebyshev import chebyshev_moments, chebyshev_series
from .numerics.conditioning import log10_condition_number
from .numerics.jacobi import jacobi, jacobi_recurrence, legendre
from .numerics.kernels import LegendreKernel, SincKernel
from .numerics.prolate import Prolate
from .numerics.quadrature import Rule, gauss_jacobi, gauss_legendre, quadrature_for
from .persistence import load_fit, save_fit
from .theory.risk import Risk, expected_projection, kernel_energy, projection_risk

__all__ = [
    "Average",
    "CheckError",
    "EpidemicAnalysis",
    "ExtrapolationWarning",
    "FunctionalModel",
    "FunctionalRegression",
    "JacobiRegression",
    "KernelRidge",
    "LegendreKernel",
    "LegendreProjection",
    "Prolate",
    "Risk",
    "RobustRegression",
    "Rule",
    "SampleMoments",
    "Signal",
    "SincKernel",
    "SincProjection",
    "Smoother",
    "analyze_epidemic",
    "average",
    "chebyshev_moments",
    "chebyshev_series",
    "check_bound",
    "check_equal",
    "check_formula",
    "check_lower_bound",
    "check_rate",
    "datasets",
    "designs",
    "expected_projection",
    "gauss_jacobi",
    "gauss_legendre",
    "jacobi",
    "jacobi_recurrence",
    "kernel_energy",
    "legendre",
    "load_fit",
    "log10_condition_number",
    "monte_carlo",
    "noise",
    "projection_risk",
    "quadrature_for",
    "robust_least_squares",
    "save_fit",
    "seeded_rng",
    "signals",
    "simulate_errors",
    "slider",
    "smooth",
    "table",
]

register_legacy_modules()
