"""The smoother's posterior: a curve on [-1, 1] with its covariance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.chebyshev import chebder
from scipy.optimize import brentq
from scipy.special import ndtr

from ..data.transforms import DerivativeTerms
from ..numerics.arguments import Array
from ..numerics.chebyshev import chebyshev_nodes, sum_series, sum_squared_series
from ..numerics.chunks import make_chunk_slices
from ..numerics.harmonics import Harmonics
from ..numerics.priors import convert_cosines

_TANGENT_LENGTH = 0.7  # over the dof: about a third of the shortest resolved feature
_BLOCK_ROWS = 2048  # bounds the table of the covariance root at the points
_MIN_PATH_DEGREE = 1  # a constant needs nodes too
_MAX_PATH_DEGREE = 2000  # bounds the table of the path
_NODES_PER_DEGREE = 4  # enough for chords to measure the length of the path to 1%


def _differentiate(series: Array, order: int) -> Array:
    return np.asarray(chebder(series, order), float)


@dataclass(frozen=True)
class PosteriorCurve:
    """A trend with this Chebyshev `series`, plus `y_offset`, plus any `harmonics`.

    The variance is a sum of squared functions: the columns of `series_roots`, and those of
    `cosine_roots`, whose trends are in the smaller basis of cosines. The first rows of each
    belong to the harmonics. Terms that the fit left out add `unresolved_variance`. Beyond
    [-1, 1] the trend leaves along its tangent and levels off, and its variance grows.
    """

    series: Array
    series_roots: tuple[Array, ...]
    cosine_roots: tuple[Array, ...]
    unresolved_variance: float
    y_offset: float
    y_scale: float
    dof: float  # of the trend
    harmonics: Harmonics | None
    periodic_coefficients: Array

    @property
    def degree(self) -> int:
        """About the degree of a polynomial that follows the whole curve."""
        frequency = 0 if self.harmonics is None else self.harmonics.frequencies.max()
        return max(len(self.series) - 1, int(frequency))

    @cached_property
    def covariance_root(self) -> tuple[Array, Array]:
        """Coefficients of the harmonics and of the series, whose squares sum to the variance."""
        size, count = len(self.series), len(self.periodic_coefficients)
        trends = [
            np.pad(root[count:], ((0, count + size - len(root)), (0, 0)))
            for root in self.series_roots
        ]
        trends += [
            convert_cosines(root[count:], size - 1) for root in self.cosine_roots
        ]
        roots = self.series_roots + self.cosine_roots
        return np.hstack([root[:count] for root in roots]), np.hstack(trends)

    def compute_derivative(self, x: Array, order: int) -> Array:
        edge = x.clip(-1, 1)
        values = sum_series(_differentiate(self.series, order), edge)
        if (outside := x != edge).any():
            length = _TANGENT_LENGTH / self.dof
            bend = Polynomial([0, 1])
            for _ in range(order):  # derivatives of tanh are polynomials in tanh
                bend = bend.deriv() * Polynomial([1, 0, -1]) / length
            slopes = sum_series(chebder(self.series), edge[outside])
            extension = slopes * length * bend(np.tanh((x - edge)[outside] / length))
            values[outside] = extension + (0 if order else values[outside])
        if self.harmonics is not None:
            values += self.harmonics.evaluate(x, order) @ self.periodic_coefficients
        return values if order else values + self.y_offset

    def evaluate_root(self, x: Array, terms: DerivativeTerms) -> Array:
        periodic_root, root = self.covariance_root
        path = np.zeros((len(x), root.shape[1]))
        for order, multiplier in terms.items():
            values = sum_series(_differentiate(root, order), x.clip(-1, 1))
            if self.harmonics is not None:
                values += self.harmonics.evaluate(x, order) @ periodic_root
            path += np.reshape(multiplier, (-1, 1)) * values
        return path

    def compute_std(self, x: Array, terms: DerivativeTerms) -> Array:
        """Return the posterior standard deviation of a combination of derivatives."""
        edge = x.clip(-1, 1)
        order = max(terms)
        terms = {j: np.broadcast_to(c, len(x)) for j, c in terms.items()}
        if len(terms) == 1 and self.harmonics is None:
            root = _differentiate(self.covariance_root[1], order)
            variance = terms[order] ** 2 * sum_squared_series(root, edge)
        else:
            variance = np.empty(len(x))
            for rows in make_chunk_slices(len(x), _BLOCK_ROWS):
                path = self.evaluate_root(
                    x[rows], {j: c[rows] for j, c in terms.items()}
                )
                variance[rows] = np.vecdot(path, path)
        if not order:
            variance += terms[0] ** 2 * self.unresolved_variance
        if (x != edge).any():
            size = (
                np.sum(chebder(self.series, order) ** 2) if order else self.y_scale**2
            )
            distance = np.abs(x - edge) * self.dof / 2
            variance += (
                terms[order] ** 2 * size * distance * (distance / (1 + distance))
            )
        return np.sqrt(variance)

    def compute_simultaneous_multiplier(
        self, level: float, get_terms: Callable[[Array], DerivativeTerms]
    ) -> float:
        """Return how many standard deviations contain the whole curve on [-1, 1]."""
        if self.degree > _MAX_PATH_DEGREE:  # the speed is at most the highest frequency
            return _solve_rice_formula(2 * self.degree, level)
        nodes = chebyshev_nodes(count_path_nodes(self.degree))
        return compute_rice_multiplier(
            self.evaluate_root(nodes, get_terms(nodes)), level
        )


def count_path_nodes(degree: int) -> int:
    return _NODES_PER_DEGREE * int(np.clip(degree, _MIN_PATH_DEGREE, _MAX_PATH_DEGREE))


def compute_rice_multiplier(root: Array, level: float) -> float:
    """Return the multiplier of a simultaneous band, from the covariance root along x."""
    path = root / np.linalg.norm(root, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    return _solve_rice_formula(
        np.linalg.norm(np.diff(path, axis=0), axis=1).sum(), level
    )


def _solve_rice_formula(length: float, level: float) -> float:
    """Return z such that a standardised Gaussian process stays in [-z, z].

    It leaves with probability at most 2 (1 - Phi(z)) + length exp(-z^2 / 2) / pi, where
    `length` is that of its path on the unit sphere.
    """

    def compute_excess(z: float) -> float:
        return 2 * ndtr(-z) + length / np.pi * np.exp(-z * z / 2) - (1 - level)

    return float(brentq(compute_excess, 0, 40))
