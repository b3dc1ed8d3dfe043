"""Finding the text that was asked for inside a chat model's reply."""

import re
from collections.abc import Sequence

from synthcore.llm import estimate_tokens, has_thoughts, strip_thoughts
from synthcore.text import exact_key
from synthcore.text.patterns import lazy_pattern

_FLAGS = re.IGNORECASE | re.DOTALL
_PRODUCT = r"(?:paraphras|rephras|reword|rewrit|revis|translat|edited|modified)\w*"
_THING = (
    rf"(?:{_PRODUCT}|versions?|texts?|sentences?|examples?|tweets?|reviews?|messages?|options?)"
)
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|no problem)"
_HERE = r"(?:here(?:['’]s| is| are| you go| it is)|below is|the following is)"

_TAGGED = lazy_pattern(r"<text>(.*?)(?:</text>|\Z)", _FLAGS)
_OTHER_TAG = lazy_pattern(r"\A(?:<\|?[a-z_]+\|?>)+|(?:</[a-z_]+>|<\|[a-z_]+\|>)+\Z", re.IGNORECASE)
_FENCED = lazy_pattern(r"```(?:\w*\n)?(.*?)```", _FLAGS)
_CLOSING_TAG = lazy_pattern(r"</text>.*", _FLAGS)
_PREAMBLES = (
    rf"{_ASSENT}[!.,]+\s*(?:i[^\n:.!]{{0,60}}help[^\n:.!]{{0,30}}[.!]\s*)?{_HERE}[^\n:]{{0,120}}[:\n]",
    rf"{_ASSENT}[!.]+ *\n",
    rf"{_HERE}[^\n:]{{0,60}}\b{_THING}\b[^\n:]{{0,80}}[:\n]",
    rf"(?:(?:the|a|one|new|possible|final) )*{_THING}(?: (?:{_THING}|is|would be|\d))*\**:",
    r"(?:a|answer|output|reply|response|opposite)\**:",
    rf"[^\n]*\b(?:can|could) be {_PRODUCT} as:",
)
_PREAMBLE = lazy_pattern(rf"\A(?:[*#\s]*(?:{'|'.join(_PREAMBLES)})\**)+", re.IGNORECASE)
_AFTERWORD = lazy_pattern(
    rf"\n[\s(*-]*(?:note\b|explanation\b|let me know|i hope this|hope this|would you like"
    rf"|feel free|(?:in )?th(?:is|e) {_PRODUCT}|this version|changes made|i(?:['’]ve| have)? "
    r"(?:changed|kept|replaced)).*",
    _FLAGS,
)
_FIRST_ITEM = lazy_pattern(r"\A(?:1[.)]|[-*•])\s+(.*?)(?=\n\s*(?:2[.)]|[-*•])\s|\Z)", _FLAGS)
_QUOTED = lazy_pattern(r"""\A(?:"([^"]*)"|“([^“”]*)”|«([^«»]*)»|\*\*([^*]*)\*\*|"([^"]*))\Z""")
_ABOUT_THE_TASK = lazy_pattern(
    rf"\b(?:{_PRODUCT}|original) text\b|\bbetween the tags\b|\bparaphrase", re.IGNORECASE
)
_CHATTING = lazy_pattern(
    r"\bi(?:['’]m| am) (?:here|happy|glad) to (?:help|assist)\b"
    r"|\b(?:can|may) i (?:help|assist) you\b"
    r"|\bi(?:['’]d| would) be (?:happy|glad) to (?:help|assist)\b",
    re.IGNORECASE,
)
_GARBLED = lazy_pattern("[\0\ud800-\udfff\ufffd]|<\\|\\w+\\|>")
_REFUSAL = lazy_pattern(
    r"\bas an? (?:ai|language model)\b|\bi(?:['’]m| am) (?:an ai|a language model)\b"
    r"|\A(?:(?:i['’]m sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)[,.]? (?:but )?)?"
    r"i(?: can['’]?t| cannot| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to) "
    r"(?:assist|comply|fulfil+|paraphrase|rephrase|rewrite|translate|generate|help (?:you )?with"
    r"|do that|(?:provide|create|write|produce) (?:\w+ ){0,3}(?:content|text|paraphrase))\b",
    re.IGNORECASE,
)
_FAULTS = {
    "refused": _REFUSAL,
    "garbled": _GARBLED,
    "about the task": _ABOUT_THE_TASK,
    "chat": _CHATTING,
    # The mark of a remark, or of a choice of rewrites, in a form that `unwrap` does not know.
    "extra lines": lazy_pattern("\n"),
}


def unwrap(reply: str, source: str = "") -> str:
    """Drop the thoughts, greetings, tags, quotes and remarks around the text.

    Whatever the source has too is taken for part of the text, and stays.
    """
    text, source = strip_thoughts(reply, source).strip(), source.strip()
    for pattern in (_TAGGED, _FENCED):
        if (inner := pattern.search(text)) and not pattern.search(source):
            text = inner[1].strip()
    for pattern in (_CLOSING_TAG, _PREAMBLE, _AFTERWORD, _OTHER_TAG):
        if not pattern.search(source):
            text = pattern.sub("", text).strip()
    for pattern in (_FIRST_ITEM, _QUOTED):
        if (inner := pattern.match(text)) and not pattern.match(source):
            text = inner[inner.lastindex or 0].strip()
    return text


def fault(text: str, source: str = "") -> str | None:
    """Why an unwrapped reply cannot be used, if it cannot. What the source has is no fault."""
    if not text:
        return "empty"
    if has_thoughts(text) and not has_thoughts(source):
        return "garbled"
    for reason, sign in _FAULTS.items():
        if sign.search(text) and not sign.search(source.strip()):
            return reason
    return None


def match_choice(reply: str, choices: Sequence[str]) -> str | None:
    """The one choice that a reply names, or None if it names none or several."""
    said, named = exact_key(unwrap(reply)), []
    # The longest go first, so that "not spam" is not also read as "spam".
    for choice in sorted(choices, key=len, reverse=True):
        said, found = re.subn(rf"(?<!\w){re.escape(exact_key(choice))}(?!\w)", "\n", said)
        if found:
            named.append(choice)
    return named[0] if len(named) == 1 else None


def choice_tokens(choices: Sequence[str]) -> int:
    """Room for a reply that names one of these, even inside a short sentence."""
    return 2 * max(map(estimate_tokens, choices)) + 24
