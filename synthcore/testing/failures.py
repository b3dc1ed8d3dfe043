"""How a check fails, and the comparisons that make it fail."""

from collections.abc import Mapping
from pathlib import Path
from textwrap import fill
from traceback import extract_tb
from typing import Any

import attrs
import numpy as np
from scipy import sparse


class Breach(Exception):
    """One check's finding: what the component did, and what to do instead."""


class ConformanceError(AssertionError):
    """A component or plugin breaks its contract. `failures` has each finding by check."""

    def __init__(self, subject: str, failures: Mapping[str, str]) -> None:
        super().__init__(subject, failures)
        self.subject, self.failures = subject, dict(failures)

    def __str__(self) -> str:
        findings = [
            fill(f"{check}: {finding}", 92, subsequent_indent="    ", break_on_hyphens=False)
            for check, finding in self.failures.items()
        ]
        return "\n".join([f"{self.subject} does not conform.", *findings])


def require(condition: object, finding: str) -> None:
    """Fail the present check unless the condition holds."""
    if not condition:
        raise Breach(finding)


def explain(error: Exception) -> str:
    """A finding as it is, or any other error with the place where it was raised."""
    if isinstance(error, Breach):
        return str(error)
    frame = extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"It raised {type(error).__name__}: {str(error).rstrip('.')} ({place})."


_ROUNDING = 1e-4
_PADDING = 0.05


def dense(vectors: Any) -> Any:
    """An array, from any form of vectors or numbers."""
    return np.asarray(vectors.toarray() if sparse.issparse(vectors) else vectors, dtype=float)


def contents(value: Any, path: str) -> dict[str, Any]:
    """Each part of an input, by the expression that reaches it, in a form that `==` compares."""
    if attrs.has(type(value)):
        parts = attrs.asdict(value, recurse=False).items()
        return {k: v for name, part in parts for k, v in contents(part, f"{path}.{name}").items()}
    if isinstance(value, Mapping):
        return {path: {key: contents(part, path) for key, part in value.items()}}
    if sparse.issparse(value) or isinstance(value, np.ndarray):
        return {path: (value.shape, value.dtype, dense(value).tobytes())}
    return {path: value}


def difference(first: Any, second: Any, *, rebatched: bool = False) -> str | None:
    """How two results differ, or None. Each is a list, or an array with a row for each input.

    Padding and low precision make a network's numbers vary a little with the batch, so `rebatched`
    allows what is small beside the differences between rows.
    """
    if len(first) != len(second):
        return f"{len(first)} results, then {len(second)}"
    if isinstance(first, list):
        unlike = ((i, a, b) for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b)
        return next((f"result {i} is {a!r:.160}, then {b!r:.160}" for i, a, b in unlike), None)
    if first.shape != second.shape:
        return f"the shape is {first.shape}, then {second.shape}"
    spread = np.ptp(np.nan_to_num(first), axis=0).max() if rebatched else 0
    close = np.isclose(first, second, _ROUNDING, _ROUNDING + _PADDING * spread, equal_nan=True)
    if close.all():
        return None
    place = tuple(np.argwhere(~close)[0])
    return f"result {place[0]} has {first[place]:.4g}, then {second[place]:.4g}"
