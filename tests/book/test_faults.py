"""`make mutants` is slow, so this keeps its list of faults in step with the source."""

import math

import pytest

from audit.chapter import CHAPTERS
from audit.mutants import faults_of
from audit.mutations import MODULES, list_mutations
from audit.theory import read_reasons
from mathkit.theory.ridge_bounds import bernstein_radius


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_chapter_has_faults_that_can_be_planted(chapter):
    faults = faults_of(chapter)
    assert len(faults) >= 2
    for fault in faults:
        compile(fault.planted(), fault.file, "exec")


@pytest.mark.parametrize("module", MODULES)
def test_each_explained_survivor_is_a_generated_fault_other_than_a_term(module):
    names = {m.name for m in list_mutations(module) if m.kind != "term"}
    assert read_reasons(module).keys() <= names


@pytest.mark.parametrize(
    ("kind", "description", "expected"),
    [
        ("term", "bound * (2 * L / n)", 0.5),
        ("addend", "2 * math.sqrt(L)", 0.26),
        ("constant", "2 in 2 * L", 0.58),
        ("exponent", "math.sqrt(L)", 0.26 + 0.2 * 2**0.5),
    ],
)
def test_generated_fault_changes_the_function(kind, description, expected, monkeypatch):
    name = f"bernstein_radius: {kind} {description}"
    (mutation,) = (m for m in list_mutations("ridge_bounds") if m.name == name)
    target = mutation.find_target()
    monkeypatch.setattr(target, "__code__", target.__code__)  # restores it afterwards
    assert bernstein_radius(2, 1, 100, math.exp(-4)) == pytest.approx(0.66)
    mutation.apply()
    assert bernstein_radius(2, 1, 100, math.exp(-4)) == pytest.approx(expected)
