"""Maps from the user's numbers or times to the coordinates in which a fit is made."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from ..numerics.arguments import Array, raise_at_first_index
from ..numerics.chunks import CHUNK_ROWS
from .columns import DATES, NUMBERS, ZONED_DATES, compute_seconds, read_finite_values

# Data saved in single precision may pass an end by a rounding error.
MAX_UNIT = 1 + 1e-6
_RESOLUTION = 1e-13  # mapped values closer than this differ in their last three digits
_MAX_STRETCHED_IQR = 0.1  # the middle half of x then fills a twentieth of the domain
_LOW_BITS = 2047  # without its last 11 bits, a 64-bit integer is exact as a double

#: For some orders of derivative, its multiplier at each point.
DerivativeTerms = dict[int, Any]


@dataclass(frozen=True)
class Identity:
    """No map and no edge, for a method that works in the user's units."""

    def __str__(self) -> str:
        return "the data"

    def to_unit(self, x: NDArray[Any]) -> Array:
        return x.astype(float, copy=False)

    def from_unit(self, unit: Array) -> Array:
        return unit


@dataclass(frozen=True)
class Interval:
    """The map from [`lower`, `upper`], which are values of this `kind`, to [-1, 1]."""

    kind: str
    lower: Any
    upper: Any

    def __str__(self) -> str:
        if self.kind in (DATES, ZONED_DATES):
            lower, upper = np.datetime_as_string([self.lower, self.upper], unit="auto")
            return f"[{lower}, {upper}]"
        return f"[{self.lower}, {self.upper}]"

    @cached_property
    def _origin(self) -> Any:
        if self.kind == NUMBERS:
            return float(self.lower) / 2 + float(self.upper) / 2
        return self.lower

    @cached_property
    def _half_ends(self) -> list[float]:
        return (self._compute_offsets(np.array([self.lower, self.upper])) / 2).tolist()

    @property
    def half_width(self) -> float:
        """In the units of x, or in seconds for times. A constant column has 1."""
        return self._half_ends[1] - self._half_ends[0] or 1.0

    @property
    def exact_center(self) -> Fraction:
        """The number that is mapped to 0, with no rounding."""
        return Fraction(self._origin) + Fraction(sum(self._half_ends))

    def _compute_offsets(self, x: NDArray[Any]) -> Array:
        if self.kind != NUMBERS:
            return compute_seconds(x, self._origin)
        if x.dtype.kind == "f":
            return np.subtract(x, self._origin, dtype=float)
        low_bits = x & _LOW_BITS
        return ((x - low_bits) - self._origin) + low_bits

    def to_unit(self, x: NDArray[Any]) -> Array:
        """Return the mapped values, in a new array."""
        unit = self._compute_offsets(x)
        if center := sum(self._half_ends):
            unit -= center
        unit /= self.half_width
        return unit

    def from_unit(self, unit: Array) -> NDArray[Any]:
        """Map back from [-1, 1]. Times come back to the microsecond, or finer."""
        offsets = sum(self._half_ends) + self.half_width * unit
        if self.kind == NUMBERS:
            return self._origin + offsets
        per_second, name = (1e6, "8[us]") if self.half_width > 1 else (1e9, "8[ns]")
        origin = self._origin.astype(self._origin.dtype.kind + name)
        return origin + np.round(offsets * per_second).astype("m" + name)

    def from_plain(self, unit: Array) -> Array:
        """Convert from the coordinate of an `Interval` with the same ends."""
        return unit

    def compute_quartiles(self, x: NDArray[Any]) -> list[float]:
        """Return the quartiles of the distinct values of `x`, mapped."""
        values = np.unique(x[:: 1 + len(x) // CHUNK_ROWS])
        if len(values) == 1:  # the stride may match a period of x
            values = np.unique(x)
        return self.to_unit(values[np.arange(1, 4) * len(values) // 4]).tolist()

    def apply_chain_rule(self, order: int, unit: Array) -> tuple[Any, DerivativeTerms]:
        """Return r and c such that a derivative in x is r^order times the sum of c[j] g^(j).

        Here g is the curve as a function of `unit`, and r is the slope of `to_unit`.
        """
        return 1 / self.half_width, {order: 1}


@dataclass(frozen=True)
class StretchedInterval(Interval):
    """An interval mapped through arcsinh: linear near the `median`, logarithmic beyond."""

    median: float
    scale: float

    @cached_property
    def _angle_range(self) -> tuple[float, float]:
        """The centre and the half-width of the arcsinh over the interval."""
        low, high = np.arcsinh((np.array([-1, 1]) - self.median) / self.scale)
        return (high + low) / 2, (high - low) / 2

    def to_unit(self, x: NDArray[Any]) -> Array:
        return self.from_plain(super().to_unit(x))

    def from_plain(self, unit: Array) -> Array:
        center, span = self._angle_range
        return (np.arcsinh((unit - self.median) / self.scale) - center) / span

    @property
    def plain(self) -> Interval:
        return Interval(self.kind, self.lower, self.upper)

    def unstretch(self, unit: Array) -> Array:
        """Return the coordinate that the `plain` interval gives."""
        center, span = self._angle_range
        return self.median + self.scale * np.sinh(center + span * unit)

    def from_unit(self, unit: Array) -> NDArray[Any]:
        return super().from_unit(self.unstretch(unit))

    def apply_chain_rule(self, order: int, unit: Array) -> tuple[Any, DerivativeTerms]:
        # With t = span * tanh(angle), the slope r has r' = -t r, and t' = span^2 - t^2.
        center, span = self._angle_range
        angles = center + span * unit
        t = Polynomial([0, 1])
        terms = {min(order, 1): t**0}
        for k in range(1, order):
            terms = {
                j: (term := terms.get(j, 0 * t)).deriv() * (span**2 - t**2)
                - k * t * term
                + terms.get(j - 1, 0)
                for j in range(1, k + 2)
            }
        slope = 1 / (self.half_width * self.scale * span * np.cosh(angles))
        return slope, {j: term(span * np.tanh(angles)) for j, term in terms.items()}


@dataclass(frozen=True)
class Box:
    """One `Interval` for each column of x."""

    sides: tuple[Interval, ...]

    def __str__(self) -> str:
        return " x ".join(map(str, self.sides))

    def to_unit(self, x: NDArray[Any]) -> Array:
        return np.array([side.to_unit(x[:, j]) for j, side in enumerate(self.sides)]).T


Transform = Identity | Interval | Box


def read_domain(domain: Any) -> Interval:
    """Return the interval that the user gave as (lower, upper)."""
    ends, kind = read_finite_values("domain", domain)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"domain must be (lower, upper), in order; got {domain!r}")
    return Interval(kind, *ends)


def _make_side(name: str, x: NDArray[Any], kind: str, domain: Any) -> Interval:
    """Return the `domain`, which must contain `x`, or else the range of `x`."""
    ends = np.array([x.min(), x.max()])
    stored_kind = kind if x.dtype.kind in "Mm" else NUMBERS  # see Table
    if domain is None:
        interval = Interval(stored_kind, *ends)
        _check_resolution(name, x, interval)
        return interval
    interval = read_domain(domain)
    if interval.kind != kind:
        raise TypeError(f"domain holds {interval.kind}, but {name} holds {kind}")
    if kind != stored_kind:
        seconds = compute_seconds(np.array([interval.lower, interval.upper]))
        interval = Interval(NUMBERS, *seconds)
    with np.errstate(over="ignore"):
        if np.abs(interval.to_unit(ends)).max() > MAX_UNIT:
            is_outside = np.abs(interval.to_unit(x)) > MAX_UNIT
            raise_at_first_index(
                name, is_outside, f"is outside the domain {interval}", x
            )
    return interval


def _check_resolution(name: str, x: NDArray[Any], interval: Interval) -> None:
    """Refuse a value so distant, as a fill value is, that the rest map to one point."""
    n = len(x)
    probes = interval.to_unit(x[[n // 4, n // 2, 0, -1]])
    if n < 5 or np.abs(probes[::2] - probes[1::2]).min() > _RESOLUTION:
        return  # two resolved pairs spare the usual case a sort
    low, median, high = interval.compute_quartiles(x)
    if high - low < _RESOLUTION:
        is_distant = np.abs(interval.to_unit(x) - median) > 0.5
        cause = "has a value so distant that the rest are lost in rounding"
        raise_at_first_index(name, is_distant, cause, x)


def make_interval(x: NDArray[Any], kinds: tuple[str, ...], domain: Any) -> Interval:
    """Return the map for one variable."""
    if x.ndim > 1:
        raise ValueError(f"X must be one column; got shape {x.shape}")
    interval = _make_side("X", x, kinds[0], domain)
    if interval.lower == interval.upper:
        found = "1 sample" if len(x) == 1 else f"only the value {interval.lower}"
        raise ValueError(f"X has no range, so domain is required; got {found}")
    return interval


def make_box(x: NDArray[Any], kinds: tuple[str, ...], domain: Any) -> Interval | Box:
    """Return the map for any number of variables."""
    if x.ndim == 1:
        return make_interval(x, kinds, domain)
    domains = [None] * len(kinds) if domain is None else domain
    if not hasattr(domains, "__len__") or len(domains) != len(kinds):
        raise ValueError(
            f"domain must hold one (lower, upper) for each of {len(kinds)} columns; "
            f"got {domain!r}"
        )
    names = (f"X column {j}" for j in range(len(kinds)))
    return Box(tuple(map(_make_side, names, x.T, kinds, domains)))


def stretch_if_crowded(interval: Interval, x: NDArray[Any]) -> Interval:
    """Stretch `interval` if the middle half of the distinct `x` fills little of it."""
    low, median, high = interval.compute_quartiles(x)
    scale = min(median - low, high - median)
    if high - low >= _MAX_STRETCHED_IQR or scale <= _RESOLUTION / 10:
        return interval
    return StretchedInterval(
        interval.kind, interval.lower, interval.upper, median, scale
    )
