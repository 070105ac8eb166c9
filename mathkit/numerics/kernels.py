"""The Sinc and Legendre kernels, and their expansions in Chebyshev polynomials."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, cosh

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    check_array_size,
    raise_at_first_index,
    validate_float_array,
    validate_integer,
    validate_real,
)
from .chebyshev import chebyshev_nodes, interpolate, node_masses, sum_series
from .chunks import make_chunk_slices
from .jacobi import build_legendre_to_chebyshev, compute_christoffel_sum, legendre

MAX_DEGREE = 2000
MAX_BANDWIDTH = 2000
MIN_BANDWIDTH = 1e-100
MAX_DENSE_ROWS = 5000  # a Gram matrix of 200 MB
TABLE_ENTRIES = 2**21  # 16 MB, the limit on a temporary table of basis functions
_BLOCK_ENTRIES = 2**14  # a block and its temporaries fit in the processor's cache
_SUM_ENTRIES = 2**16  # enough rows to amortise the sines at the Chebyshev nodes
_PROBE_POINTS = 16  # sampled from each argument to estimate the share of close pairs
_MAX_PHASE = 1e6  # of c * x; above it, `_compute_sin_cos` loses digits
_SYMMETRY_TOLERANCE = 1e-5  # relative; accepts a kernel computed in single precision

KernelFunction = Callable[[Array, Array], Array]


def validate_vector(name: str, values: ArrayLike) -> Array:
    """Return a number, a vector or a single column as an array of at most one axis."""
    array = validate_float_array(name, values)
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column; got shape {array.shape}")
    return array[:, 0] if array.ndim == 2 else array


def validate_bandwidth(value: float) -> float:
    """Return `value` if it is from `MIN_BANDWIDTH` to `MAX_BANDWIDTH`."""
    c = validate_real("bandwidth c", value, 0, MAX_BANDWIDTH)
    if c < MIN_BANDWIDTH:
        raise ValueError(f"bandwidth c is {c}, past the limit of {MIN_BANDWIDTH}")
    return c


def compute_band_degree(c: float) -> int:
    """Return a degree that gives exp(icx) on [-1, 1] to rounding error."""
    # Its Chebyshev coefficients are the Bessel values J_k(c). They decay past k = c on
    # the scale c^(1/3), and 12 such lengths reach 1e-16. The 4 covers small c.
    return ceil(c + 12 * c ** (1 / 3)) + 4


def compute_series_limit(degree: int) -> float:
    """Return how far past 1 a Chebyshev series loses at most one more digit to rounding."""
    return float(np.cosh(3 / (degree + 1)))


def evaluate_kernel(kernel: KernelFunction, x: Array, y: Array) -> Array:
    """Return ``kernel(x, y)``, if that is a finite matrix of the expected shape."""
    matrix = validate_float_array("kernel(x, y)", kernel(x, y))
    if matrix.shape != (shape := (len(x), len(y))):
        raise ValueError(
            f"kernel(x, y) must return a matrix of shape {shape}; got {matrix.shape}"
        )
    return matrix


def build_gram_matrix(kernel: KernelFunction, x: Array) -> Array:
    """Return the symmetric Gram matrix of at most `MAX_DENSE_ROWS` points."""
    if len(x) > MAX_DENSE_ROWS:
        raise ValueError(
            f"x has {len(x):,} rows, past the limit of {MAX_DENSE_ROWS:,} for an n x n "
            "matrix; ridge regression with SincKernel or LegendreKernel has no such limit"
        )
    gram = evaluate_kernel(kernel, x, x)
    # Comparing the products with one generic vector is far cheaper than transposing.
    probe = np.cos(np.arange(len(x)) ** 2)
    asymmetry = np.abs(gram @ probe - probe @ gram).max()
    if asymmetry > _SYMMETRY_TOLERANCE * np.abs(np.diag(gram)).sum() / np.sqrt(len(x)):
        raise ValueError("kernel is not symmetric: kernel(x, x) != kernel(x, x).T")
    return gram


class Kernel(ABC):
    """A kernel that on [-1, 1] is a polynomial of known ``degree`` in each variable."""

    degree: int

    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Array:
        """Return the matrix of :math:`K(x_i, y_j)`; without `y`, the Gram matrix of `x`.

        An argument that is a single number contributes no axis.
        """
        x = self._validate_points("x", x)
        y = x if y is None else self._validate_points("y", y)
        check_array_size("the matrix of x by y", x.size * y.size)
        matrix = self._build_matrix(np.atleast_1d(x), np.atleast_1d(y))
        return matrix.reshape(x.shape + y.shape)[()]

    def _validate_points(self, name: str, values: ArrayLike) -> Array:
        points = validate_vector(name, values)
        is_too_large = (points < -self._max_argument) | (points > self._max_argument)
        raise_at_first_index(name, is_too_large, "makes the kernel overflow", points)
        return points

    @property
    def _max_argument(self) -> float:
        """The kernel is finite if both arguments are at most this in absolute value."""
        return 1e300

    @property
    def product_degree(self) -> int:
        """The degree of K(x, .) K(y, .) on [-1, 1]."""
        return 2 * self.degree

    @property
    @abstractmethod
    def trace(self) -> float:
        """The integral of K(x, x) over [-1, 1]: the number of dimensions it resolves."""

    @abstractmethod
    def _build_matrix(self, x: Array, y: Array) -> Array:
        """Return K(x_i, y_j) for validated vectors. If `y` is `x`, it is symmetric."""

    @abstractmethod
    def diagonal(self, x: ArrayLike) -> Array:
        """Return :math:`K(x_i, x_i)` without forming the matrix."""

    @abstractmethod
    def expand_sum(self, moments: Array) -> Array:
        r"""Return the Chebyshev series of :math:`\sum_i v_i K(x_i, \cdot)`, from v's moments."""

    def evaluate_sum(self, moments: Array, x: Array) -> Array:
        r"""Evaluate :math:`\sum_i v_i K(x_i, x)` at any real x, given the moments of v."""
        return sum_series(self.expand_sum(moments), x)


@dataclass(frozen=True)
class LegendreKernel(Kernel):
    r"""The kernel :math:`K_N(x, y) = \sum_{k \le N} \widetilde P_k(x) \widetilde P_k(y)`.

    It is evaluated as this sum. The Christoffel-Darboux quotient is shorter, but it
    cancels near the diagonal.

    Parameters
    ----------
    degree : int
        N, from 0 to 2,000.

    Examples
    --------
    >>> LegendreKernel(1)([0.0, 1.0])
    array([[0.5, 0.5],
           [0.5, 2. ]])
    """

    degree: int

    def __post_init__(self) -> None:
        vars(self)["degree"] = validate_integer("degree", self.degree, 0, MAX_DEGREE)

    @property
    def trace(self) -> float:
        return self.degree + 1

    @property
    def _max_argument(self) -> float:
        # Outside [-1, 1], |P_N| <= |T_N| and T_N(cosh a) < exp(Na); exp(345)^2 < 1e300.
        return cosh(345 / max(self.degree, 1))

    def _build_matrix(self, x: Array, y: Array) -> Array:
        if len(x) < len(y):
            return self._build_matrix(y, x).T
        degrees = np.arange(self.degree + 1)
        basis = legendre(degrees, y)
        if y is x:
            return basis @ basis.T
        # A table at all of the longer argument could be far larger than the result.
        matrix = np.empty((len(x), len(y)))
        for rows in make_chunk_slices(len(x), TABLE_ENTRIES // len(degrees)):
            np.matmul(legendre(degrees, x[rows]), basis.T, out=matrix[rows])
        return matrix

    def diagonal(self, x: ArrayLike) -> Array:
        x = self._validate_points("x", x)
        return compute_christoffel_sum(self.degree, x, 0, 0) / 2

    def expand_sum(self, moments: Array) -> Array:
        conversion = build_legendre_to_chebyshev(self.degree)
        return conversion.T @ (conversion @ moments)


@dataclass(frozen=True)
class SincKernel(Kernel):
    r"""The kernel :math:`K_c(x, y) = \sin c(x - y) / (\pi (x - y))`.

    For every real x, :math:`K_c(x, \cdot)` differs on [-1, 1] by rounding error alone
    from a polynomial whose ``degree`` is about :math:`c + 12 c^{1/3}`.

    Parameters
    ----------
    c : float
        The bandwidth, from 1e-100 to 2,000.

    Examples
    --------
    >>> SincKernel(np.pi)([0.0, 0.5]).round(4)
    array([[1.    , 0.6366],
           [0.6366, 1.    ]])
    """

    c: float

    def __post_init__(self) -> None:
        c = validate_bandwidth(self.c)
        vars(self).update(c=c, degree=compute_band_degree(c))

    @property
    def product_degree(self) -> int:
        return compute_band_degree(2 * self.c)

    @property
    def trace(self) -> float:
        return 2 * self.c / np.pi

    def _build_matrix(self, x: Array, y: Array) -> Array:
        matrix = np.empty((len(x), len(y)))
        if use_angle_difference := self._can_use_angle_difference(x, y):
            sin_x, cos_x = _compute_sin_cos(self.c, x)[:, :, None]
            sin_y, cos_y = _compute_sin_cos(self.c, y)
        for rows in make_chunk_slices(len(x), 1 + _BLOCK_ENTRIES // max(len(y), 1)):
            # Only the upper triangle of a Gram matrix is computed.
            columns = slice(rows.start if y is x else 0, None)
            differences = x[rows, None] - y[columns]
            if use_angle_difference:
                # sin(a - b) = sin a cos b - cos a sin b needs a sine for each point,
                # not each pair. It cancels if |a - b| < 1, so those pairs are direct.
                block = sin_x[rows] * cos_y[columns]
                block -= cos_x[rows] * sin_y[columns]
                close = np.flatnonzero(np.abs(differences) < 1 / self.c)
                block.ravel()[close] = self._evaluate_directly(differences.take(close))
                differences.ravel()[close] = 1
                block /= differences
            else:
                block = self._evaluate_directly(differences)
            matrix[rows, columns] = block
            if y is x:
                matrix[rows.stop :, rows] = block[:, len(block) :].T
        return matrix

    def _can_use_angle_difference(self, x: Array, y: Array) -> bool:
        """Return whether that formula is accurate here, and saves 3/4 of the sines."""
        if min(len(x), len(y)) < _PROBE_POINTS:
            return False
        probes = x[:: len(x) // _PROBE_POINTS, None] - y[:: len(y) // _PROBE_POINTS]
        close_fraction = np.mean(np.abs(probes) < 1 / self.c)
        max_phase = max(self.c, 1) * float(max(np.abs(x).max(), np.abs(y).max()))
        return bool(close_fraction < 1 / 4 and max_phase < _MAX_PHASE)

    def _evaluate_directly(self, differences: Array) -> Array:
        """Return the kernel at these values of x - y, which are overwritten."""
        phase = np.abs(differences, out=differences)
        phase *= self.c
        phase += 1e-100  # avoids 0 / 0, and alters only phases where sin(z) / z is 1
        values = np.sin(phase)
        values /= phase
        values *= self.c / np.pi
        return values

    def diagonal(self, x: ArrayLike) -> Array:
        return np.full(validate_vector("x", x).shape, self.c / np.pi)[()]

    def expand_sum(self, moments: Array) -> Array:
        return _build_chebyshev_matrix(self) @ moments

    def evaluate_sum(self, moments: Array, x: Array) -> Array:
        limit = compute_series_limit(self.degree)
        values = super().evaluate_sum(moments, x.clip(-limit, limit))
        # Further out the series diverges from the sum. There the sample is replaced
        # by masses at the Chebyshev nodes with the same moments, which is exact.
        outside = np.flatnonzero(np.abs(x) > limit)
        if outside.size:
            nodes, masses = chebyshev_nodes(self.degree), node_masses(moments)
            for chunk in make_chunk_slices(len(outside), _SUM_ENTRIES // len(nodes)):
                rows = outside[chunk]
                values[rows] = self._build_matrix(x[rows], nodes) @ masses
        return values


def _compute_sin_cos(c: float, x: Array) -> Array:
    """Return sin(cx) and cos(cx) over sqrt(pi), free of the rounding error in cx."""
    # The product of two numbers of 24 bits is exact.
    c_high = float(np.float32(c))
    x_high = x.astype(np.float32).astype(float)
    remainder = c_high * (x - x_high) + (c - c_high) * x
    exponential = np.exp(1j * c_high * x_high) * np.exp(1j * remainder)
    return np.array([exponential.imag, exponential.real]) / np.pi**0.5


@lru_cache(maxsize=16)
def _build_chebyshev_matrix(kernel: Kernel) -> Array:
    """Return the matrix C with K(x, y) = sum_jk C_jk T_j(x) T_k(y) on [-1, 1]."""
    return interpolate(interpolate(kernel(chebyshev_nodes(kernel.degree))).T)
