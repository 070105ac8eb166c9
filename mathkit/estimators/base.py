"""What every estimator shares: one way through a fit, and prediction in the user's units."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from ..data.columns import Table, read_table
from ..data.sample import (
    Sample,
    check_labels,
    drop_column_axis,
    read_sample,
)
from ..data.transforms import Identity, Transform, make_interval
from ..migrations import migrate_estimator
from ..numerics.arguments import Array, check_finite, validate_bool
from ..numerics.chunks import make_chunk_slices
from ..numerics.threads import map_reduce
from ..results.state import FitState
from ..serialization import decode_state, encode_state

_MAX_QUIET_EXTENT = 1.2  # a tenth of the domain's length past either end

Formula = Callable[[Array], Array]


class ExtrapolationWarning(UserWarning):
    """A prediction was asked for far outside the domain."""


class Regressor(RegressorMixin, BaseEstimator):
    """An estimator holds its parameters and one `FitState`, which a fit replaces whole.

    A subclass defines `_fit_sample`, and `_make_transform` if x may be more than one column.
    """

    _is_multi_output: ClassVar[bool] = True
    _state: FitState | None = None
    domain: Any
    missing: str

    def _make_transform(self, x: NDArray[Any], kinds: tuple[str, ...]) -> Transform:
        return make_interval(x, kinds, self.domain)

    def _fit_sample(self, sample: Sample) -> FitState:
        raise NotImplementedError

    def _read_sample(self, X: Any, y: Any, **weights: Any) -> Sample:
        sample = read_sample(X, y, self.missing, self._make_transform, **weights)
        if sample.y.shape[1] > 1 and not self._is_multi_output:
            raise ValueError(
                f"y must be one response for {type(self).__name__}; "
                f"got {sample.y.shape[1]} columns"
            )
        return sample

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        frequency_weight: Any = None,
        y_std: Any = None,
    ) -> Self:
        """Fit to the observations, and return the estimator.

        Parameters
        ----------
        X : array_like, series or data frame
            Numbers or times, with a row for each observation, in any order.
        y : array_like of shape (n,) or (n, responses)
        sample_weight : array_like of shape (n,), optional
            The relative precision of each row: its noise has variance proportional to the
            reciprocal. The scale never matters.
        frequency_weight : array_like of shape (n,), optional
            How many times each row was observed.
        y_std : float or array_like of shape (n,), optional
            The known standard deviation of each row's noise, in place of `sample_weight`.
        """
        sample = self._read_sample(
            X,
            y,
            sample_weight=sample_weight,
            frequency_weight=frequency_weight,
            y_std=y_std,
        )
        self._state = self._complete_state(self._fit_sample(sample), sample)
        return self

    def _complete_state(self, state: FitState, sample: Sample) -> FitState:
        return state

    def _get_state(self) -> FitState:
        if self._state is None:
            raise NotFittedError(
                f"this {type(self).__name__} is not fitted; call fit first"
            )
        return self._state

    @property
    def _result(self) -> Any:
        return self._get_state().result

    @property
    def _curve(self) -> Any:
        """The object whose methods give the mean."""
        return self._result

    @property
    def _error_curve(self) -> Any:
        """The one whose methods give the errors too."""
        return self._curve

    @property
    def domain_(self) -> Any:
        return self._get_state().metadata.transform

    @property
    def n_features_in_(self) -> int:
        return len(self._get_state().metadata.kinds)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        metadata = self._get_state().metadata
        if not metadata.has_feature_names:
            raise AttributeError(
                "feature_names_in_ requires X with strings as column names"
            )
        return np.array(metadata.x_labels, dtype=object)

    def _shape_by_response(self, values: NDArray[Any]) -> Any:
        """Return a copy, without the last axis over the responses if y was a vector."""
        shape = values.shape[:-1] + self._get_state().metadata.response_shape
        return values.reshape(shape).copy()[()]

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the estimate at `X`, and with `return_std` also its standard error.

        That error is of the fitted mean, not of a new observation.
        """
        formulas = [self._curve.compute_mean]
        if not validate_bool("return_std", return_std):
            return self._evaluate(self._read_x(X), formulas)[0]
        formulas.append(self._get_errors().compute_std)
        return self._evaluate(self._read_x(X), formulas)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, on the rows that `fit` would use."""
        state = self._get_state()
        table = self._read_x(X)
        sample = read_sample(
            table, y, self.missing, lambda *_: self.domain_, sample_weight=sample_weight
        )
        check_labels("y", sample.metadata.y_labels, state.metadata.y_labels)
        kept = replace(table, values=sample.x)
        (predicted,) = self._evaluate(kept, [self._curve.compute_mean])
        return r2_score(sample.y, predicted, sample_weight=sample.weights.values)

    @property
    def _has_errors(self) -> bool:
        return not np.isinf(self._error_curve.sigma).any()

    def _get_errors(self) -> Any:
        """Return `_error_curve`, if the noise could be estimated."""
        if np.isinf((curve := self._error_curve).sigma).any():
            raise ValueError(
                "a standard error requires y_std, or more observations than coefficients; "
                "got a fit that interpolates"
            )
        return curve

    def _is_extrapolating(self, unit: Array, extent: float) -> bool:
        """Whether to warn of mapped points whose largest coordinate is `extent`, above 1."""
        return extent > _MAX_QUIET_EXTENT

    def _read_x(self, X: Any, name: str = "X") -> Table:
        """Return `X` if it has the form of the training data."""
        metadata = self._get_state().metadata
        table = read_table(name, X)
        if len(table.kinds) != len(metadata.kinds):
            raise ValueError(
                f"{name} has {len(table.kinds)} features, but {type(self).__name__} is expecting "
                f"{len(metadata.kinds)} features as input. Reshape your data to one row a point"
            )
        check_labels(name, table.labels, metadata.x_labels)
        if table.values.size and table.kinds != metadata.kinds:
            j = np.not_equal(table.kinds, metadata.kinds).argmax()
            raise TypeError(
                f"{name} column {j} must hold {metadata.kinds[j]}, as in fit; got {table.kinds[j]}"
            )
        return table

    def _evaluate(self, table: Table, formulas: Sequence[Formula]) -> tuple[Any, ...]:
        """Apply formulas in the mapped x, with a column for each response, to the user's x.

        With ``missing="drop"``, a row with a missing value gives NaN.
        """
        state = self._get_state()
        transform, response_shape = (
            state.metadata.transform,
            state.metadata.response_shape,
        )
        x = drop_column_axis(np.atleast_1d(table.values))
        is_missing = table.find_missing_rows(self.missing == "drop")
        outputs = [np.empty((len(x), math.prod(response_shape))) for _ in formulas]

        @np.errstate(over="ignore", invalid="ignore")
        def evaluate_chunk(rows: slice) -> tuple[bool, bool]:
            """Return whether any row is far outside the domain, and outside it at all."""
            present = slice(None) if is_missing is False else ~is_missing[rows]
            if not (unit := transform.to_unit(x[rows][present])).size:
                return False, False
            for output, formula in zip(outputs, formulas, strict=True):
                output[rows][present] = formula(unit)
            extent = 0 if is_unbounded else float(max(unit.max(), -unit.min()))
            return extent > 1 and self._is_extrapolating(unit, extent), extent > 1

        is_unbounded = isinstance(transform, Identity)
        slices = make_chunk_slices(len(x))
        is_parallel = not state.result.calls_user_code
        is_far, is_outside = (
            map_reduce(evaluate_chunk, max, slices, is_parallel)
            if slices
            else (False, False)
        )
        shape = table.values.shape[:1] + response_shape
        for output in outputs:
            output[is_missing] = 0
            if is_unbounded or is_outside:
                cause = f"is so far from {transform} that the fit overflows"
                check_finite(table.name, output.reshape(len(x), *response_shape), cause)
            output[is_missing] = np.nan
        if is_far:
            message = (
                f"some {table.name} lie far outside the domain {transform} of the fit"
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=3)
        return tuple(output.reshape(shape)[()] for output in outputs)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._is_multi_output
        tags.input_tags.allow_nan = self.missing == "drop"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        return encode_state(attributes.pop("_state", None)) | {"attributes": attributes}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if "format_version" in stored:
            attributes, state = stored["attributes"], decode_state(stored)
        else:
            attributes, state = migrate_estimator(stored)
        # Parameters that were added since the fit was stored take their defaults.
        parameters = signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        self.__dict__.update(defaults | attributes, _state=state)
