"""Polynomial regression that finds and ignores outliers."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import BitGenerator, Generator, RandomState, SeedSequence, default_rng

from ..data.sample import Sample
from ..data.summary import Preview
from ..methods.robust import MAX_ROBUST_DEGREE, fit_robust
from ..methods.robust_search import search_from_quantiles, search_from_subsets
from ..numerics.arguments import Indices, Mask, validate_choice, validate_integer
from ..results.state import FitState
from .description import SummaryLines
from .polynomial import PolynomialRegressor, validate_degree

_MAX_TRIALS = 10**6  # about a minute
_MAX_SUBSET_SIZE = 10**4  # more than the rows that are searched
_RANDOM_SOURCES = (Generator, RandomState, BitGenerator, SeedSequence, type(None))


class RobustRegression(PolynomialRegressor):
    """Polynomial least squares on the inliers, which it finds by itself.

    A search that resists high leverage gives a first curve. Then two steps alternate: the
    inliers are fitted by least squares, and each row is tested against its prediction
    interval, at the level of 3.5 Gaussian standard deviations. The test allows for a small
    sample, for the step to which y was rounded, for noise that varies with x, and for each
    row's precision, from ``sample_weight`` or ``y_std``. Of the sets of inliers that arise,
    the likeliest is kept. A binary y keeps its rows. Counts with many zeros are refused if
    omitting their tail would bias the mean; `Smoother` fits those.

    Three kinds of outlier can pass for signal, since other curves or other noise would give
    the same data: many within about five scales of the curve, those that outnumber the good
    rows at an end of the domain, and a long burst, which looks like a bump. To bridge a
    burst, give the degree and use ``method="ransac"``. A remote row is rejected if it
    reverses a trend that the others establish. If they leave room for a curve to meet it, it
    is kept, unless you give a degree of at most 3.

    Parameters
    ----------
    degree : "auto" or int
        At most 200. "auto" searches at several degrees up to 60, and also in the ranks of x
        if x crowds into a small part of its domain. Then it fits ``JacobiRegression()`` to
        the inliers.
    method : "quantile" or "ransac"
        Start from the three quartile regressions. "ransac" takes longer, and also tries
        random subsets, and subsets that leave out a stretch of x, scored by consensus.
    domain : pair of numbers or times, optional
        By default, the range of x.
    trials, subset_size : int
        For "ransac", the number of subsets (at most a million) and the rows in each (at
        most 10,000; by default, degree + 1).
    random_state : int, Generator or None
        Seeds "ransac". The quantile method is not random.
    noise_model : "auto" or "iid"
        Whether an automatic fit looks for noise that is not white, or assumes that it is.
    missing : "raise" or "drop"
        Whether a row with a missing value is an error, or is left out.

    Attributes
    ----------
    inlier_mask_, outliers_ : ndarray
        Whether each row was kept, and the indices of those that were set aside. A row of
        weight zero, or with a missing value, is neither.
    scale_ : float
        The robust estimate of the noise's standard deviation. If that varies with x, this
        is its geometric mean.
    degree_, transport_, sigma_, coef_, condition_number_, smallest_eigenvalue_
        As for `JacobiRegression`, on the inliers.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(30)
    >>> fit = RobustRegression().fit(x, 2 * x + 100 * (x % 10 == 5))
    >>> fit.degree_, fit.outliers_
    (1, array([ 5, 15, 25]))
    """

    _is_multi_output = False

    def __init__(
        self,
        degree: int | str = "auto",
        method: str = "quantile",
        domain: Any = None,
        trials: int = 1000,
        subset_size: int | None = None,
        random_state: Any = 0,
        *,
        noise_model: str = "auto",
        missing: str = "raise",
    ) -> None:
        self.degree = degree
        self.method = method
        self.domain = domain
        self.trials = trials
        self.subset_size = subset_size
        self.random_state = random_state
        self.noise_model = noise_model
        self.missing = missing

    def _fit_sample(self, sample: Sample) -> FitState:
        degree = validate_degree(self.degree, MAX_ROBUST_DEGREE)
        validate_choice("method", self.method, ("quantile", "ransac"))
        validate_integer("trials", self.trials, 1, _MAX_TRIALS)
        if self.subset_size is not None:
            min_size = 1 + (degree or 0)
            validate_integer(
                "subset_size", self.subset_size, min_size, _MAX_SUBSET_SIZE
            )
        if not isinstance(self.random_state, _RANDOM_SOURCES):
            validate_integer("random_state", self.random_state)
        ransac = partial(
            search_from_subsets,
            trials=self.trials,
            subset_size=self.subset_size or 0,
            rng=default_rng(self.random_state),
        )
        search = ransac if self.method == "ransac" else search_from_quantiles
        return fit_robust(sample, degree, search, self._assumes_white_noise)

    def _describe_model(self) -> SummaryLines:
        return [
            *super()._describe_model(),
            ("outliers, not counted above", f"{len(self.outliers_):,}"),
        ]

    def _mark_outliers(self, preview: Preview) -> Mask:
        is_outlier = np.zeros_like(self.inlier_mask_)
        is_outlier[self.outliers_] = True
        return is_outlier[is_outlier | self.inlier_mask_][:: preview.stride]

    @property
    def scale_(self) -> float:
        return self._result.scale

    @property
    def inlier_mask_(self) -> Mask:
        return self._result.inlier_mask

    @property
    def outliers_(self) -> Indices:
        return self._result.outliers
