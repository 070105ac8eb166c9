"""The empirical projection, and the checks that the design is what it assumes."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, xlogy

from ..data.columns import NUMBERS
from ..data.groups import Groups, make_groups, merge_ties
from ..data.sample import Sample
from ..data.summary import Histogram, MomentSpec, SampleMoments, make_sample_moments
from ..data.transforms import MAX_UNIT, Interval
from ..numerics import arguments
from ..numerics.arguments import Array, Function
from ..numerics.chebyshev import chebyshev_nodes
from ..numerics.chunks import Chunk
from ..numerics.moments import Moments, compute_moments
from ..results.projection import ProjectionResult

_MAX_MEAN_RATIO = 5  # standard deviations: past it, the level dominates the variance
_MIN_ROWS_TO_CENTER = 10  # fewer rows could agree so closely by chance
_FALSE_ALARM = 1e-9  # a simulation fits millions of uniform samples, and refuses none
_MIN_BIN_COUNT = 3  # observations expected in a bin, for the chi-squared approximation
_MIN_DISPLACEMENT = 0.02  # rounding x to a grid is detectable, but moves less of it
_MAX_BIN_RATIO = 2.5  # a bin so full or so empty spoils the fit there, however narrow
_GAUSS_NODES = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2  # on [0, 1]
_GRID_POINTS_PER_DEGREE = 8  # cut wide gaps, so that two nodes integrate each piece
_MIN_GRID_SIZE = 256
_MIN_PRECISION = 0.5  # of the mean, for a row to be a vertex of the broken line
_DENSITY_NODES = 1024
_MASS_RANGE = (0.9, 1.05)  # allows for the quadrature's error at a pole or a jump
_MISSED_MASS = 25  # the range of n points misses 25 / n of the mass with chance 1e-9


@dataclass(frozen=True)
class _UniformSums:
    """The moments and the histogram of some rows, which one pass over them gives."""

    moments: Moments
    histogram: Histogram

    def __add__(self, other: "_UniformSums") -> "_UniformSums":
        return _UniformSums(
            self.moments + other.moments, self.histogram + other.histogram
        )


def _build_histogram(chunk: Chunk, bin_count: int) -> Histogram:
    # The slight shrinking keeps both ends, with their rounding, in the outer bins.
    scaled = chunk.x + 1
    scaled *= bin_count / 2 / MAX_UNIT
    bins = scaled.astype(np.intp)
    squares = (
        len(bins) if chunk.weights is None else arguments.sum_squares(chunk.weights)
    )
    return Histogram(np.bincount(bins, chunk.weights, bin_count).astype(float), squares)


def _check_uniform(histogram: Histogram, interval: Interval) -> None:
    """Refuse a design that is not uniform on 2, 4, 8, ... bins.

    The departure must be significant, by a likelihood-ratio test, and large enough to matter.
    """
    counts = histogram.weights * histogram.weights.sum() / histogram.squared_weight_sum
    total = counts.sum()
    while (bin_count := len(counts)) > 1:
        ratios = counts * (bin_count / total)
        is_testable = bin_count <= max(2, total / _MIN_BIN_COUNT)
        statistic = 2 * xlogy(counts, ratios).sum()
        if is_testable and statistic > chdtri(bin_count - 1, _FALSE_ALARM):
            displacement = np.abs(np.cumsum(ratios - 1)).max() / bin_count
            lowest, highest = ratios.min(), ratios.max()
            is_extreme = lowest < 1 / _MAX_BIN_RATIO or highest > _MAX_BIN_RATIO
            if displacement > _MIN_DISPLACEMENT or is_extreme:
                raise ValueError(
                    f"X is not uniform on {interval}: {bin_count} equal bins hold from "
                    f"{lowest:.0%} to {highest:.0%} of their expected weight, "
                    "so a projection would be wrong. Pass the density of X as density, or "
                    "use JacobiRegression or KernelRidge, which suit any design"
                )
        counts = counts[::2] + counts[1::2]


def _evaluate_density(density: Function, x: Array) -> Array:
    values = arguments.validate_float_array("density(x)", density(x.astype(float)))
    if values.shape not in ((), x.shape):
        raise ValueError(
            f"density must return one value for each x; got shape {values.shape}"
        )
    return np.broadcast_to(values, x.shape)


def _compute_density_weights(density: Function, sample: Sample) -> Array:
    """Return the sample's weights times the uniform density over the user's."""
    interval = sample.metadata.transform
    assert isinstance(interval, Interval)
    if interval.kind != NUMBERS:
        raise TypeError(f"density requires X to hold numbers; got {interval.kind}")
    # The midpoint rule in arccos(x) handles densities with poles at the ends.
    angles = (np.arange(_DENSITY_NODES) + 0.5) * (np.pi / _DENSITY_NODES)
    values = _evaluate_density(density, interval.from_unit(np.cos(angles)))
    mass = np.pi * interval.half_width * np.mean(values * np.sin(angles))
    if not _MASS_RANGE[0] - _MISSED_MASS / len(sample.x) <= mass <= _MASS_RANGE[1]:
        raise ValueError(
            f"density must integrate to 1 over {interval}, in the units of X; got {mass:.3g}"
        )
    values = _evaluate_density(density, sample.x)
    arguments.raise_at_first_index("density(x)", values <= 0, "is not positive", values)
    weights = 0.5 / (values * interval.half_width)
    return weights if sample.weights.values is None else weights * sample.weights.values


def compute_spacing_moments(groups: list[Groups], degree: int) -> Moments:
    """Integrate the broken line through the means of the `groups`, which are in order.

    Each y then has a weight in proportion to the spacing of x around it, and a line is
    reproduced whatever the design. The weights sum to 1.
    """
    if np.ptp(precisions := groups[0].weights / groups[0].counts) > 0:
        # An imprecise row joins the next, so that it does not fill a gap by itself.
        steps = precisions / (_MIN_PRECISION * precisions.mean())
        labels = (steps.cumsum() - steps + 0.5).astype(np.intp)
        labels = np.minimum(labels, labels[np.flatnonzero(steps >= 1)[-1]])
        groups = [g.merge(labels) for g in groups]
    x = groups[0].x
    grid = chebyshev_nodes(_GRID_POINTS_PER_DEGREE * degree + _MIN_GRID_SIZE)
    edges = np.sort(np.r_[-1, x, grid, 1])
    widths = np.diff(edges)
    nodes = (edges[:-1, None] + widths[:, None] * _GAUSS_NODES).ravel()
    y = np.column_stack([np.interp(nodes, x, g.y) for g in groups])
    return Moments.of(nodes, y, np.repeat(widths / 4, 2), degree, degree + 1)


def summarize_for_projection(
    sample: Sample, spec: MomentSpec, density: Function | None, has_domain: bool
) -> SampleMoments:
    """Return the moments under the projection's weights, and then under the sample's own.

    The second give the errors. A design that must be uniform also gets a histogram.
    """
    degree = spec.kernel.degree if spec.kernel else spec.degree
    assert degree is not None
    y_offset = sample.compute_mean_y() * (spec.fit_intercept is not False)
    source, histogram = sample.make_chunks(y_offset), None
    if density is None and has_domain:
        bin_count = 2 ** int(
            math.log2(max(8, 2 * (spec.kernel.trace if spec.kernel else degree)))
        )

        def summarize_chunk(chunk: Chunk) -> _UniformSums:
            histogram = _build_histogram(chunk, bin_count)
            return _UniformSums(Moments.of(*chunk, degree, 2 * degree), histogram)

        sums = source.sum(summarize_chunk)
        weighted = plain = sums.moments
        histogram = sums.histogram
    else:
        plain = compute_moments(source, degree, 2 * degree)
        if density is None:
            groups = [
                merge_ties(make_groups(sample.select_response(j), offset))
                for j, offset in enumerate(y_offset)
            ]
            weighted = compute_spacing_moments(groups, degree).scale_weights(
                source.weight_sum
            )
        else:
            weights = _compute_density_weights(density, sample)
            reweighted = replace(
                source,
                load=lambda rows: source.load(rows)._replace(weights=weights[rows]),
            )
            weighted = compute_moments(reweighted, degree, degree)
    return make_sample_moments(
        spec, sample, y_offset, weighted, plain, histogram=histogram
    )


def get_weighted_moments(summary: SampleMoments) -> Moments:
    """Return the projection's moments for weights that sum to 1, if the design suits them."""
    interval = summary.metadata.transform
    assert isinstance(interval, Interval)
    if summary.histogram is not None:
        _check_uniform(summary.histogram, interval)
    return summary.parts[0].scale_weights(1 / summary.observation_count)


def solve_projection(summary: SampleMoments) -> ProjectionResult:
    moments, intercept = get_weighted_moments(summary), summary.y_offset
    assert summary.spec.kernel is not None
    is_by_spacing = summary.histogram is None and not summary.spec.has_density
    if summary.spec.fit_intercept == "auto" and not is_by_spacing:
        change = moments.response[0] / moments.weight_sum
        variance = moments.squares / moments.weight_sum - change**2
        is_large = (intercept + change) ** 2 > _MAX_MEAN_RATIO**2 * variance
        intercept = (
            (intercept + change) * is_large * (summary.rows >= _MIN_ROWS_TO_CENTER)
        )
        moments = moments.shift_y(summary.y_offset - intercept)
    return ProjectionResult(summary.spec.kernel, 2 * moments.response, intercept)
