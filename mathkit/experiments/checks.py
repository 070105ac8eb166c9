"""The checks. Each shows what it found, and raises `CheckError` if that is wrong.

Statistical tolerances are not chosen by hand: they are set so that a true claim fails
with probability about one in a million, whatever the seed; somewhat more often if the runs
are few and skewed.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc, stdtrit

from ..numerics import arguments
from ..numerics.arguments import Array
from .monte_carlo import Average
from .report import FORMULA_CLAIM, CheckError, Report

FALSE_ALARM = 1e-6
_ROUNDING = 1e-9  # relative; it lets a bound be attained
_WIDE_TOLERANCE = "the tolerance would hide a factor of two; use more runs or reduce it"


def _validate_data(label: str, name: str, values: ArrayLike) -> Array:
    """Return `values` as an array. If it is empty or not finite, the check fails."""
    try:
        array = arguments.validate_float_array(name, values)
    except ValueError as error:
        raise CheckError(f"{label}: {error}") from None
    if not array.size:
        raise CheckError(f"{label}: {name} is empty, so nothing was checked")
    return array


def _flatten_cases(
    label: str, observed: ArrayLike | Average, name: str, reference: ArrayLike
) -> tuple[Array, Array, Array, float]:
    """Return `observed`, `reference`, the standard errors, and the critical value of t."""
    se, runs = np.zeros(()), 0
    if isinstance(observed, Average):
        se, runs = observed.se, observed.runs
        observed = observed.mean
    values = _validate_data(label, "observed", observed)
    reference = _validate_data(label, name, reference)
    try:
        reference = np.broadcast_to(reference, values.shape)
    except ValueError:
        raise ValueError(
            f"{label}: {name} must broadcast to the shape {values.shape} of observed; "
            f"got {reference.shape}"
        ) from None
    errors = np.broadcast_to(_validate_data(label, "se", se), values.shape)
    critical_t = -stdtrit(runs - 1, FALSE_ALARM / (2 * values.size)) if runs else 0.0
    return values.ravel(), reference.ravel(), errors.ravel(), float(critical_t)


def _format_estimate(value: float, se: float) -> str:
    return f"{value:z.4g} ± {se:.2g}" if se else f"{value:z.4g}"


def _format_case_count(count: int) -> str:
    return f" (worst of {count:,})" if count > 1 else ""


def _check_inequality(
    label: str,
    observed: ArrayLike | Average,
    bound: ArrayLike,
    claim: str,
    delta: float | None,
    reaches: float,
    atol: float,
    is_lower: bool,
) -> None:
    computed, stated, errors, critical_t = _flatten_cases(
        label, observed, "bound", bound
    )
    # From here on, the values are the side that should be the smaller.
    values, bounds = (stated, computed) if is_lower else (computed, stated)
    atol = arguments.validate_non_negative("atol", atol)
    n = len(values)
    tolerances = critical_t * errors + _ROUNDING * np.abs(bounds) + atol
    exceeds = values > bounds + tolerances
    excess_count = int(exceeds.sum())
    # Ratios rank the cases where the bound is positive; otherwise differences do.
    is_positive = bounds > atol
    has_ratio = bounds.min() >= 0 and is_positive.any() and is_positive[exceeds].all()
    scores = values - bounds
    if has_ratio:
        scores = np.divide(values, bounds, out=np.full(n, -np.inf), where=is_positive)
    failure = None
    verb, side = ("violated", "below") if is_lower else ("exceeded", "above")
    if delta is None:
        case = np.argmax(scores)
        scope = _format_case_count(n)
        if excess_count:
            failure = f"the bound is {verb} in {excess_count} of {n} cases"
    else:
        if (
            arguments.validate_probability("delta", delta) ** n > FALSE_ALARM
            or errors.any()
        ):
            raise ValueError(
                f"{label}: delta={delta} requires observed to hold individual runs, and "
                f"enough to fail; got {n} {'averages' if errors.any() else 'runs'}"
            )
        case = np.argsort(scores)[int(np.ceil((1 - delta) * n)) - 1]
        scope = f" at the {100 * (1 - delta):.4g}% quantile; {excess_count} of {n:,} runs {side}"
        if excess_count and bdtrc(excess_count - 1, n, delta) <= FALSE_ALARM:
            failure = (
                f"too many runs lie {side} the bound for a probability of {delta:g}"
            )
    if not failure and arguments.validate_non_negative("reaches", reaches):
        is_reached = np.any(is_positive & (values + tolerances >= reaches * bounds))
        if not (
            has_ratio and is_reached and (delta is None or scores[case] >= reaches)
        ):
            failure = f"the ratio should reach {reaches:g}"
    score = f"ratio {scores[case]:.3g}" if has_ratio else f"margin {-scores[case]:z.3g}"
    estimate = _format_estimate(computed[case], errors[case])
    against = f"{'lower ' * is_lower}bound {stated[case]:.4g}"
    ratio = float(scores[case]) if has_ratio else None
    report = Report(label, claim, estimate, against, score + scope, ratio)
    report.display_or_raise(failure)


def check_bound(
    label: str,
    observed: ArrayLike | Average,
    bound: ArrayLike,
    claim: str = "",
    *,
    delta: float | None = None,
    reaches: float = 0,
    atol: float = 0,
) -> None:
    """Check that `observed` is at most `bound`, case by case.

    Parameters
    ----------
    label : str
        The label of the result being checked.
    observed : array_like or Average
        An `Average` may pass the bound by its Monte Carlo error.
    bound : array_like
    claim : str
        What is being compared, in a few words.
    delta : float, optional
        For a bound that holds with probability 1 - `delta`. Then `observed` holds
        independent runs, and the number above the bound is judged by a binomial test.
    reaches : float
        Also require the ratio of observed to bound to reach this, in the worst case or at
        the 1 - `delta` quantile. It makes the check fail for a bound that is too large.
    atol : float
        The rounding error of `observed`, where the bound falls below it.

    Examples
    --------
    >>> check_bound("am-gm", np.sqrt([1 * 9, 4 * 4]), [5, 4], reaches=1)
    passed am-gm: observed 4, bound 4; ratio 1 (worst of 2)
    """
    _check_inequality(
        label, observed, bound, claim, delta, reaches, atol, is_lower=False
    )


def check_lower_bound(
    label: str,
    observed: ArrayLike | Average,
    bound: ArrayLike,
    claim: str = "",
    *,
    delta: float | None = None,
    reaches: float = 0,
    atol: float = 0,
) -> None:
    """Check that `observed` is at least `bound`, case by case.

    The arguments are those of `check_bound`. The ratio is that of bound to observed, so
    here too a ratio of 1 means that the bound is attained.

    Examples
    --------
    >>> check_lower_bound("am-gm", [5, 4], np.sqrt([1 * 9, 4 * 4]), reaches=1)
    passed am-gm: observed 4, lower bound 4; ratio 1 (worst of 2)
    """
    _check_inequality(
        label, observed, bound, claim, delta, reaches, atol, is_lower=True
    )


def check_formula(
    label: str, packaged: ArrayLike, displayed: ArrayLike, claim: str = ""
) -> None:
    """Check that a function of mathkit returns the formula that a chapter displays.

    That guards against a slip in copying, and says nothing of whether the formula is true.

    Examples
    --------
    >>> check_formula("circle", np.hypot(3, 4), (3**2 + 4**2) ** 0.5)
    passed circle (formula): observed 5, expected 5; difference 0, tolerance 5e-09
    """
    check_equal(
        label,
        packaged,
        displayed,
        f"{FORMULA_CLAIM}: {claim}" if claim else FORMULA_CLAIM,
    )


def check_equal(
    label: str,
    observed: ArrayLike | Average,
    expected: ArrayLike,
    claim: str = "",
    *,
    rtol: float = _ROUNDING,
    atol: float = 0,
) -> None:
    """Check that `observed` equals `expected`, case by case.

    The tolerance is ``atol + rtol * abs(expected)``, plus the Monte Carlo error if
    `observed` is an `Average`. The check also fails if the tolerance is so wide that half
    of `expected` would pass. `label` and `claim` are as for `check_bound`.

    Examples
    --------
    >>> check_equal("gauss", sum(range(101)), 100 * 101 / 2)
    passed gauss: observed 5050, expected 5050; difference 0, tolerance 5e-06
    """
    values, targets, errors, critical_t = _flatten_cases(
        label, observed, "expected", expected
    )
    atol = arguments.validate_non_negative("atol", atol)
    rtol = arguments.validate_non_negative("rtol", rtol)
    tolerances = atol + rtol * np.abs(targets) + critical_t * errors
    differences = np.abs(values - targets)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.nan_to_num(differences / tolerances)
    # Among exact agreements, show the largest value rather than a zero.
    case = np.lexsort([np.abs(targets), scores])[-1]
    comparison = f"difference {differences[case]:.2g}, tolerance {tolerances[case]:.2g}"
    if errors[case]:
        comparison = f"{differences[case] / errors[case]:.1f} standard errors apart"
    comparison += _format_case_count(len(values))
    failure = None
    if not np.all(differences <= tolerances):
        failure = "they differ"
    elif targets.any() and not np.any(tolerances < np.abs(targets) / 2):
        failure = _WIDE_TOLERANCE
    estimate = _format_estimate(values[case], errors[case])
    report = Report(
        label, claim, estimate, f"expected {targets[case]:z.4g}", comparison
    )
    report.display_or_raise(failure)


def check_rate(
    label: str,
    sizes: ArrayLike,
    observed: ArrayLike | Average,
    exponent: float,
    claim: str = "",
    *,
    atol: float = 0.02,
) -> None:
    """Check that `observed` behaves like ``sizes ** exponent``.

    The slope of the least-squares line on logarithmic axes must be within `atol`, which
    allows for terms of lower order, plus its Monte Carlo error if `observed` is an
    `Average` of independent experiments. The check also fails if that interval is so wide
    that half the exponent would pass. `label` and `claim` are as for `check_bound`.

    Examples
    --------
    >>> check_rate("root", [1, 4, 16], [1, 1 / 2, 1 / 4], -0.5)
    passed root: observed slope -0.5, exponent -0.5; tolerance 0.02 over 3 sizes
    """
    exponent = arguments.validate_real("exponent", exponent)
    values, sizes, errors, critical_t = _flatten_cases(label, observed, "sizes", sizes)
    arguments.raise_at_first_index("sizes", sizes <= 0, "is not positive", sizes)
    if len(distinct := np.unique(sizes)) < 3:
        raise ValueError(f"{label}: a rate needs three different sizes; got {distinct}")
    if values.min() <= 0:
        index = values.argmin()
        raise CheckError(
            f"{label}: observed is not positive at index {index}: {values[index]}"
        )
    centred = np.log(sizes) - np.log(sizes).mean()
    contrast = centred / (centred @ centred)
    slope = contrast @ np.log(values)
    se = float(np.linalg.norm(contrast * errors / values))
    tolerance = arguments.validate_non_negative("atol", atol) + critical_t * se
    failure = None
    if not abs(slope - exponent) <= tolerance:
        failure = "the slope is not the exponent"
    elif exponent and tolerance >= abs(exponent) / 2:
        failure = _WIDE_TOLERANCE
    comparison = f"tolerance {tolerance:.2g} over {len(sizes)} sizes"
    estimate = f"slope {_format_estimate(slope, se)}"
    report = Report(label, claim, estimate, f"exponent {exponent:.4g}", comparison)
    report.display_or_raise(failure)
