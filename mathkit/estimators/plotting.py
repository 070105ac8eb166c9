"""Plots of a fit: the curve with its data, and the smoother's residuals."""

__lazy_modules__ = [
    "matplotlib.cbook",
    "matplotlib.collections",
    "matplotlib.dates",
    "matplotlib.pyplot",
]

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from ..data.groups import merge_ties
from ..data.summary import SampleMoments
from ..data.transforms import Interval
from ..numerics.arguments import Array, Mask
from ..results.smoother import SmootherResult
from ..results.state import FitState

_GRID_SIZE_RANGE = (400, 100_000)
_POINTS_PER_DEGREE = 4  # a dozen points to the shortest wave
_MAX_LAG = 20
_GREY = "0.55"


def _scatter(ax: Any, x: NDArray[Any], y: Array, **keywords: Any) -> None:
    size = np.clip(100 / np.sqrt(len(x)), 2, 16)
    keywords = normalize_kwargs(keywords, PathCollection)
    color = {} if "c" in keywords else {"color": _GREY}  # scatter refuses both
    ax.scatter(x, y, **{"s": size, "linewidth": 0} | color | keywords)
    if x.dtype.kind == "M":
        locator = AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set(
            major_locator=locator, major_formatter=ConciseDateFormatter(locator)
        )


def _label_axis(axis: Any, text: str) -> None:
    if text and not axis.get_label_text():  # a column's name is not TeX
        axis.set_label_text(text, parse_math=False, usetex=False)


def _convert_x(moments: SampleMoments, unit: Array) -> NDArray[Any]:
    interval = moments.metadata.transform
    assert isinstance(interval, Interval)
    return interval.from_unit(unit)


def plot_curve(
    ax: Any,
    state: FitState,
    curve: Any,
    multiplier: Any,
    band_label: str,
    outliers: Mask | None,
    keywords: dict[str, Any],
) -> Any:
    """Draw any data, the mean of each response, and any band of `multiplier` errors."""
    transform: Any = state.metadata.transform
    size = np.clip(_POINTS_PER_DEGREE * curve.series_degree, *_GRID_SIZE_RANGE)
    unit = np.linspace(*state.x_range, size)
    ax = plt.subplots()[1] if ax is None else ax
    # The smoother's moments may be on another axis than its result.
    owner: Any = state.moments or state
    if preview := state.preview or (state.moments and state.moments.join_previews()):
        x, y = (
            owner.metadata.transform.from_unit(preview.points[:, 0]),
            preview.points[:, 1:],
        )
        label = "data" if preview.stride == 1 else f"1 in {preview.stride:,} rows"
        rows = np.ones(len(x), bool) if outliers is None else ~outliers
        _scatter(ax, x[rows].repeat(y.shape[1]), y[rows].ravel(), label=label)
        if not rows.all():
            _scatter(
                ax,
                x[~rows],
                y[~rows, 0],
                label="outliers",
                color="C3",
                marker="x",
                linewidth=1,
            )
        # A skewed design needs more points in its bulk.
        unit = (
            np.sort(np.r_[unit, transform.to_unit(x)])
            if getattr(curve, "transport", None)
            else unit
        )
    grid = transform.from_unit(unit)
    unit = transform.to_unit(grid)
    means = curve.compute_mean(unit)
    names = state.metadata.y_labels or [f"column {j}" for j in range(means.shape[1])]
    labels = (
        ["fit"] if means.shape[1] == 1 else [name.replace("$", r"\$") for name in names]
    )
    lines = [
        ax.plot(grid, mean, **{"label": label} | keywords)[0]
        for mean, label in zip(means.T, labels, strict=True)
    ]
    if multiplier is not None:
        lower, upper = (
            curve.compute_limit(unit, 0, z) for z in (-multiplier, multiplier)
        )
        for j, line in enumerate(lines):
            style = {"color": line.get_color(), "alpha": 0.25, "lw": 0}
            ax.fill_between(
                grid, lower[:, j], upper[:, j], label=None if j else band_label, **style
            )
    for axis, text in zip(
        (ax.xaxis, ax.yaxis), state.metadata.axis_labels, strict=True
    ):
        _label_axis(axis, text)
    ax.legend()
    return ax


def _compute_residuals(
    result: SmootherResult, moments: SampleMoments
) -> tuple[NDArray[Any], Array]:
    """Return ascending x, and the residuals there over the noise's standard deviation."""
    assert moments.preview is not None
    if moments.groups is None:
        unit, y = moments.preview.points[moments.preview.points[:, 0].argsort()].T
        weights = np.ones(len(y))
    else:
        groups = merge_ties(moments.groups)
        unit, y, weights = groups.x, groups.y + moments.y_offset, groups.weights
    x = _convert_x(moments, unit)
    unit = result.interval.to_unit(x)
    residuals = (y - result.compute_mean(unit)[:, 0]) * np.sqrt(weights)
    stds = result.compute_noise_std(unit)[:, 0]
    return x, residuals / np.where(stds, stds, 1)


def plot_residuals(
    axes: Any, result: SmootherResult, moments: SampleMoments, keywords: dict[str, Any]
) -> Any:
    """Draw the residuals against x, against their law, and their autocorrelation."""
    if axes is None:
        axes = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")[1]
    if np.size(axes) != 3:
        raise ValueError(f"axes must hold 3 Matplotlib axes; got {np.size(axes)}")
    by_x, by_quantile, by_lag = np.ravel(axes)
    x, residuals = _compute_residuals(result, moments)
    noise, n = result.noise, len(x)
    _scatter(by_x, x, residuals, **keywords)
    by_x.axhline(0)
    by_x.set_ylabel("standardised residual")
    _label_axis(by_x.xaxis, moments.metadata.axis_labels[0] or "x")

    quantiles = noise.scale_ratio * stdtrit(noise.tail_dof, (np.arange(n) + 0.5) / n)
    _scatter(by_quantile, quantiles, np.sort(residuals), **keywords)
    by_quantile.axline((0, 0), slope=1)
    law = "normal" if np.isinf(noise.tail_dof) else "Student"
    by_quantile.set(xlabel=f"{law} quantile", ylabel="sorted residual")

    lags = np.arange(1, min(_MAX_LAG, n - 1) + 1)
    products = np.array([residuals[lag:] @ residuals[:-lag] for lag in lags])
    by_lag.vlines(
        lags, 0, products / (residuals @ residuals or 1), color=_GREY, label="residuals"
    )
    model = noise.correlation**lags
    (line,) = by_lag.plot(lags, model, label="noise model")
    # Bartlett's formula, at long lags.
    width = ndtri(0.975) * np.sqrt(
        (1 + noise.correlation**2) / (1 - noise.correlation**2) / n
    )
    by_lag.fill_between(
        lags, model - width, model + width, color=line.get_color(), alpha=0.2, lw=0
    )
    by_lag.set(xlabel="lag", ylabel="autocorrelation", xticks=lags[4::5])
    by_lag.legend(loc="upper right")
    return axes
