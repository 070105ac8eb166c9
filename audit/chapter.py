"""Run a chapter's code, and nothing else, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
CHAPTERS = sorted(path.stem for path in (ROOT / "chapters").glob("[0-9]*.ipynb"))
WORKERS = min(4, os.cpu_count() or 1)


def chosen(prefixes: list[str]) -> list[str]:
    """Return the chapters whose names begin with one of `prefixes`, or else all."""
    chapters = [name for name in CHAPTERS if name.startswith(tuple(prefixes) or "")]
    if not chapters:
        sys.exit(f"no chapter begins with {' or '.join(prefixes)}")
    return chapters


def read_code_cells(chapter: str) -> list[str]:
    notebook = json.loads(
        (ROOT / "chapters" / f"{chapter}.ipynb").read_text(encoding="utf-8")
    )
    return ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]


def failure(chapter: str, package_root: Path = ROOT, seed: int = 0) -> str | None:
    """Return the error that stops the chapter, if any. It runs in an empty folder."""
    settings = {
        "MATHKIT_SEED": str(seed),
        "MPLBACKEND": "Agg",
        "PYTHONPATH": str(package_root),
        "PYTHONUTF8": "1",
        "TQDM_DISABLE": "1",
    }
    with TemporaryDirectory() as folder:
        result = subprocess.run(
            [sys.executable, "-"],
            input="\n".join(read_code_cells(chapter)),
            cwd=folder,
            env=os.environ | settings,
            capture_output=True,
            encoding="utf-8",
        )
    if result.returncode == 0:
        return None
    return (result.stderr.strip().splitlines() or [f"exit status {result.returncode}"])[
        -1
    ]
