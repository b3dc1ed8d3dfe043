"""Filters for copies."""

from typing import ClassVar

from attrs import field, frozen
from attrs.validators import ge, le

from synthcore.contracts import Candidates, Context, Reject, Rows


def _match(position: int, rows: Rows, text: str) -> str:
    return f"{'real' if position < len(rows) else 'synthetic'} row: {text}"


@frozen
class ExactDuplicate:
    """Rejects a text that repeats a real row or an earlier output, apart from case and spacing."""

    thread_safe: ClassVar[bool] = True

    def keep(self, candidates: Candidates, rows: Rows, context: Context) -> list[bool | Reject]:
        from synthcore.text import exact_key

        texts = (*rows.texts, *candidates.accepted, *candidates.texts)
        first: dict[str, int] = {}
        matches = [first.setdefault(exact_key(text), i) for i, text in enumerate(texts)]
        return [
            matches[i] == i or Reject(f"same as the {_match(matches[i], rows, texts[matches[i]])}")
            for i in range(len(texts) - len(candidates), len(texts))
        ]


@frozen
class NearDuplicate:
    """Rejects a text with nearly the words of a real row or a kept output, in any order.

    A rewrite into another class is meant to stay close to its parent, and may.
    """

    thread_safe: ClassVar[bool] = True

    threshold: float = field(
        default=0.8,
        validator=[ge(0.1), le(1)],
        metadata={"help": "Reject at or above this Jaccard similarity of word sets."},
    )

    def keep(self, candidates: Candidates, rows: Rows, context: Context) -> list[bool | Reject]:
        from synthcore.builtin.quality.set_index import SetIndex

        texts = (*rows.texts, *candidates.accepted, *candidates.texts)
        index, known = SetIndex(texts, self.threshold), len(texts) - len(candidates)
        for position in range(known):
            index.add(position)
        verdicts: list[bool | Reject] = []
        for offset, (label, parent) in enumerate(
            zip(candidates.labels, candidates.parents, strict=True)
        ):
            exempt = parent if parent is not None and rows.labels[parent] != label else None
            for other, similarity in index.matches(known + offset):
                if exempt is None or similarity == 1 or not index.same_words(other, exempt):
                    detail = f"{similarity:.2f} like the {_match(other, rows, texts[other])}"
                    verdicts.append(Reject(detail))
                    break
            else:
                index.add(known + offset)
                verdicts.append(True)
        return verdicts
