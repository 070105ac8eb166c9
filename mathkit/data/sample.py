"""A validated training sample, and what a fit must remember of its form."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..numerics.arguments import Array, Mask, raise_at_first_index, validate_choice
from ..numerics.chunks import Chunk, ChunkSource, make_chunk_slices
from ..numerics.linalg import sum_column_products
from .columns import Table, read_number_table, read_table
from .duplicates import compute_effective_sample_size
from .transforms import Transform
from .weights import Weights, combine_weights, read_weight_tables

MAX_MAGNITUDE = 1e140  # sums of squares of such values neither overflow nor underflow

#: Returns the map for the values of x, given the kind of each column.
TransformFactory = Callable[[NDArray[Any], tuple[str, ...]], Transform]


class EmptySampleError(ValueError):
    """Every row was dropped."""


@dataclass(frozen=True)
class InputMetadata:
    """The form of the training data. `response_shape` is that of one prediction."""

    transform: Transform
    kinds: tuple[str, ...]
    response_shape: tuple[int, ...]
    x_labels: tuple[str, ...] = ()
    y_labels: tuple[str, ...] = ()
    has_feature_names: bool = False  # whether every label of x was a string
    axis_labels: tuple[str, ...] = ("", "")  # of x and y, for plots


def check_labels(name: str, labels: tuple[Any, ...], expected: tuple[str, ...]) -> None:
    """Refuse columns whose labels differ from the `expected`, if both sides have any."""
    for j, (label, expected_label) in enumerate(zip(labels, expected, strict=False)):
        if str(label) != expected_label:
            raise ValueError(
                f"{name} column {j} must be {expected_label!r}, as in the earlier data; "
                f"got {str(label)!r}"
            )


def check_magnitude(y: Array) -> None:
    """Refuse a column of `y` whose sum of squares overflows or underflows."""
    if y.dtype == np.float32:
        return
    with np.errstate(over="ignore"):
        squares = sum_column_products(y, y)
    if squares.max() > MAX_MAGNITUDE**2 or y[:, squares < MAX_MAGNITUDE**-2].any():
        size = np.abs(y).max(axis=0)
        raise ValueError(
            f"the size of y is past the limit of {1 / MAX_MAGNITUDE:.0e} to "
            f"{MAX_MAGNITUDE:.0e}, so rescale it; got {size.squeeze()}"
        )


@dataclass(frozen=True)
class Sample:
    """The rows that a fit uses. `is_kept` marks them in the input, if any was dropped.

    `x` is in the user's units: a vector for one variable, and otherwise a table. `y` has
    a column for each response.
    """

    x: NDArray[Any]
    y: Array
    weights: Weights
    metadata: InputMetadata
    is_kept: Mask | None
    x_ndim: int  # of the input

    def compute_unit_x(self) -> Array:
        return self.metadata.transform.to_unit(self.x)

    def select_response(self, index: int) -> "Sample":
        return replace(self, y=self.y[:, index : index + 1])

    def select_rows(self, rows: Mask) -> "Sample":
        if rows.all():
            return self
        return replace(
            self, x=self.x[rows], y=self.y[rows], weights=self.weights.select(rows)
        )

    def compute_effective_size(self) -> float:
        """Return the number of observations, less any that are copies."""
        count = self.weights.observation_count
        return compute_effective_sample_size(self.x, self.y, count)

    def discount_copies(self) -> "Sample":
        """Return the sample with weights that sum to its effective size, for tuning."""
        size = self.compute_effective_size()
        factor = size / self.weights.observation_count
        if factor == 1:
            return self
        values = self.weights.values
        values = (
            np.broadcast_to(factor, len(self.x)) if values is None else factor * values
        )
        weights = replace(self.weights, values=values, observation_count=size)
        return replace(self, weights=weights)

    def compute_mean_y(self) -> Array:
        if (weights := self.weights.values) is None:
            return self.y.mean(axis=0, dtype=float)
        chunks = make_chunk_slices(len(self.y))
        total = sum(weights[rows] @ self.y[rows] for rows in chunks)
        return np.asarray(total) / self.weights.observation_count

    def make_chunks(self, y_offset: Array, unit_x: Array | None = None) -> ChunkSource:
        """Return the mapped x, or else `unit_x`, with y less `y_offset` and the weights."""
        weights = self.weights.values
        to_unit = self.metadata.transform.to_unit

        def load(rows: slice) -> Chunk:
            x = to_unit(self.x[rows]) if unit_x is None else unit_x[rows]
            y = self.y[rows] - y_offset
            return Chunk(x, y, None if weights is None else weights[rows])

        return ChunkSource(load, len(self.x), self.weights.observation_count)


def drop_column_axis(values: NDArray[Any]) -> NDArray[Any]:
    """Return a table of one column as a vector."""
    return values[:, 0] if values.shape[1:] == (1,) else values


def _check_shapes(name: str, x: NDArray[Any], y: NDArray[Any]) -> None:
    if x.ndim == 2 and not x.shape[1]:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={x.shape}) while a minimum of 1 is required."
        )
    if not x.ndim or not x.size:
        raise ValueError(f"{name} must have at least one row; got shape {x.shape}")
    if y.shape[:1] != x.shape[:1] or not y.size:
        raise ValueError(
            f"y must have one row for each of the {len(x)} rows of {name}; got shape {y.shape}"
        )


def _check_alignment(tables: list[Table]) -> None:
    """Refuse two pandas indexes that hold the same labels in different orders."""
    indexed = [table for table in tables if table.index is not None]
    for left, right in combinations(indexed, 2):
        first, second = left.index, right.index
        if first.equals(second) or set(first) != set(second):
            continue
        is_different = first.to_flat_index() != second.to_flat_index()
        cause = (
            f"has the index labels of {left.name} in another order (align them with "
            "reindex, or pass arrays to pair rows by position)"
        )
        raise_at_first_index(right.name, is_different, cause, second.to_flat_index())


def _find_dropped_rows(
    data: list[Table], weights: dict[str, Table], missing: str
) -> Any:
    """Return a mask of the rows of weight zero or with a missing value, or False."""
    validate_choice("missing", missing, ("raise", "drop"))
    is_dropped: Any = False
    for name in weights.keys() - {"y_std"}:
        if (is_zero := weights[name].values == 0).any():
            is_dropped = is_dropped | is_zero
    if np.all(is_dropped):
        raise EmptySampleError(f"the weights from {' and '.join(weights)} are all zero")
    for table in [*data, *weights.values()]:
        is_dropped = is_dropped | table.find_missing_rows(missing == "drop", is_dropped)
    if np.all(is_dropped):
        raise EmptySampleError(
            "every row of X and y has a missing value or a weight of zero"
        )
    if "y_std" in weights:
        is_zero = (weights["y_std"].values == 0) & np.logical_not(is_dropped)
        raise_at_first_index("y_std", is_zero, "must be positive; got 0")
    return is_dropped


def read_sample(
    X: Any, y: Any, missing: str, make_transform: TransformFactory, **weights: Any
) -> Sample:
    """Validate the arguments of a fit. `weights` holds its three kinds of weight."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    x_table = read_table("X", X)
    y_table = read_number_table("y", y)
    _check_shapes(x_table.name, x_table.values, y_table.values)
    x = drop_column_axis(x_table.values)
    y = y_table.values.reshape(len(x), -1)
    y = y if y.dtype.kind == "f" else y.astype(float)
    weight_tables = read_weight_tables(len(x), **weights)
    _check_alignment([x_table, y_table, *weight_tables.values()])
    is_dropped = _find_dropped_rows([x_table, y_table], weight_tables, missing)
    is_kept = ~is_dropped if np.any(is_dropped) else None
    rows = slice(None) if is_kept is None else is_kept
    if is_kept is not None:
        # A kept row replaces each dropped one, so that errors give the input's indices.
        x = x.copy()
        x[is_dropped] = x[is_kept.argmax()]
    metadata = InputMetadata(
        make_transform(x, x_table.kinds),
        x_table.kinds,
        y_table.values.shape[1:],
        tuple(map(str, x_table.labels)),
        tuple(map(str, y_table.labels)),
        has_feature_names=set(map(type, x_table.labels)) == {str},
        axis_labels=(x_table.title, y_table.title),
    )
    x = x[rows]
    arrays = {name: table.values[rows] for name, table in weight_tables.items()}
    combined = combine_weights(len(x), **arrays)
    return Sample(x, y[rows], combined, metadata, is_kept, x_table.values.ndim)
