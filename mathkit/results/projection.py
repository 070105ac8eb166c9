"""A fitted projection estimator."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..numerics.arguments import Array
from ..numerics.kernels import Kernel


@dataclass(frozen=True)
class ProjectionResult:
    """A line, plus a sum of kernels held as the Chebyshev `moments` of its coefficients.

    The errors come from the `pilot`, a least-squares fit to the same sample. The projection
    differs from that by a known amount, which is added to the pilot's error in quadrature.
    """

    kernel: Kernel
    moments: Array
    intercept: Array
    slope: Array | None = None
    pilot: Any = None
    calls_user_code = False
    transport = None

    @property
    def degree(self) -> int:
        return max(self.kernel.degree, self.slope is not None)

    series_degree = degree

    @property
    def dof(self) -> Array:
        return np.full(len(self.intercept), self.kernel.trace)

    @property
    def sigma(self) -> Array:
        return self.pilot.sigma

    @property
    def observation_count(self) -> float:
        return self.pilot.observation_count

    @property
    def residual_dof(self) -> Array:
        return self.pilot.residual_dof

    @property
    def without_offset(self) -> Self:
        return replace(self, intercept=np.zeros_like(self.intercept))

    def compute_mean(self, x: Array) -> Array:
        values = self.kernel.evaluate_sum(self.moments, x) + self.intercept
        return values if self.slope is None else values + np.outer(x, self.slope)

    def _compute_difference(self, x: Array) -> Array:
        centered = replace(self, intercept=self.intercept - self.pilot.y_offset)
        return centered.compute_mean(x) - self.pilot.without_offset.compute_mean(x)

    def compute_std(self, x: Array) -> Array:
        return np.hypot(self.pilot.compute_std(x), self._compute_difference(x))

    def compute_root(self, x: Array, response: int) -> Array:
        difference = self._compute_difference(x)[:, [response]]
        return np.hstack([self.pilot.compute_root(x, response), difference])
