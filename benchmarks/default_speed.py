"""Each estimator with no arguments, beside its fastest self-tuning peer.

mathkit is timed for the fit and the prediction; mgcv and gamrs for the fit alone.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

import mathkit as mk

from . import peers
from .defaults import ESTIMATORS
from .harness import Case, PeerGroup, Timing, measure_times
from .samples import CurveSample, draw_curve_sample
from .smoother import BAM, NOISE_STD, check_errors

CURVE = "sinc"
ROW_COUNTS = (10**4, 10**6)
OUTLIER_FRACTION = 0.05


def measure_python_peer(
    predict: Callable,
    x: np.ndarray,
    y: np.ndarray,
    grid: np.ndarray,
    min_seconds: float,
) -> Timing:
    (timing,) = measure_times(partial(predict, x, y, grid), min_seconds=min_seconds)
    return timing


LEAST_SQUARES_PEERS = {
    BAM: partial(peers.measure_mgcv, "bam"),
    "gamrs": peers.measure_gamrs,
    "`RidgeCV` on splines": partial(measure_python_peer, peers.predict_spline_ridge),
    "`RidgeCV` on `legvander`": partial(
        measure_python_peer, peers.predict_legendre_ridge
    ),
}
ROBUST_PEERS = {
    f"{BAM}, scaled t": partial(peers.measure_mgcv, "bam_scat"),
    "gamrs, scaled t": partial(peers.measure_gamrs, family="scat"),
}


def add_outliers(sample: CurveSample) -> CurveSample:
    """Contaminate y. On Gaussian noise the peers' t parameter has no finite optimum."""
    n = len(sample.y)
    rng = np.random.default_rng(n)
    is_outlier = rng.random(n) < OUTLIER_FRACTION
    return sample._replace(y=sample.y + is_outlier * rng.normal(0, 10 * NOISE_STD, n))


def make_peer_group(measures: dict[str, Callable], sample: CurveSample) -> PeerGroup:
    """Bind each peer to `sample`, with a cache, so that rows share one measurement."""
    x, y, grid, _ = sample
    return PeerGroup(
        {
            name: cache(partial(measure, x, y, grid))
            for name, measure in measures.items()
        }
    )


def make_case(
    estimator: type, label: str, sample: CurveSample, group: PeerGroup
) -> Case:
    x, y, grid, _ = sample
    return Case(
        f"`{estimator.__name__}()`, {label}, n = {len(x):,}",
        lambda: estimator().fit(x, y).predict(grid),
        "the fastest peer",
        group,
        partial(check_errors, sample),
    )


def generate_cases() -> Iterator[Case]:
    for n in ROW_COUNTS:
        sample = draw_curve_sample(CURVE, NOISE_STD, n, run=0)
        group = make_peer_group(LEAST_SQUARES_PEERS, sample)
        for estimator in ESTIMATORS:
            if estimator is not mk.RobustRegression:
                yield make_case(estimator, CURVE, sample, group)
        sample = add_outliers(sample)
        yield make_case(
            mk.RobustRegression,
            f"{CURVE}, {OUTLIER_FRACTION:.0%} outliers",
            sample,
            make_peer_group(ROBUST_PEERS, sample),
        )
