"""Fit a batch of one-variable models with R's mgcv, in one R process."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .harness import PEER_DIRECTORY, ROOT, SINGLE_THREAD, PeerUnavailableError

MODELS = {
    "gam": "gam, REML, Gaussian",
    "bam": "bam(discrete = TRUE), Gaussian",
    "bam_poisson": "bam(discrete = TRUE), Poisson",
    "bam_scat": "bam(discrete = TRUE), scaled t",
    "gamm_ar1": "gamm with corAR1 in the order of x",
    "gamm_car1": "gamm with corCAR1, for distinct and unevenly spaced x",
    "gamm_ar1_varexp": "gamm with corAR1, and a log variance that is linear in x",
    "gamm_ar1_profile": "gamm_ar1, with the correlation profiled over (0, 0.9)",
    "gamm_car1_profile": "gamm_car1, with the correlation profiled over (0, 0.9)",
    "gamm_ar1_varexp_profile": "gamm_ar1_varexp, profiled in the same way",
    "gaulss": "gam with a smooth mean and a smooth scale of at most 10 functions",
    "scat": "gam, REML, scaled t",
    "binomial": "gam, REML, for y in {0, 1}",
    "poisson": "gam, REML, Poisson",
    "nb": "gam, REML, negative binomial",
}
BASES = ("cr", "tp", "ps", "cc", "ad")
CACHE_DIRECTORY = ROOT / "_build/accuracy/mgcv"
_WORKER = Path(__file__).with_suffix(".R")


@dataclass(frozen=True, eq=False)
class Job:
    """The model `y ~ s(x, k = k, bs = basis)`, to be evaluated on `grid`."""

    x: ArrayLike
    y: ArrayLike
    grid: ArrayLike
    model: str = "gam"
    k: int = 40
    basis: str = "cr"

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise ValueError(f"model must be in {list(MODELS)}; got {self.model!r}")
        if self.basis not in BASES:
            raise ValueError(f"basis must be in {BASES}; got {self.basis!r}")
        shapes = [np.shape(values) for values in (self.x, self.y, self.grid)]
        if any(len(shape) != 1 for shape in shapes) or shapes[0] != shapes[1]:
            raise ValueError(
                "x, y and grid must be one-dimensional, with len(x) == len(y); "
                f"got shapes {shapes}"
            )


@dataclass(frozen=True, eq=False)
class Result:
    """A fit on the response scale. If R raised `error`, every number is NaN."""

    mean: np.ndarray
    standard_error: np.ndarray
    seconds: float  # processor time of the fit alone, with a resolution of 1 ms
    error: str = ""


@cache
def find_rscript() -> tuple[str, str]:
    """Return the path of an Rscript that has mgcv, and the version of mgcv."""
    for candidate in (PEER_DIRECTORY / "r/bin/Rscript", "Rscript"):
        if path := shutil.which(candidate):
            command = [path, "-e", 'cat(format(packageVersion("mgcv")))']
            probe = subprocess.run(command, capture_output=True, text=True)
            if probe.returncode == 0:
                return path, probe.stdout.strip()
    raise PeerUnavailableError("no Rscript with mgcv was found; run `make peers`")


def fit_batch(
    jobs: Iterable[Job], *, use_cache: bool = False, min_seconds: float = 0
) -> list[Result]:
    """Return one result for each job, in order.

    With `use_cache`, results are stored in CACHE_DIRECTORY, keyed by the job, the worker
    script and the version of mgcv. With `min_seconds` > 0, each fit is repeated for that
    long after a warm-up, and `seconds` is the minimum.
    """
    jobs = list(jobs)
    if not use_cache:
        return _run_worker(jobs, min_seconds)
    paths = [_get_cache_path(job, min_seconds) for job in jobs]
    pending = {
        path: job for path, job in zip(paths, jobs, strict=True) if not path.exists()
    }
    results = _run_worker(list(pending.values()), min_seconds)
    for path, result in zip(pending, results, strict=True):
        _save_result(result, path)
    return [_load_result(path) for path in paths]


def _serialize_arrays(job: Job) -> bytes:
    return np.concatenate([job.x, job.y, job.grid], dtype=float).tobytes()


def _serialize_parameters(job: Job) -> str:
    return f"{job.model},{job.k:d},{job.basis},{np.size(job.x)},{np.size(job.grid)}"


def _get_cache_path(job: Job, min_seconds: float) -> Path:
    header = f"{find_rscript()[1]},{min_seconds:g},{_serialize_parameters(job)}"
    key = header.encode() + _WORKER.read_bytes() + _serialize_arrays(job)
    return CACHE_DIRECTORY / f"{hashlib.sha256(key).hexdigest()}.npz"


def _save_result(result: Result, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The rename is atomic, so an interrupted run leaves no truncated entry.
    temporary_path = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(temporary_path, **vars(result))
    temporary_path.replace(path)


def _load_result(path: Path) -> Result:
    with np.load(path) as stored:
        return Result(
            stored["mean"],
            stored["standard_error"],
            float(stored["seconds"]),
            str(stored["error"]),
        )


def _read_output(stem: Path, grid_size: int) -> Result:
    if (error_path := stem.with_suffix(".error")).exists():
        mean, standard_error = np.full((2, grid_size), np.nan)
        error = error_path.read_text(encoding="utf-8", errors="replace").strip()
        return Result(mean, standard_error, np.nan, error)
    values = np.fromfile(stem.with_suffix(".output"))
    mean, standard_error = values[1:].reshape(2, grid_size)
    return Result(mean, standard_error, float(values[0]))


def _run_worker(jobs: Sequence[Job], min_seconds: float) -> list[Result]:
    if not jobs:
        return []
    rscript, _ = find_rscript()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        rows = ["model,k,basis,row_count,grid_size", *map(_serialize_parameters, jobs)]
        (directory / "jobs.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
        for index, job in enumerate(jobs, start=1):
            (directory / f"{index}.input").write_bytes(_serialize_arrays(job))
        process = subprocess.run(
            [rscript, _WORKER, directory, str(min_seconds)],
            env=os.environ | SINGLE_THREAD,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            raise RuntimeError(
                f"Rscript exited with status {process.returncode}:\n{process.stderr}"
            )
        return [
            _read_output(directory / str(index), np.size(job.grid))
            for index, job in enumerate(jobs, start=1)
        ]
