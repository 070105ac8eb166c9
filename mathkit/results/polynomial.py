"""A fitted least-squares polynomial, however its degree and its rows were chosen."""

__lazy_modules__ = ["flint"]

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.polynomial import Polynomial

from ..data.transforms import Interval
from ..data.transport import Transport
from ..numerics.arguments import Array, Indices, Mask
from ..numerics.basis import JacobiBasis
from ..numerics.jacobi import jacobi_recurrence
from ..numerics.linalg import solve_triangle


@dataclass(frozen=True)
class PolynomialResult:
    """The fit of each response at its own degree, after `y_offset` was subtracted.

    `inverse` is that of R in the QR factorisation of the weighted design matrix.
    Predictions are clipped to the `bounds`. The degree was one of `candidate_count`.
    With `max_leverages`, a row for each degree, the fit is damped as in `damp_increments`.
    """

    basis: JacobiBasis
    inverse: Array
    coefficients: Array
    y_offset: Array
    degrees: Indices
    rss: Array
    observation_count: float
    known_sigma: float | None
    transport: Transport | None = None
    bounds: tuple[float, float] | None = None
    candidate_count: int = 1
    max_leverages: Array | None = None

    @property
    def calls_user_code(self) -> bool:
        return self.transport is not None and self.transport.name == "cdf"

    @property
    def series_degree(self) -> int | None:
        return None if self.transport else self.degree

    @property
    def degree(self) -> int:
        return int(self.degrees.max())

    @property
    def dof(self) -> Indices:
        return self.sizes

    @property
    def residual_dof(self) -> Array:
        return (np.inf if self.known_sigma else self.observation_count) - self.sizes

    @property
    def without_offset(self) -> Self:
        bounds = self.bounds and tuple(end - self.y_offset for end in self.bounds)
        return replace(self, y_offset=np.zeros_like(self.y_offset), bounds=bounds)  # type: ignore[arg-type]

    @property
    def sizes(self) -> Indices:
        """The number of coefficients of each response."""
        return self.basis.sizes[self.degrees]

    @property
    def sigma(self) -> Array:
        """The standard deviation of the noise; infinite if the fit interpolates."""
        if self.known_sigma is not None:
            return np.full(len(self.rss), self.known_sigma)
        dof = self.observation_count - self.sizes
        return np.where(dof > 0.5, np.sqrt(self.rss / np.maximum(dof, 0.5)), np.inf)

    @cached_property
    def extreme_eigenvalues(self) -> Array:
        """The least and the greatest eigenvalue of the Gram matrix over n, by response."""
        sizes, columns = np.unique(self.sizes, return_inverse=True)
        ends = [np.linalg.svdvals(self.inverse[:m, :m])[[0, -1]] for m in sizes]
        return 1 / (self.observation_count * np.square(ends)[columns].T)

    def compute_mean(self, x: Array) -> Array:
        x = self.transport(x) if self.transport else x
        if self.max_leverages is None:
            values = self.basis.evaluate(self.coefficients, x)
        else:
            values = self.basis.map_blocks(self._evaluate_damped, x)
        values += self.y_offset
        return values.clip(*self.bounds) if self.bounds else values

    def _evaluate_damped(self, matrix: Array) -> Array:
        assert self.max_leverages is not None
        z = solve_triangle(self.inverse, self.coefficients)
        increments, leverages = split_by_degree(
            matrix @ self.inverse, z, self.basis.sizes
        )
        return damp_increments(increments, leverages, self.max_leverages).sum(axis=0)

    def compute_leverage(self, x: Array) -> Array:
        """Return the variance at `x` for unit noise, with a column for each response."""
        x = self.transport(x) if self.transport else x
        sizes, columns = np.unique(self.sizes, return_inverse=True)
        variances = [self.basis.sum_squares(self.inverse[:, :m], x) for m in sizes]
        return np.array(variances)[columns].T

    def compute_std(self, x: Array) -> Array:
        return np.sqrt(self.compute_leverage(x)) * self.sigma

    def compute_root(self, x: Array, response: int) -> Array:
        root = self.sigma[response] * self.inverse[:, : self.sizes[response]]
        return self.basis.evaluate(root, self.transport(x) if self.transport else x)

    def convert_to_monomials(self, interval: Interval) -> list[Polynomial]:
        """Expand each response's fit in powers of the user's x, in rational arithmetic."""
        basis = self.basis
        center = _make_rational(interval.exact_center)
        unit = fmpq_poly([-center, 1]) / _make_rational(interval.half_width)
        d, t = jacobi_recurrence(basis.size - 1, basis.alpha, basis.beta)
        rows = [fmpq_poly([0]), fmpq_poly([1])]
        for k in range(basis.size - 1):
            row = (unit - _make_rational(d[k])) * rows[-1]
            row -= _make_rational(t[k]) * rows[-2]
            rows.append(row * _make_rational(1 / t[k + 1]))
        polynomials = []
        for j, size in enumerate(self.sizes):
            total = fmpq_poly([_make_rational(self.y_offset[j])])
            for coefficient, row in zip(self.coefficients[:, j], rows[1:], strict=True):
                total += _make_rational(coefficient) * row
            powers = [int(total[k].p) / int(total[k].q) for k in range(size)]
            polynomials.append(Polynomial(powers))
        return polynomials


def split_by_degree(q: Array, z: Array, sizes: Indices) -> tuple[Array, Array]:
    """Return what each degree adds to the fit, and the leverage at each degree.

    The columns of `q` are orthonormal on the sample, and `z` holds their coefficients.
    """
    blocks = list(map(slice, [0, *sizes], sizes))
    leverages = np.cumsum([np.vecdot(q[:, b], q[:, b]) for b in blocks], axis=0)
    return np.array([q[:, b] @ z[b] for b in blocks]), leverages


def damp_increments(increments: Array, leverages: Array, max_leverages: Array) -> Array:
    """Shrink what a degree above 1 adds, at the points where its leverage is past its limit.

    Far from the data, the fit so returns to the linear one.
    """
    factors = np.minimum(max_leverages[:, None] / leverages[..., None], 1)
    factors[:2] = 1
    return increments * factors


def _make_rational(value: float | Fraction) -> fmpq:
    return fmpq(*Fraction(value).as_integer_ratio())


@dataclass(frozen=True, kw_only=True)
class RobustResult(PolynomialResult):
    """A fit to the rows of `inlier_mask`. A dropped row is not among the `outliers`."""

    scale: float
    inlier_mask: Mask
    outliers: Indices
