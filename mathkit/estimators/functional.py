"""Linear regression of a number on a curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.columns import NUMBERS, read_finite_values
from ..data.sample import Sample
from ..data.transforms import MAX_UNIT, Identity, Interval
from ..methods.functional import BASES, MAX_COMPONENTS, fit_functional, truncate_slope
from ..numerics.arguments import (
    Array,
    check_finite,
    raise_at_first_index,
    sum_squares,
    validate_bool,
    validate_choice,
    validate_float_array,
    validate_integer,
)
from ..results.state import FitState
from .base import Regressor

MAX_PCA_SIDE = 5000  # the eigenvectors then take half a minute


def _read_grid(grid: Any, width: int) -> tuple[Interval, Array]:
    """Return the interval of the grid, and the grid mapped to [-1, 1]."""
    if grid is None:
        return Interval(NUMBERS, 0.0, 1.0), np.arange(1 - width, width, 2) / (width - 1)
    t, kind = read_finite_values("grid", grid)
    if t.shape != (width,):
        raise ValueError(
            f"grid must have one point for each of the {width} columns of X; "
            f"got shape {t.shape}"
        )
    direction = 1 if t[0] <= t[-1] else -1
    interval = Interval(kind, *t[[0, -1]][::direction])
    unit = interval.to_unit(t)
    is_invalid = np.r_[False, direction * np.diff(unit) <= 0]
    cause = "is not strictly monotone, or has a step lost in rounding,"
    raise_at_first_index("grid", is_invalid, cause, t)
    return interval, unit


def _validate_radius(truncate: Any) -> float | None:
    if truncate is None:
        return None
    radius = validate_float_array("truncate", truncate)
    if radius.ndim or radius <= 0:
        raise ValueError(
            "truncate must be a positive number, the largest L2 norm of the slope; "
            f"got {truncate!r}"
        )
    return float(radius)


class FunctionalRegression(Regressor):
    r"""Fit :math:`y = a + \int x(t) \beta(t)\,dt` by least squares in a truncated basis.

    Each row of x is a curve sampled on `grid`, and there may be more columns than rows.
    Integrals use the trapezoid rule. A basis function whose scores repeat those of earlier
    ones is left out, so constant and dependent curves are allowed. Values may reach 1e300.

    Each "auto" choice minimises :math:`n \log \mathrm{RSS} + k n \log(n) / (n - k - 2)` for k
    functions. There n does not count exact copies, which are no evidence for a larger
    model. Standard errors take the basis and the truncation as given, and omit the bias.

    One truncation is an unsteady choice, so ``n_components="auto"`` goes on to average
    those up to 3k/2, with the weights that minimise RSS plus :math:`\hat\sigma^2 \log n`
    times the average size. In standard errors, a component that this shrinks by a factor
    h keeps the fraction h of its variance, as under a normal prior. Give a number for
    plain least squares.

    Fewer than 20 curves cannot determine the basis and the size. If both are "auto", the
    slope and its covariance are then averaged with those of ridge regression. `basis_`,
    `n_components_` and the noise variance still describe the fit in a basis.

    Parameters
    ----------
    grid : array_like, optional
        Increasing or decreasing numbers, dates or durations, one for each column, at any
        spacing. By default they are equally spaced on [0, 1]. Time is measured in seconds.
    n_components : int or "auto"
        The number of basis functions: at most that of the grid points, and at most 1,000.
    basis : {"auto", "cosine", "legendre", "pca"}
        The functions, made orthonormal on the grid. Principal components need at most
        5,000 curves or at most 5,000 grid points; past that, "auto" does without them.
        Those under 1e-7 of the first in standard deviation are left out. They win ties,
        since their slope has the least norm.
    solver : {"direct", "backfit"}
        QR factorisation, or sweeps over dyadic blocks. They reach the same fit.
    truncate : float, optional
        A bound R on the norm :math:`(\int \beta^2\,dt)^{1/2}`, in the units of y, x and
        `grid`. A slope of larger norm is scaled to norm R, and the intercept is fitted
        again. Standard errors take that factor as given, and the noise variance from the
        fit before scaling.
    missing : "raise" or "drop"
        Whether a row with a missing value is an error, or is left out.

    Attributes
    ----------
    basis_ : str
    n_components_ : int
        The number of functions in the fit.
    intercept_ : float
    truncation_factor_ : float
        The factor by which `truncate` scaled the slope; 1 if it did not.
    block_condition_numbers_ : ndarray
        Those of the Gram matrices of the centred scores, one for each dyadic block.
    n_sweeps_ : int
        The sweeps that backfitting took, rounded up to a power of two; 0 if it was not used.

    Examples
    --------
    >>> t = np.linspace(0, 1, 50)
    >>> x = np.random.default_rng(0).normal(size=(30, 50))
    >>> fit = FunctionalRegression(t).fit(x, 3 + np.trapezoid(x * (1 + t), t))
    >>> print(fit.basis_, fit.n_components_, f"{fit.intercept_:.3f} {fit.slope(0.5):.3f}")
    legendre 2 3.000 1.500
    >>> fit = FunctionalRegression(t, truncate=1).fit(x, np.trapezoid(4 * x, t))
    >>> print(f"{fit.truncation_factor_:.3f} {fit.slope(0.5):.3f}")
    0.250 1.000
    """

    _is_multi_output = False

    def __init__(
        self,
        grid: Any = None,
        n_components: int | str = "auto",
        basis: str = "auto",
        solver: str = "direct",
        *,
        truncate: Any = None,
        missing: str = "raise",
    ) -> None:
        self.grid = grid
        self.n_components = n_components
        self.basis = basis
        self.solver = solver
        self.truncate = truncate
        self.missing = missing

    def _make_transform(self, x: NDArray[Any], kinds: tuple[str, ...]) -> Identity:
        if others := set(kinds) - {NUMBERS}:
            raise TypeError(f"X must hold real numbers; got {others.pop()}")
        if x.ndim != 2:
            raise ValueError(
                "X must have a row for each curve and at least two columns; "
                "got n_features = 1"
            )
        return Identity()

    def _fit_sample(self, sample: Sample) -> FitState:
        shape = sample.x.shape
        validate_choice("basis", self.basis, ("auto", *BASES))
        validate_choice("solver", self.solver, ("direct", "backfit"))
        radius = _validate_radius(self.truncate)
        bases = [name for name in BASES if self.basis in ("auto", name)]
        if min(shape) > MAX_PCA_SIDE:
            bases = [name for name in bases if name != "pca"]
        if not bases:
            raise ValueError(
                f"basis 'pca' needs at most {MAX_PCA_SIDE} curves or grid points; "
                f"got X of shape {shape}. Use 'cosine'"
            )
        size = None
        if isinstance(self.n_components, str):
            validate_choice("n_components", self.n_components, ["auto"])
        else:
            max_size = min(shape[1], MAX_COMPONENTS)
            size = validate_integer("n_components", self.n_components, 1, max_size)
        interval, grid = _read_grid(self.grid, shape[1])
        result = fit_functional(sample, interval, grid, bases, size, self.solver)
        if radius is not None:
            result = truncate_slope(result, radius)
        return FitState(sample.metadata, result)

    @property
    def basis_(self) -> str:
        return self._result.basis

    @property
    def n_components_(self) -> int:
        return len(self._result.covariance_root) - self._result.ridge_rank

    @property
    def n_sweeps_(self) -> int:
        return self._result.sweep_count

    @property
    def intercept_(self) -> float:
        return self._result.intercept

    @property
    def truncation_factor_(self) -> float:
        return self._result.truncation_factor

    @property
    def block_condition_numbers_(self) -> Array:
        return self._result.block_condition_numbers

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the fitted response to each curve, with its standard error if asked."""
        if return_std is False:
            # Validating X costs as much as the product, and a finite product implies it.
            with np.errstate(over="ignore", invalid="ignore"):
                mean = self._result.compute_mean(self._read_x(X).values)
            if np.isfinite(sum_squares(mean)):
                return self._shape_by_response(mean)
        return super().predict(X, return_std)

    def slope(self, t: Any, return_std: bool = False) -> Any:
        """Return the slope at `t`, in units of y over those of x and of the grid.

        It is linear between grid points, and is not defined outside the grid. The standard
        error, if asked for, is given the basis and the truncation, and omits the bias.
        """
        result, interval = self._result, self._result.interval
        formulas = [result.compute_slope]
        if validate_bool("return_std", return_std):
            self._get_errors()
            formulas.append(result.compute_slope_std)
        t, kind = read_finite_values("t", t)
        if t.size and kind != interval.kind:
            raise TypeError(f"t must hold {interval.kind}, as grid does; got {kind}")
        with np.errstate(over="ignore", invalid="ignore"):
            unit = interval.to_unit(t.ravel()) if t.size else np.zeros(0)
            is_outside = np.abs(unit).reshape(t.shape) > MAX_UNIT
            raise_at_first_index("t", is_outside, f"is outside the grid {interval}", t)
            outputs = [formula(unit).reshape(t.shape) for formula in formulas]
        cause = "gives a slope that overflows"
        outputs = [check_finite("t", output, cause, t)[()] for output in outputs]
        return tuple(outputs) if return_std else outputs[0]
