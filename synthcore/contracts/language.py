"""What a language model receives and returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from attrs import frozen

FailureKind: TypeAlias = Literal[
    # Worth another try.
    "rate-limit", "server", "timeout", "connection", "malformed",
    # The answer to this one request.
    "refused", "blocked", "cut-off", "empty", "too-long",
    # Cut off while the model was reasoning. It is sent again with room for that, if it had none.
    "reasoning",
    # The end of the run.
    "key", "billing", "model", "request",
    # Never sent, because of a cap or a dry run.
    "not-sent",
]  # fmt: skip


@frozen
class Request:
    """One prompt. None leaves a setting to the backend.

    Requests that differ only in `sample` ask for different answers; a backend that takes a seed
    derives it from the request, so that a rerun repeats.
    """

    prompt: str
    system: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    sample: int = 0


@frozen
class Completion:
    """A complete reply. Token counts are None where the backend gives none."""

    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None


@frozen
class Failure:
    """A request without a usable reply. `message` names the remedy and never holds a key."""

    kind: FailureKind
    message: str = ""
    retry_after: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


Reply: TypeAlias = Completion | Failure


@runtime_checkable
class LanguageModel(Protocol):
    """Answers one request, once. The core adds the cache, retries, concurrency and caps.

    A component whose class sets `hosted = False` runs in this process. It may also define
    `complete_many(requests)`, which yields `(position, reply)` pairs as they finish.
    """

    def complete(self, request: Request) -> Reply: ...


class Asker(Protocol):
    """The core's way to a language model, found at `context.llm`."""

    def ask(self, requests: Sequence[Request], model: LanguageModel | None = None) -> list[Reply]:
        """One reply per request, in order, from `model` or else from the recipe's."""
        ...
