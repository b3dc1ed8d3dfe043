"""Finding the text that was asked for inside a chat model's reply."""

import re
from collections.abc import Sequence

from synthcore.llm import estimate_tokens
from synthcore.text import words

_FLAGS = re.IGNORECASE | re.DOTALL
_PRODUCT = r"(?:paraphras|rephras|reword|rewrit|revis|translat|edited|modified)\w*"
_THING = (
    rf"(?:{_PRODUCT}|versions?|texts?|sentences?|examples?|tweets?|reviews?|messages?|options?)"
)
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|no problem)"
_HERE = r"(?:here(?:['’]s| is| are| you go| it is)|below is|the following is)"

_THOUGHTS = re.compile(r"\A.*</think>", _FLAGS)
_TAGGED = re.compile(r"<text>(.*?)(?:</text>|\Z)", _FLAGS)
_FENCED = re.compile(r"```(?:\w*\n)?(.*?)```", _FLAGS)
_CLOSING_TAG = re.compile(r"</text>.*", _FLAGS)
_PREAMBLES = (
    rf"{_ASSENT}[!.,]+\s*(?:i[^\n:.!]{{0,60}}help[^\n:.!]{{0,30}}[.!]\s*)?{_HERE}[^\n:]{{0,120}}[:\n]",
    rf"{_ASSENT}[!.]+ *\n",
    rf"{_HERE}[^\n:]{{0,60}}\b{_THING}\b[^\n:]{{0,80}}[:\n]",
    rf"(?:(?:the|a|one|new|possible|final) )*{_THING}(?: (?:{_THING}|is|would be|\d))*\**:",
    r"(?:answer|output|reply|response)\**:",
)
_PREAMBLE = re.compile(rf"\A(?:[*#\s]*(?:{'|'.join(_PREAMBLES)})\**)+", re.IGNORECASE)
_AFTERWORD = re.compile(
    rf"\n[\s(*-]*(?:note\b|explanation\b|let me know|i hope this|hope this|would you like"
    rf"|feel free|(?:in )?th(?:is|e) {_PRODUCT}|this version|changes made|i(?:['’]ve| have)? "
    r"(?:changed|kept|replaced)).*",
    _FLAGS,
)
_FIRST_ITEM = re.compile(r"\A(?:1[.)]|[-*•])\s+(.*?)(?=\n\s*(?:2[.)]|[-*•])\s|\Z)", _FLAGS)
_QUOTED = re.compile(r"""\A(?:"([^"]*)"|“([^“”]*)”|«([^«»]*)»|\*\*([^*]*)\*\*)\Z""")
_REFUSAL = re.compile(
    r"\bas an? (?:ai|language model)\b|\bi(?:['’]m| am) (?:an ai|a language model)\b"
    r"|\A(?:(?:i['’]m sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)[,.]? (?:but )?)?"
    r"i(?: can['’]?t| cannot| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to) "
    r"(?:assist|comply|fulfil+|paraphrase|rephrase|rewrite|translate|generate|help (?:you )?with"
    r"|do that|(?:provide|create|write|produce) (?:\w+ ){0,3}(?:content|text|paraphrase))\b",
    re.IGNORECASE,
)


def unwrap(reply: str, source: str = "") -> str:
    """Drop the thoughts, greetings, tags, quotes and remarks around the text.

    Whatever the source has too is taken for part of the text, and stays.
    """
    text, source = _THOUGHTS.sub("", reply).strip(), source.strip()
    for pattern in (_TAGGED, _FENCED):
        if (inner := pattern.search(text)) and not pattern.search(source):
            text = inner[1].strip()
    for pattern in (_CLOSING_TAG, _PREAMBLE, _AFTERWORD):
        if not pattern.search(source):
            text = pattern.sub("", text).strip()
    for pattern in (_FIRST_ITEM, _QUOTED):
        if (inner := pattern.match(text)) and not pattern.match(source):
            text = inner[inner.lastindex or 0].strip()
    return text


def fault(text: str, source: str = "") -> str | None:
    """Why an unwrapped reply cannot be used, if it cannot."""
    if not text:
        return "empty"
    if _REFUSAL.search(text) and not _REFUSAL.search(source):
        return "refused"
    if any(mark in text and mark not in source for mark in ("\ufffd", "\0", "<think>")):
        return "garbled"
    return "garbled" if re.search("[\ud800-\udfff]", text) else None


def match_choice(reply: str, choices: Sequence[str]) -> str | None:
    """The one choice that a reply names, or None if it names none or several."""
    said = f" {' '.join(words(unwrap(reply)))} "
    phrases = {choice: f" {' '.join(words(choice))} " for choice in choices}
    named = []
    # The longest go first, so that "not spam" is not also read as "spam".
    for choice in sorted(choices, key=lambda choice: -len(phrases[choice])):
        if reply.strip() == choice:
            return choice
        if phrases[choice].strip() and phrases[choice] in said:
            named.append(choice)
            said = said.replace(phrases[choice], " ")
    return named[0] if len(named) == 1 else None


def choice_tokens(choices: Sequence[str]) -> int:
    """Room for a reply that names one of these, even inside a short sentence."""
    return 2 * max(map(estimate_tokens, choices)) + 24
