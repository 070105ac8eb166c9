"""Print the speed tables of chapters/benchmarks.md."""

import argparse
import platform

import numpy as np
from threadpoolctl import threadpool_limits

import mathkit as mk

from . import default_speed, estimators, harness, numerics, smoother

TABLES = {
    "smoother": ("The smoother", smoother.generate_cases),
    "defaults": ("The other defaults", default_speed.generate_cases),
    "large": ("Large fits", estimators.generate_large_cases),
    "small": ("Small fits", estimators.generate_small_cases),
    "numerics": ("Functions and the import", numerics.generate_cases),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(TABLES), help="default: all")
    parser.add_argument(
        "--check", action="store_true", help="run each row once and check its outputs"
    )
    arguments = parser.parse_args()
    min_seconds = 0 if arguments.check else harness.MIN_SECONDS

    print(
        f"mathkit {mk.__version__}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, one thread"
    )
    speedups = []
    for name in arguments.tables or TABLES:
        title, generate_cases = TABLES[name]
        print(f"\n### {title}\n")
        if not arguments.check:
            print(harness.TABLE_HEADER)
        skip_messages = []
        for case in generate_cases():
            try:
                with threadpool_limits(1):
                    case = harness.select_fastest_peer(case, min_seconds)
                    seconds, peer_seconds = harness.measure_case(case, min_seconds)
            except harness.PeerUnavailableError as error:
                skip_messages.append(f"Skipped {case.job}: {error}")
                continue
            if arguments.check:
                print(f"passed: {case.job}; {case.peer_name}", flush=True)
                continue
            with threadpool_limits(1):
                peak = harness.measure_peak_megabytes(case.run_mathkit)
            print(harness.format_row(case, seconds, peer_seconds, peak), flush=True)
            speedups.append(peer_seconds / seconds)
        if skip_messages:
            print("", *skip_messages, sep="\n")
    if speedups:
        print(
            f"\nOf {len(speedups)} rows, mathkit is at least twice as fast in "
            f"{sum(speedup >= 2 for speedup in speedups)}, and loses the "
            f"{sum(map(harness.is_loss, speedups))} in bold."
        )


if __name__ == "__main__":
    main()
