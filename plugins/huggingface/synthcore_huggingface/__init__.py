"""Hugging Face models, run in this process. Importing this loads no numerical library."""

from synthcore.contracts import Advice, Effort, Profile, Proposal, hookimpl
from synthcore_huggingface.encoders import Contrastive, Layers, Sentence, Transformer
from synthcore_huggingface.entailment import Entailment, ZeroShot
from synthcore_huggingface.fill_mask import FillMask
from synthcore_huggingface.finetuned import Finetuned
from synthcore_huggingface.local import Local
from synthcore_huggingface.pretrained import Pretrained
from synthcore_huggingface.question import Question
from synthcore_huggingface.search import proposals

__all__ = [
    "Contrastive",
    "Entailment",
    "FillMask",
    "Finetuned",
    "Layers",
    "Local",
    "Pretrained",
    "Question",
    "Sentence",
    "Transformer",
    "ZeroShot",
]

SYNTHCORE_API = 1


@hookimpl
def synthcore_language_models() -> dict[str, type]:
    return {"local": Local}


@hookimpl
def synthcore_generators() -> dict[str, type]:
    return {"finetuned": Finetuned, "fill-mask": FillMask}


@hookimpl
def synthcore_encoders() -> dict[str, type]:
    return {
        "sentence": Sentence,
        "transformer": Transformer,
        "layers": Layers,
        "question": Question,
        "contrastive": Contrastive,
        "zero-shot": ZeroShot,
    }


@hookimpl
def synthcore_classifiers() -> dict[str, type]:
    return {"pretrained": Pretrained}


@hookimpl
def synthcore_scorers() -> dict[str, type]:
    return {"entailment": Entailment}


@hookimpl
def synthcore_search(effort: Effort, profile: Profile) -> list[Proposal | Advice]:
    return list(proposals(effort, profile))
