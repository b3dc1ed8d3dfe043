"""What one command's calls to components share, and the guard around each call."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from synthcore.contracts import Asker, Context, PluginError, Progress, SynthcoreError, no_progress
from synthcore.registry.options import name_of


@frozen(eq=False)
class Session:
    """Makes contexts. Their randomness depends on the seed and the scope, never on timing."""

    seed: int
    llm: Asker
    progress: Progress = no_progress
    descriptions: Mapping[str, str] = field(factory=dict)
    unlabelled: tuple[str, ...] = ()
    scope: tuple[object, ...] = ()

    def within(self, *scope: object) -> "Session":
        """A session with randomness of its own."""
        return evolve(self, scope=self.scope + scope)

    def context(self, *purpose: object, records: dict[str, Any] | None = None) -> Context:
        """A context for one call, whose records go into `records`."""
        digest = blake2b(repr((self.seed, self.scope, purpose)).encode(), digest_size=16).digest()
        return Context(
            rng=np.random.default_rng(int.from_bytes(digest)),
            seed=self.seed,
            llm=self.llm,
            descriptions=dict(self.descriptions),
            unlabelled=self.unlabelled,
            progress=self.progress,
            record=({} if records is None else records).__setitem__,
        )


class ContractError(Exception):
    """What a component returned is not what its kind promises."""


@contextmanager
def blaming(kind: str, component: object) -> Iterator[None]:
    """Name the component whose call fails."""
    try:
        yield
    except SynthcoreError:
        raise
    except Exception as error:
        cause = error if isinstance(error, ContractError) else f"{type(error).__name__}: {error}"
        raise PluginError(f"The {kind} {name_of(kind, component)!r} failed: {cause}") from error


def require_length(values: Any, count: int, what: str) -> None:
    """Raise unless there is one value for each input."""
    found = values.shape[0] if hasattr(values, "shape") else len(values)
    if found != count:
        raise ContractError(f"it returned {found:,} {what} for {count:,} rows.")
