"""A local search over bandwidths."""

from collections.abc import Callable

import numpy as np

_MIN_EXPONENT = -1  # of the bandwidth: a smaller one adds nothing to a low polynomial
_OCTAVE_PENALTY = 0.05  # in log risk: of two bandwidths that nearly tie, the lower wins


def minimize_over_bandwidths[T](
    evaluate: Callable[[float], tuple[float, T]], start: float, highest: float
) -> tuple[float, T]:
    """Return the least score and its candidate, walking downhill from the bandwidth `start`.

    The steps are octaves, and then half an octave. So few bandwidths ever occur that their
    features stay in the cache.
    """
    top = np.floor(2 * np.log2(highest)) / 2
    best = float(min(np.ceil(np.log2(max(start, 1))), top))
    tried = {best: evaluate(2**best)}

    def find_best(step: float) -> float:
        for exponent in {
            max(best - step, _MIN_EXPONENT),
            min(best + step, top),
        } - tried.keys():
            tried[exponent] = evaluate(2**exponent)
        return min(sorted(tried), key=lambda k: tried[k][0] + _OCTAVE_PENALTY * k)

    while (better := find_best(1)) != best:
        best = better
    return tried[find_best(0.5)]
