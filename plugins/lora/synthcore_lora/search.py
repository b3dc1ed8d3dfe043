"""What this plugin adds to the default search, and what it costs."""

from collections.abc import Iterator

from synthcore.contracts import Advice, Effort, Profile, Proposal

_ENGLISH, _MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_FIT_SECONDS = 5e-4
"""For each character, with a base-sized model."""


def proposals(effort: Effort, profile: Profile) -> Iterator[Proposal | Advice]:
    """`lora` under `max`, and otherwise the advice to try that."""
    if effort == "max":
        options = {"model": _ENGLISH if profile.english else _MULTILINGUAL}
        yield Proposal("classifier", "lora", options, seconds=_FIT_SECONDS * profile.characters)
    else:
        yield Advice("Fine-tuning often does better: pass --effort max.", rank=20)
