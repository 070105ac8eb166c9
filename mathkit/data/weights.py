"""The three kinds of weight, each with one meaning, combined into one weight a row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..numerics.arguments import Array, Mask, raise_at_first_index
from .columns import Table, read_number_table

_MAX_FREQUENCY = 2**53  # the largest range of integers that doubles hold exactly
_MAX_UNSCALED = 1e100  # sums and reciprocals of such weights do not overflow
_HEAVY_ROW_COUNT = 10  # so few rows pin a curve, and say nothing about its roughness


@dataclass(frozen=True)
class Weights:
    """The `values` are frequency times precision, and sum to the `observation_count`.

    None stands for all ones. A row of average precision has noise of standard deviation
    proportional to `noise_scale`, and equal to it if `is_noise_known`.
    """

    values: Array | None
    frequencies: Array | None
    observation_count: float
    noise_scale: float
    is_noise_known: bool

    @property
    def known_sigma(self) -> float | None:
        return self.noise_scale if self.is_noise_known else None

    def select(self, rows: Mask) -> "Weights":
        frequencies = None if self.frequencies is None else self.frequencies[rows]
        precisions = None
        if self.values is not None:
            precisions = self.values[rows] / (1 if frequencies is None else frequencies)
        weights = combine_weights(int(rows.sum()), precisions, frequencies)
        return replace(
            weights,
            noise_scale=self.noise_scale * weights.noise_scale,
            is_noise_known=self.is_noise_known,
        )

    def check_concentration(self, min_fraction: float) -> None:
        """Refuse if a few rows leave the others less than this fraction of the weight."""
        values = self.values
        if values is None or len(values) <= 2 * _HEAVY_ROW_COUNT:
            return
        if _HEAVY_ROW_COUNT * values.max() < self.observation_count / 2:
            return
        others = np.partition(values, -_HEAVY_ROW_COUNT)[:-_HEAVY_ROW_COUNT]
        if (fraction := others.sum() / self.observation_count) < min_fraction:
            raise ValueError(
                "the weights from sample_weight, frequency_weight or y_std are too "
                "concentrated for automatic tuning: rows other than the "
                f"{_HEAVY_ROW_COUNT} largest hold {fraction:.1g} of the total, "
                f"below {min_fraction:g}"
            )


def read_weight_tables(row_count: int, **arguments: Any) -> dict[str, Table]:
    """Return those of sample_weight, frequency_weight and y_std that are not None."""
    tables = {}
    for name, argument in arguments.items():
        if argument is None:
            continue
        table = read_number_table(name, argument)
        if table.values.shape not in ((), (row_count,), (row_count, 1)):
            raise ValueError(
                f"{name} must be a number, or one for each of {row_count} rows; "
                f"got shape {table.values.shape}"
            )
        values = table.values.ravel().astype(float, copy=False)
        values = np.broadcast_to(values, row_count)
        raise_at_first_index(name, values < 0, "is negative", values)
        if name == "frequency_weight":
            is_invalid = (values > np.floor(values)) | (values > _MAX_FREQUENCY)
            cause = (
                "is not an integer up to 2^53 (a precision belongs in sample_weight)"
            )
            raise_at_first_index(name, is_invalid, cause, values)
        tables[name] = Table(name, values, table.kinds, index=table.index)
    if "sample_weight" in tables and "y_std" in tables:
        raise ValueError(
            "sample_weight and y_std both give the precision; pass only one"
        )
    return tables


def combine_weights(
    row_count: int,
    sample_weight: Array | None = None,
    frequency_weight: Array | None = None,
    y_std: Array | None = None,
) -> Weights:
    """Return the `Weights` for positive, finite arguments."""
    count = float(row_count if frequency_weight is None else frequency_weight.sum())
    frequencies = None if count == row_count else frequency_weight
    noise_scale = 1.0
    precisions = np.ones(1) if sample_weight is None else sample_weight
    if y_std is not None:
        noise_scale = y_std.min()
        precisions = (noise_scale / y_std) ** 2
    largest = precisions.max()
    if precisions[0] == largest == precisions.min():
        noise_scale *= largest**-0.5
        return Weights(frequencies, frequencies, count, noise_scale, y_std is not None)
    if not 1 / _MAX_UNSCALED < largest < _MAX_UNSCALED:
        noise_scale *= largest**-0.5
        precisions = precisions / largest
    values = precisions if frequencies is None else precisions * frequencies
    mean_precision = values.sum() / count
    values = values * (1 / mean_precision)  # faster than division
    noise_scale /= np.sqrt(mean_precision)
    return Weights(values, frequencies, count, noise_scale, y_std is not None)
