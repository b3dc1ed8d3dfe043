"""Text classifiers made by fine-tuning a pretrained encoder."""

from synthcore.contracts import hookimpl
from synthcore_lora.classifier import Lora, PaperLora

__all__ = ["Lora", "PaperLora"]

SYNTHCORE_API = 1


@hookimpl
def synthcore_classifiers() -> dict[str, type]:
    return {"lora": Lora, "lora-paper": PaperLora}
