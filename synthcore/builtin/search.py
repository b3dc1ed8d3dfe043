"""The defaults of every recipe, and advice on the plugins that widen a search."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from synthcore.contracts import Advice, Effort, Profile, Proposal

_MINED_TEXTS = 20_000
"""A pretrained encoder reads this many in minutes."""
_NGRAM_SECONDS = 3e-6
"""For each character."""


def proposals(effort: Effort, profile: Profile) -> Iterator[Proposal | Advice]:
    """The bundled components' part of a search."""
    seconds = _NGRAM_SECONDS * profile.characters
    yield Proposal("encoder", "tfidf", seconds=seconds, role="default")
    yield Proposal("encoder", "lsa", seconds=2 * seconds, role="dense")
    yield Proposal("classifier", "linear", seconds=seconds / 8, role="default")

    yield Proposal("generator", "eda", seconds=seconds, role="default")
    yield Proposal("feature-augmenter", "smote", seconds=seconds, role="default")
    if profile.pool:
        yield Proposal(
            "generator",
            "mine",
            seconds=_NGRAM_SECONDS * profile.pool * profile.length,
            role="default",
            from_encoders=partial(_finder, effort),
        )
    yield Proposal("generator", "mine" if profile.pool else "eda", role="balance")
    yield Proposal("generator", "teacher", role="named", from_encoders=partial(_finder, effort))
    yield Proposal("query-strategy", "balanced-margin", role="default")

    for name in ("exact-duplicate", "near-duplicate", "negation", "label-agreement"):
        yield Proposal("filter", name, role="default")
    yield Proposal("filter", "exact-duplicate", role="word-edits")
    for name in ("novelty", "diversity", "overlap"):
        yield Proposal("scorer", name, role="default")
    for name in ("coherence", "label-agreement"):
        yield Proposal("scorer", name, role="audit")

    yield Advice(
        "Pretrained encoders often do better: `pip install . ./plugins/huggingface`.",
        rank=10,
        unless_installed="synthcore-huggingface",
    )
    yield Advice(
        "Fine-tuning often does better: `pip install . ./plugins/lora`, and --effort max.",
        rank=20,
        unless_installed="synthcore-lora",
    )


def _finder(effort: Effort, encoders: Sequence[Any]) -> dict[str, Any]:
    """A pool is searched with the second encoder if there is one, since the first is n-grams."""
    if len(encoders) < 2:
        return {"encoder": encoders[0]} if encoders else {}
    return {"encoder": encoders[1]} | ({} if effort == "max" else {"sample": _MINED_TEXTS})
