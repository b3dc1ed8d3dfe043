"""SMOTE, through imbalanced-learn."""

from collections.abc import Mapping
from typing import ClassVar

from attrs import field, frozen
from attrs.validators import ge

from synthcore.contracts import Context, Ints, Vectors


@frozen
class Smote:
    """Makes vectors on the lines between near neighbours of one class."""

    thread_safe: ClassVar[bool] = True

    neighbours: int = field(
        default=5, validator=ge(1), metadata={"help": "How many to choose a partner from."}
    )

    def augment(
        self, vectors: Vectors, labels: Ints, quota: Mapping[int, int], context: Context
    ) -> tuple[Vectors, Ints]:
        import numpy as np
        from imblearn.over_sampling import SMOTE
        from sklearn import config_context

        from synthcore.vectors import stack_rows

        made, made_labels = [vectors[:0]], [labels[:0]]
        for label, count in quota.items():
            own = np.flatnonzero(labels == label)
            if count and len(own) > 1:
                # A class at a time, so that a tiny one does not limit the others' neighbours.
                # The library wants a second class, and one row of it will do.
                rows = np.append(own, np.flatnonzero(labels != label)[0])
                sampler = SMOTE(
                    sampling_strategy={label: len(own) + count},
                    k_neighbors=min(self.neighbours, len(own) - 1),
                    random_state=int(context.rng.integers(2**32)),
                )
                with config_context(working_memory=32):
                    made.append(sampler.fit_resample(vectors[rows], labels[rows])[0][len(rows) :])
                made_labels.append(np.full(count, label))
        return stack_rows(made), np.concatenate(made_labels)
