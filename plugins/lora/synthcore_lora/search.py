"""What this plugin adds to the default search, and what it costs."""

from collections.abc import Iterator
from statistics import median_low

from synthcore.contracts import Advice, Effort, Profile, Proposal
from synthcore_lora.classifier import Lora

_ENGLISH, _MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_FEWEST_ROWS = 100
"""If half the classes have fewer rows, fine-tuning takes long and trails the frozen encoders."""


def proposals(effort: Effort, profile: Profile) -> Iterator[Proposal | Advice]:
    """Given enough rows, propose `lora` at the effort `max`, or advise the user to try that."""
    if any(profile.sizes) and median_low(profile.sizes) < _FEWEST_ROWS and not profile.tagged:
        return
    if effort == "max":
        model = _ENGLISH if profile.english else _MULTILINGUAL
        yield Proposal(
            "classifier", "lora", {"model": model}, seconds=Lora(model=model).cost(profile)
        )
    else:
        yield Advice("Fine-tuning often does better: pass --effort max.", rank=20)
