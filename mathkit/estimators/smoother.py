"""A smoother with nothing to tune."""

__lazy_modules__ = ["mathkit.estimators.plotting"]

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.columns import (
    DURATIONS,
    NUMBERS,
    compute_seconds,
    read_finite_values,
    read_table,
)
from ..data.sample import Sample
from ..data.summary import MomentSpec, SampleMoments
from ..data.transforms import Interval, make_interval, stretch_if_crowded
from ..methods.smoother.curve_fit import MAX_DOF
from ..methods.smoother.selection import NOISE_COMPONENTS, Options
from ..methods.smoother.solve import (
    SPEC,
    fit_smoother,
    solve_smoother,
    summarize_for_smoother,
)
from ..numerics.arguments import (
    Array,
    raise_at_first_index,
    validate_choice,
    validate_real,
)
from ..numerics.families import FAMILIES
from ..results.smoother import SECONDS_PER_DAY, SmootherResult
from ..results.state import FitState
from .base import Regressor
from .description import (
    SummaryLines,
    compute_periods,
    convert_groups_x,
    describe_smoother,
)
from .incremental import IncrementalRegressor
from .plotting import plot_residuals

_MIN_LIGHT_WEIGHT = 1e-7  # the fraction of the weight needed outside a few heavy rows


class Smoother(IncrementalRegressor):
    """A curve through noisy points, with its uncertainty, and no parameter to set.

    It estimates the mean of y by an average of Gaussian-process fits, weighted by their
    marginal likelihood. The priors run from bandlimited to as rough as Brownian motion, and
    some adapt to local features. The family, the noise model and any cycles are chosen from
    the data, and `summary` says what was chosen.

    The trend resolves about 400 cycles across the domain, and a periodic component any
    number. Finer detail widens the band. Beyond the domain the trend levels off, cycles
    continue, and the band widens. Bands hold on average over x: at a jump or a sharp peak
    they cover less often.

    Parameters
    ----------
    domain : pair of numbers or times, optional
        Fitting in pieces needs it. By default it is the range of x, and if half of the
        points crowd into a twentieth of that, a stretched axis is tried too.
    family : "auto", "gaussian", "binomial", "poisson" or "negative_binomial"
        "auto" takes zeros and ones as binomial, and other non-negative integers as counts
        if that is likelier than rounded Gaussian readings. For proportions, give "binomial"
        and pass the numbers of trials as ``frequency_weight``.
    noise_model : str
        "auto", "iid", or any of "heteroscedastic", "autocorrelated" and "student_t", joined
        by "+". "auto" uses Student's t only for symmetric noise, whose centre is the mean.
        With ``y_std``, or a family other than Gaussian, only "autocorrelated" applies.
    dof : float, optional
        The degrees of freedom of the trend, from 2 (a line) to 400. The prior is then that
        of a cubic smoothing spline.
    period : float or duration, optional
        The period of a cycle, in the units of x, or in days for times. A trend is added if
        the data span 1.5 periods and call for one; otherwise the fit is exactly periodic.
        Without `period`, `dof` and `monotone`, up to four cycles are found from the data.
    monotone : "increasing" or "decreasing", optional
        The direction of the trend. The band keeps the width that it has without it.
    missing : "raise" or "drop"
        Whether a row with a missing value is an error, or is left out.

    Attributes
    ----------
    family_, noise_model_ : str
        What was chosen, in the form of the parameters.
    periods_ : list of float
        The period of each cycle, in the units of x or in days.
    sigma_ : float
        The standard deviation of the noise, as a root mean square over the data.
    correlation_ : float
        The correlation of the noise between neighbouring points.
    dof_ : float
        The degrees of freedom of the trend and the cycles.
    shares_ : dict
        The weight that each family of priors received.
    moments_ : SampleMoments
        All that is kept of the data: up to 16,384 rows, or else means in 8,192 cells and
        up to 4,000 rows for `plot`.

    Examples
    --------
    >>> x = np.linspace(0, 10, 2000)
    >>> fit = smooth(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 2000))
    >>> print(f"{fit.predict(np.pi / 2):.1f} {fit.derivative(np.pi):.1f} {fit.sigma_:.2f}")
    1.0 -1.0 0.10
    >>> fit.family_, fit.noise_model_
    ('gaussian', 'iid')
    """

    _is_multi_output = False
    _may_refuse_moments = False

    def __init__(
        self,
        domain: Any = None,
        family: str = "auto",
        noise_model: str = "auto",
        dof: float | None = None,
        period: Any = None,
        monotone: str | None = None,
        *,
        missing: str = "raise",
    ) -> None:
        self.domain = domain
        self.family = family
        self.noise_model = noise_model
        self.dof = dof
        self.period = period
        self.monotone = monotone
        self.missing = missing

    def _make_transform(self, x: NDArray[Any], kinds: tuple[str, ...]) -> Interval:
        interval = make_interval(x, kinds, self.domain)
        may_stretch = self.domain is None and self.period is None and self.dof is None
        return stretch_if_crowded(interval, x) if may_stretch else interval

    def _validate_noise_model(self) -> None:
        is_joined = isinstance(self.noise_model, str) and "+" in self.noise_model
        choices = NOISE_COMPONENTS if is_joined else ("auto", "iid", *NOISE_COMPONENTS)
        for part in self.noise_model.split("+") if is_joined else [self.noise_model]:
            validate_choice("noise_model", part, choices)

    def _validate_components(self, is_noise_known: bool) -> frozenset[str] | None:
        validate_choice("family", self.family, ("auto", *FAMILIES))
        self._validate_noise_model()
        components = frozenset(self.noise_model.split("+")) - {"auto", "iid"}
        has_link = self.family not in ("auto", "gaussian")
        if is_noise_known and has_link:
            raise ValueError(f'y_std requires family="gaussian"; got {self.family!r}')
        if (is_noise_known or has_link) and components - {"autocorrelated"}:
            raise ValueError(
                f"y_std or family={self.family!r} sets the variance, so noise_model must be "
                f'"auto", "iid" or "autocorrelated"; got {self.noise_model!r}'
            )
        return None if self.noise_model == "auto" and not is_noise_known else components

    def _validate_period(self, interval: Any) -> float | None:
        """Return the period on [-1, 1]."""
        if self.period is None:
            return None
        value, kind = read_finite_values("period", self.period)
        has_times = interval.kind != NUMBERS
        if value.ndim or kind not in (NUMBERS, DURATIONS)[: 1 + has_times]:
            expected = "a duration or a number of days" if has_times else "a number"
            raise TypeError(f"period must be {expected}; got {self.period!r}")
        scale = SECONDS_PER_DAY if has_times else 1
        length = compute_seconds(value) if kind == DURATIONS else scale * value
        return validate_real("period", float(length), above=0) / interval.half_width

    def _validate_options(self, interval: Any, is_noise_known: bool) -> Options:
        components = self._validate_components(is_noise_known)
        validate_choice("monotone", self.monotone, (None, "increasing", "decreasing"))
        if self.dof is not None and validate_real("dof", self.dof, highest=MAX_DOF) < 2:
            raise ValueError(f"dof must be at least 2, that of a line; got {self.dof}")
        return Options(
            self.family,
            components,
            self.dof,
            self._validate_period(interval),
            self.monotone,
        )

    def _get_moment_spec(self) -> MomentSpec:
        return SPEC

    def _summarize(self, sample: Sample, spec: MomentSpec) -> SampleMoments:
        self._validate_options(sample.metadata.transform, sample.weights.is_noise_known)
        if self.family not in ("auto", "gaussian"):
            y = sample.y[:, 0]
            if sample.is_kept is not None:  # so that an error gives the input's index
                y = np.zeros(len(sample.is_kept))
                y[sample.is_kept] = sample.y[:, 0]
            highest = 1 if self.family == "binomial" else np.inf
            cause = f"is outside [0, {highest}], the range of family={self.family!r},"
            raise_at_first_index("y", (y < 0) | (y > highest), cause, y)
        return summarize_for_smoother(sample)

    def _fit_sample(self, sample: Sample) -> FitState:
        sample.weights.check_concentration(_MIN_LIGHT_WEIGHT)
        moments = self._compute_moments(sample)
        options = self._validate_options(
            moments.metadata.transform, moments.is_noise_known
        )
        return self._make_state(moments, fit_smoother(sample, moments, options))

    def _solve(self, moments: SampleMoments) -> FitState:
        options = self._validate_options(
            moments.metadata.transform, moments.is_noise_known
        )
        return self._make_state(moments, solve_smoother(moments, options))

    def _make_state(self, moments: SampleMoments, result: SmootherResult) -> FitState:
        return FitState(
            replace(moments.metadata, transform=result.interval), result, moments
        )

    @property
    def _curve(self) -> SmootherResult:
        return self._result

    def _complete_state(self, state: FitState, sample: Sample) -> FitState:
        return state  # the moments hold the preview

    def _is_extrapolating(self, unit: Array, extent: float) -> bool:
        return Regressor._is_extrapolating(self, unit, extent)

    @property
    def family_(self) -> str:
        return self._result.noise.family

    @property
    def noise_model_(self) -> str:
        return self._result.noise.name

    @property
    def correlation_(self) -> float:
        return self._result.noise.row_correlation

    @property
    def periods_(self) -> list[float]:
        return compute_periods(self._result)

    @property
    def sigma_(self) -> float:
        result, moments = self._result, self.moments_
        if moments.groups is None or np.isinf(result.sigma):
            return result.sigma
        x = convert_groups_x(result, moments)
        variances = result.compute_noise_std(x)[:, 0] ** 2
        return float(np.sqrt(np.average(variances, weights=moments.groups.counts)))

    @property
    def dof_(self) -> float:
        curve = self._result.curve
        return float(curve.dof + len(curve.periodic_coefficients))

    @property
    def shares_(self) -> dict[str, float]:
        return dict(self._result.family_weights)

    def _describe_fit(self) -> SummaryLines:
        return describe_smoother(self._result, self.moments_, self.dof_, self.sigma_)

    def plot_diagnostics(self, axes: Any = None, **keywords: Any) -> Any:
        """Draw three checks of the noise model, and return their Matplotlib axes.

        They show the standardised residuals against x, their quantiles, and their
        autocorrelation. Rows with the same x, or in one cell of a large sample, are
        averaged. `keywords` go to the scatter plots.
        """
        self._get_errors()
        return plot_residuals(axes, self._result, self.moments_, keywords)


def smooth(
    x: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    frequency_weight: Any = None,
    y_std: Any = None,
    domain: Any = None,
    family: str = "auto",
    noise_model: str = "auto",
    dof: float | None = None,
    period: Any = None,
    monotone: str | None = None,
    missing: str = "raise",
) -> Smoother:
    """Return a `Smoother` with these parameters, fitted to the points."""
    smoother = Smoother(
        domain, family, noise_model, dof, period, monotone, missing=missing
    )
    return smoother.fit(
        read_table("x", x),
        y,
        sample_weight,
        frequency_weight=frequency_weight,
        y_std=y_std,
    )
