"""Least squares on Jacobi polynomials: the random pseudo-inverse estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from ..data.columns import NUMBERS
from ..data.sample import Sample, check_magnitude
from ..data.summary import MomentSpec, SampleMoments, make_sample_moments
from ..data.transforms import Identity, Transform, make_box
from ..data.transport import Transport, fit_rank_transport
from ..methods import polynomial
from ..methods.polynomial_tuning import tune_polynomial
from ..methods.tuning import (
    STREAMED_DEGREE,
    TuningData,
    read_moments,
    read_rows,
    summarize_for_tuning,
)
from ..numerics.arguments import (
    Array,
    Indices,
    validate_choice,
    validate_float_array,
    validate_non_negative,
    validate_probability,
)
from ..numerics.basis import INDEX_SETS
from ..numerics.jacobi import validate_exponents
from ..numerics.kernels import MAX_DEGREE
from ..numerics.moments import compute_moments
from ..results.state import FitState
from .incremental import IncrementalRegressor
from .polynomial import PolynomialRegressor, validate_degree

_MIN_LIGHT_WEIGHT = 1e-2  # the fraction of the weight needed outside a few heavy rows
_MAX_STREAMED_EXPONENT = 0.5  # with larger ones, the Gram matrix from moments cancels


class JacobiRegression(PolynomialRegressor, IncrementalRegressor):
    r"""Polynomial least squares in an orthonormal Jacobi basis, for any design.

    The fitted polynomial does not depend on `alpha` and `beta`. They set the measure
    :math:`\mu` in which its stability and error are judged, through the matrix
    :math:`A = \frac1n \sum_i p(X_i) p(X_i)^\top`.

    In several variables, a basis function that is a combination of earlier ones on the
    sample is left out, so constant columns and full sets of dummy variables are allowed.
    At a given degree the standard error is the textbook one: it assumes independent noise of
    constant variance, and allows for neither bias nor truncation.

    Parameters
    ----------
    degree : "auto" or int
        At most 2,000, and at most 3,000 basis functions. In one variable, "auto" minimises
        the residual variance times :math:`1 + 1.5 \operatorname{tr}(A^{-1}) / n`, among the
        degrees whose curves stay near the range of y; see :ref:`automatic-fits` for other
        noise and for extrapolation. In several, it leaves one row out, among bases of up to
        500 functions, and shrinks the terms above degree 1 at any point where their
        leverage is higher than a row of the data can have.
    alpha, beta : float
        :math:`\mu` has density proportional to :math:`(1-x)^\alpha (1+x)^\beta`.
    domain : pair of numbers or times, optional
        The interval that is mapped to [-1, 1]; with several variables, one for each. By
        default, the range of x.
    transport : "auto", None, "ranks", a CDF, or one CDF for each variable
        Fit a polynomial in a monotone function of x that has the law :math:`\mu`. "auto"
        acts only if the degree is "auto" too and x is one variable. Where the design
        limits the degree, it tries the smoothed ranks of x with the arcsine law as
        :math:`\mu`, which is a cosine series in those ranks, and keeps the better fit.
    index_set : "total", "tensor" or "hyperbolic"
        In several variables, which orders :math:`\nu` are kept: those with
        :math:`\sum \nu_j \le N`, :math:`\max \nu_j \le N` or :math:`\prod (\nu_j + 1) \le N + 1`.
        A variable with k distinct values has orders below k.
    truncate : float or pair of floats, optional
        Clip predictions to [-M, M], or to (lower, upper).
    noise_model : "auto" or "iid"
        Whether an automatic fit looks for noise that is not white, or assumes that it is.
    missing : "raise" or "drop"
        Whether a row with a missing value is an error, or is left out.

    Attributes
    ----------
    degree_, sigma_, condition_number_, smallest_eigenvalue_
        The degree, the residual standard deviation, and the condition number and least
        eigenvalue of A. With several responses, each has its own.
    coef_, indices_ : ndarray
        The coefficients in the orthonormal basis, and the orders that each belongs to.
    transport_ : None, "ranks" or "cdf"
    noise_model_ : str
        As for `Smoother`; "iid" unless an automatic fit found otherwise.

    Examples
    --------
    >>> fit = JacobiRegression().fit([0, 1, 2, 3, 4], [1, 2, 5, 10, 17])
    >>> fit.degree_, fit.to_polynomial().coef.round(9) + 0
    (2, array([1., 0., 1.]))
    """

    def __init__(
        self,
        degree: int | str = "auto",
        alpha: float = 0,
        beta: float = 0,
        domain: Any = None,
        transport: Any = "auto",
        index_set: str = "total",
        truncate: Any = None,
        *,
        noise_model: str = "auto",
        missing: str = "raise",
    ) -> None:
        self.degree = degree
        self.alpha = alpha
        self.beta = beta
        self.domain = domain
        self.transport = transport
        self.index_set = index_set
        self.truncate = truncate
        self.noise_model = noise_model
        self.missing = missing

    def _make_transform(self, x: NDArray[Any], kinds: tuple[str, ...]) -> Transform:
        if self.transport is None or isinstance(self.transport, str):
            validate_choice("transport", self.transport, ("auto", "ranks", None))
            return make_box(x, kinds, self.domain)
        if set(kinds) != {NUMBERS}:
            raise TypeError(
                f"a CDF as transport requires X to hold numbers; got {kinds}"
            )
        if self.domain is not None:
            # x must lie in the domain, but the CDF does the mapping.
            make_box(x, kinds, self.domain)
        return Identity()

    def _validate_bounds(self) -> tuple[float, float] | None:
        if self.truncate is None:
            return None
        ends = validate_float_array("truncate", self.truncate)
        ends = np.array([-ends, ends]) if ends.ndim == 0 else ends
        if ends.shape != (2,) or ends[0] >= ends[1]:
            raise ValueError(
                "truncate must be a positive number, or (lower, upper) in order; "
                f"got {self.truncate!r}"
            )
        return ends[0], ends[1]

    def _apply_transport(
        self, sample: Sample, alpha: float, beta: float
    ) -> tuple[Transport | None, Array | None]:
        """Return any transport that was asked for, and x after it."""
        cdfs, width = self.transport, len(sample.metadata.kinds)
        if cdfs is None or isinstance(cdfs, str):
            if cdfs != "ranks":
                return None, None
            x = sample.compute_unit_x()
            return fit_rank_transport(x, sample.weights.values, alpha, beta)
        cdfs = tuple(cdfs) if isinstance(cdfs, list | tuple) else (cdfs,) * width
        if len(cdfs) != width or not all(map(callable, cdfs)):
            raise TypeError(
                f"transport must be a CDF, or one for each of {width} variables; "
                f"got {self.transport!r}"
            )
        transport = Transport(cdfs, alpha, beta)
        return transport, transport(sample.compute_unit_x())

    def _fit_sample(self, sample: Sample) -> FitState:
        degree = validate_degree(self.degree, MAX_DEGREE)
        alpha, beta = validate_exponents(self.alpha, self.beta)
        validate_choice("index_set", self.index_set, INDEX_SETS)
        bounds = self._validate_bounds()
        check_magnitude(sample.y)
        transport, x = self._apply_transport(sample, alpha, beta)
        if degree is None and sample.x.ndim == 1:
            sample.weights.check_concentration(_MIN_LIGHT_WEIGHT)
            if transport is None:
                return self._tune(read_rows(sample, self._assumes_white_noise))
        if degree is None:
            result = polynomial.fit_automatic_degree(
                sample, alpha, beta, self.index_set, x
            )
        else:
            result = polynomial.fit_given_degree(
                sample, degree, alpha, beta, self.index_set, x
            )
        return FitState(
            sample.metadata, replace(result, transport=transport, bounds=bounds)
        )

    def _tune(self, data: TuningData) -> FitState:
        exponents = validate_exponents(self.alpha, self.beta)
        state = tune_polynomial(data, exponents, self.transport == "auto")
        return replace(
            state, result=replace(state.result, bounds=self._validate_bounds())
        )

    def _get_moment_spec(self) -> MomentSpec:
        degree = validate_degree(self.degree, MAX_DEGREE)
        exponents = validate_exponents(self.alpha, self.beta)
        has_transport = self.transport not in ("auto", None)
        if has_transport or max(exponents) > _MAX_STREAMED_EXPONENT:
            raise ValueError(
                "a fit from moments requires alpha and beta of at most 1/2, and no "
                f"transport; got {exponents} and {self.transport!r}"
            )
        degree = STREAMED_DEGREE if degree is None else degree
        return MomentSpec("polynomial", degree=degree)

    def _summarize(self, sample: Sample, spec: MomentSpec) -> SampleMoments:
        if isinstance(self.degree, str):
            return summarize_for_tuning(sample, spec)
        assert spec.degree is not None
        y_offset = sample.compute_mean_y()
        source = sample.make_chunks(y_offset)
        moments = compute_moments(source, spec.degree, 2 * spec.degree)
        return make_sample_moments(spec, sample, y_offset, moments)

    def _solve(self, moments: SampleMoments) -> FitState:
        degree = validate_degree(self.degree, MAX_DEGREE)
        if degree is None and moments.responses:
            return self._tune(read_moments(moments, self._assumes_white_noise))
        exponents = validate_exponents(self.alpha, self.beta)
        result = polynomial.solve_polynomial(moments, degree, *exponents)
        return FitState(
            moments.metadata, replace(result, bounds=self._validate_bounds())
        )

    @property
    def indices_(self) -> Indices:
        return self._result.basis.indices.copy()

    def error_certificate(
        self,
        approximation_error: float,
        delta: float = 0.05,
        sigma: float | None = None,
    ) -> Any:
        r"""Bound :math:`\|\hat f - f\|_\mu` with probability :math:`1 - \delta`, for this design.

        With m basis functions and :math:`\ell = \lambda_{\min}(A)`, the bound is

        .. math:: (1 + \ell^{-1/2}) E_N
                  + \sigma \frac{\sqrt m + \sqrt{2 \log(1/\delta)}}{\sqrt{n \ell}}.

        The noise must be independent, and the bound is for the polynomial itself, which an
        automatic fit may not follow beyond the data. If the degree was chosen from the data,
        :math:`\delta` is shared among all that could have been.
        With `truncate`, f must lie within its limits.
        After a transport, :math:`\mu` and :math:`E_N` refer to the new variable.

        Parameters
        ----------
        approximation_error : float
            A bound on :math:`E_N`, the least uniform distance from f to a polynomial of the
            fitted degree. No sample can supply it. With 0, only the noise's part is bounded.
        delta : float
        sigma : float, optional
            The noise's sub-Gaussian parameter. By default the noise is taken to be Gaussian,
            and unless ``y_std`` was given, half of :math:`\delta` is spent on an upper
            confidence limit from the residuals.
        """
        result = self._result
        n, sizes = result.observation_count, result.sizes
        smallest = result.extreme_eigenvalues[0]
        bias = validate_non_negative("approximation_error", approximation_error)
        delta = validate_probability("delta", delta) / result.candidate_count
        if sigma is not None:
            noise = validate_non_negative("sigma", sigma)
        elif result.known_sigma is not None:
            noise = result.known_sigma
        elif np.isinf(result.sigma).any():
            raise ValueError("sigma is required for a fit that interpolates; got None")
        else:
            delta /= 2
            noise = np.sqrt(result.rss / (2 * gammaincinv((n - sizes) / 2, delta)))
        radius = noise * (np.sqrt(sizes) + np.sqrt(-2 * np.log(delta)))
        bound = (1 + smallest**-0.5) * bias + radius / np.sqrt(n * smallest)
        return self._shape_by_response(bound)
