"""A fitted ridge estimator."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..data.transport import Transport
from ..numerics import ridge_systems
from ..numerics.arguments import Array
from ..numerics.ridge_systems import GramSystem, RidgePath, RidgeSystem

# The resolution at which such a fit is differentiated and drawn.
_CUSTOM_KERNEL_DEGREE = 100


@dataclass(frozen=True)
class RidgeResult:
    """The solution of a `system`, with one of the `penalties` for each response.

    Whatever needs the system's spectrum is computed on first use: for one given penalty,
    it costs ten times the fit.
    """

    system: RidgeSystem
    penalties: Array
    coefficients: Array
    intercept: Array
    known_sigma: float | None
    transport: Transport | None = None

    @property
    def calls_user_code(self) -> bool:
        return isinstance(self.system, GramSystem)

    @property
    def series_degree(self) -> int | None:
        return None if self.transport else getattr(self.system.kernel, "degree", None)

    @property
    def degree(self) -> int:
        return getattr(self.system.kernel, "degree", _CUSTOM_KERNEL_DEGREE)

    @property
    def dof(self) -> Array:
        return self.path.dof

    @property
    def observation_count(self) -> float:
        return self.system.weight_sum

    @property
    def residual_dof(self) -> Array:
        return (np.inf if self.known_sigma else self.observation_count) - self.dof

    @property
    def without_offset(self) -> Self:
        return replace(self, intercept=np.zeros_like(self.intercept))

    @cached_property
    def path(self) -> RidgePath:
        return ridge_systems.compute_ridge_path(self.system, self.penalties)

    @property
    def sigma(self) -> Array:
        """The standard deviation of the noise; infinite if the fit interpolates."""
        if self.known_sigma is not None:
            return np.full(len(self.penalties), self.known_sigma)
        gcv = self.path.gcv.diagonal()
        residual_fraction = 1 - self.path.dof / self.system.weight_sum
        return np.sqrt(gcv * np.where(np.isinf(gcv), 1, residual_fraction))

    def compute_mean(self, x: Array) -> Array:
        x = self.transport(x) if self.transport else x
        return self.system.evaluate(self.coefficients, x) + self.intercept

    def compute_root(self, x: Array, response: int) -> Array:
        system, (s, vectors, _) = self.system, self.system.spectrum
        p = system.weight_sum * self.penalties[response]
        x = self.transport(x) if self.transport else x
        root = system.compute_root(vectors / np.sqrt(s + p), p, x)
        level = np.full((len(x), 1), np.sqrt(system.has_intercept / system.weight_sum))
        return self.sigma[response] * np.hstack([level, root])

    def compute_std(self, x: Array) -> Array:
        system = self.system
        x = self.transport(x) if self.transport else x
        s, vectors, _ = system.spectrum
        distinct, columns = np.unique(self.penalties, return_inverse=True)
        variances = [
            system.compute_variance(vectors / np.sqrt(s + p), p, x)
            for p in system.weight_sum * distinct
        ]
        table = np.column_stack([variances[j] for j in columns])
        table += system.has_intercept / system.weight_sum
        return np.sqrt(table, out=table) * self.sigma
