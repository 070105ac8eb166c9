"""See that the chapters catch each fault that `mutations.py` generates.

A chapter runs once. Wherever it calls a function with a fault that is not yet caught, a fork
of the process repeats that step and the next with the fault in place. A dropped term must
make a check of the theorem fail, so comparisons with the displayed formula are off for it.
Any other fault may survive if `survivors/MODULE.toml` gives the reason.
"""

import argparse
import os
import random
import re
import signal
import sys
import time
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from hashlib import sha256
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mathkit as mk

from .chapter import CHAPTERS, ROOT, WORKERS, chosen, read_code_cells
from .mutations import MODULES, Mutation, list_mutations

_TIMEOUT_SECONDS = 120  # a fault can make a loop endless
_TOOL_ID = sys.monitoring.COVERAGE_ID
_FORK = get_context("fork")


def split_steps(cells: list[str]) -> list[str]:
    """Join the cells into steps, each of which ends with a cell that has a check."""
    steps = [""]
    for cell in cells:
        steps[-1] += cell + "\n"
        if "mk.check_" in cell:
            steps.append("")
    return steps


def _get_result_path(directory: Path, mutation: Mutation) -> Path:
    return directory / sha256(f"{mutation.module}.{mutation.name}".encode()).hexdigest()


def _run_forked(target: Callable[..., None], *arguments: Any) -> Any:
    process = _FORK.Process(target=target, args=arguments)
    process.start()
    return process


def _try_mutation(
    mutation: Mutation, code: str, scope: dict[str, Any], path: Path
) -> None:
    """Run `code` with the fault in place, and write to `path` what objected."""

    def raise_timeout(*_: Any) -> None:
        raise TimeoutError(f"no result in {_TIMEOUT_SECONDS} s")

    signal.signal(signal.SIGALRM, raise_timeout)
    signal.alarm(_TIMEOUT_SECONDS)
    mutation.apply()
    if mutation.kind == "term":
        mk.check_formula = lambda *_, **__: None
    try:
        exec(code, scope)
    except mk.CheckError as error:
        path.write_text(str(error).split(": observed")[0], encoding="utf-8")
    except Exception as error:
        path.write_text(f"an exception, {type(error).__name__}", encoding="utf-8")


def _serve_mutations(
    connection: Any,
    mutations: list[Mutation],
    code: str,
    scope: dict[str, Any],
    directory: Path,
) -> None:
    """Hold the state before a step, until the parent says which functions the step calls."""
    called = connection.recv()
    for mutation in mutations:
        path = _get_result_path(directory, mutation)
        if (mutation.module, mutation.function) in called and not path.exists():
            _run_forked(_try_mutation, mutation, code, scope, path).join()


def _run_chapter(chapter: str, mutations: list[Mutation], directory: Path) -> None:
    names = {m.find_target().__code__: (m.module, m.function) for m in mutations}
    called = set()
    events = sys.monitoring.events
    sys.monitoring.use_tool_id(_TOOL_ID, "audit")
    sys.monitoring.register_callback(
        _TOOL_ID, events.PY_START, lambda code, _: called.add(names[code])
    )
    for code in names:
        sys.monitoring.set_local_events(_TOOL_ID, code, events.PY_START)
    os.environ.update(MPLBACKEND="Agg", TQDM_DISABLE="1")
    warnings.simplefilter("ignore")
    steps, scope = split_steps(read_code_cells(chapter)), {"__name__": "__main__"}
    with (
        TemporaryDirectory() as cwd,
        chdir(cwd),
        open(os.devnull, "w") as sink,
        redirect_stdout(sink),
    ):
        for index, step in enumerate(steps):
            if all(_get_result_path(directory, m).exists() for m in mutations):
                return
            receiver, sender = _FORK.Pipe(duplex=False)
            code = "".join(steps[index : index + 2])
            server = _run_forked(
                _serve_mutations, receiver, mutations, code, scope, directory
            )
            called.clear()
            try:
                exec(step, scope)
            except BaseException:
                called.clear()
                raise
            finally:
                sender.send(called)
                server.join()


def run_mutations(
    mutations: list[Mutation], chapters: list[str] = CHAPTERS
) -> dict[Mutation, str | None]:
    """Return the check that caught each mutation, or None."""
    pending = []
    running: list[tuple[str, Any]] = []
    for chapter in chapters:
        code = "\n".join(read_code_cells(chapter))
        modules = {
            m.module
            for m in mutations
            if re.search(
                rf"\b({m.module}(\.| as )|mk\.{m.function}\b)|theory\.{m.module}\b",
                code,
            )
        }
        if relevant := [m for m in mutations if m.module in modules]:
            pending.append((chapter, relevant))
    with TemporaryDirectory() as name:
        directory = Path(name)
        while pending or running:
            if pending and len(running) < WORKERS:
                chapter, relevant = pending.pop(0)
                running.append(
                    (chapter, _run_forked(_run_chapter, chapter, relevant, directory))
                )
            for chapter, process in running.copy():
                if process.exitcode:
                    sys.exit(f"{chapter} fails with no fault planted")
                if process.exitcode == 0:
                    running.remove((chapter, process))
            time.sleep(0.05)
        paths = {m: _get_result_path(directory, m) for m in mutations}
        return {
            m: p.read_text(encoding="utf-8") if p.exists() else None
            for m, p in paths.items()
        }


def read_reasons(module: str) -> dict[str, str]:
    """Return why each listed mutation of `module` may survive."""
    path = ROOT / f"audit/survivors/{module}.toml"
    entries = (
        tomllib.loads(path.read_text(encoding="utf-8"))["survivor"]
        if path.exists()
        else []
    )
    return {name: entry["reason"] for entry in entries for name in entry["mutations"]}


def get_reason(mutation: Mutation) -> str | None:
    return (
        None
        if mutation.kind == "term"
        else read_reasons(mutation.module).get(mutation.name)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m audit.theory", description=__doc__)
    parser.add_argument("modules", nargs="*", choices=MODULES, help="by default, all")
    parser.add_argument(
        "--chapters", nargs="+", default=[], help="numbers, as in 06 07"
    )
    parser.add_argument(
        "--match", default="", help="a regular expression for the names"
    )
    parser.add_argument(
        "--sample", type=int, help="so many, from three modules, by MATHKIT_SEED"
    )
    parser.add_argument("--verbose", action="store_true", help="also list those caught")
    arguments = parser.parse_args()
    modules, rng = (
        arguments.modules or MODULES,
        random.Random(os.getenv("MATHKIT_SEED", "0")),
    )
    if arguments.sample:
        modules = rng.sample(modules, min(3, len(modules)))
    mutations = [
        m
        for name in modules
        for m in list_mutations(name)
        if re.search(arguments.match, m.name)
    ]
    if arguments.sample:
        mutations = rng.sample(mutations, min(arguments.sample, len(mutations)))
    counts: Counter[tuple[str, str]] = Counter()
    for mutation, check in run_mutations(mutations, chosen(arguments.chapters)).items():
        reason = get_reason(mutation)
        outcome = "caught" if check else "explained" if reason else "MISSED"
        counts[mutation.kind, outcome] += 1
        # An exception is no check of a theorem, so it is shown for a term.
        is_doubtful = mutation.kind == "term" and (check or "").startswith(
            "an exception"
        )
        if arguments.verbose or not check or is_doubtful:
            print(
                f"{outcome}: {mutation.module}.{mutation.name}: {check or reason or ''}"
            )
    print(
        ", ".join(
            f"{kind}s {outcome}: {n}" for (kind, outcome), n in sorted(counts.items())
        )
    )
    sys.exit(any(outcome == "MISSED" for _, outcome in counts))


if __name__ == "__main__":
    main()
