"""The four edits of `eda`. They keep spacing and capitals natural, so edits leave no trace."""

from collections.abc import Iterator, Sequence
from random import Random

import regex

from synthcore.text import Piece, join_pieces, match_case, split_pieces
from synthcore.text.wordnet import WordNet

_HAN = regex.compile(r"(\p{Han})")
_HAN_TO_KEEP = frozenset("不没沒无無未非别別勿莫否〇零一二两兩三四五六七八九十百千万萬亿億")
_LINK = regex.compile(r"[@#]|://|www\.")


class Editor:
    """Makes variants of one text."""

    def __init__(
        self, text: str, operations: Sequence[str], wordnet: WordNet | None, random: Random
    ) -> None:
        self._text, self._random = text, random
        pieces = split_pieces(text)
        self._pieces = pieces if text.isascii() else list(_with_han_characters(pieces))
        self._words = [i for i, piece in enumerate(self._pieces) if piece.editable]
        self._capitals = {i for i in self._words if self._opens_sentence(i)}
        self._synonyms = self._find_synonyms(wordnet) if wordnet else {}
        self._deletable = [i for i in self._words if self._leaves_no_gap(i)]
        several = sum(any(map(str.isalnum, piece.text)) for piece in self._pieces) > 1
        possible = {
            "swap": (self._swap, len(self._words) > 1),
            "delete": (self._delete, several and bool(self._deletable)),
            "replace": (self._replace, bool(self._synonyms)),
            "insert": (self._insert, bool(self._synonyms)),
        }
        self._operations = [possible[name][0] for name in operations if possible[name][1]]

    def edit(self, rate: float, more: int) -> str:
        """Apply one randomly chosen operation to a share `rate` of the words, plus `more` words."""
        if not self._operations:
            return self._text
        pieces = self._pieces.copy()
        self._random.choice(self._operations)(pieces, max(1, round(rate * len(self._words))) + more)
        return join_pieces(pieces)

    def _swap(self, pieces: list[Piece], count: int) -> None:
        order = {i: i for i in self._words}
        for _ in range(count):
            first, second = self._random.sample(self._words, 2)
            order[first], order[second] = order[second], order[first]
        for place, source in order.items():
            if place != source:
                pieces[place] = Piece(pieces[place].space, self._cased(source, place), True)

    def _delete(self, pieces: list[Piece], count: int) -> None:
        deleted: set[int] = set()
        limit = max(1, min(count, len(self._deletable), len(self._words) // 2))
        for i in self._random.sample(self._deletable, limit):
            if i - 1 not in deleted and i + 1 not in deleted:
                deleted.add(i)
        for i in sorted(deleted, reverse=True):
            removed = pieces.pop(i)
            if i < len(pieces) and pieces[i].space and "\n" not in pieces[i].space:
                following = pieces[i]
                capitalise = i in self._capitals and following.editable
                text = match_case(following.text, "Aa") if capitalise else following.text
                pieces[i] = Piece(removed.space, text, following.editable)

    def _replace(self, pieces: list[Piece], count: int) -> None:
        for i in self._random.sample(list(self._synonyms), min(count, len(self._synonyms))):
            word = match_case(self._random.choice(self._synonyms[i]), pieces[i].text)
            pieces[i] = Piece(pieces[i].space, word, True)

    def _insert(self, pieces: list[Piece], count: int) -> None:
        for i in sorted(self._random.choices(self._words, k=count), reverse=True):
            source = self._random.choice(list(self._synonyms))
            pieces.insert(i + 1, Piece(" ", self._random.choice(self._synonyms[source]), True))

    def _cased(self, source: int, place: int) -> str:
        """Return the word at `source`, with the capitalisation that it needs at `place`."""
        word = self._pieces[source].text
        if place in self._capitals:
            return match_case(word, "Aa")
        return word.lower() if source in self._capitals and word != "I" else word

    def _opens_sentence(self, i: int) -> bool:
        before = self._pieces[i - 1].text if i else ""
        opening = not before or before[-1] in '.!?"“' or before[0] == "@"
        return opening and self._pieces[i].text.istitle()

    def _leaves_no_gap(self, i: int) -> bool:
        """Whether this word can be deleted without leaving odd spacing or punctuation."""
        pieces = self._pieces
        if _HAN.match(pieces[i].text):
            return i > 0 and not pieces[i].space
        free_before = i == 0 or bool(pieces[i].space)
        if i + 1 == len(pieces) or pieces[i + 1].space:
            return free_before and (i > 0 or (len(pieces) > 1 and "\n" not in pieces[1].space))
        return i > 0 and pieces[i].space == " " and pieces[i - 1].editable

    def _find_synonyms(self, wordnet: WordNet) -> dict[int, list[str]]:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # Slow to import.

        found = {}
        for i in self._words:
            word = self._pieces[i].text
            is_name = word.istitle() and i not in self._capitals
            if len(word) > 2 and not is_name and word.lower() not in ENGLISH_STOP_WORDS:
                synonyms = [
                    s for s in wordnet.synonyms(word.lower()) if split_pieces(s)[0].editable
                ]
                if i and self._pieces[i - 1].text.lower() in ("a", "an"):
                    vowel = word[0].lower() in "aeiou"
                    synonyms = [s for s in synonyms if (s[0] in "aeiou") == vowel]
                if synonyms:
                    found[i] = synonyms
        return found


def _with_han_characters(pieces: list[Piece]) -> Iterator[Piece]:
    """Split Chinese text into characters, which are edited as words are in other languages."""
    for piece in pieces:
        if piece.editable or _LINK.search(piece.text) or not _HAN.search(piece.text):
            yield piece
            continue
        for i, part in enumerate(filter(None, _HAN.split(piece.text))):
            editable = bool(_HAN.match(part)) and part not in _HAN_TO_KEEP
            yield Piece("" if i else piece.space, part, editable)
