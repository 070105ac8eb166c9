"""What the automatic choices of a degree, a bandwidth and a penalty share.

A method first tunes itself as if the noise were white. If its residuals say otherwise, the
smoother is fitted as a reference, with its own noise model, and the method takes whichever
of its curves is nearest to that. Under the reference's posterior, the nearest curve has the
least expected squared error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.groups import Groups, merge_ties
from ..data.sample import InputMetadata, Sample
from ..data.summary import MomentSpec, SampleMoments, make_sample_moments
from ..data.transforms import Interval, stretch_if_crowded
from ..data.transport import SmoothCdf, Transport, fit_smooth_cdf
from ..numerics.arguments import Array, Mask
from ..numerics.chunks import Chunk, ChunkSource
from ..numerics.moments import Moments, compute_moments
from ..numerics.posterior import RSS_ROUNDING
from ..numerics.threads import show_progress
from ..results.curve import FittedCurve, Tuning
from ..results.smoother import SmootherResult
from ..results.state import FitState
from .smoother.screening import suggests_noise_model
from .smoother.selection import Options
from .smoother.solve import fit_smoother, solve_smoother, summarize_for_smoother

STREAMED_DEGREE = 400  # of the moments in pieces: they cost 0.2 s a million rows
MAX_STREAMED_BANDWIDTH = 310  # its kernel has just below that degree
_Y_ROUNDING = 3e-15  # a residual below this fraction of y is rounding error
_MIN_RESIDUAL = 1e-150  # its square does not underflow
_MAX_EXCURSION = 0.2  # past the range of y, in ranges of y
_MAX_PRECISE_EXCURSION = 0.7  # likewise, for a curve whose error is small
_MAX_PRECISE_ERROR = 0.05  # in standard deviations of y
MIN_PROBE_COUNT = 64
_MAX_CHANCE_GAIN = 3  # variances for each parameter: chance gives 1


@dataclass(frozen=True)
class TuningData:
    """A sample in one variable, from its rows or from the moments of its pieces.

    The `source` has y less `y_offset`, and weights that count copies once. `summaries` holds
    the smoother's summary of each response.
    """

    metadata: InputMetadata
    source: ChunkSource | Moments
    y_offset: Array
    known_sigma: float | None
    summaries: tuple[SampleMoments, ...]
    is_white: bool  # whether the user says so of the noise
    sample: Sample | None = None

    @cached_property
    def groups(self) -> list[Groups]:
        """The groups of each response in the order of x, with y less `y_offset`."""
        return [
            merge_ties(summary.groups).convert(1, summary.y_offset[0] - offset)
            for summary, offset in zip(self.summaries, self.y_offset, strict=True)
            if summary.groups is not None
        ]

    @cached_property
    def y_range(self) -> Array:
        return np.transpose([g.y_range for g in self.groups]) - self.y_offset

    @cached_property
    def y_scale(self) -> Array:
        """The standard deviation of each response, or rounding error if it is constant."""
        variances = [
            (g.weights @ g.y**2 + g.y_squares.sum()) / g.weights.sum()
            for g in self.groups
        ]
        return np.sqrt(np.maximum(variances, self.min_variance))

    @cached_property
    def min_variance(self) -> Array:
        largest = np.abs(self.y_range + self.y_offset).max(axis=0)
        return compute_min_variance(self.source, largest)

    @cached_property
    def distinct_x(self) -> Array:
        """The distinct x in order, or some thousands of them that have the same law."""
        x, summary = self.groups[0].x, self.summaries[0]
        if not (summary.groups and summary.groups.is_binned and summary.preview):
            return x
        # Equal cells lose the ranks of a skewed design, but they keep tied values.
        sampled = np.unique(np.r_[x[[0, -1]], summary.preview.points[:, 0]])
        return sampled if 2 * len(sampled) > len(summary.preview.points) else x

    @cached_property
    def smooth_cdf(self) -> SmoothCdf:
        # Replicates mark chosen values of x, whose spacing is no accident.
        x = self.distinct_x
        rows_per_value = self.source.weight_sum / len(x) if x is self.groups[0].x else 1
        return fit_smooth_cdf(x, max(rows_per_value, 1))

    def transport_source(self, transport: Transport | None) -> ChunkSource | Moments:
        """Return the source with x moved by `transport`."""
        if transport is None:
            return self.source
        if isinstance(source := self.source, ChunkSource):

            def load(rows: slice) -> Chunk:
                chunk = source.load(rows)
                return chunk._replace(x=transport(chunk.x))

            return replace(source, load=load)
        x, weights = transport(self.groups[0].x), self.groups[0].weights
        y = np.column_stack([g.y for g in self.groups])
        moments = Moments.of(x, y, weights, STREAMED_DEGREE, 2 * STREAMED_DEGREE)
        moments = moments.scale_weights(source.weight_sum / moments.weight_sum)
        return replace(moments, squares=source.squares)

    def make_probes(self, degree: int) -> Array:
        """Return points that show all of a curve of this `degree`, in x or in its ranks."""
        x, fractions = self.distinct_x, np.linspace(0, 1, MIN_PROBE_COUNT + 2 * degree)
        by_rank = np.interp(fractions * (len(x) - 1), np.arange(len(x)), x)
        return np.r_[
            by_rank, x[0] + (x[-1] - x[0]) * np.sin(np.pi / 2 * fractions) ** 2
        ]

    def mark_plausible(self, curves: Array, variances: Array, response: int) -> Mask:
        """Mark the rows of `curves`, given at the probes, that stay near the range of y.

        A curve whose `variances` are all small may go further, as a parabola does in a gap.
        """
        low, high = self.y_range[:, response]
        excursions = np.maximum(curves.max(axis=1) - high, low - curves.min(axis=1))
        is_precise = variances <= (_MAX_PRECISE_ERROR * self.y_scale[response]) ** 2
        limits = np.where(is_precise, _MAX_PRECISE_EXCURSION, _MAX_EXCURSION) * (
            high - low
        )
        return excursions <= limits + np.sqrt(self.min_variance[response])

    def make_state(
        self, result: Any, references: tuple[SmootherResult | None, ...]
    ) -> FitState:
        x = self.distinct_x
        x_range = (float(x[0]), float(x[-1])) if len(x) > 1 else (-1, 1)
        return FitState(
            self.metadata, result, None, x_range, Tuning(self.y_scale, references)
        )


def compute_min_variance(source: ChunkSource | Moments, largest_y: Array) -> Array:
    """Return the variance of rounding error, below which no fit is better than another."""
    variance = np.maximum(_Y_ROUNDING * largest_y, _MIN_RESIDUAL) ** 2
    if isinstance(source, Moments):
        variance += RSS_ROUNDING * source.squares / source.weight_sum
    return variance


def summarize_responses(sample: Sample) -> tuple[SampleMoments, ...]:
    """Return the smoother's summary of each response."""
    return tuple(
        summarize_for_smoother(sample.select_response(j))
        for j in range(sample.y.shape[1])
    )


def summarize_for_tuning(sample: Sample, spec: MomentSpec) -> SampleMoments:
    responses = summarize_responses(sample)
    y_offset = np.concatenate([summary.y_offset for summary in responses])
    moments = compute_moments(
        sample.make_chunks(y_offset), STREAMED_DEGREE, 2 * STREAMED_DEGREE
    )
    return make_sample_moments(spec, sample, y_offset, moments, responses=responses)


def read_rows(sample: Sample, is_white: bool) -> TuningData:
    summaries = summarize_responses(sample)
    y_offset = np.concatenate([summary.y_offset for summary in summaries])
    source = sample.discount_copies().make_chunks(y_offset)
    return TuningData(
        sample.metadata,
        source,
        y_offset,
        sample.weights.known_sigma,
        summaries,
        is_white,
        sample,
    )


def read_moments(moments: SampleMoments, is_white: bool) -> TuningData:
    source = moments.discount_copies()[-1]
    return TuningData(
        moments.metadata,
        source,
        moments.y_offset,
        moments.known_sigma,
        moments.responses,
        is_white,
    )


def _fit_reference(data: TuningData, response: int) -> SmootherResult:
    components: frozenset[str] | None = frozenset() if data.known_sigma else None
    options, summary = (
        Options("auto", components, None, None, None),
        data.summaries[response],
    )
    if data.sample is None:
        return solve_smoother(summary, options)
    sample, interval = data.sample.select_response(response), data.metadata.transform
    assert isinstance(interval, Interval)
    if (stretched := stretch_if_crowded(interval, sample.x)) is not interval:
        sample = replace(sample, metadata=replace(sample.metadata, transform=stretched))
        summary = summarize_for_smoother(sample)
    return fit_smoother(sample, summary, options)


def _omits_part_of_mean(
    data: TuningData,
    response: int,
    reference: SmootherResult,
    fitted: Array,
    dof: float,
) -> bool:
    """Whether Student's law discounted rows that a least-squares fit explains.

    Such a reference estimates the centre of the other rows, which no linear method does.
    """
    if np.isinf(reference.noise.tail_dof) or reference.noise.is_correlated:
        return False
    groups = data.groups[response]
    means = reference.compute_mean(reference.interval.from_plain(groups.x))[:, 0]
    rss, own_rss = (
        groups.y - [means - data.y_offset[response], fitted]
    ) ** 2 @ groups.weights
    return bool(rss - own_rss > _MAX_CHANCE_GAIN * dof * rss / len(means))


def add_references(data: TuningData, result: Any) -> FitState:
    """Return the state of a first `result`, with a reference wherever it needs one."""
    references: list[SmootherResult | None] = [None] * len(data.groups)
    if not data.is_white:
        fitted = result.compute_mean(data.groups[0].x) - data.y_offset
        dofs = result.dof
        for j in show_progress(range(len(dofs)), "Checking the noise", "response"):
            if suggests_noise_model(data.groups[j], fitted[:, j], dofs[j]):
                reference = _fit_reference(data, j)
                if not _omits_part_of_mean(data, j, reference, fitted[:, j], dofs[j]):
                    references[j] = reference
    return data.make_state(result, tuple(references))


def tune(
    data: TuningData,
    first_result: Any,
    fit_nearest: Callable[[FittedCurve], Any],
) -> FitState:
    """Keep a result that was tuned as for white noise, unless it needs a reference."""
    state = add_references(data, first_result)
    assert state.tuning is not None
    if not any(references := state.tuning.references):
        return state
    return data.make_state(fit_nearest(state.curve), references)
