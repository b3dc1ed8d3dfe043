"""The check for a lost or added negation."""

import re
from typing import ClassVar

from attrs import frozen

from synthcore.contracts import Candidates, Context, Reject, Rows

_CLAUSE_END = re.compile(r"[.,;:!?()\n]+|\b(?:but|because|although|though|however)\b", re.I)
_IMPLIED = re.compile(
    r"lack\w*|fail\w*|refus\w*|unable|impossible|unlikely|stopp?\w*|miss\w*|avoid\w*|zero|little"
    r"|less|few|poor\w*|hard|difficult|wish\w*|could|should|need\w*|yet|still|against|far|doubt\w*"
)
_FILLERS = frozenset(
    """a an the to be been being is are was were am do does did have has had i we you it they he
    she my our your this that any at all of in on for so too very really quite even ever that's
    it's get got able will would can and or me us them as more much""".split()  # noqa: SIM905
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")


@frozen
class Negation:
    """Rejects a rewrite that asserts what its parent denied, or denies what it asserted.

    It looks for the word that an English negation governs, so "not helpful" may become
    "unhelpful" or "could be more helpful", but not "helpful".
    """

    thread_safe: ClassVar[bool] = True

    def keep(self, candidates: Candidates, rows: Rows, context: Context) -> list[bool | Reject]:
        verdicts: list[bool | Reject] = []
        for text, label, parent in zip(
            candidates.texts, candidates.labels, candidates.parents, strict=True
        ):
            if parent is None or rows.labels[parent] != label:
                verdicts.append(True)
            elif word := _only_denied_in(rows.texts[parent], text):
                verdicts.append(Reject(f"lost the negation of {word!r}"))
            elif word := _only_denied_in(text, rows.texts[parent]):
                verdicts.append(Reject(f"added a negation of {word!r}"))
            else:
                verdicts.append(True)
        return verdicts


def _only_denied_in(first: str, second: str) -> str | None:
    """A word that the first text negates and the second, with fewer negations, plainly asserts."""
    from synthcore.text import count_negations, is_negation, words

    if count_negations(first) <= count_negations(second):
        return None
    asserted = set()
    for clause in map(words, _CLAUSE_END.split(second)):
        for word in clause:
            asserted.add(_ENDING.sub("", word))
            if is_negation(word) or _IMPLIED.fullmatch(word):
                break
    for clause in map(words, _CLAUSE_END.split(first)):
        for i in [i for i, word in enumerate(clause) if is_negation(word)]:
            after = [word for word in clause[i + 1 :] if word not in _FILLERS]
            idiom = after[:1] in (["only"], ["wait"], ["doubt"])
            if after and not idiom and _ENDING.sub("", after[0]) in asserted:
                return after[0]
    return None
