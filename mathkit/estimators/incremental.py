"""Fitting from moments: piece by piece, or from pieces that were summarised elsewhere."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.exceptions import NotFittedError

from ..data.sample import EmptySampleError, Sample, check_magnitude
from ..data.summary import MomentSpec, SampleMoments
from ..data.transforms import read_domain
from ..methods.tuning import TuningData, read_rows
from ..numerics.threads import make_fork_safe_lock
from ..results.state import FitState
from .curve import CurveRegressor

# Held while a state is read and replaced, so that no thread's rows are lost.
_STATE_LOCK = make_fork_safe_lock()


class IncrementalRegressor(CurveRegressor):
    """An estimator that can see its data through moments alone.

    A subclass says which moments its parameters need, computes them, and solves from them.
    """

    _may_refuse_moments: ClassVar[bool] = True

    def _get_moment_spec(self) -> MomentSpec:
        raise NotImplementedError

    def _summarize(self, sample: Sample, spec: MomentSpec) -> SampleMoments:
        raise NotImplementedError

    def _solve(self, moments: SampleMoments) -> FitState:
        raise NotImplementedError

    def _compute_moments(self, sample: Sample) -> SampleMoments:
        check_magnitude(sample.y)
        return self._summarize(sample, self._get_moment_spec())

    def _fit_sample(self, sample: Sample) -> FitState:
        return self._solve_and_keep(self._compute_moments(sample))

    def _tune_rows(
        self, sample: Sample, tune: Callable[[TuningData], FitState]
    ) -> FitState:
        """Tune on the rows. Moments are kept only if a domain lets more be added to them."""
        check_magnitude(sample.y)
        moments = None if self.domain is None else self._compute_moments(sample)
        return replace(
            tune(read_rows(sample, self._assumes_white_noise)), moments=moments
        )

    def _solve_and_keep(self, moments: SampleMoments) -> FitState:
        return replace(
            self._solve(moments), moments=moments, preview=moments.join_previews()
        )

    def _fit_moments(self, moments: SampleMoments) -> FitState:
        if moments.spec != (spec := self._get_moment_spec()):
            raise ValueError(
                f"moments must be for {spec}; got those for {moments.spec}"
            )
        transform = moments.metadata.transform
        if self.domain is not None and transform != (
            domain := read_domain(self.domain)
        ):
            raise ValueError(
                f"moments must be for the domain {domain}; got {transform}"
            )
        return self._solve_and_keep(moments)

    def moments(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        frequency_weight: Any = None,
        y_std: Any = None,
    ) -> SampleMoments:
        """Summarise one piece of the data, without fitting. The estimator needs a `domain`.

        The arguments are those of ``fit``. All pieces share one scale of `sample_weight`.
        """
        if self.domain is None:
            raise ValueError(
                "partial_fit and moments require domain=(lower, upper); got domain=None"
            )
        sample = self._read_sample(
            X,
            y,
            sample_weight=sample_weight,
            frequency_weight=frequency_weight,
            y_std=y_std,
        )
        if sample.x.ndim > 1:
            raise ValueError(
                f"partial_fit and moments require X to be one column; got {sample.x.shape[1]}"
            )
        return self._compute_moments(sample)

    def fit_moments(self, moments: SampleMoments) -> Self:
        """Fit to the data that `moments` summarise."""
        if not isinstance(moments, SampleMoments):
            raise TypeError(
                f"moments must come from the method moments; got {moments!r}"
            )
        self._state = self._fit_moments(moments)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        frequency_weight: Any = None,
        y_std: Any = None,
    ) -> Self:
        """Add a piece of the data to what has been seen. The estimator needs a `domain`.

        The fit waits until it is first used, so early pieces need not cover the domain.
        After that, a piece that would leave no valid fit is refused.
        """
        try:
            moments = self.moments(
                X, y, sample_weight, frequency_weight=frequency_weight, y_std=y_std
            )
        except EmptySampleError:  # a gap in a stream adds nothing
            return self
        with _STATE_LOCK:
            if state := self._state:
                if state.moments is None:
                    raise ValueError(
                        "fit kept no moments to add to; use partial_fit from the start"
                    )
                moments = state.moments + moments
            if state and state.result and self._may_refuse_moments:
                self._state = self._fit_moments(moments)
            else:
                self._state = FitState(moments.metadata, None, moments)
        return self

    def _get_state(self) -> FitState:
        state = super()._get_state()
        if state.result is not None or state.moments is None:
            return state
        try:
            solved = self._fit_moments(state.moments)
        except (
            ValueError
        ) as error:  # NotFittedError is also one, and lets hasattr answer
            raise NotFittedError(f"the pieces so far give no fit: {error}") from None
        with _STATE_LOCK:
            if self._state is state:
                self._state = solved
        return solved

    @property
    def moments_(self) -> SampleMoments:
        if (moments := super()._get_state().moments) is None:
            raise AttributeError("moments_ is not kept by this kind of fit")
        return moments
