"""The attributes of a fitted polynomial, however its degree and its rows were chosen."""

from typing import Any

from ..data.columns import NUMBERS
from ..numerics.arguments import Array, validate_choice, validate_integer
from .curve import CurveRegressor
from .description import SummaryLines, format_values

_MAX_MONOMIAL_DEGREE = 200  # rational arithmetic takes about a second there


def validate_degree(degree: Any, highest: int) -> int | None:
    """Return the degree, or None for "auto"."""
    if isinstance(degree, str):
        validate_choice("degree, unless an integer,", degree, ["auto"])
        return None
    return validate_integer("degree", degree, 0, highest)


class PolynomialRegressor(CurveRegressor):
    """An estimator whose result is a `PolynomialResult`."""

    def _describe_model(self) -> SummaryLines:
        return [("least squares of degree", format_values(self._result.degrees, "d"))]

    @property
    def degree_(self) -> Any:
        degrees = self._shape_by_response(self._result.degrees)
        return degrees if degrees.ndim else int(degrees)

    @property
    def transport_(self) -> str | None:
        return self._result.transport and self._result.transport.name

    @property
    def coef_(self) -> Array:
        coefficients = self._result.coefficients.copy()
        coefficients[0] += self._result.y_offset
        return self._shape_by_response(coefficients)

    @property
    def sigma_(self) -> Any:
        return self._shape_by_response(self._result.sigma)

    @property
    def smallest_eigenvalue_(self) -> Any:
        return self._shape_by_response(self._result.extreme_eigenvalues[0])

    @property
    def condition_number_(self) -> Any:
        smallest, largest = self._result.extreme_eigenvalues
        return self._shape_by_response(largest / smallest)

    def to_polynomial(self) -> Any:
        """Return the fit as a `numpy.polynomial.Polynomial` in the user's own x.

        Several responses give a list. The conversion is exact up to a last rounding, and
        is offered to degree 200. But powers of x are a poor way to *evaluate* a polynomial
        of high degree or far from the origin: use `predict` for that. Truncation is ignored,
        and so is the limit to which an automatic fit is extrapolated.
        """
        metadata, result = self._get_state().metadata, self._result
        if result.transport is not None:
            raise ValueError(
                f"to_polynomial requires transport_ to be None; got {self.transport_!r}. "
                "Give a degree, or transport=None, to get a polynomial in X"
            )
        if metadata.kinds != (NUMBERS,):
            raise ValueError(
                f"to_polynomial requires X to be one column of numbers; got {metadata.kinds}"
            )
        validate_integer("degree_", result.basis.size - 1, highest=_MAX_MONOMIAL_DEGREE)
        try:
            polynomials = result.convert_to_monomials(metadata.transform)
        except OverflowError:
            raise ValueError("a coefficient overflows in these units of X") from None
        return polynomials if metadata.response_shape else polynomials[0]
