"""Build and test a one-page book with the real configuration, whole and then broken."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

ROOT = Path(__file__).parents[2]
STATEMENT = (
    "# Page\n\n:::{prf:lemma} Small $x$\n:label: lem-a\n:class: quoted\n$1 < 2$\n:::"
)
CONTENTS = """
format: jb-book
root: chapters/ledger
options: {numbered: true}
chapters: [{file: chapters/page}]
"""
SLOW_RUN = "mk.monte_carlo(lambda _: time.sleep(1.1) or 0, 2, mk.seeded_rng(0));"


def write_book(folder, code):
    (folder / "chapters").mkdir()
    for name in ("_config.yml", "chapters/ledger.md", "chapters/references.bib"):
        shutil.copy(ROOT / name, folder / name)
    shutil.copytree(ROOT / "_ext", folder / "_ext")
    (folder / "_toc.yml").write_text(CONTENTS)
    cells = [
        new_markdown_cell(STATEMENT),
        new_code_cell(f"import time, mathkit as mk\n{code}"),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, folder / "chapters/page.ipynb")


def run(folder, tool, *arguments):
    command = [shutil.which(tool, path=Path(sys.executable).parent), *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=folder, **options)


def build(folder):
    return run(folder, "jupyter-book", "build", ".", "--warningiserror")


def test_a_sound_book_has_a_ledger_local_mathjax_and_no_progress_bar(tmp_path):
    write_book(tmp_path, f"mk.check_bound('lem-a', 1, 2, '<b>')\n{SLOW_RUN}")
    result = build(tmp_path)
    assert result.returncode == 0, result.stdout
    html = tmp_path / "_build/html"
    ledger, page = (
        (html / f"chapters/{name}.html").read_text("utf-8")
        for name in ("ledger", "page")
    )
    assert 'href="page.html#lem-a">Lemma 1.1' in ledger and "<p>quoted</p>" in ledger
    assert "&lt;b&gt;" in ledger and "observed 1, bound 2; ratio 0.5" in ledger
    assert "<p>0.5</p>" in ledger
    assert "run/s" not in page and "s/run" not in page
    assert 'src="http' not in page and "_static/mathjax/tex-chtml.js" in page
    assert (html / "_static/mathjax/tex-chtml.js").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("mk.check_bound('lem-a', 3, 2)", "the bound is exceeded"),
        ("if False: mk.check_bound('lem-a', 1, 2)", "no check of lem-a ran"),
        ("mk.check_formula('lem-a', 1, 1)", "no check of lem-a ran"),
    ],
)
def test_the_build_fails(tmp_path, code, message):
    write_book(tmp_path, code)
    result = build(tmp_path)
    assert result.returncode != 0 and message in result.stdout


def test_the_tests_fail_on_a_failed_check(tmp_path):
    write_book(tmp_path, "mk.check_bound('lem-a', 3, 2)")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    result = run(tmp_path, "pytest")
    assert result.returncode == 1 and "the bound is exceeded" in result.stdout
