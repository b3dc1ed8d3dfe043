"""Cutting texts into the tokens that GloVe has, and numbering them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from synthcore.text import tokens

BLANK = 0

_COMPOUND = re.compile(r"(#)(.+)|(.+?)(n't|'s|'re|'ve|'ll|'d|'m)")


def split_words(text: str) -> list[str]:
    """Tokens as GloVe spells them: it has "do" and "n't" but no "don't", and no hashtags."""
    words: list[str] = []
    for token in tokens(text):
        compound = _COMPOUND.fullmatch(token)
        words += filter(None, compound.groups()) if compound else [token]
    return words


def common_words(texts: Iterable[str]) -> list[str]:
    """The texts' words, commonest first."""
    return [
        word for word, _ in Counter(w for text in texts for w in split_words(text)).most_common()
    ]


class Vocabulary:
    """Numbers words from 1, and skips all others.

    A shared vector for rare words would come to mean the largest class: added rows repeat the
    other classes' rare words until those are rare no more.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(words, start=1)}

    def number(self, text: str, limit: int) -> list[int]:
        """The first known words of a text, or else one blank."""
        return [*filter(None, map(self._numbers.get, split_words(text)))][:limit] or [BLANK]
