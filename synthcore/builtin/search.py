"""The defaults of every recipe, and advice on the plugins that widen a search."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from synthcore.contracts import Advice, Effort, Profile, Proposal
from synthcore.contracts.search import Role

_MINED_TEXTS = 20_000
"""The most pool texts that a pretrained encoder searches. This many take it minutes."""
_NGRAM_SECONDS = 3e-6
"""The CPU seconds that the n-gram encoder needs for each character."""
_FEW_ROWS = 100
"""A class with fewer rows gets a teacher's labels. `few-shot` also writes up to this many."""
_WRITTEN_ROWS = 500
"""The most rows in all that `few-shot` writes by default when there are real rows."""
_SELDOM_ROWS, _SELDOM_WRITTEN_ROWS = 10, 200
"""After a teacher, `few-shot` fills each class to 10 rows, and writes at most 200 in all."""
_TAUGHT_PER_CLASS, _FEWEST_TAUGHT, _MOST_TAUGHT = 20, 300, 1_000
"""How many texts a teacher labels without real rows: 20 per class, from 300 to 1,000."""


def proposals(effort: Effort, profile: Profile) -> Iterator[Proposal | Advice]:
    """Yield the default components, and advice on plugins that are not installed."""
    seconds = _NGRAM_SECONDS * profile.characters
    yield Proposal("encoder", "tfidf", seconds=seconds, role="default")
    yield Proposal("encoder", "lsa", seconds=2 * seconds, role="dense")
    yield Proposal("classifier", "linear", seconds=seconds / 8, role="default")

    if any(profile.sizes):
        yield from _beside_real_rows(effort, profile)
    else:
        yield from _without_real_rows(effort, profile)
    yield Proposal("generator", "mine" if profile.pool else "eda", role="balance")
    yield _teacher(effort, profile, "named")
    yield Proposal("generator", "self-training", role="named", from_encoders=_name_readers)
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
        "With hundreds of rows in each class, fine-tuning often does better: "
        "`pip install . ./plugins/lora`, and --effort max.",
        rank=20,
        unless_installed="synthcore-lora",
    )


def _beside_real_rows(effort: Effort, profile: Profile) -> Iterator[Proposal]:
    """The sources of added rows that a default run compares."""
    seconds = _NGRAM_SECONDS * profile.characters
    yield Proposal("generator", "eda", seconds=seconds, role="default")
    if profile.pool:
        yield Proposal(
            "generator",
            "mine",
            seconds=_NGRAM_SECONDS * profile.pool * profile.length,
            role="default",
            from_encoders=partial(_finder, effort),
        )
    if profile.pool and not min(profile.sizes) and not profile.supplied:
        # `mine` needs one row of a class to find more. Self-training needs only the class's name.
        yield Proposal("generator", "self-training", role="default", from_encoders=_name_readers)
    if profile.llm and profile.pool and min(profile.sizes) < _FEW_ROWS:
        yield _teacher(effort, profile, "default")
    if profile.llm:
        amount = {"fill_to": min(profile.sizes) + _FEW_ROWS, "most": _WRITTEN_ROWS}
        yield Proposal("generator", "few-shot", amount, role="default")


def _without_real_rows(effort: Effort, profile: Profile) -> Iterator[Proposal]:
    """The sources of a first model's rows, in order. Each starts from those before it."""
    if profile.llm and profile.pool:
        yield _teacher(effort, profile, "default")
        amount = {"fill_to": _SELDOM_ROWS, "most": _SELDOM_WRITTEN_ROWS}
        yield Proposal("generator", "few-shot", amount, role="default")
    elif profile.llm:
        yield Proposal("generator", "few-shot", {"fill_to": _FEW_ROWS}, role="default")
    if profile.pool:
        yield Proposal("generator", "self-training", role="default", from_encoders=_name_readers)


def _teacher(effort: Effort, profile: Profile, role: Role) -> Proposal:
    options = {}
    if not any(profile.sizes):
        wanted = _TAUGHT_PER_CLASS * len(profile.sizes)
        options["requests"] = min(max(wanted, _FEWEST_TAUGHT), _MOST_TAUGHT)
    return Proposal(
        "generator", "teacher", options, role=role, from_encoders=partial(_finder, effort)
    )


def _name_readers(encoders: Sequence[Any]) -> dict[str, Any]:
    """Choose the encoders for `self-training`: not the first (n-grams), if there are others."""
    return {"encoders": list(encoders[1:] or encoders)} if encoders else {}


def _finder(effort: Effort, encoders: Sequence[Any]) -> dict[str, Any]:
    """Choose the encoder that searches the pool: the second if any, as the first is n-grams."""
    if len(encoders) < 2:
        return {"encoder": encoders[0]} if encoders else {}
    return {"encoder": encoders[1]} | ({} if effort == "max" else {"sample": _MINED_TEXTS})
