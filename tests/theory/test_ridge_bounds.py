"""The ridge bounds, against exact laws, enumeration and high-precision formulas."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy.stats import binom

from mathkit.theory import ridge_bounds as rb

PROBABLE = dict(k_max=2, response_bound=3, r=0.7, radius=5, penalty=9, n=99, delta=0.1)
VALID = {
    rb.effective_dimension: dict(eigenvalues=[1, 2], penalty=1),
    rb.source_bias: dict(r=1, radius=1, penalty=1),
    rb.bernstein_radius: dict(bound=1, spread=1, n=9, delta=0.1),
    rb.any_penalty_error: PROBABLE,
    rb.large_penalty_error: PROBABLE,
    rb.smallest_penalty: dict(k_max=1, n=9, delta=0.1),
    rb.bandlimited_error: dict(c=1, response_bound=1, line_norm=1, n=9, delta=0.1),
    rb.root_mean_square_error: dict(
        k_max=1, sigma=1, r=1, radius=1, dimension=1, penalty=1, n=9
    ),
    rb.polynomial_rate: dict(k_max=1, sigma=1, r=1, radius=1, scale=1, decay=2, n=9),
}


@pytest.mark.parametrize("penalty", [0.01, 1, 100])
def test_brownian_dimension_is_a_hyperbolic_tangent(penalty):
    terms = 100_000
    mu = 2 / (np.pi * (np.arange(terms) + 0.5)) ** 2
    tail = 2 / (np.pi**2 * terms * penalty)
    exact = math.tanh(math.sqrt(2 / penalty)) / math.sqrt(2 * penalty)
    assert rb.effective_dimension(mu, penalty) + tail == pytest.approx(exact, rel=1e-9)


def test_extreme_sizes_do_not_overflow():
    assert rb.effective_dimension([1e308, 0], 1e308) == 0.5
    bound = rb.root_mean_square_error(1, 0, 0.5, 1e200, 1, 1, 1)
    assert bound == pytest.approx(2e200)
    with pytest.raises(ValueError, match="too small"):
        rb.root_mean_square_error(1, 0, 0.5, 0, 1, 5e-324, 1)


@pytest.mark.parametrize("r", [0.1, 0.5, 0.9, 1])
def test_source_bias_is_within_two_of_the_worst_case(r):
    mu = np.logspace(-8, 8, 1601)
    worst = np.max(3 * mu**r * 0.01 / (mu + 0.01))
    ratio = worst / rb.source_bias(r, 3, 0.01)
    assert ratio == pytest.approx(r**r * (1 - r) ** (1 - r), rel=1e-4)


@pytest.mark.parametrize("chance", [0.5, 0.01, 1e-4])
@pytest.mark.parametrize("delta", [0.1, 1e-6])
def test_bernstein_radius_covers_the_binomial_law(chance, delta):
    n = 10_000
    spread = math.sqrt(chance * (1 - chance))
    radius = rb.bernstein_radius(1 - chance, spread, n, delta)
    counts = np.arange(n + 1)
    mass = binom.pmf(counts, n, chance)
    distance = np.abs(counts / n - chance)
    assert mass[distance > radius].sum() <= delta < mass[distance > radius / 12].sum()


@pytest.mark.parametrize("delta", [0.9, 0.05, 5e-324])
def test_probable_errors_match_their_formulas(delta):
    root = mpmath.sqrt(2)
    lam = mpmath.mpf(2000)
    d = mpmath.mpf(delta)
    bias = 5 * lam**0.7
    arguments = (2, 3000, 0.7, 5, 2000, 99, delta)
    large = 8 * root * 3000 * mpmath.log(4 / d) / mpmath.sqrt(99 * lam)
    every = 3000 * root**2 / (lam * mpmath.sqrt(99))
    every *= 1 + mpmath.sqrt(2 * mpmath.log(1 / d))
    assert rb.large_penalty_error(*arguments) == pytest.approx(float(large + bias))
    assert rb.any_penalty_error(*arguments) == pytest.approx(float(every + bias))


def test_bandlimited_error_is_the_general_bound_at_the_smallest_penalty():
    penalty = rb.smallest_penalty(30 / math.pi, 5000, 0.05)
    general = rb.large_penalty_error(30 / math.pi, 1.2, 0.5, 0.4, penalty, 5000, 0.05)
    special = rb.bandlimited_error(30, 1.2, 0.4, 5000, 0.05)
    assert special == pytest.approx(math.sqrt(2) * general)


@pytest.mark.parametrize("r", [0.2, 0.5, 0.75, 1])
@pytest.mark.parametrize("penalty", [1e-3, 0.1, 1, 30])
@pytest.mark.parametrize("sigma", [0, 5])
@pytest.mark.parametrize("law", [(1 / 3, 1 / 3, 1 / 3), (0.8, 0.18, 0.02)])
def test_mean_square_bound_covers_every_design_on_three_points(r, penalty, sigma, law):
    masses = np.array(law)
    root = np.array([[1, 0.3, 0], [0.5, -1, 0.1], [0.2, 0.4, 0.6]])
    n = 4
    kernel = root @ root.T
    mu, vectors = np.linalg.eigh(kernel * np.sqrt(np.outer(masses, masses)))
    # This matrix maps the unit ball onto the class.
    sources = vectors * mu**r / np.sqrt(masses)[:, None]
    form = np.zeros((3, 3))
    variance = 0.0
    for design in map(list, itertools.product(range(3), repeat=n)):
        system = kernel[np.ix_(design, design)] + n * penalty * np.eye(n)
        weights = kernel[:, design] @ np.linalg.inv(system)
        errors = weights @ sources[design] - sources
        probability = masses[design].prod()
        form += probability * (errors.T * masses) @ errors
        variance += probability * sigma**2 * np.sum(masses @ weights**2)
    worst = math.sqrt(np.linalg.eigvalsh(form)[-1] + variance)
    dimension = rb.effective_dimension(mu, penalty)
    k_max = kernel.diagonal().max()
    bound = rb.root_mean_square_error(k_max, sigma, r, 1, dimension, penalty, n)
    assert worst <= bound
    assert penalty != 1 or bound < 6 * worst


@pytest.mark.parametrize("penalty", [1e-3, 0.1, 1, 10, 1000])
@pytest.mark.parametrize("mass", [0.5, 0.05])
@pytest.mark.parametrize("delta", [0.5, 0.01])
def test_any_penalty_deviation_covers_the_exact_law_on_two_points(penalty, mass, delta):
    """The responses are 1 and -1 at two points, the first of probability `mass`."""
    n, y = 200, np.array([1.0, -1.0])
    kernel = np.array([[1, 0.6], [0.6, 1]])

    def solve_ridge(first_weight):
        weighted = kernel * [first_weight, 1 - first_weight]
        return np.linalg.solve(weighted + penalty * np.eye(2), weighted @ y)

    counts = np.arange(n + 1)
    differences = np.array([solve_ridge(k / n) for k in counts]) - solve_ridge(mass)
    distances = np.sqrt(differences**2 @ [mass, 1 - mass])
    deviation = rb.any_penalty_error(1, 1, 1, 0, penalty, n, delta)
    probabilities = binom.pmf(counts, n, mass)
    assert probabilities[distances > deviation].sum() <= delta
    if penalty >= 10 and mass == 0.5:
        assert probabilities[distances > deviation / 10].sum() > delta


def test_bias_factor_is_attained_by_a_constant_plus_diagonal_kernel():
    """The kernel is `constant` + [x = y], under the uniform law on a very large set."""
    n, constant, penalty = 10**6, 1e-3, 1e-7
    error = (1 + n * penalty) / (n * constant + 1 + n * penalty)
    bound = rb.root_mean_square_error(1 + constant, 0, 1, 1 / constant, 0, penalty, n)
    source_factor = 1 + math.sqrt((1 + constant) / (n * penalty)) / 2
    assert 0.99 < error * source_factor / bound < 1


@pytest.mark.parametrize(("r", "factor"), [(0.5, 1), (1, 2)])
def test_mean_square_bound_by_hand(r, factor):
    squared = (5 * factor * 0.25**r * 3) ** 2 + 5 * 7**2 * 6 / 10  # q = 4
    bound = rb.root_mean_square_error(10, 7, r, 3, 6, 0.25, 10)
    assert bound == pytest.approx(math.sqrt(squared))


@pytest.mark.parametrize(("decay", "r"), [(2, 0.25), (2, 1), (1.5, 0.5), (3, 1 / 3)])
def test_polynomial_rate_is_its_formula_and_follows_from_the_theorem(decay, r):
    n = 500
    power = decay / (2 * decay * r + 1)
    penalty, bound = rb.polynomial_rate(2, 3, r, 5, 0.7, decay, n)
    constant = 9 * 4**r * 25 + 18 * decay / (decay - 1) * 0.35 ** (1 / decay)
    assert penalty == pytest.approx(2 * n**-power)
    assert bound == pytest.approx(math.sqrt(constant) * n ** (-r * power))
    dimension = rb.effective_dimension(0.7 * np.arange(1.0, 1e5) ** -decay, penalty)
    assert rb.root_mean_square_error(2, 3, r, 5, dimension, penalty, n) <= bound


def test_hypotheses_are_enforced():
    with pytest.raises(ValueError, match="penalty must be at least"):
        rb.large_penalty_error(**PROBABLE | dict(penalty=5))
    with pytest.raises(ValueError, match="r must be at least"):
        rb.polynomial_rate(1, 1, 0.2, 1, 1, 2, 9)
    with pytest.raises(ValueError, match="r is 2"):
        rb.source_bias(2, 1, 1)


@pytest.mark.parametrize("bad", [-1, math.nan, "1"])
@pytest.mark.parametrize(
    ("function", "name"), [(f, name) for f, valid in VALID.items() for name in valid]
)
def test_invalid_arguments_are_named(function, name, bad):
    function(**VALID[function])
    with pytest.raises((TypeError, ValueError), match=f"^{name} "):
        function(**VALID[function] | {name: bad})
