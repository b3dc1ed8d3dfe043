"""OpenAI's API, and servers that speak it, as language models for synthcore."""

from synthcore.contracts import hookimpl
from synthcore_openai.models import OpenAIChat, OpenAICompletions
from synthcore_openai.presets import Gpt3, Gpt4o

SYNTHCORE_API = 1

__all__ = ["Gpt3", "Gpt4o", "OpenAIChat", "OpenAICompletions"]


@hookimpl
def synthcore_language_models() -> dict[str, type]:
    return {"openai": OpenAIChat, "openai-completions": OpenAICompletions}


@hookimpl
def synthcore_generators() -> dict[str, type]:
    return {"gpt3": Gpt3, "gpt4o": Gpt4o}
