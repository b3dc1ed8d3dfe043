"""Cutting texts into the tokens that GloVe has, and numbering them."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from synthcore.text import tokens

UNKNOWN = 0

_COMPOUND = re.compile(r"(#)(.+)|(.+?)(n't|'s|'re|'ve|'ll|'d|'m)")


def split_words(text: str) -> list[str]:
    """Tokens as GloVe spells them: it has "do" and "n't" but no "don't", and no hashtags."""
    words: list[str] = []
    for token in tokens(text):
        compound = _COMPOUND.fullmatch(token)
        words += filter(None, compound.groups()) if compound else [token]
    return words


def common_words(texts: Iterable[str], known: Container[str] = ()) -> list[str]:
    """The texts' words, commonest first.

    A word seen once is left out unless it is `known`: training then meets unknown words, as
    prediction will. Copies of a text count once, so oversampling does not undo that.
    """
    counts = Counter(word for text in dict.fromkeys(texts) for word in split_words(text))
    return [word for word, count in counts.most_common() if count > 1 or word in known]


class Vocabulary:
    """Numbers words from 1, and gives `UNKNOWN` to all others."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(words, start=1)}

    def number(self, text: str, limit: int) -> list[int]:
        """The first tokens of a text. One without any reads as a single unknown word."""
        return [self._numbers.get(word, UNKNOWN) for word in split_words(text)[:limit]] or [UNKNOWN]
