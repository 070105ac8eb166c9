"""Kernel ridge regression."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.columns import NUMBERS
from ..data.sample import Sample, check_magnitude
from ..data.summary import MomentSpec, SampleMoments, make_sample_moments
from ..data.transforms import Identity, Transform, make_box, make_interval
from ..methods.ridge import GCVCurve, compute_gcv_curve, solve_ridge
from ..methods.ridge_tuning import tune_ridge
from ..methods.tuning import (
    STREAMED_DEGREE,
    TuningData,
    read_moments,
    summarize_for_tuning,
)
from ..migrations import LegacyObject as _OnColumns  # noqa: F401 (named by old pickles)
from ..numerics.arguments import (
    Array,
    raise_at_first_index,
    validate_bool,
    validate_choice,
    validate_float_array,
)
from ..numerics.features import get_kernel_features
from ..numerics.kernels import Kernel, KernelFunction
from ..numerics.moments import compute_moments
from ..numerics.ridge_systems import FeatureSystem, GramSystem
from ..results.state import FitState
from .description import SummaryLines, format_values
from .incremental import IncrementalRegressor

_MAX_PENALTY = 1e100  # n times it, squared, does not overflow
_MIN_LIGHT_WEIGHT = 1e-11  # outside a few heavy rows: a hundred times the least penalty


class KernelRidge(IncrementalRegressor):
    r"""Penalised least squares in a reproducing kernel Hilbert space, for any design.

    It minimises :math:`\frac1n \sum_i (Y_i - b - g(X_i))^2 + \lambda \|g\|_K^2`. Without
    the intercept b, that means solving :math:`(G + n\lambda\,\mathrm{Id})\,a = Y`. For the
    Sinc and Legendre kernels the same solution is found in time proportional to n.

    The standard error from ``predict`` is the posterior one, when the fit is read as the
    mean of a Gaussian process. It allows for the bias of the penalty as well as for the
    noise, and grows where data are missing.

    Parameters
    ----------
    kernel : "auto", SincKernel, LegendreKernel or callable
        "auto" is the Sinc kernel whose bandwidth has the greatest marginal likelihood, in
        x or, on a design far from uniform, in its smoothed ranks. Several responses share
        it. See :ref:`automatic-fits` for other noise and for extrapolation.
        Any other positive definite ``kernel(x, y)`` must return the matrix of its values.
        It may have any number of variables, and takes at most 5,000 rows. It gets x in
        the shape given to `fit`, and in the same units, unless x holds times or there is
        a `domain`.
    penalty : "gcv", float, or one float for each response
        :math:`\lambda`. By default, the minimiser of the generalised cross-validation
        score among the *admissible* penalties: those at which the fit's variance over the
        domain is at most twice that at the data, and those that are not much smaller than
        the marginal likelihood suggests. Five degrees of freedom, or a third of a tiny
        sample's, are always left for the residuals.
    fit_intercept : bool
        Whether to add a constant that is not penalised.
    domain : pair of numbers or times, optional
        The interval that is mapped to [-1, 1]; with several variables, one for each. By
        default, the range of x.
    noise_model : "auto" or "iid"
        Whether an automatic fit looks for noise that is not white, or assumes that it is.
    missing : "raise" or "drop"
        Whether a row with a missing value is an error, or is left out.

    Attributes
    ----------
    penalty_, dof_, gcv_, sigma_ : float, or ndarray with a value for each response
        The penalty used, the trace of the hat matrix, the GCV score, and the estimated
        standard deviation of the noise.
    kernel_, transport_, noise_model_
        The kernel used, and the rest as for `JacobiRegression`.
    gcv_curve_ : GCVCurve
        The ``penalties`` tried, their plain GCV ``scores``, and which are ``admissible``.

    Examples
    --------
    >>> x = np.linspace(0, 10, 1000)
    >>> y = 100 + np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 1000)
    >>> mean, std = KernelRidge().fit(x, y).predict(np.pi / 2, return_std=True)
    >>> print(f"{mean:.1f} +- {std:.2f}")
    101.0 +- 0.01
    """

    def __init__(
        self,
        kernel: KernelFunction | str = "auto",
        penalty: Any = "gcv",
        fit_intercept: bool = True,
        domain: Any = None,
        *,
        noise_model: str = "auto",
        missing: str = "raise",
    ) -> None:
        self.kernel = kernel
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.domain = domain
        self.noise_model = noise_model
        self.missing = missing

    @property
    def _is_automatic(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "auto"

    def _tune(self, data: TuningData) -> FitState:
        has_intercept = validate_bool("fit_intercept", self.fit_intercept)
        return tune_ridge(
            data, has_intercept, self._validate_penalties(len(data.y_offset))
        )

    def _make_transform(self, x: NDArray[Any], kinds: tuple[str, ...]) -> Transform:
        if isinstance(self.kernel, Kernel) or self._is_automatic:
            return make_interval(x, kinds, self.domain)
        if not callable(self.kernel) or isinstance(self.kernel, type):
            raise TypeError(
                f'kernel must be "auto" or a function such as SincKernel(30); got {self.kernel!r}'
            )
        if self.domain is None and set(kinds) == {NUMBERS}:
            return Identity()
        return make_box(x, kinds, self.domain)

    def _validate_penalties(self, response_count: int) -> Array | None:
        if isinstance(self.penalty, str):
            validate_choice("penalty, unless a number,", self.penalty, ["gcv"])
            return None
        values = validate_float_array("penalty", self.penalty)
        if values.shape not in ((), (response_count,)):
            raise ValueError(
                f"penalty must be one number, or one for each of {response_count} "
                f"responses; got shape {values.shape}"
            )
        raise_at_first_index("penalty", values < 0, "is negative", values)
        is_large = values > _MAX_PENALTY
        raise_at_first_index("penalty", is_large, "is past the limit of 1e100", values)
        return np.full(response_count, values)

    def _compute_y_offset(self, sample: Sample) -> Array:
        has_intercept = validate_bool("fit_intercept", self.fit_intercept)
        return has_intercept * sample.compute_mean_y()

    def _fit_sample(self, sample: Sample) -> FitState:
        penalties = self._validate_penalties(sample.y.shape[1])
        if penalties is None:
            sample.weights.check_concentration(_MIN_LIGHT_WEIGHT)
        kernel: Any = self.kernel
        moments = None
        if self._is_automatic:
            return self._tune_rows(sample, self._tune)
        if isinstance(kernel, Kernel):
            # With fewer rows than features, the Gram matrix is the smaller problem.
            if len(sample.x) >= get_kernel_features(kernel).series.shape[1]:
                return super()._fit_sample(sample)
            moments = self._compute_moments(sample)
        check_magnitude(sample.y)
        y_offset = self._compute_y_offset(sample)
        counted = sample.discount_copies() if penalties is None else sample
        x, y, weights = counted.make_chunks(y_offset).load(slice(None))
        system = GramSystem(
            kernel,
            x.reshape(len(x), -1).copy() if sample.x_ndim == 2 else x.copy(),
            y,
            np.ones(len(x)) if weights is None else weights.copy(),
            bool(self.fit_intercept),
            is_mapped=not isinstance(sample.metadata.transform, Identity),
        )
        result = solve_ridge(system, penalties, y_offset, sample.weights.known_sigma)
        return FitState(sample.metadata, result, moments)

    def _get_moment_spec(self) -> MomentSpec:
        fit_intercept = validate_bool("fit_intercept", self.fit_intercept)
        if self._is_automatic:
            return MomentSpec("ridge", degree=STREAMED_DEGREE)
        if not isinstance(self.kernel, Kernel):
            raise TypeError(
                "only SincKernel and LegendreKernel can be fitted from moments; "
                f"got kernel={self.kernel!r}"
            )
        return MomentSpec("ridge", self.kernel, fit_intercept=fit_intercept)

    def _summarize(self, sample: Sample, spec: MomentSpec) -> SampleMoments:
        if spec.kernel is None:
            return summarize_for_tuning(sample, spec)
        y_offset = self._compute_y_offset(sample)
        degrees = (spec.kernel.degree, spec.kernel.product_degree)
        moments = compute_moments(sample.make_chunks(y_offset), *degrees)
        return make_sample_moments(spec, sample, y_offset, moments)

    def _solve(self, moments: SampleMoments) -> FitState:
        if self._is_automatic:
            return self._tune(read_moments(moments, self._assumes_white_noise))
        penalties = self._validate_penalties(len(moments.y_offset))
        kernel, has_intercept = moments.spec.kernel, bool(moments.spec.fit_intercept)
        assert kernel is not None
        (part,) = moments.discount_copies() if penalties is None else moments.parts
        system = FeatureSystem(kernel, part, has_intercept)
        result = solve_ridge(system, penalties, moments.y_offset, moments.known_sigma)
        return FitState(moments.metadata, result)

    def _describe_model(self) -> SummaryLines:
        return [
            ("ridge with the kernel", repr(self.kernel_)),
            ("penalty", format_values(self._result.penalties)),
        ]

    @property
    def kernel_(self) -> KernelFunction:
        return self._result.system.kernel

    @property
    def transport_(self) -> str | None:
        return self._result.transport and self._result.transport.name

    @property
    def penalty_(self) -> Any:
        return self._shape_by_response(self._result.penalties)

    @property
    def dof_(self) -> Any:
        return self._shape_by_response(self._result.path.dof)

    @property
    def gcv_(self) -> Any:
        return self._shape_by_response(self._result.path.gcv.diagonal())

    @property
    def sigma_(self) -> Any:
        return self._shape_by_response(self._result.sigma)

    @property
    def gcv_curve_(self) -> GCVCurve:
        penalties, *by_response = compute_gcv_curve(self._result.system)
        return GCVCurve(penalties, *map(self._shape_by_response, by_response))
