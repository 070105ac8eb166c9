import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import mathkit as mk

SIZES = np.array([10, 100, 1000])


def make_average(mean, se):
    return mk.Average(np.asarray(mean, float), np.asarray(se, float), 1000)


def make_runs(above):
    return np.r_[np.full(above, 2.0), np.full(1000 - above, 0.5)]


PASSING = [
    (lambda: mk.check_bound("a", [1, 3], [4, 4]), "observed 3, bound 4; ratio 0.75"),
    (lambda: mk.check_bound("a", 1 + 1e-12, 1, reaches=1), "ratio 1"),
    (lambda: mk.check_bound("a", [-9, -5], -4), "margin 1"),
    (lambda: mk.check_bound("a", [1, 1e-16], [2, 1e-30], atol=1e-15), "ratio 0.5"),
    (lambda: mk.check_bound("a", make_average(1.02, 0.01), 1), "1.02 ± 0.01"),
    (
        lambda: mk.check_bound("a", make_runs(65), 1, delta=0.05),
        "65 of 1,000 runs above",
    ),
    (lambda: mk.check_equal("a", [0, 2], [0, 2], "claim"), "a (claim): observed 2"),
    (lambda: mk.check_equal("a", make_average(1.03, 0.01), 1), "3.0 standard errors"),
    (lambda: mk.check_rate("a", SIZES, 5 / SIZES, -1), "slope -1"),
]
FAILING = [
    (lambda: mk.check_bound("a", [1, 5], 4), "exceeded in 1 of 2"),
    (lambda: mk.check_bound("a", 1e-200, 1e-201), "exceeded"),
    (lambda: mk.check_bound("a", [1, 1], [2, 0]), "exceeded"),
    (lambda: mk.check_bound("a", 1, 10, reaches=0.5), "should reach 0.5"),
    (
        lambda: mk.check_bound("a", make_runs(10), 1, delta=0.05, reaches=0.9),
        "should reach",
    ),
    (lambda: mk.check_bound("a", make_runs(100), 1, delta=0.05), "too many runs"),
    (lambda: mk.check_bound("a", make_average(1.1, 0.01), 1), "exceeded"),
    (lambda: mk.check_bound("a", np.nan, 1), "missing"),
    (lambda: mk.check_bound("a", 1, np.inf), "infinite"),
    (lambda: mk.check_bound("a", [], 1), "nothing was checked"),
    (lambda: mk.check_equal("a", 1e-30, 2e-30), "they differ"),
    (lambda: mk.check_equal("a", make_average(1.1, 0.01), 1), "they differ"),
    (lambda: mk.check_equal("a", make_average(1, 0.3), 1), "factor of two"),
    (lambda: mk.check_equal("a", 1e-9, 1e-9, atol=1e-6), "factor of two"),
    (lambda: mk.check_rate("a", SIZES, SIZES**-0.4, -0.5), "not the exponent"),
    (lambda: mk.check_rate("a", SIZES, 0 * SIZES, -0.5), "not positive"),
    (
        lambda: mk.check_rate("a", SIZES, make_average(1 / SIZES, 1 / SIZES), -1),
        "factor of two",
    ),
]


@pytest.mark.parametrize(("check", "shown"), PASSING)
def test_true_claims_pass_and_show_their_figures(check, shown, capsys):
    check()
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize(("check", "reason"), FAILING)
def test_false_or_empty_claims_raise(check, reason):
    with pytest.raises(mk.CheckError, match=reason):
        check()


def test_misuse():
    with pytest.raises(ValueError, match="enough to fail"):
        mk.check_bound("a", [2, 2], 1, delta=0.05)
    with pytest.raises(ValueError, match="shape"):
        mk.check_equal("a", np.ones(3), np.ones((3, 1)))
    with pytest.raises(ValueError, match="three different sizes"):
        mk.check_rate("a", [1, 2], [1, 2], 1)


def test_no_false_alarm_over_many_samples(rng, capsys):
    for sample in rng.exponential(size=(500, 400)):
        mk.check_equal("a", mk.average(sample), 1)
        mk.check_bound("a", sample, np.log(10), delta=0.1)
    assert capsys.readouterr().out.count("passed") == 1000


def test_in_a_notebook_text_stays_text():
    InteractiveShell.instance()
    try:
        with capture_output() as captured:
            mk.check_equal("<i>", 1, 1, "<script>")
    finally:
        InteractiveShell.clear_instance()
    (output,) = captured.outputs
    assert "&lt;script&gt;" in output.data["text/html"]
    assert "<i>" not in output.data["text/html"]
    assert output.metadata["mathkit_check"]["label"] == "<i>"


def test_lower_bound_reports_the_computed_value_as_observed(capsys):
    mk.check_lower_bound("a", [8, 5], 4, reaches=0.8)
    assert "observed 5, lower bound 4; ratio 0.8" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("observed", "options", "message"),
    [
        ([5, 3], {}, "violated in 1 of 2"),
        ([9, 10], {"reaches": 0.5}, "should reach 0.5"),
        ([3] * 30 + [5] * 70, {"delta": 0.05}, "30 of 100 runs below"),
    ],
)
def test_lower_bound_fails(observed, options, message):
    with pytest.raises(mk.CheckError, match=message):
        mk.check_lower_bound("a", observed, 4, **options)


def test_lower_bound_allows_for_monte_carlo_error_and_rare_runs():
    mk.check_lower_bound("a", mk.average([3.0, 4.8] * 50), 4)
    mk.check_lower_bound("a", [3] * 4 + [5] * 96, 4, delta=0.05)


def test_formula_check_allows_only_rounding_error():
    with pytest.raises(mk.CheckError, match=r"a \(formula: variance\)"):
        mk.check_formula("a", 1 + 1e-6, 1, "variance")
