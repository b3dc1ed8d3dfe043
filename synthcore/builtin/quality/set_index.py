"""Finding the word sets whose Jaccard similarity reaches a threshold, exactly, by prefix filtering.

With words ordered from rare to common, two sets that share at least `o` words must share one among
the first `size - o + 1` of each, and two among the first `size - o + 2`. Short texts are filed
under pairs of words, because their rarest words are still common; long texts under single words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from math import ceil

from synthcore.text import word_set

_LONGEST_PAIRED_PREFIX = 12
_SLACK = 1e-9


class SetIndex:
    """Knows some texts by position, and searches among those that have been added."""

    def __init__(self, texts: Sequence[str], threshold: float) -> None:
        numbers: dict[str, int] = {}
        sets = [[numbers.setdefault(w, len(numbers)) for w in word_set(text)] for text in texts]
        frequency = Counter(chain.from_iterable(sets))
        rank = {word: i for i, word in enumerate(sorted(frequency, key=frequency.__getitem__))}
        self._sets = [tuple(sorted(map(rank.__getitem__, words))) for words in sets]
        self._first_shared = sum(count == 1 for count in frequency.values())
        self._width, self._threshold = len(rank), threshold
        self._long = _LONGEST_PAIRED_PREFIX * threshold / max(1 - threshold, _SLACK)
        self._filed: dict[int, list[int]] = {}
        self._first_with: dict[tuple[int, ...], int] = {}

    def add(self, position: int) -> None:
        """Make a text findable. A set that is already there is not filed again."""
        if self._first_with.setdefault(self._sets[position], position) == position:
            for signature in self._signatures(self._sets[position]):
                self._filed.setdefault(signature, []).append(position)

    def matches(self, position: int) -> Iterator[tuple[int, float]]:
        """Added texts that reach the threshold, with their similarity; an equal set comes first."""
        words = self._sets[position]
        if (same := self._first_with.get(words)) is not None:
            yield same, 1.0
        own, size, tried = frozenset(words), len(words), {same}
        least, most = size * self._threshold - _SLACK, size / self._threshold + _SLACK
        for signature in self._signatures(words):
            for other in self._filed.get(signature, ()):
                theirs = self._sets[other]
                if least <= len(theirs) <= most and other not in tried:
                    tried.add(other)
                    shared = len(own.intersection(theirs))
                    if (similarity := shared / (size + len(theirs) - shared)) >= self._threshold:
                        yield other, similarity

    def same_words(self, first: int, second: int) -> bool:
        """Whether two texts have one set of words."""
        return self._sets[first] == self._sets[second]

    def _signatures(self, words: tuple[int, ...]) -> list[int]:
        size = len(words)
        overlap = ceil(size * self._threshold - _SLACK)
        signatures = []
        # A match's smaller set decides which kind both need, so sizes near the limit get both.
        if overlap < 2 or size > self._long:
            signatures += [-1 - w for w in words[: size - overlap + 1] if w >= self._first_shared]
        if overlap <= self._long:
            prefix = [word for word in words[: size - overlap + 2] if word >= self._first_shared]
            signatures += [a * self._width + b for a, b in combinations(prefix, 2)]
        return signatures
