"""The smoother beside other self-tuning smoothers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from pygam import LinearGAM

import mathkit as mk

from . import peers
from .harness import Case, ExternalPeer, require_agreement
from .samples import (
    CurveSample,
    draw_ar1_sample,
    draw_curve_sample,
    draw_poisson_sample,
)

NOISE_STD = 0.25
BAM = "mgcv's `bam`"


def check_errors(sample: CurveSample, mean: np.ndarray, peer_mean: np.ndarray) -> None:
    """Require both fits to be near the true curve. The methods differ, so the fits do."""
    errors = np.array([mean, peer_mean]) - sample.true_mean
    # The peers' fixed bases cannot resolve a rough curve, so their limit is higher.
    limits = [NOISE_STD, 2 * NOISE_STD]
    np.testing.assert_array_less(np.sqrt(np.mean(errors**2, axis=1)), limits)


def make_external_case(
    label: str, sample: CurveSample, peer_name: str, measure: Callable
) -> Case:
    x, y, grid, _ = sample
    return Case(
        f"Fit, {label}, n = {len(x):,}",
        lambda: mk.smooth(x, y),
        peer_name,
        ExternalPeer(partial(measure, x, y, grid)),
        lambda fit, peer_mean: check_errors(sample, fit.predict(grid), peer_mean),
    )


def make_python_case(curve: str, n: int, peer_name: str, predict: Callable) -> Case:
    x, y, grid, _ = sample = draw_curve_sample(curve, NOISE_STD, n, run=0)
    return Case(
        f"Fit and predict, {curve}, n = {n:,}",
        lambda: mk.smooth(x, y).predict(grid),
        peer_name,
        partial(predict, x, y, grid),
        partial(check_errors, sample),
    )


def make_band_case(point_count: int) -> Case:
    x, y, *_ = draw_curve_sample("sinc", NOISE_STD, 2000, run=0)
    fit = mk.smooth(x, y)
    peer = LinearGAM(n_splines=peers.BASIS_SIZE).fit(x[:, None], y)
    grid = np.linspace(x[0], x[-1], point_count)
    return Case(
        f"Band at {point_count:,} points",
        lambda: fit.band(grid),
        "pyGAM's `confidence_intervals`",
        lambda: peer.confidence_intervals(grid).T,
        require_agreement(0.1),  # two estimates of one curve
    )


def generate_cases() -> Iterator[Case]:
    measure_bam = partial(peers.measure_mgcv, "bam")
    for n in (400, 10**4, 10**6):
        sample = draw_curve_sample("sinc", NOISE_STD, n, run=0)
        yield make_external_case("sinc", sample, BAM, measure_bam)
        yield make_external_case("sinc", sample, "gamrs", peers.measure_gamrs)
    for n in (10**4, 10**6):
        sample = draw_curve_sample("step", NOISE_STD, n, run=0)
        yield make_external_case("step", sample, BAM, measure_bam)
    yield make_external_case(
        "sinc, Poisson",
        draw_poisson_sample("sinc", 10**6),
        BAM,
        partial(peers.measure_mgcv, "bam_poisson"),
    )
    # On sinc, gamm converges to a fit that misses the curve and fails the output check.
    for n in (400, 2000):
        yield make_external_case(
            "Runge, AR(1) noise",
            draw_ar1_sample("Runge", NOISE_STD, n),
            "mgcv's `gamm`",
            partial(peers.measure_mgcv, "gamm_ar1"),
        )
    yield make_python_case(
        "sinc", 100, "`GaussianProcessRegressor`", peers.predict_gaussian_process
    )
    yield make_python_case("g^1", 10**4, "pyGAM's `gridsearch`", peers.predict_pygam)
    yield make_band_case(10**6)
