"""The two empirical projection estimators."""

from dataclasses import replace
from typing import Any

from ..data.sample import Sample
from ..data.summary import MomentSpec, SampleMoments
from ..methods.polynomial import solve_polynomial
from ..methods.projection import (
    get_weighted_moments,
    solve_projection,
    summarize_for_projection,
)
from ..methods.projection_tuning import tune_projection
from ..methods.tuning import (
    STREAMED_DEGREE,
    TuningData,
    read_moments,
    summarize_responses,
)
from ..numerics.arguments import (
    Array,
    Function,
    validate_bool,
    validate_callable,
    validate_choice,
)
from ..numerics.jacobi import build_legendre_to_chebyshev
from ..numerics.kernels import Kernel, LegendreKernel, SincKernel
from ..numerics.moments import Moments
from ..results.curve import FittedCurve
from ..results.state import FitState
from .description import SummaryLines
from .incremental import IncrementalRegressor


class _Projection(IncrementalRegressor):
    _kernel_class: Any
    _size_name: str
    density: Function | None
    fit_intercept: bool | str

    def _get_moment_spec(self) -> MomentSpec:
        fit_intercept = self.fit_intercept
        if not (isinstance(fit_intercept, str) and fit_intercept == "auto"):
            fit_intercept = validate_bool(
                'fit_intercept, unless "auto",', fit_intercept
            )
        if has_density := self.density is not None:
            validate_callable("density", self.density)
        if isinstance(size := getattr(self, self._size_name), str):
            validate_choice(f"{self._size_name}, unless a number,", size, ["auto"])
            return MomentSpec("projection", None, STREAMED_DEGREE, None, has_density)
        return MomentSpec(
            "projection", self._kernel_class(size), None, fit_intercept, has_density
        )

    def _summarize(self, sample: Sample, spec: MomentSpec) -> SampleMoments:
        moments = summarize_for_projection(
            sample, spec, self.density, self.domain is not None
        )
        return (
            moments
            if spec.kernel
            else replace(moments, responses=summarize_responses(sample))
        )

    def _tune(self, data: TuningData, weighted: Moments | None = None) -> FitState:
        return tune_projection(
            data, weighted, self._kernel_class is SincKernel, bool(self.fit_intercept)
        )

    def _fit_sample(self, sample: Sample) -> FitState:
        is_automatic = self._get_moment_spec().kernel is None
        if is_automatic and self.domain is None and self.density is None:
            return self._tune_rows(sample, self._tune)
        state = super()._fit_sample(sample)
        return (
            replace(state, moments=None)
            if is_automatic and self.domain is None
            else state
        )

    def _solve(self, moments: SampleMoments) -> FitState:
        if moments.spec.kernel is None:
            return self._tune(
                read_moments(moments, self._assumes_white_noise),
                get_weighted_moments(moments),
            )
        return FitState(moments.metadata, solve_projection(moments))

    @property
    def _error_curve(self) -> FittedCurve:
        # At a given size the pilot is fitted on demand, since most uses need none.
        curve, moments = self._curve, self._get_state().moments
        if curve.result.pilot is not None:
            return curve
        if moments is None or len(moments.parts) < 2:
            raise ValueError(
                "the errors of a projection require moments that mathkit 0.1 and 0.2 did "
                "not store; fit it again"
            )
        pilot = solve_polynomial(moments, None, 0, 0)
        return replace(curve, result=replace(curve.result, pilot=pilot))

    def _describe_model(self) -> SummaryLines:
        return [("projection with the kernel", repr(self.kernel_))]

    @property
    def kernel_(self) -> Kernel:
        return self._result.kernel

    @property
    def intercept_(self) -> Any:
        return self._shape_by_response(self._result.intercept)


class LegendreProjection(_Projection):
    r"""The empirical projection on polynomials.

    With the domain mapped to [-1, 1], where the design has density :math:`\rho`,

    .. math:: \hat f(x) = \frac1n \sum_i \frac{Y_i}{\rho(X_i)} K_N(X_i, x).

    Given neither `domain` nor `density`, nothing says what :math:`\rho` is. Then the spacing
    of x takes its place: the estimate is the projection of the broken line through the data.

    The standard error is that of a least-squares polynomial of no higher degree, combined
    with the distance from it.

    Parameters
    ----------
    degree : "auto" or int
        N, from 0 to 2,000. "auto" takes the degree whose curve is nearest to a pilot fit,
        as :ref:`automatic-fits` describes. Several responses share it.
    domain : pair of numbers or times, optional
        The interval that is mapped to [-1, 1]. By default, the range of x. Without
        `density`, x is taken to be uniform on it, and refused if it clearly is not.
    density : callable, optional
        The probability density of x, in the units of x.
    fit_intercept : "auto" or bool
        Whether to subtract the mean of y first and add it back after. "auto" does, with one
        exception. A given degree with a `domain` or a `density` is the plain sum above,
        unless there are at least ten rows and the mean lies over five standard deviations
        from zero. The theorems assume ``fit_intercept=False``.
    noise_model : "auto" or "iid"
        Whether an automatic fit looks for noise that is not white, or assumes that it is.
    missing : "raise" or "drop"
        Whether a row with a missing value is an error, or is left out.

    Attributes
    ----------
    domain_ : Domain
        The interval, as ``lower`` and ``upper``.
    intercept_ : float or ndarray
        The mean that was subtracted, or zero.
    degree_, kernel_, noise_model_
        The degree and the kernel used, and the noise as for `JacobiRegression`.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 10, 100_001)
    >>> LegendreProjection(degree=2).fit(x, x**2).predict([3, 5]).round(2)
    array([ 9., 25.])
    """

    _kernel_class, _size_name = LegendreKernel, "degree"

    def __init__(
        self,
        degree: int | str = "auto",
        domain: Any = None,
        density: Function | None = None,
        fit_intercept: bool | str = "auto",
        *,
        noise_model: str = "auto",
        missing: str = "raise",
    ) -> None:
        self.degree = degree
        self.domain = domain
        self.density = density
        self.fit_intercept = fit_intercept
        self.noise_model = noise_model
        self.missing = missing

    @property
    def degree_(self) -> int:
        return self.kernel_.degree

    @property
    def coef_(self) -> Array:
        """The estimated coefficients of the orthonormal Legendre polynomials."""
        conversion = build_legendre_to_chebyshev(self.kernel_.degree)
        return self._shape_by_response(conversion @ self._result.moments)


class SincProjection(_Projection):
    r"""The empirical low-pass filter.

    With the domain mapped to [-1, 1], where the design has density :math:`\rho`,

    .. math:: \hat f(x) = \frac1n \sum_i \frac{Y_i}{\rho(X_i)}
              \frac{\sin c(x - X_i)}{\pi (x - X_i)}.

    Parameters
    ----------
    bandwidth : "auto" or float
        c, positive and at most 2,000. It passes about c / pi cycles across the domain.
        "auto" chooses ``bandwidth_`` as `LegendreProjection` does its degree. Since the
        filter halves y at the ends, it is then applied to y less the line between the ends
        of the pilot fit, unless `fit_intercept` is False.
    domain, density, fit_intercept, noise_model, missing
        As for `LegendreProjection`, which also lists the attributes.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 100_001)
    >>> fit = SincProjection(bandwidth=200).fit(x, x)
    >>> fit.predict([0.5, 1]).round(2)  # at an end, half of the kernel meets no data
    array([0.5, 0.5])
    """

    _kernel_class, _size_name = SincKernel, "bandwidth"

    def __init__(
        self,
        bandwidth: float | str = "auto",
        domain: Any = None,
        density: Function | None = None,
        fit_intercept: bool | str = "auto",
        *,
        noise_model: str = "auto",
        missing: str = "raise",
    ) -> None:
        self.bandwidth = bandwidth
        self.domain = domain
        self.density = density
        self.fit_intercept = fit_intercept
        self.noise_model = noise_model
        self.missing = missing

    @property
    def bandwidth_(self) -> float:
        return self._result.kernel.c
