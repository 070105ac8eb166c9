"""The summary of a fit, in plain words."""

import numpy as np

from ..data.columns import NUMBERS
from ..data.summary import SampleMoments
from ..data.transforms import StretchedInterval
from ..numerics.arguments import Array
from ..results.curve import FittedCurve
from ..results.smoother import NoiseModel, SmootherResult

SummaryLines = list[tuple[str, str]]

_MEAN_ROUNDING = 1e-15  # the relative error of the mean of a constant y
_FAMILY_NAMES = {
    "gaussian": "continuous",
    "binomial": "binary or proportions (binomial, logit link)",
    "poisson": "counts (Poisson, log link)",
    "negative_binomial": "overdispersed counts (negative binomial, log link)",
}


def _describe_noise(noise: NoiseModel) -> list[str]:
    parts = []
    if noise.correlation:
        parts.append(f"autocorrelated: {noise.row_correlation:.2f} between neighbours")
    if noise.is_clustered:
        parts.append("correlated among rows with nearly the same x")
    if noise.log_variances is not None:
        low, high = noise.sigma * np.exp(
            np.percentile(noise.log_variances, [0, 100]) / 2
        )
        parts.append(f"unequal: standard deviation from {low:.3g} to {high:.3g}")
    if np.isfinite(noise.tail_dof):
        parts.append(
            f"heavy-tailed: Student's t with {noise.tail_dof:g} degrees of freedom"
        )
    if noise.resolution:
        parts.append(f"rounding to steps of {noise.resolution:.3g}")
    if noise.overdispersion:
        parts.append(f"variance mean + {noise.overdispersion:.3g} mean^2")
    return parts or [
        "independent" + ", of constant variance" * (noise.family == "gaussian")
    ]


def compute_periods(result: SmootherResult) -> list[float]:
    """Return the period of each periodic component, in the units of x or in days."""
    harmonics = result.curve.harmonics
    scale = 2 * np.pi * result.interval.half_width / result.x_unit
    return [scale / w for w in harmonics.fundamentals] if harmonics else []


def format_summary(lines: SummaryLines) -> str:
    return "\n".join(f"{name:28}{value}" for name, value in lines)


def format_values(values: Array, spec: str = ".3g") -> str:
    """Return the value of each response."""
    return ", ".join(format(value, spec) for value in values)


def describe_errors(curve: FittedCurve, model: SummaryLines) -> SummaryLines:
    """Return the lines of any fit but the smoother's, around those of its `model`."""
    result, references = curve.result, curve.references
    lines = [
        ("observations", f"{result.observation_count:,.0f}"),
        ("domain", str(curve.transform)),
        *model,
    ]
    if result.transport:
        lines.append(("variable", f"x after a transport by {result.transport.name}"))
    for j, reference in enumerate(references):
        name = f"noise in column {j}" if len(references) > 1 else "noise"
        if reference is not None:
            lines += [(name, part) for part in _describe_noise(reference.noise)]
    if not any(references):
        lines.append(("noise", "taken as independent, of constant variance"))
    return [
        *lines,
        ("residual standard deviation", format_values(result.sigma)),
        ("degrees of freedom", format_values(result.dof, ".1f")),
    ]


def describe_smoother(
    result: SmootherResult, moments: SampleMoments, dof: float, sigma: float
) -> SummaryLines:
    noise = result.noise
    unit = "" if result.interval.kind == NUMBERS else " days"
    priors = (f"{name} {weight:.0%}" for name, weight in result.family_weights[:2])
    lines = [
        ("observations", f"{moments.observation_count:,.0f}"),
        ("domain", str(result.interval)),
        ("response", _FAMILY_NAMES[noise.family]),
        *(("noise", part) for part in _describe_noise(noise)),
        ("noise (standard deviation)", f"{sigma:.3g}"),
        *(
            ("cycle", f"period {period:.5g}{unit}")
            for period in compute_periods(result)
        ),
        ("degrees of freedom", f"{dof:.1f}"),
        ("variance explained", f"{_compute_explained(result, moments, sigma):.1%}"),
        ("leading priors", ", ".join(priors)),
    ]
    if fraction := noise.unresolved_fraction:
        text = f"{fraction:.0%} of the residual variance, which widens the band"
        lines.append(("detail too fine to fit", text))
    return lines


def _compute_explained(
    result: SmootherResult, moments: SampleMoments, sigma: float
) -> float:
    groups, count = moments.groups, moments.observation_count
    residual = sigma**2 * (count - 1)
    if groups is None:
        total = moments.parts[0].squares[0]
    else:
        total = groups.weights @ groups.y**2 + groups.y_squares.sum()
        # In these cases sigma is not the size of the residuals.
        if result.noise.family != "gaussian" or result.noise.unresolved_fraction:
            mean = result.compute_mean(convert_groups_x(result, moments))[:, 0]
            residual = groups.weights @ (groups.y + moments.y_offset - mean) ** 2
            residual += groups.y_squares.sum()
    is_constant = total <= count * (_MEAN_ROUNDING * moments.y_offset[0]) ** 2
    return 0 if is_constant else max(0, 1 - residual / total)


def convert_groups_x(result: SmootherResult, moments: SampleMoments) -> Array:
    """Return the groups' x in the coordinate of the result."""
    interval = moments.metadata.transform
    assert moments.groups is not None
    if isinstance(interval, StretchedInterval) and interval != result.interval:
        return interval.unstretch(moments.groups.x)
    return moments.groups.x
