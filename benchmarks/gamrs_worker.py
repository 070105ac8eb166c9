"""Time gamrs on Python 3.14. Usage: gamrs_worker.py INPUT.npz OUTPUT.npz"""

import sys
import time

import numpy as np
from gamrs import CrTerm, Gam


def main(input_path: str, output_path: str) -> None:
    job = dict(np.load(input_path))
    measurements = []
    # Which method is faster depends on n, and the peer is given the faster.
    methods = ["REML", "fREML"]
    if job["family"] == "scat" and len(job["x"]) >= 10**6:
        methods.remove("REML")  # it takes minutes there, and fREML takes seconds
    for method in methods:
        durations = []
        while not durations or sum(durations) < job["min_seconds"]:
            start = time.process_time()
            model = Gam(
                terms=[CrTerm(0, k=int(job["k"]))],
                family=str(job["family"]),
                method=method,
            )
            model.fit(job["x"][:, None], job["y"])
            durations.append(time.process_time() - start)
        measurements.append((min(durations), model))
    seconds, model = min(measurements, key=lambda measurement: measurement[0])
    np.savez(output_path, seconds=seconds, mean=model.predict(job["grid"][:, None]))


if __name__ == "__main__":
    main(*sys.argv[1:])
