"""The models that OpenAI has shut down, or has said that it will."""

import re
from datetime import date

_GPT3 = re.compile(r"(text-|code-)?(ada|babbage|curie|davinci)(-00\d)?|gpt-?3")
_SNAPSHOT = re.compile(r"-\d{4}(-\d\d-\d\d)?$")

# From the deprecation notes in the SDK's model types.
_SHUTDOWNS = {
    date(2024, 9, 13): "gpt-3.5-turbo-16k",
    date(2025, 6, 6): "gpt-4-32k",
    date(2025, 7, 28): "o1-preview",
    date(2025, 10, 27): "o1-mini",
    date(2026, 2, 17): "chatgpt-4o-latest",
    date(2026, 3, 26): "gpt-4-turbo-preview",
    date(2026, 9, 28): "gpt-3.5-turbo-instruct",
    date(2026, 10, 23): "gpt-3.5-turbo gpt-4 gpt-4-turbo gpt-4.1-nano gpt-4o-2024-05-13 "
    "o1 o3-mini o4-mini",
    date(2026, 12, 11): "gpt-5 gpt-5-mini gpt-5-nano o3",
    date(2027, 1, 14): "gpt-4o gpt-4o-mini gpt-4.1 gpt-4.1-mini",
    date(2027, 4, 1): "gpt-5.1 gpt-5.4-nano",
}
_LAST_DAYS = {name: day for day, names in _SHUTDOWNS.items() for name in names.split()}


def shutdown_date(model: str) -> date | None:
    """The day from which OpenAI does not serve this model, or its snapshots, if one is known."""
    return _LAST_DAYS.get(model) or _LAST_DAYS.get(_SNAPSHOT.sub("", model))


def retirement_notice(model: str, today: date) -> str | None:
    """What to tell the user of a model that is gone."""
    if _GPT3.fullmatch(model):
        fact = f"OpenAI has retired GPT-3, and {model!r} with it."
    elif (day := shutdown_date(model)) and day <= today:
        fact = f"OpenAI has retired {model!r}; it is not served since {day}."
    else:
        return None
    return (
        f"{fact} Name a current model with --llm openai:MODEL, or a server of your own with "
        "--set openai.base_url=URL."
    )
