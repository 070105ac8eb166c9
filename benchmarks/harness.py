"""Time one job in mathkit and in a peer, and check their outputs."""

import os
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Memory

ROOT = Path(__file__).resolve().parents[1]
PEER_DIRECTORY = ROOT / ".peers"
CACHE = Memory(ROOT / "_build/accuracy", verbose=0)
SINGLE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL", "RAYON")
}
MIN_SECONDS = 0.5
TABLE_HEADER = (
    "| Job | mathkit (ms) | Peak (MB) | Peer | Peer (ms) | Speed-up |\n"
    "|---|--:|--:|---|--:|--:|"
)

type OutputCheck = Callable[[Any, Any], None]


class PeerUnavailableError(RuntimeError):
    """An optional peer is not installed."""


class Timing(NamedTuple):
    seconds: float
    output: Any


@dataclass(frozen=True)
class ExternalPeer:
    """A peer that times itself in another interpreter, so that start-up is excluded."""

    measure: Callable[[float], Timing]  # takes min_seconds


@dataclass(frozen=True)
class PeerGroup:
    """Several peers, by name, of which a row reports the fastest."""

    measures: dict[str, Callable[[float], Timing]]  # each takes min_seconds


def require_agreement(tolerance: float) -> OutputCheck:
    """Return a check that two outputs agree, relative to the peer's largest value."""

    def check_outputs(actual: Any, expected: Any) -> None:
        atol = tolerance * np.abs(expected).max()
        np.testing.assert_allclose(actual, expected, rtol=0, atol=atol, equal_nan=False)

    return check_outputs


@dataclass(frozen=True)
class Case:
    """One row of a table. `check_outputs` takes mathkit's output and the peer's."""

    job: str
    run_mathkit: Callable[[], Any]
    peer_name: str
    run_peer: Callable[[], Any] | ExternalPeer | PeerGroup
    check_outputs: OutputCheck | None = require_agreement(1e-8)


def _get_processor_time() -> float:
    """Return processor seconds, including children. Machine load affects it little."""
    usage = os.times()
    return time.process_time() + usage.children_user + usage.children_system


def _time_calls(function: Callable[[], Any], call_count: int) -> Timing:
    start = _get_processor_time()
    for _ in range(call_count):
        output = function()
    return Timing((_get_processor_time() - start) / call_count, output)


def measure_times(
    *functions: Callable[[], Any], min_seconds: float = MIN_SECONDS
) -> list[Timing]:
    """Return the minimum time and the first output of each function.

    Calls are interleaved, so that machine load affects all functions alike, until each
    has run for `min_seconds`. Fast calls are batched to amortise the timer's overhead.
    """
    timings = [_time_calls(function, 1) for function in functions]
    minima = [timing.seconds for timing in timings]
    # The first call may import modules, so it does not count toward min_seconds.
    totals = [0.0] * len(functions)
    while min(totals) < min_seconds:
        for index, function in enumerate(functions):
            if totals[index] < min_seconds:
                call_count = 1 + int(5e-3 / max(minima[index], 1e-6))
                seconds = _time_calls(function, call_count).seconds
                minima[index] = min(minima[index], seconds)
                totals[index] += seconds * call_count
    return [
        Timing(seconds, timing.output)
        for seconds, timing in zip(minima, timings, strict=True)
    ]


def measure_peak_megabytes(function: Callable[[], Any]) -> float:
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def select_fastest_peer(case: Case, min_seconds: float) -> Case:
    """Return `case` with a PeerGroup replaced by its fastest installed member."""
    if not isinstance(case.run_peer, PeerGroup):
        return case
    timings = {}
    missing_names = []
    for name, measure in case.run_peer.measures.items():
        try:
            timings[name] = measure(min_seconds)
        except PeerUnavailableError:
            missing_names.append(name)
    missing_text = f"not installed: {', '.join(missing_names)}"
    if not timings:
        raise PeerUnavailableError(f"{missing_text}; run `make peers`")
    fastest = min(timings, key=lambda name: timings[name].seconds)
    return replace(
        case,
        peer_name=f"{fastest} ({missing_text})" if missing_names else fastest,
        run_peer=ExternalPeer(lambda _: timings[fastest]),
    )


def measure_case(case: Case, min_seconds: float) -> tuple[float, float]:
    """Return mathkit's and the peer's seconds, after checking their outputs."""
    if isinstance(case.run_peer, ExternalPeer):
        peer = case.run_peer.measure(min_seconds)
        (mathkit,) = measure_times(case.run_mathkit, min_seconds=min_seconds)
    else:
        mathkit, peer = measure_times(
            case.run_mathkit, case.run_peer, min_seconds=min_seconds
        )
    if case.check_outputs:
        try:
            case.check_outputs(mathkit.output, peer.output)
        except AssertionError as error:
            error.add_note(f"Job: {case.job}. Peer: {case.peer_name}.")
            raise
    return mathkit.seconds, peer.seconds


def is_loss(speedup: float) -> bool:
    return speedup < 0.995  # larger values round to 1.00


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def format_row(
    case: Case, seconds: float, peer_seconds: float, peak_megabytes: float
) -> str:
    """Return a row of the Markdown table, with a loss in bold."""
    speedup = peer_seconds / seconds
    speedup_text = f"{format_number(speedup)}x"
    cells = [
        case.job,
        format_number(1e3 * seconds),
        format_number(peak_megabytes),
        case.peer_name,
        format_number(1e3 * peer_seconds),
        f"**{speedup_text}**" if is_loss(speedup) else speedup_text,
    ]
    return f"| {' | '.join(cells)} |"
