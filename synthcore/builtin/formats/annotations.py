"""What the readers of labelling tools share: settling disagreements, and counting them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from synthcore.contracts import InputFile, Record
from synthcore.text import exact_key

Answer: TypeAlias = tuple[str, ...]
"""The labels that one annotator chose for one text."""

CANCELLED = "Left out {:,} cancelled annotation(s)."
REJECTED = "Left out {:,} rejected answer(s)."
IGNORED = "Left out {:,} ignored answer(s)."
OUTVOTED = "{:,} text(s) have conflicting annotations, and got the commonest."
TIED = "{:,} text(s) have conflicting annotations that tie, and count as unlabelled."
OVERRULED = "{:,} text(s) have conflicting annotations, and got the one marked as ground truth."
REPEATED = "{:,} row(s) repeat an earlier row's task, and count as unlabelled."


class Tally(Counter[str]):
    """How often each thing happened, by the sentence that will report it."""

    def vote(self, answers: Sequence[Answer]) -> Answer | None:
        """The commonest answer; None if there is none, or a tie. Empty answers yield to others."""
        chosen = [tuple(sorted(set(answer))) for answer in answers if answer]
        if len(set(chosen)) < 2:
            return chosen[0] if chosen else () if answers else None
        (best, most), (_, second) = Counter(chosen).most_common(2)
        self[OUTVOTED if most > second else TIED] += 1
        return best if most > second else None

    def report(self, file: InputFile) -> None:
        """Tell the user each count."""
        for sentence, count in self.items():
            if count:
                file.note(sentence.format(count))


def keyword(cell: object) -> str:
    """A name without what editing a file by hand may change: case, spacing and a full stop."""
    return exact_key(str(cell or "")).removesuffix(".")


def commonest_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each name, the commonest of those with the same `keyword`."""
    best = {keyword(name): name for name in sorted(counts, key=counts.__getitem__)}
    return {name: best[keyword(name)] for name in counts}


def with_answers(fields: Record, answers: Record) -> Record:
    """An uploaded row with the tool's columns. An uploaded value in their way is kept aside."""
    aside = {f"imported_{n}": fields[n] for n in answers if fields.get(n) not in (None, "")}
    return fields | answers | aside
