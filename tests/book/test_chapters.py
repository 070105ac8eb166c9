"""The rules that every chapter follows, read from its source."""

import ast
import json
import os
import re
from pathlib import Path

import pytest
from ledger import RESULT_KINDS

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted((ROOT / "chapters").glob("*.ipynb"))
DIRECTIVE = re.compile(
    r"^[:`]{3,}\{(?:prf:)?([\w-]+)\}[ ]*(.*)\n?((?::\w+:.*\n?)*)", re.MULTILINE
)
each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def cells(path):
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


def sources(path, kind):
    return [
        "".join(cell["source"]) for cell in cells(path) if cell["cell_type"] == kind
    ]


def directives(text):
    """Return (kind, argument, options) for each directive, in order."""
    return [
        (kind, argument.strip(), dict(re.findall(r":(\w+): *(.*)", options)))
        for kind, argument, options in DIRECTIVE.findall(text)
    ]


def checked_labels(code):
    return {
        node.args[0].value
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call)
        and re.fullmatch(
            r"mk\.check_(bound|lower_bound|equal|rate)", ast.unparse(node.func)
        )
        and isinstance(node.args[0], ast.Constant)
    }


def faults(text, code):
    """List the results that lack a label, a check, or both a proof and the mark 'quoted'."""
    found, checked, blocks = [], checked_labels(code), directives(text)
    for i, (kind, title, options) in enumerate(blocks):
        if kind not in RESULT_KINDS:
            continue
        label = options.get("label")
        following = [k for k, _, _ in blocks[i + 1 :] if k in (*RESULT_KINDS, "proof")]
        if label is None:
            found.append(f"{title}: no label")
        elif label not in checked:
            found.append(f"{label}: no check")
        if following[:1] != ["proof"] and "quoted" not in options.get("class", ""):
            found.append(f"{label}: no proof")
    return found


@each_chapter
def test_every_result_has_a_label_a_proof_and_a_check(path):
    text = "\n\n".join(sources(path, "markdown"))
    assert any(kind in RESULT_KINDS for kind, _, _ in directives(text))
    assert faults(text, "\n".join(sources(path, "code"))) == []


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        (
            ":::{prf:lemma} A\n:label: a\n:::\n:::{prf:proof}\n",
            "mk.check_rate('a')",
            [],
        ),
        (":::{prf:lemma} A\n:::\n:::{prf:proof}\n", "", ["A: no label"]),
        (
            "```{prf:theorem}\n:label: a\n:class: quoted\n",
            "# mk.check_equal('a')",
            ["a: no check"],
        ),
        (
            ":::{prf:corollary} A\n:label: a\n:::\n",
            "mk.check_bound('a')",
            ["a: no proof"],
        ),
    ],
)
def test_the_rule_finds_what_is_missing(text, code, expected):
    assert faults(text, code) == expected


@each_chapter
def test_six_graded_exercises_with_folded_solutions(path):
    blocks = directives("\n\n".join(sources(path, "markdown")))
    exercises = {o["label"]: title for kind, title, o in blocks if kind == "exercise"}
    folded = {
        target
        for kind, target, options in blocks
        if kind in ("solution", "solution-start")
        and "dropdown" in options.get("class", "")
    }
    assert len(exercises) >= 6
    assert folded == set(exercises)
    marks = [
        re.search(r"; by (hand|computer), (easy|medium|hard)$", title)
        for title in exercises.values()
    ]
    assert all(marks)
    assert {mark[1] for mark in marks} == {"hand", "computer"}
    assert {"easy", "hard"} <= {mark[2] for mark in marks}


@each_chapter
def test_chapter_is_in_the_contents(path):
    assert f"chapters/{path.stem}\n" in (ROOT / "_toc.yml").read_text(encoding="utf-8")


@each_chapter
def test_figures_have_captions_and_alternative_text(path):
    for cell in cells(path):
        if cell["cell_type"] == "code" and "plt.show()" in "".join(cell["source"]):
            options = cell["metadata"]["mystnb"]
            assert options["figure"]["caption"] and options["image"]["alt"]


@pytest.mark.skipif("CI" not in os.environ, reason="readers may save their outputs")
@each_chapter
def test_chapter_is_stored_without_outputs(path):
    assert not any(cell.get("outputs") for cell in cells(path))
