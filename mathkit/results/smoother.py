"""A fitted smoother: a curve, the link from it to the mean, and the law of the noise."""

__lazy_modules__ = ["scipy.stats"]

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit
from scipy.stats import nbinom

from ..data.columns import NUMBERS
from ..data.transforms import DerivativeTerms, Interval, Transform
from ..numerics.arguments import Array
from ..numerics.families import (
    compute_excess_deviance,
    compute_variance,
    differentiate_mean,
    invert_link,
)
from .posterior_curve import PosteriorCurve

SECONDS_PER_DAY = 86_400
_MAX_RATE = 1e150  # the square of a derivative's scale must not overflow
_MAX_CORRECTION = 1.5  # bounds the search on the side where the likelihood flattens
_BISECTION_STEPS = 10
_MIN_EXCESS_VARIANCE = 1e-9  # over the mean: a negative binomial law that is Poisson's


def get_x_unit(interval: Interval) -> float:
    return 1 if interval.kind == NUMBERS else SECONDS_PER_DAY


def _raise_slope(slope: Any, order: int) -> Any:
    if order and np.max(slope) > _MAX_RATE ** (1 / order):
        raise ValueError(f"a derivative of order {order} overflows in these units of x")
    return slope**order


def compute_unit_rate(transform: Transform, order: int) -> float:
    """Return the factor from a derivative in the mapped x to one per unit of x or per day."""
    if not isinstance(transform, Interval):
        return 1
    return _raise_slope(get_x_unit(transform) / transform.half_width, order)


@dataclass(frozen=True)
class NoiseModel:
    """The law of one row of average precision about the mean.

    Its variance is `sigma` squared, times the family's variance function, times the
    exponential of any `log_variances`, which are interpolated from `variance_x`. Student's
    law has a scale of `scale_ratio` standard deviations. An `unresolved_fraction` of the
    variance is detail of the curve that the fit could not represent.
    """

    sigma: float
    family: str = "gaussian"
    residual_dof: float = np.inf
    variance_x: Array | None = None
    log_variances: Array | None = None
    tail_dof: float = np.inf
    scale_ratio: float = 1
    is_correlated: bool = False
    correlation: float = 0  # between neighbouring groups
    row_correlation: float = 0  # between neighbouring rows, if the groups are cells
    is_clustered: bool = False  # whether rows at nearly the same x share their noise
    overdispersion: float = 0
    is_discrete: bool = False
    # Under a link: rows of x, and of the weight near each.
    exposure: Array | None = None
    resolution: float = 0  # of y, if rounding was all the noise
    unresolved_fraction: float = 0
    has_detail_in_groups: bool = False  # whether some of that lies within the cells

    @property
    def name(self) -> str:
        parts = {
            "heteroscedastic": self.log_variances is not None,
            "autocorrelated": self.is_correlated or self.is_clustered,
            "student_t": np.isfinite(self.tail_dof),
        }
        return (
            "+".join(name for name, is_present in parts.items() if is_present) or "iid"
        )

    def compute_variance(self, x: Array, mean: Array) -> Array:
        variance = self.sigma**2 * compute_variance(
            self.family, mean, self.overdispersion
        )
        if self.variance_x is None or self.log_variances is None:
            return variance
        return variance * np.exp(np.interp(x, self.variance_x, self.log_variances))


@dataclass(frozen=True)
class SmootherResult:
    """The `curve` is on the scale of the link, in the coordinate of the `interval`."""

    curve: PosteriorCurve
    noise: NoiseModel
    interval: Interval
    family_weights: tuple[tuple[str, float], ...]  # of the priors, heaviest first
    calls_user_code = False

    @property
    def series_degree(self) -> int:
        return self.curve.degree

    @property
    def sigma(self) -> float:
        return self.noise.sigma

    @property
    def x_unit(self) -> float:
        """The unit of derivatives and periods, in that of the interval: 1, or a day."""
        return get_x_unit(self.interval)

    def compute_mean(self, x: Array) -> Array:
        return invert_link(self.noise.family, self.curve.compute_derivative(x, 0))[
            :, None
        ]

    def compute_std(self, x: Array) -> Array:
        return self.compute_derivative_std(x, 0)

    def _apply_chain_rule(self, x: Array, order: int) -> DerivativeTerms:
        """Return the derivatives on [-1, 1] that give one in the user's x."""
        slope, terms = self.interval.apply_chain_rule(order, x)
        slope = slope * self.x_unit
        return {j: _raise_slope(slope, order) * c for j, c in terms.items()}

    def _differentiate(self, x: Array, order: int) -> tuple[Array, DerivativeTerms]:
        """Return a derivative of the mean, and its change with those of the curve."""
        is_linear = self.noise.family == "gaussian"
        rules = [
            self._apply_chain_rule(x, k) for k in range(order * is_linear, order + 1)
        ]
        needed = {j: self.curve.compute_derivative(x, j) for j in set().union(*rules)}
        eta = [
            np.sum([c * needed[j] for j, c in rule.items()], axis=0) for rule in rules
        ]
        if is_linear:
            return eta[0], rules[0]
        value, partials = differentiate_mean(self.noise.family, eta)
        terms: DerivativeTerms = {}
        for partial, rule in zip(partials, rules, strict=True):
            terms |= {j: terms.get(j, 0) + partial * c for j, c in rule.items()}
        return value, terms

    def compute_derivative(self, x: Array, order: int) -> Array:
        return self._differentiate(x, order)[0][:, None]

    def _get_terms(self, x: Array, order: int) -> DerivativeTerms:
        if self.noise.family == "gaussian":
            return self._apply_chain_rule(x, order)
        return self._differentiate(x, order)[1]

    def compute_derivative_std(self, x: Array, order: int) -> Array:
        """Return its standard error, by the delta method if there is a link."""
        std = self.curve.compute_std(x, self._get_terms(x, order))
        if (fraction := self.noise.unresolved_fraction) and not order:
            std = np.sqrt(std**2 + fraction * self.noise.compute_variance(x, std))
        return std[:, None]

    def _correct_multiplier(self, x: Array, multiplier: float) -> Array | float:
        """Return the move, in standard errors, whose deviance is `multiplier` squared.

        The Gaussian approximation ignores that a run of zeros bounds the mean from above.
        Here the whole curve moves as it is correlated with its value at x.
        """
        noise, curve = self.noise, self.curve
        if noise.exposure is None or curve.harmonics is not None:
            return multiplier
        knots, weights = noise.exposure
        roots = curve.evaluate_root(knots, {0: 1})
        changes = roots @ roots.T / np.linalg.norm(roots, axis=1, keepdims=True)
        mean = self.compute_mean(knots)[:, 0]
        low, high = np.full((2, len(knots)), [[0], [_MAX_CORRECTION * multiplier]])
        for _ in range(_BISECTION_STEPS):
            z = (low + high) / 2
            excess = compute_excess_deviance(
                noise.family, mean, noise.overdispersion, z[:, None] * changes
            )
            is_inside = z**2 + excess @ weights / noise.sigma**2 < multiplier**2
            low, high = np.where(is_inside, z, low), np.where(is_inside, high, z)
        return np.interp(x, knots, (low + high) / 2)

    def compute_limit(self, x: Array, order: int, multiplier: float) -> Array:
        """Return the mean or a derivative plus `multiplier` standard errors.

        For the mean that is done on the scale of the link, so the limit is a possible mean.
        """
        if order or self.noise.family == "gaussian":
            std = self.compute_derivative_std(x, order)
            return self.compute_derivative(x, order) + multiplier * std
        eta = self.curve.compute_derivative(x, 0)
        eta += self._correct_multiplier(x, multiplier) * self.curve.compute_std(
            x, {0: 1}
        )
        return invert_link(self.noise.family, eta.clip(max=np.log(_MAX_RATE)))[:, None]

    def compute_multiplier(
        self, level: float, is_simultaneous: bool, order: int
    ) -> float:
        """Return how many standard errors the band extends."""
        if not is_simultaneous:
            return -ndtri((1 - level) / 2)
        return self.curve.compute_simultaneous_multiplier(
            level, lambda x: self._get_terms(x, order)
        )

    def compute_noise_std(self, x: Array) -> Array:
        variance = self.noise.compute_variance(x, self.compute_mean(x)[:, 0])
        return np.sqrt((1 - self.noise.unresolved_fraction) * variance)[:, None]

    def compute_quantile(self, x: Array, probability: float) -> Array:
        """Return a quantile of a new observation, given the uncertainty of the mean."""
        noise, mean = self.noise, self.compute_mean(x)
        curve_std, noise_std = self.compute_std(x), self.compute_noise_std(x)
        if noise.is_discrete and noise.family == "binomial":
            return (1 - mean < probability).astype(float)
        if noise.is_discrete and noise.family != "gaussian":
            excess = np.maximum(
                (noise_std**2 + curve_std**2) / mean - 1, _MIN_EXCESS_VARIANCE
            )
            return nbinom.ppf(probability, mean / excess, 1 / (1 + excess))
        dof = max(noise.residual_dof, 1)
        curve_part = stdtrit(dof, probability) * curve_std
        noise_part = (
            stdtrit(min(dof, noise.tail_dof), probability)
            * noise.scale_ratio
            * noise_std
        )
        limit = mean + np.sign(probability - 0.5) * np.hypot(curve_part, noise_part)
        if noise.family == "gaussian":
            return limit
        return limit.clip(0, 1 if noise.family == "binomial" else None)
