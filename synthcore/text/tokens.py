"""Words, tokens, and the two senses in which texts are the same."""

import unicodedata

import regex

URL = r"(?:https?://|www\.)\S+"
MENTION = r"(?<!\w)@\w+"
HASHTAG = r"(?<!\w)#\w+"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
"""Scripts that put no spaces between words."""

NEGATIONS = frozenset(
    """no not never none nobody nothing nowhere neither nor without cannot hardly barely scarcely
    aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt mustnt neednt shouldnt wasnt
    werent wont wouldnt""".split()  # noqa: SIM905
)

_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
_WORD_PATTERN = rf"{_LETTER}(?:'?[{_LETTER}\p{{M}}])*"
_UNSPACED_LETTER = rf"[{UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*"
_WORD = regex.compile(_WORD_PATTERN, regex.V1)
_TOKEN = regex.compile(rf"[#@]?{_WORD_PATTERN}|{_UNSPACED_LETTER}|\S", regex.V1)
_UNSPACED_RUN = regex.compile(rf"(?:{_UNSPACED_LETTER})+", regex.V1)
_CHARACTER = regex.compile(r"\P{M}\p{M}*")
_LINKS = regex.compile(f"{URL}|{MENTION}")
_NOT_CONTENT = regex.compile(r"[\p{Variation_Selector}\p{Me}[^\p{L}\p{N}\p{M}]]+", regex.V1)
_PLAIN_PUNCTUATION = str.maketrans("’‘“”–—", "''\"\"--")


def fold(text: str) -> str:
    """Drop the differences that a keyboard or a word processor makes, and letter case."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_PUNCTUATION)


def exact_key(text: str) -> str:
    """Equal for texts that differ only in case and spacing."""
    return " ".join(fold(text).split())


def split_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation, emoji, URLs and mentions."""
    return _NOT_CONTENT.sub("", _LINKS.sub("", fold(text)))


def tokens(text: str) -> list[str]:
    """Folded words, hashtags and mentions, with each other visible character on its own."""
    return _TOKEN.findall(fold(text))


def words(text: str) -> list[str]:
    """Folded words without punctuation. Unspaced scripts give each pair of adjacent characters."""
    folded = fold(text)
    found: list[str] = _WORD.findall(folded)
    if not folded.isascii():
        for run in _UNSPACED_RUN.findall(folded):
            characters = _CHARACTER.findall(run)
            found += ["".join(characters[i : i + 2]) for i in range(max(1, len(characters) - 1))]
    return found


def count_negations(text: str) -> int:
    """How many English words of negation the text has."""
    return sum(word in NEGATIONS or word.endswith("n't") for word in words(text))
