"""The summary of a sample that a fit from moments needs. Summaries add."""

from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from ..numerics.arguments import Array
from ..numerics.kernels import Kernel
from ..numerics.moments import Moments
from ..numerics.priors import cosine_variable
from .groups import Groups
from .sample import InputMetadata, Sample, check_labels

_PREVIEW_ROWS = 4000  # more points than this make a scatter plot solid


@dataclass(frozen=True)
class MomentSpec:
    """Which moments a method needs. Only moments of one specification add."""

    method: str
    kernel: Kernel | None = None
    degree: int | None = None
    fit_intercept: bool | str | None = None
    has_density: bool | None = None

    def __str__(self) -> str:
        method, *options = vars(self).items()
        given = ", ".join(f"{k}={v!r}" for k, v in options if v is not None)
        return f"{method[1]}({given})"


@dataclass(frozen=True)
class Histogram:
    """The weight in each of 2^k equal bins of [-1, 1], and the sum of squared weights."""

    weights: Array
    squared_weight_sum: float

    def __add__(self, other: "Histogram") -> "Histogram":
        squares = self.squared_weight_sum + other.squared_weight_sum
        return Histogram(self.weights + other.weights, squares)

    def scale_weights(self, factor: float) -> "Histogram":
        return Histogram(factor * self.weights, factor**2 * self.squared_weight_sum)


@dataclass(frozen=True)
class Preview:
    """Every `stride`-th row of a sample, as (x in [-1, 1], y), for plotting."""

    points: Array
    stride: int

    def __add__(self, other: "Preview") -> "Preview":
        stride = max(self.stride, other.stride)
        points = np.vstack([p.points[:: stride // p.stride] for p in (self, other)])
        step = 1 + (len(points) > _PREVIEW_ROWS)
        return Preview(points[::step], stride * step)


def make_preview(sample: Sample) -> Preview:
    stride = 1 << ((len(sample.x) - 1) // _PREVIEW_ROWS).bit_length()
    x = sample.metadata.transform.to_unit(sample.x[::stride])
    return Preview(np.column_stack([x, sample.y[::stride]]), stride)


@dataclass(frozen=True, repr=False)
class SampleMoments:
    """What an estimator needs to know of a sample, in a size that does not depend on n.

    An estimator's ``moments`` method makes one. They add, with ``+`` or `sum`, to the moments
    of the joined samples, and they can be pickled to pass between processes.

    Attributes
    ----------
    rows : int
        The number of rows that were summarised.
    """

    spec: MomentSpec
    metadata: InputMetadata
    rows: int
    observation_count: float  # the sum of the weights in the parts
    effective_sample_size: float
    noise_scale: float  # see Weights
    is_noise_known: bool
    y_offset: Array  # what was subtracted from y
    parts: tuple[Moments, ...]
    histogram: Histogram | None = None
    preview: Preview | None = None
    groups: Groups | None = None  # the smoother's, in place of parts
    # For automatic tuning: the smoother's summary of each response.
    responses: tuple["SampleMoments", ...] = ()

    def __repr__(self) -> str:
        return f"<SampleMoments of {self.rows:,} rows for {self.spec}>"

    @property
    def known_sigma(self) -> float | None:
        return self.noise_scale if self.is_noise_known else None

    def join_previews(self) -> Preview | None:
        """Return the preview, or else those of the `responses` as one."""
        previews = [summary.preview for summary in self.responses if summary.preview]
        if not previews:
            return self.preview
        columns = [previews[0].points[:, 0], *(p.points[:, 1] for p in previews)]
        return Preview(np.column_stack(columns), previews[0].stride)

    def discount_copies(self) -> list[Moments]:
        """Return the parts, with weights that sum to the effective sample size."""
        factor = self.effective_sample_size / self.observation_count
        return [part.scale_weights(factor) for part in self.parts]

    def _convert(self, noise_scale: float, y_offset: Array) -> "SampleMoments":
        factor = (noise_scale / self.noise_scale) ** 2
        change = self.y_offset - y_offset
        parts = tuple(p.scale_weights(factor).shift_y(change) for p in self.parts)
        histogram = self.histogram and self.histogram.scale_weights(factor)
        groups = self.groups and self.groups.convert(factor, change[0])
        return replace(self, parts=parts, histogram=histogram, groups=groups)

    def _convert_groups(self, other: "SampleMoments") -> "SampleMoments":
        """Replace any groups by the parts that a smoother stored by 0.1 or 0.2 has."""
        if (groups := self.groups) is None:
            return self
        parts = []
        for x, part in zip(
            (cosine_variable(groups.x), groups.x), other.parts, strict=True
        ):
            degree = len(part.response) - 1
            moments = Moments.of(
                x, groups.y[:, None], groups.weights, degree, 2 * degree
            )
            parts.append(
                replace(moments, squares=moments.squares + groups.y_squares.sum())
            )
        return replace(self, parts=tuple(parts), groups=None)

    def _check_compatible(self, other: "SampleMoments") -> None:
        mine, theirs = self.metadata, other.metadata
        if (self.spec, mine.transform) != (other.spec, theirs.transform):
            raise ValueError(
                f"moments for {self.spec} on {mine.transform} do not add to "
                f"moments for {other.spec} on {theirs.transform}"
            )
        if mine.response_shape != theirs.response_shape:
            raise ValueError(
                f"each row of y must have shape {mine.response_shape}, as in the earlier "
                f"data; got {theirs.response_shape}"
            )
        if self.is_noise_known != other.is_noise_known:
            raise ValueError(
                "y_std must be given for every piece of the data, or for none"
            )
        check_labels("X", theirs.x_labels, mine.x_labels)
        check_labels("y", theirs.y_labels, mine.y_labels)

    def __add__(self, other: "SampleMoments") -> "SampleMoments":
        if not isinstance(other, SampleMoments):
            return NotImplemented
        self._check_compatible(other)
        counts = np.array([self.observation_count, other.observation_count])
        scales = np.array([self.noise_scale, other.noise_scale])
        weights = counts * (scales.min() / scales) ** 2
        noise_scale = scales.min() * np.sqrt(counts.sum() / weights.sum())
        difference = other.y_offset - self.y_offset
        y_offset = self.y_offset + weights[1] / weights.sum() * difference
        left = self._convert(noise_scale, y_offset)
        right = other._convert(noise_scale, y_offset)
        if len(left.parts) != len(right.parts):
            left, right = left._convert_groups(right), right._convert_groups(left)
        y_labels = self.metadata.y_labels or other.metadata.y_labels
        return SampleMoments(
            self.spec,
            replace(self.metadata, y_labels=y_labels),
            self.rows + other.rows,
            counts.sum(),
            self.effective_sample_size + other.effective_sample_size,
            noise_scale,
            self.is_noise_known,
            y_offset,
            # Moments from an earlier release may lack the last part, and the responses.
            tuple(map(add, left.parts, right.parts)),
            left.histogram and right.histogram and left.histogram + right.histogram,
            left.preview and right.preview and left.preview + right.preview,
            left.groups and right.groups and left.groups + right.groups,
            tuple(map(add, self.responses, other.responses)),
        )

    def __radd__(self, other: Any) -> "SampleMoments":
        return self if isinstance(other, int) and other == 0 else NotImplemented


def make_sample_moments(
    spec: MomentSpec,
    sample: Sample,
    y_offset: Array,
    *parts: Moments,
    histogram: Histogram | None = None,
    preview: Preview | None = None,
    groups: Groups | None = None,
    responses: tuple[SampleMoments, ...] = (),
) -> SampleMoments:
    weights = sample.weights
    is_tuned = spec.method == "ridge" or spec.degree is not None  # that may take a sort
    return SampleMoments(
        spec,
        sample.metadata,
        len(sample.x),
        weights.observation_count,
        sample.compute_effective_size() if is_tuned else weights.observation_count,
        weights.noise_scale,
        weights.is_noise_known,
        y_offset,
        parts,
        histogram,
        preview,
        groups,
        responses,
    )
