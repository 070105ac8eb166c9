"""The stored form of a fit, shared by `save_fit` and by pickle.

A dataclass is stored as its name and its fields, so the format does not depend on which
module defines it. A change to those fields needs a new version and a migration.
"""

import copyreg
from dataclasses import fields
from typing import Any

from .data import groups, sample, summary, transforms, transport
from .numerics import basis, harmonics, kernels, moments, ridge_systems
from .results import (
    curve,
    functional,
    polynomial,
    posterior_curve,
    projection,
    ridge,
    smoother,
    state,
)

FORMAT_VERSION = 3  # 1 and 2 were the pickles of releases 0.1 and 0.2

_CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *(
            kernels.SincKernel,
            kernels.LegendreKernel,
            moments.Moments,
            basis.JacobiBasis,
        ),
        *(ridge_systems.FeatureSystem, ridge_systems.GramSystem),
        *(transforms.Identity, transforms.Interval, transforms.StretchedInterval),
        *(transforms.Box, transport.Transport, transport.EmpiricalCdf),
        *(transport.SmoothCdf, curve.Tuning),
        *(
            summary.SampleMoments,
            summary.MomentSpec,
            summary.Histogram,
            summary.Preview,
        ),
        *(sample.InputMetadata, state.FitState, projection.ProjectionResult),
        *(ridge.RidgeResult, polynomial.PolynomialResult, polynomial.RobustResult),
        *(groups.Groups, harmonics.Harmonics, posterior_curve.PosteriorCurve),
        *(smoother.NoiseModel, smoother.SmootherResult, functional.FunctionalResult),
    )
}


def encode(value: Any) -> Any:
    """Replace the package's dataclasses, and tuples, by dictionaries and lists."""
    name = type(value).__name__
    if _CLASSES.get(name) is type(value):
        items = {
            f.name: encode(getattr(value, f.name))
            for f in fields(value)
            if not f.metadata.get("is_transient")
        }
        return {"class": name, "fields": items}
    if isinstance(value, tuple):
        return {"tuple": list(map(encode, value))}
    return list(map(encode, value)) if isinstance(value, list) else value


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(decode, value))
    if not isinstance(value, dict):
        return value
    if "tuple" in value:
        return tuple(map(decode, value["tuple"]))
    return _CLASSES[value["class"]](
        **{k: decode(v) for k, v in value["fields"].items()}
    )


def encode_state(value: Any) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "state": encode(value)}


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the fit is stored in format version {version}, but this mathkit reads up "
            f"to version {FORMAT_VERSION}; upgrade mathkit"
        )


def decode_state(stored: dict[str, Any]) -> Any:
    check_format_version(stored["format_version"])
    return decode(stored["state"])


copyreg.pickle(
    summary.SampleMoments, lambda value: (decode_state, (encode_state(value),))
)
