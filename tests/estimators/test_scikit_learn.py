"""scikit-learn's estimator checks, feature names and metadata routing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

import mathkit as mk
from tests.estimators.helpers import (
    ESTIMATORS,
    INCREMENTAL,
    ROW_COUNT,
    assert_same_fit,
    draw_data,
    parametrize_estimators,
)

WEIGHT_NAMES = ["sample_weight", "frequency_weight", "y_std"]
pytestmark = pytest.mark.filterwarnings("ignore::mathkit.ExtrapolationWarning")

CHECKED = [
    mk.LegendreProjection(),
    mk.SincProjection(),
    mk.KernelRidge(),
    mk.JacobiRegression(),
    mk.RobustRegression(),
    mk.Smoother(),
    mk.FunctionalRegression(),
    mk.FunctionalRegression(truncate=2.5),
]
# These call partial_fit, which requires one column and a domain.
PARTIAL_FIT_CHECKS = {
    "check_fit_score_takes_y",
    "check_n_features_in_after_fitting",
    "check_estimators_partial_fit_n_features",
}
# These fit a large normal sample, which a projection refuses as not uniform.
NORMAL_DESIGN_CHECKS = {
    "check_regressors_train",
    "check_regressor_data_not_an_array",
    "check_n_features_in",
}
# These build tables that do not pass through _enforce_estimator_tags_X.
FIXED_TABLE_CHECKS = {
    "check_estimators_nan_inf",
    "check_sample_weights_shape",
    "check_sample_weights_not_overwritten",
    "check_sample_weight_equivalence_on_dense_data",
}


class FirstColumnMixin:
    def fit(self, X, y, sample_weight=None):
        return super().fit(X[:, :1], y, sample_weight)

    def predict(self, X):
        return super().predict(X[:, :1])


def list_expected_failures(estimator):
    failures = {}
    if not get_tags(estimator).target_tags.multi_output:
        failures["check_supervised_y_2d"] = (
            "y of shape (n, 1) is accepted without a DataConversionWarning"
        )
    if isinstance(estimator, mk.FunctionalRegression):
        return failures
    failures["check_fit1d"] = "a vector X is accepted as one variable"
    failures["check_n_features_in_after_fitting"] = (
        "it requires two columns, and partial_fit accepts one"
    )
    if isinstance(estimator, mk.Smoother):
        failures["check_sample_weight_equivalence_on_dense_data"] = (
            "its y are counts, for which a precision differs from a frequency"
        )
    if isinstance(estimator, mk.RobustRegression):
        failures["check_n_features_in_after_fitting"] = "it requires two columns"
    if isinstance(estimator, mk.JacobiRegression):
        failures["check_fit_score_takes_y"] = (
            "it calls partial_fit after fit, which keeps no moments"
        )
    else:
        failures["check_fit2d_predict1d"] = "a vector X is accepted as one variable"
    return failures


@estimator_checks.parametrize_with_checks(
    CHECKED, expected_failed_checks=list_expected_failures, xfail_strict=True
)
def test_estimator_checks(estimator, check, monkeypatch):
    name, estimator = check.func.__name__, clone(estimator)
    needs_domain = name in PARTIAL_FIT_CHECKS and hasattr(estimator, "partial_fit")
    is_projection = isinstance(estimator, mk.LegendreProjection | mk.SincProjection)
    is_multivariate = isinstance(
        estimator, mk.JacobiRegression | mk.FunctionalRegression
    )

    def select_column(_, X, **options):
        # Only column 4 of the regression data set is informative.
        column = X[:, [4 if name == "check_regressors_train" else 0]]
        if needs_domain or (is_projection and name in NORMAL_DESIGN_CHECKS):
            return rankdata(column, axis=0) / len(column)
        return column

    if needs_domain:
        estimator.set_params(domain=(0, 1))
    if needs_domain or not is_multivariate:
        monkeypatch.setattr(
            estimator_checks, "_enforce_estimator_tags_X", select_column
        )
    if name in FIXED_TABLE_CHECKS and not is_multivariate:
        estimator = type("FirstColumn", (FirstColumnMixin, type(estimator)), {})()
    check(estimator)


@parametrize_estimators(ESTIMATORS)
@pytest.mark.parametrize(
    "convert",
    [pd.DataFrame, pl.from_pandas, pa.table],
    ids=["pandas", "Polars", "Arrow"],
)
def test_feature_names(estimator, convert, rng):
    x, y = draw_data(estimator, rng)
    frame, fit = pd.DataFrame(x).add_prefix("x"), clone(estimator)
    assert not hasattr(fit, "feature_names_in_") and not hasattr(fit, "n_features_in_")
    fit = pickle.loads(pickle.dumps(fit.fit(convert(frame), y)))
    assert_array_equal(
        fit.feature_names_in_, frame.columns.to_numpy(object), strict=True
    )
    assert fit.n_features_in_ == frame.shape[1]
    with pytest.raises(ValueError, match="X column 0 must be 'x0'"):
        fit.predict(convert(frame.add_suffix("_new")))
    with pytest.raises(ValueError, match=f"expecting {frame.shape[1]} features"):
        fit.score(np.c_[x, x], y)
    for unnamed in (x, pd.DataFrame(x)):
        assert not hasattr(fit.fit(unnamed, y), "feature_names_in_")


@parametrize_estimators(INCREMENTAL)
def test_partial_fit_keeps_the_first_feature_names(estimator, rng):
    x, y = draw_data(estimator, rng)
    fit = clone(estimator).set_params(domain=(0, 1))
    fit.partial_fit(pd.DataFrame({"t": x}), y).partial_fit(x, y)
    assert fit.feature_names_in_.tolist() == ["t"]
    with pytest.raises(ValueError, match="X column 0 must be 't'"):
        fit.partial_fit(pd.DataFrame({"u": x}), y)


@parametrize_estimators(ESTIMATORS)
@pytest.mark.parametrize("name", WEIGHT_NAMES)
class TestMetadataRouting:
    @pytest.fixture(autouse=True)
    def enable_routing(self):
        with sklearn.config_context(enable_metadata_routing=True):
            yield

    @pytest.fixture
    def data(self, estimator, rng):
        x, y = draw_data(estimator, rng)
        return x.reshape(ROW_COUNT, -1), y, rng.integers(2, 4, ROW_COUNT)

    def test_pipeline(self, estimator, name, data):
        x, y, weights = data
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        with pytest.raises(UnsetMetadataPassedError, match=name):
            make_pipeline(scaler, clone(estimator)).fit(x, y, **{name: weights})
        requester = clone(estimator).set_fit_request(**{name: "alias"})
        pipeline = make_pipeline(scaler, requester).fit(x, y, alias=weights)
        x = scaler.transform(x)
        assert_same_fit(pipeline[-1], clone(estimator).fit(x, y, **{name: weights}), x)

    def test_grid_search(self, estimator, name, data):
        x, y, weights = data
        requester = clone(estimator).set_fit_request(**{name: True})
        requester.set_score_request(sample_weight=False)
        search = GridSearchCV(
            requester, {"missing": ["raise"]}, cv=2, error_score="raise"
        )
        search.fit(x, y, **{name: weights})
        train, test = next(KFold(2).split(x))
        fit = clone(estimator).fit(x[train], y[train], **{name: weights[train]})
        assert_allclose(
            search.cv_results_["split0_test_score"], fit.score(x[test], y[test])
        )
        assert_same_fit(search.best_estimator_, fit.fit(x, y, **{name: weights}), x)

    def test_clone_and_pickle_keep_the_requests(self, estimator, name, data):
        requester, methods = clone(estimator), ["fit"]
        if estimator in INCREMENTAL:
            methods.append("partial_fit")
        for method in methods:
            getattr(requester, f"set_{method}_request")(**{name: "alias"})
        requester.fit(*data[:2])
        for copy in (clone(requester), pickle.loads(pickle.dumps(requester))):
            for method in methods:
                requests = getattr(copy.get_metadata_routing(), method).requests
                assert requests == dict.fromkeys(WEIGHT_NAMES) | {name: "alias"}
