r"""The linear system of ridge regression, in its primal and its dual form.

Let :math:`\Phi` be the matrix of features, :math:`\Phi^\top\Phi = V \mathrm{diag}(s) V^\top`
and :math:`b = V^\top \Phi^\top y`. With :math:`p = n\lambda`, the coefficients are
:math:`V (b / (s + p))`, and

.. math::

    \mathrm{dof} = \sum_j \frac{s_j}{s_j + p}, \qquad
    \mathrm{RSS} = |y|^2 - \sum_j b_j^2 \frac{s_j + 2p}{(s_j + p)^2}.

So one eigendecomposition serves every penalty. The Gram matrix :math:`\Phi\Phi^\top` has
the same nonzero eigenvalues. An unpenalised intercept amounts to centring :math:`\Phi` and y.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import kernels
from .arguments import Array, Indices
from .chebyshev import sum_series, sum_squared_series
from .chunks import make_chunk_slices
from .features import get_kernel_features
from .kernels import Kernel, KernelFunction, LegendreKernel, compute_series_limit
from .linalg import NormalEquations, sum_column_products, weight_rows
from .moments import Moments, build_gram

_BLOCK_ROWS = 256  # bounds the kernel values that prediction holds at a time
_PROBE_COUNT = 256  # points at which a variance is averaged over the domain
_RSS_ROUNDING = 1e-14  # the fraction of the sum of squares lost to cancellation
_FEATURE_ROUNDING = 1e-13  # the relative error of K(x, x) as a sum over features
_EIGENVALUE_TOLERANCE = 1e-7  # relative to the trace; allows single precision
_MIN_RESIDUAL_FRACTION = 1e-7  # below it, 1 - dof / n is mostly rounding error


class CenteredSystem(NamedTuple):
    """The `equations` after the `column_means` and `y_mean` are subtracted.

    `kernel_scale` is the mean of K(x, x), against which a penalty is large or small.
    """

    equations: NormalEquations
    column_means: Array
    y_mean: Array
    kernel_scale: float


class Spectrum(NamedTuple):
    """The s, V and b of the formulas above."""

    eigenvalues: Array
    vectors: Array
    projections: Array


def _split_by_series(kernel: Kernel, x: Array) -> tuple[Array, list[Indices]]:
    """Return the points at which to sum a series, and blocks of the rows where it diverges."""
    limit = compute_series_limit(kernel.degree)
    outside = np.flatnonzero(np.abs(x) > limit)
    blocks = [outside[rows] for rows in make_chunk_slices(len(outside), _BLOCK_ROWS)]
    return x.clip(-limit, limit), blocks


@dataclass(frozen=True)
class FeatureSystem:
    """The primal form, for the Sinc and Legendre kernels. Its size does not depend on n."""

    kernel: Kernel
    moments: Moments
    has_intercept: bool

    @property
    def weight_sum(self) -> float:
        return self.moments.weight_sum

    @property
    def _first_feature(self) -> int:
        # The first Legendre feature is a constant, which the intercept replaces.
        return int(self.has_intercept and isinstance(self.kernel, LegendreKernel))

    @cached_property
    def centered(self) -> CenteredSystem:
        n, first = self.weight_sum, self._first_feature
        series = get_kernel_features(self.kernel).series
        raw = self.moments.build_normal_equations(series)
        means = self.has_intercept * self.moments.design[: len(series)] @ series / n
        y_mean = self.has_intercept * self.moments.response[0] / n
        equations = NormalEquations(
            (raw.gram - n * np.outer(means, means))[first:, first:],
            (raw.cross - n * np.outer(means, y_mean))[first:],
            raw.squares - n * y_mean**2,
        )
        kernel_scale = float(raw.gram.trace() / n)
        return CenteredSystem(equations, means[first:], y_mean, kernel_scale)

    @cached_property
    def spectrum(self) -> Spectrum:
        equations = self.centered.equations
        eigenvalues, vectors = np.linalg.eigh(equations.gram)
        projections = vectors.T @ equations.cross
        return Spectrum(np.maximum(eigenvalues, 0), vectors, projections)

    def to_coefficients(self, solution: Array) -> Array:
        return solution

    def compute_rss(self, p: Array, inverse: Array) -> Array:
        """Return the RSS, given a row of p and of 1 / (s + p) for each penalty."""
        explained = inverse * (1 + p * inverse) @ self.spectrum.projections**2
        rss = self.centered.equations.squares - explained
        return np.maximum(rss, _RSS_ROUNDING * self.moments.squares)

    def compute_norm_terms(self) -> Array:
        """Return e such that the fit's squared norm is the sum of e_j / (s_j + p)^2."""
        return self.spectrum.projections**2

    def compute_variance_terms(self) -> Array:
        """Return q such that the variance, averaged over the domain, sums q_j / (s_j + p)^2."""
        size = self.kernel.degree + 1
        uniform_moments = np.zeros(2 * size - 1)
        uniform_moments[::2] = 1 / (1 - np.arange(0.0, 2 * size, 2) ** 2)
        series = self._build_centered_series(self.spectrum.vectors)
        gram = build_gram(uniform_moments, size)
        return self.spectrum.eigenvalues * sum_column_products(series, gram @ series)

    def _build_series(self, coefficients: Array) -> Array:
        series = get_kernel_features(self.kernel).series
        return series[:, self._first_feature :] @ coefficients

    def _build_centered_series(self, coefficients: Array) -> Array:
        series = self._build_series(coefficients)
        series[0] -= self.centered.column_means @ coefficients
        return series

    def evaluate(self, coefficients: Array, x: Array) -> Array:
        inside, blocks = _split_by_series(self.kernel, x)
        values = sum_series(self._build_series(coefficients), inside)
        for rows in blocks:
            features = get_kernel_features(self.kernel).evaluate(x[rows])
            values[rows] = features[:, self._first_feature :] @ coefficients
        return values

    def compute_root(self, root: Array, p: float, x: Array) -> Array:
        """Return functions whose squares sum to `compute_variance` on [-1, 1]."""
        return self.evaluate(root, x) - self.centered.column_means @ root

    def compute_variance(self, root: Array, p: float, x: Array) -> Array:
        """Return the posterior variance for unit noise, given V / sqrt(s + p)."""
        inside, blocks = _split_by_series(self.kernel, x)
        values = sum_squared_series(self._build_centered_series(root), inside)
        for rows in blocks:
            features = get_kernel_features(self.kernel).evaluate(x[rows])
            centered = features[:, self._first_feature :] - self.centered.column_means
            values[rows] = np.sum((centered @ root) ** 2, axis=1)
            if p:  # functions that vanish on [-1, 1] keep their prior variance
                diagonal = self.kernel.diagonal(x[rows]) * (1 - _FEATURE_ROUNDING)
                remainder = diagonal - np.sum(features**2, axis=1)
                values[rows] += np.maximum(remainder, 0) / p
        return values


@dataclass(frozen=True)
class GramSystem:
    """The dual form, for any kernel, through the n x n Gram matrix.

    The domain is [-1, 1] in each variable if `x` `is_mapped`, and otherwise its range.
    """

    kernel: KernelFunction
    x: Array
    y: Array
    weights: Array
    has_intercept: bool
    is_mapped: bool

    @property
    def weight_sum(self) -> float:
        return float(self.weights.sum())

    @property
    def _mean_weights(self) -> Array:
        return self.has_intercept * self.weights / self.weight_sum

    def _center(self, matrix: Array, column_means: Array) -> Array:
        """Return the kernel of the centred features, given a column for each sample row."""
        centered = matrix - column_means
        centered -= (centered @ self._mean_weights)[:, None]
        return centered

    @cached_property
    def centered(self) -> CenteredSystem:
        gram = kernels.build_gram_matrix(self.kernel, self.x)
        scale = self.weights @ np.abs(gram.diagonal()) / self.weight_sum
        means = self._mean_weights @ gram
        y_mean = self._mean_weights @ self.y
        gram = self._center(gram, means)
        gram *= np.sqrt(self.weights)
        gram *= np.sqrt(self.weights)[:, None]
        y = weight_rows(self.y - y_mean, self.weights)
        equations = NormalEquations(gram, y, sum_column_products(y, y))
        return CenteredSystem(equations, means, y_mean, scale)

    @cached_property
    def spectrum(self) -> Spectrum:
        equations, *_, scale = self.centered
        eigenvalues, vectors = np.linalg.eigh(equations.gram)
        tolerance = _EIGENVALUE_TOLERANCE * scale * self.weight_sum
        if eigenvalues[0] < -tolerance or not scale:
            raise ValueError(
                "kernel is not positive definite: its Gram matrix has the eigenvalue "
                f"{eigenvalues[0]:.3g}"
            )
        vectors = self.to_coefficients(vectors)
        projections = vectors.T @ (self.y - self.centered.y_mean)
        return Spectrum(np.maximum(eigenvalues, 0), vectors, projections)

    def to_coefficients(self, solution: Array) -> Array:
        """Undo the weighting, and remove the null vector that centring adds."""
        coefficients = weight_rows(solution, self.weights)
        coefficients -= np.outer(self._mean_weights, coefficients.sum(axis=0))
        return coefficients

    def compute_rss(self, p: Array, inverse: Array) -> Array:
        return (p * inverse) ** 2 @ self.spectrum.projections**2

    def compute_norm_terms(self) -> Array:
        return self.spectrum.eigenvalues[:, None] * self.spectrum.projections**2

    @cached_property
    def _probes(self) -> Array:
        # A Kronecker sequence fills the domain evenly, in any number of dimensions.
        dimension = self.x[0].size
        steps = 2 ** (np.arange(1, dimension + 1) / (dimension + 1))
        fractions = np.outer(np.arange(_PROBE_COUNT) + 0.5, steps) % 1
        lower, upper = (-1, 1) if self.is_mapped else (self.x.min(0), self.x.max(0))
        return lower + (upper - lower) * fractions

    def compute_variance_terms(self) -> Array:
        cross = self._evaluate_kernel(self._probes, self.x)
        centered = self._center(cross, self.centered.column_means)
        return np.mean((centered @ self.spectrum.vectors) ** 2, axis=0)

    def _evaluate_kernel(self, left: Array, right: Array) -> Array:
        shape = (-1, *self.x.shape[1:])  # a kernel may rely on the shape given to fit
        left, right = left.reshape(shape), right.reshape(shape)
        return kernels.evaluate_kernel(self.kernel, left, right)

    def evaluate(self, coefficients: Array, x: Array) -> Array:
        blocks = make_chunk_slices(len(x), _BLOCK_ROWS)
        return np.vstack(
            [self._evaluate_kernel(x[rows], self.x) @ coefficients for rows in blocks]
        )

    def compute_root(self, root: Array, p: float, x: Array) -> Array:
        """Return Nystrom's root of the posterior covariance, from its values at the probes."""
        points, means = np.r_[self._probes.ravel(), x], self.centered.column_means
        cross = self._evaluate_kernel(points, self.x)
        explained, shifts = (
            self._center(cross, means) @ root,
            cross @ self._mean_weights,
        )
        covariance = (
            self._evaluate_kernel(points, self._probes) + means @ self._mean_weights
        )
        covariance -= shifts[:, None] + shifts[:_PROBE_COUNT]
        covariance -= explained @ explained[:_PROBE_COUNT].T
        values, vectors = np.linalg.eigh(covariance[:_PROBE_COUNT])
        is_kept = values > _FEATURE_ROUNDING * _PROBE_COUNT * self.centered.kernel_scale
        return covariance[_PROBE_COUNT:] @ (
            vectors[:, is_kept] / np.sqrt(p * values[is_kept])
        )

    def compute_variance(self, root: Array, p: float, x: Array) -> Array:
        values = np.empty(len(x))
        means = self.centered.column_means
        for rows in make_chunk_slices(len(x), _BLOCK_ROWS):
            cross = self._evaluate_kernel(x[rows], self.x)
            prior = self._evaluate_kernel(x[rows], x[rows]).diagonal()
            prior = prior - (2 * cross - means) @ self._mean_weights
            explained = np.sum((self._center(cross, means) @ root) ** 2, axis=1)
            values[rows] = np.maximum(prior - explained, 0) / p
        return values


RidgeSystem = FeatureSystem | GramSystem


class RidgePath(NamedTuple):
    """A row for each penalty. `rss` and the `gcv` score have a column for each response."""

    p: Array
    inverse: Array  # 1 / (s + p)
    dof: Array
    rss: Array
    gcv: Array


def compute_ridge_path(system: RidgeSystem, penalties: Array) -> RidgePath:
    n, s = system.weight_sum, system.spectrum.eigenvalues
    p = n * penalties[:, None]
    inverse = 1 / (s + p)
    dof = inverse @ s + system.has_intercept
    rss = system.compute_rss(p, inverse)
    residual_fraction = np.maximum(1 - dof / n, _MIN_RESIDUAL_FRACTION)
    gcv = rss / n / residual_fraction[:, None] ** 2
    gcv[residual_fraction == _MIN_RESIDUAL_FRACTION] = np.inf
    return RidgePath(p, inverse, dof, rss, gcv)
