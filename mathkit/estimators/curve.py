"""The methods that every estimator of a curve has."""

__lazy_modules__ = ["mathkit.estimators.plotting"]

from dataclasses import replace
from functools import partial
from typing import Any

from ..data.sample import Sample
from ..data.summary import Preview, make_preview
from ..data.transforms import Identity
from ..numerics.arguments import (
    Array,
    Mask,
    validate_bool,
    validate_choice,
    validate_integer,
    validate_probability,
)
from ..results.state import FitState
from .base import Regressor
from .description import SummaryLines, describe_errors, format_summary
from .plotting import plot_curve

MAX_DERIVATIVE = 4  # the smoothest Matern prior has three, so more would be noise


class CurveRegressor(Regressor):
    """The base class of the estimators of a curve."""

    noise_model: str

    @property
    def _assumes_white_noise(self) -> bool:
        return self.noise_model == "iid"

    def _validate_noise_model(self) -> None:
        validate_choice("noise_model", self.noise_model, ("auto", "iid"))

    def _read_sample(self, X: Any, y: Any, **weights: Any) -> Sample:
        self._validate_noise_model()
        return super()._read_sample(X, y, **weights)

    @property
    def _curve(self) -> Any:
        """A `FittedCurve`, or an object with its methods."""
        return self._get_state().curve

    def _complete_state(self, state: FitState, sample: Sample) -> FitState:
        if sample.x.ndim > 1:
            return state
        if isinstance(sample.metadata.transform, Identity):
            state = replace(
                state, x_range=(float(sample.x.min()), float(sample.x.max()))
            )
        return replace(state, preview=make_preview(sample))

    def _is_extrapolating(self, unit: Array, extent: float) -> bool:
        is_far = self._curve.is_extrapolating(unit)
        return super()._is_extrapolating(unit, extent) if is_far is None else is_far

    def _check_one_variable(self, name: str) -> None:
        if self.n_features_in_ > 1:
            raise ValueError(
                f"{name} requires X to be one column; got {self.n_features_in_}"
            )

    def _validate_order(self, order: int) -> int:
        if order := validate_integer("order", order, 0, MAX_DERIVATIVE):
            self._check_one_variable("a derivative")
        return order

    def derivative(self, x: Any, order: int = 1, return_std: bool = False) -> Any:
        """As `predict`, for a derivative of order up to 4, per unit of x or per day."""
        order = self._validate_order(order)
        formulas = [partial(self._curve.compute_derivative, order=order)]
        if not validate_bool("return_std", return_std):
            return self._evaluate(self._read_x(x, "x"), formulas)[0]
        formulas.append(partial(self._get_errors().compute_derivative_std, order=order))
        return self._evaluate(self._read_x(x, "x"), formulas)

    def _compute_multiplier(self, level: float, simultaneous: bool, order: int) -> Any:
        level = validate_probability("level", level)
        if simultaneous := validate_bool("simultaneous", simultaneous):
            self._check_one_variable("a simultaneous band")
        return self._get_errors().compute_multiplier(level, simultaneous, order)

    def band(
        self, x: Any, level: float = 0.95, simultaneous: bool = False, order: int = 0
    ) -> tuple[Array, Array]:
        """Return the lower and upper limits for the mean, or a derivative, at `x`.

        Each interval holds with probability `level`. With `simultaneous`, the whole band
        over the domain does.
        """
        order = self._validate_order(order)
        z = self._compute_multiplier(level, simultaneous, order)
        limit = partial(self._get_errors().compute_limit, order=order)
        formulas = [partial(limit, multiplier=-z), partial(limit, multiplier=z)]
        return self._evaluate(self._read_x(x, "x"), formulas)

    def predict_interval(self, x: Any, level: float = 0.95) -> tuple[Array, Array]:
        """Return the limits that hold a new observation at `x` with probability `level`.

        The observation has the sample's average precision, and noise that is independent
        of the sample's. The limits for counts are whole numbers, and are included.
        """
        tail = (1 - validate_probability("level", level)) / 2
        quantile = self._get_errors().compute_quantile
        formulas = [partial(quantile, probability=p) for p in (tail, 1 - tail)]
        return self._evaluate(self._read_x(x, "x"), formulas)

    def predict_noise_std(self, x: Any) -> Any:
        """Return the standard deviation of such an observation about the mean."""
        return self._evaluate(
            self._read_x(x, "x"), [self._get_errors().compute_noise_std]
        )[0]

    @property
    def noise_model_(self) -> Any:
        names = [r.noise.name if r else "iid" for r in self._curve.references]
        return names if self._get_state().metadata.response_shape else names[0]

    def _describe_model(self) -> SummaryLines:
        raise NotImplementedError

    def _describe_fit(self) -> SummaryLines:
        return describe_errors(self._error_curve, self._describe_model())

    def summary(self) -> str:
        """Return a few lines that describe the fit, and what was chosen."""
        return format_summary(self._describe_fit())

    def _mark_outliers(self, preview: Preview) -> Mask | None:
        return None

    def plot(
        self,
        ax: Any = None,
        level: float = 0.95,
        simultaneous: bool = False,
        **keywords: Any,
    ) -> Any:
        """Draw the data, the curve and its band, and return the Matplotlib axes.

        The axes take the names of the columns, and `keywords` go to the curve's line. Of a
        large sample, an evenly spaced few thousand rows are drawn. Except for `Smoother`,
        those rows are not saved with the fit, so a loaded fit draws none.
        """
        self._check_one_variable("plot")
        state, curve, z = self._get_state(), self._curve, None
        if self._has_errors:
            curve, z = (
                self._get_errors(),
                self._compute_multiplier(level, simultaneous, 0),
            )
        label = (
            f"{100 * level:g}% {'simultaneous' if simultaneous else 'pointwise'} band"
        )
        outliers = self._mark_outliers(state.preview) if state.preview else None
        return plot_curve(ax, state, curve, z, label, outliers, keywords)
