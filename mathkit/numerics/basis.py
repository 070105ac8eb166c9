"""Orthonormal Jacobi bases in one or several variables, nested by degree."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from math import log, prod
from operator import add

import numpy as np

from .arguments import Array, Indices
from .chebyshev import chebyshev_nodes, interpolate, sum_series, sum_squared_series
from .chunks import Chunk, make_chunk_slices
from .grid_moments import build_equations_on_grid
from .jacobi import jacobi
from .linalg import NormalEquations, build_normal_equations
from .moments import Moments

MAX_BASIS_SIZE = 3000
INDEX_SETS = ("total", "tensor", "hyperbolic")
_BLOCK_ENTRIES = 2**17  # a block of the design matrix stays in the processor's cache
_MIN_BLOCK_ROWS = 1024  # with fewer, the matrix product runs below full speed
_ALIGNMENT = 8  # doubles in a cache line
_MAX_GRID_ENTRIES = 2**22  # caps the design matrix on a grid at 32 MB
_MAX_SERIES_SIZE = 1e3  # larger Chebyshev coefficients cancel too much to be summed


@lru_cache(maxsize=32)
def get_jacobi_series(degree: int, alpha: float, beta: float) -> Array:
    """Return the Chebyshev series of the Jacobi polynomials, one to a column."""
    values = jacobi(range(degree + 1), chebyshev_nodes(degree), alpha, beta)
    return np.triu(interpolate(values))


@dataclass(frozen=True, eq=False)
class JacobiBasis:
    """Products of Jacobi polynomials, with their orders in the rows of `indices`.

    `degrees` gives the degree of each function, in ascending order.
    """

    indices: Indices
    degrees: Indices
    alpha: float
    beta: float

    @property
    def size(self) -> int:
        return len(self.indices)

    @property
    def block_rows(self) -> int:
        """The number of rows of the design matrix to form at a time."""
        row_count = max(2 * self.size, _MIN_BLOCK_ROWS, _BLOCK_ENTRIES // self.size)
        return row_count - row_count % _ALIGNMENT

    @cached_property
    def sizes(self) -> Indices:
        """For each N, the number of functions of degree at most N."""
        return np.bincount(self.degrees).cumsum()

    @cached_property
    def max_orders(self) -> list[int]:
        return self.indices.max(axis=0).tolist()

    @cached_property
    def uses_moments(self) -> bool:
        """Whether Chebyshev moments give the normal equations, accurately and sooner."""
        # The endpoint value of p_k grows like k^(q + 1/2), for the larger exponent q.
        terms = max(2, prod(order + 1 for order in self.max_orders))
        log_size = (max(self.alpha, self.beta) + 0.5) * log(terms)
        grid_size = prod(2 * order + 1 for order in self.max_orders)
        is_cheaper = grid_size <= min(self.size**2 / 2, _MAX_GRID_ENTRIES / self.size)
        is_univariate = len(self.max_orders) == 1
        return log_size < log(_MAX_SERIES_SIZE) and (is_univariate or is_cheaper)

    @cached_property
    def series(self) -> Array | None:
        """The functions' Chebyshev series, if there is one variable and they are usable."""
        if len(self.max_orders) > 1 or not self.uses_moments:
            return None
        return get_jacobi_series(self.size - 1, self.alpha, self.beta)

    @cached_property
    def _factor_rows(self) -> Indices:
        """The rows of each function's factors, in a table by order and then variable."""
        width = self.indices.shape[1]
        rows = np.where(self.indices, self.indices * width + np.arange(width), 0)
        # Row 0 is p_0 = 1, so only the variables that appear need multiplying.
        factor_count = max(1, np.count_nonzero(self.indices, axis=1).max())
        return np.sort(rows).T[-factor_count:].copy()

    def select(self, columns: Indices | slice) -> "JacobiBasis":
        return replace(
            self, indices=self.indices[columns], degrees=self.degrees[columns]
        )

    def build_matrix(self, x: Array) -> Array:
        """Return the design matrix: a row for each point, a column for each function."""
        orders = range(max(self.max_orders) + 1)
        table = jacobi(orders, x.T.ravel(), self.alpha, self.beta).T.reshape(-1, len(x))
        if x.ndim == 1:
            return table.T
        first, *others = self._factor_rows
        products = table[first]
        for rows in others:
            products *= table[rows]
        return products.T

    def map_blocks(self, formula: Callable[[Array], Array], x: Array) -> Array:
        blocks = make_chunk_slices(len(x), self.block_rows)
        return np.concatenate([formula(self.build_matrix(x[rows])) for rows in blocks])

    def evaluate(self, coefficients: Array, x: Array) -> Array:
        """Return the combinations in the columns of `coefficients`, at the points."""
        if self.series is not None:
            return sum_series(self.series @ coefficients, x)
        return self.map_blocks(lambda matrix: matrix @ coefficients, x)

    def sum_squares(self, coefficients: Array, x: Array) -> Array:
        """Return the sum of the squares of those combinations."""
        if self.series is not None:
            return sum_squared_series(self.series @ coefficients, x)
        return self.map_blocks(lambda m: np.vecdot(v := m @ coefficients, v), x)

    def build_normal_equations(self, chunk: Chunk) -> NormalEquations:
        if self.series is not None:
            moments = Moments.of(*chunk, self.size - 1, 2 * self.size - 2)
            return moments.build_normal_equations(self.series)
        if self.uses_moments and len(chunk.x) > self.block_rows:
            return build_equations_on_grid(self.build_matrix, self.max_orders, chunk)
        blocks = (
            build_normal_equations(self.build_matrix(x), y, weights)
            for x, y, weights in chunk.split(self.block_rows)
        )
        return reduce(add, blocks)

    def compute_series_norms(self) -> Array:
        """Return the Euclidean norm of each function's Chebyshev coefficients."""
        series = get_jacobi_series(max(self.max_orders), self.alpha, self.beta)
        return np.linalg.norm(series, axis=0)[self.indices].prod(axis=1)


def make_univariate_basis(degree: int, alpha: float, beta: float) -> JacobiBasis:
    orders = np.arange(degree + 1)
    return JacobiBasis(orders[:, None], orders, alpha, beta)


def _extend_degree(index_set: str, degree: int, order: int) -> int:
    """Return the degree of a multi-index after a coordinate of this `order` is appended."""
    if index_set == "hyperbolic":
        return (degree + 1) * (order + 1) - 1
    return degree + order if index_set == "total" else max(degree, order)


@lru_cache(maxsize=128)
def list_multi_indices(
    index_set: str, degree: int, max_orders: tuple[int, ...], max_size: int
) -> tuple[Indices, Indices] | None:
    """Return the indices and degrees of a `JacobiBasis`, or None past `max_size`."""
    members: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    for max_order in max_orders:
        extended = []
        for partial_degree, index in members:
            for order in range(max_order + 1):
                if (total := _extend_degree(index_set, partial_degree, order)) > degree:
                    break
                extended.append((total, (*index, order)))
            if len(extended) > max_size:
                return None
        members = extended
    degrees, indices = zip(*sorted(members), strict=True)
    return np.array(indices), np.array(degrees)
