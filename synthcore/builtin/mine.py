"""Self-training on unlabelled text."""

from collections.abc import Iterator, Mapping
from math import ceil
from typing import ClassVar

from attrs import field, frozen
from attrs.validators import ge, le, optional

from synthcore.builtin.linear import Linear
from synthcore.builtin.tfidf import Tfidf
from synthcore.contracts import Context, Draft, Encoder, RecipeError, Rows, traits


@frozen
class Mine:
    """Finds rows of the smaller classes in --unlabelled text. They are model-labelled.

    Each round trains on the real rows and the finds so far, and takes the surest new ones.
    """

    style: ClassVar[str] = "mined"

    encoder: Encoder = field(default=Tfidf(), metadata={"help": "The finder's encoder."})
    rounds: int = field(
        default=3, validator=[ge(1), le(20)], metadata={"help": "How often to retrain."}
    )
    confidence: float = field(
        default=0.5,
        validator=[ge(0), le(1)],
        metadata={"help": "The least probability at which a text is taken."},
    )

    sample: int | None = field(
        default=None,
        validator=optional(ge(1)),
        metadata={"help": "Search at most this many of the texts, drawn at random."},
    )

    @property
    def thread_safe(self) -> bool:
        return traits(self.encoder).thread_safe

    def generate(self, rows: Rows, quota: Mapping[str, int], context: Context) -> Iterator[Draft]:
        import numpy as np

        from synthcore.labelling import Student, distinct_texts
        from synthcore.sampling import stable_sample
        from synthcore.vectors import stack_rows

        if not context.unlabelled:
            raise RecipeError("mine needs texts to search. Pass them with --unlabelled FILE.")
        if context.earlier or not (pool := distinct_texts(context.unlabelled, rows.texts)):
            return
        if self.sample and len(pool) > self.sample:
            # Folds draw nearly the same texts, so that they share the embeddings.
            pool = stable_sample(pool, self.sample, context.seed)
        classes = tuple(sorted(set(rows.labels)))
        fitted = self.encoder.fit(rows, context)
        real, vectors = fitted.encode(rows.texts, context), fitted.encode(pool, context)
        real_labels, found = np.searchsorted(classes, rows.labels), np.full(len(pool), -1)
        for turn in range(1, self.rounds + 1):
            taken = np.flatnonzero(found >= 0)
            targets = np.eye(len(classes), dtype=bool)[np.append(real_labels, found[taken])]
            student = Student.fit(Linear(), stack_rows([real, vectors[taken]]), targets, context)
            chances = student.probabilities(vectors, context)
            for label, count in quota.items():
                code = classes.index(label)
                sure = (chances.argmax(axis=1) == code) & (chances[:, code] >= self.confidence)
                ranked = np.argsort(-chances[:, code], kind="stable")
                room = ceil(count * turn / self.rounds) - int((found == code).sum())
                new = ranked[(sure & (found < 0))[ranked]][:room]
                found[new] = code
                yield from (Draft(pool[i], label) for i in new)
