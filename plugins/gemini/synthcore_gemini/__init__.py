"""Google's Gemini API as a language model for synthcore."""

from synthcore.contracts import hookimpl
from synthcore_gemini.model import Gemini, GeminiParaphrase

SYNTHCORE_API = 1

__all__ = ["Gemini", "GeminiParaphrase"]


@hookimpl
def synthcore_language_models() -> dict[str, type]:
    return {"gemini": Gemini}


@hookimpl
def synthcore_generators() -> dict[str, type]:
    return {"gemini": GeminiParaphrase}
