"""What every component call gets besides its data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from attrs import field, frozen

from synthcore.contracts.errors import RecipeError
from synthcore.contracts.language import Asker, LanguageModel, Reply, Request
from synthcore.contracts.values import Draft, Floats

if TYPE_CHECKING:
    import numpy as np

Progress: TypeAlias = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
Recorder: TypeAlias = Callable[[str, object], None]
RowFunction: TypeAlias = Callable[[Sequence[Any], "Context"], "Floats"]
Spreader: TypeAlias = Callable[[str, Sequence[Hashable], RowFunction], "Floats"]


@contextmanager
def no_progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda steps: None


def _no_record(name: str, value: object) -> None:
    return None


def _default_rng() -> np.random.Generator:
    import numpy as np

    return np.random.default_rng(0)


class _NoLanguageModel:
    def ask(self, requests: Sequence[Request], model: LanguageModel | None = None) -> list[Reply]:
        raise RecipeError("This step needs a language model. Name one with --llm BACKEND:MODEL.")


@frozen(eq=False, kw_only=True)
class Context:
    """Randomness, resources and side information. `Context()` is enough for a test."""

    rng: np.random.Generator = field(factory=_default_rng)
    """Randomness that differs for each call. Use no other, apart from `seed`."""
    seed: int = 0
    """The run's seed, the same in every fold, for choices that folds should share."""
    llm: Asker = field(factory=_NoLanguageModel)
    descriptions: Mapping[str, str] = field(factory=dict)
    """What each label means, where the user said."""
    unlabelled: tuple[str, ...] = ()
    """Texts without labels, less any that match a held-out row."""
    earlier: tuple[Draft, ...] = ()
    """For a generator that is refilling its quota: its drafts so far, kept or not."""
    priorities: tuple[float, ...] = ()
    """For a generator whose quota is aimed: how often to draw on each row, beside the others."""
    progress: Progress = no_progress
    """`with context.progress("Training", total) as advance: advance(1)`."""
    record: Recorder = _no_record
    """`context.record("loss", values)` puts any JSON value in the arm's results."""
    predicting: bool = False
    """Whether a finished model is labelling texts. Nothing is then worth caching."""
    _spreader: Spreader | None = None

    def per_row(self, name: str, inputs: Sequence[Hashable], compute: RowFunction) -> Floats:
        """`compute(inputs, context)`, for costly work in which each row depends on its input alone.

        A cluster shares it among its nodes, and does it once for all folds. `name` must differ
        wherever the results could.
        """
        if self._spreader is None or not inputs:
            return compute(inputs, self)
        return self._spreader(name, inputs, compute)
