"""Text classifiers made by fine-tuning a pretrained encoder."""

from synthcore.contracts import Advice, Effort, Profile, Proposal, hookimpl
from synthcore_lora.classifier import Lora, PaperLora
from synthcore_lora.search import proposals

__all__ = ["Lora", "PaperLora"]

SYNTHCORE_API = 1


@hookimpl
def synthcore_classifiers() -> dict[str, type]:
    return {"lora": Lora, "lora-paper": PaperLora}


@hookimpl
def synthcore_search(effort: Effort, profile: Profile) -> list[Proposal | Advice]:
    return list(proposals(effort, profile))
