"""All that an estimator holds besides its parameters."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..data.sample import InputMetadata
from ..data.summary import Preview, SampleMoments
from .curve import FittedCurve, Tuning


@dataclass(frozen=True)
class FitState:
    """A `result`, the form of its input, and any `moments` to which more data can be added.

    After ``partial_fit``, the result is None until it is first used. `x_range` is the part
    of the mapped axis that the fit describes. The `preview` is for plots, and is not stored.
    """

    metadata: InputMetadata
    result: Any
    moments: SampleMoments | None = None
    x_range: tuple[float, float] = (-1, 1)
    tuning: Tuning | None = None
    preview: Preview | None = field(default=None, metadata={"is_transient": True})

    @cached_property
    def curve(self) -> FittedCurve:
        return FittedCurve(
            self.result, self.metadata.transform, self.x_range, self.tuning
        )
