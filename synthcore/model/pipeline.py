"""A fitted learner: texts in, probabilities out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from attrs import frozen
from scipy import sparse

from synthcore.contracts import (
    Classifier,
    Encoder,
    FittedClassifier,
    FittedEncoder,
    Floats,
    Ints,
    Step,
    Vectors,
    traits,
)
from synthcore.model.pickling import pack, unpack
from synthcore.registry.guards import ContractError, blaming, require_length
from synthcore.registry.tabulating import component_table
from synthcore.session import Session
from synthcore.vectors import take_columns


@frozen(eq=False)
class Learner:
    """A classifier, with the encoder in front of it if it takes vectors, and its own text steps."""

    name: str
    encoder: Encoder | None
    classifier: Classifier
    steps: tuple[Step, ...] = ()

    @property
    def components(self) -> list[object]:
        return [one for one in (self.encoder, self.classifier, *self.steps) if one is not None]

    @property
    def slow(self) -> bool:
        return any(traits(one).slow for one in self.components)


def encode(
    encoder: Encoder, fitted: FittedEncoder, texts: Sequence[str], session: Session
) -> Vectors:
    """Vectors for the texts, with each different text encoded once."""
    distinct: dict[str, int] = {}
    places = [distinct.setdefault(text, len(distinct)) for text in texts]
    with blaming("encoder", encoder):
        vectors = fitted.encode(tuple(distinct), session.context("encode"))
        vectors = sparse.csr_matrix(vectors) if sparse.issparse(vectors) else np.asarray(vectors)
        require_length(vectors, len(distinct), "vectors")
        if vectors.ndim != 2:
            raise ContractError(f"it returned an array of shape {vectors.shape}, not a matrix.")
    return vectors if len(distinct) == len(texts) else vectors[places]


def _parts(learner: Learner) -> dict[str, Any]:
    parts = {"classifier": learner.classifier, "encoder": learner.encoder}
    return {kind: options for kind, options in parts.items() if options is not None}


@frozen(eq=False)
class Pipeline:
    """`columns` are those of a sparse encoder that the training rows used."""

    learner: Learner
    encoder: FittedEncoder | None
    columns: "Ints | None"
    classifier: FittedClassifier
    classes: int

    @classmethod
    def load(cls, learner: Learner, columns: "Ints | None", classes: int, folder: Path) -> Self:
        """Read what `save` wrote."""
        fitted = {}
        for kind, options in _parts(learner).items():
            with blaming(kind, options):
                fitted[kind] = options.load(folder / kind)
        return cls(learner, fitted.get("encoder"), columns, fitted["classifier"], classes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Every component can be saved and loaded, but not every one can be pickled."""
        load = partial(Pipeline.load, self.learner, self.columns, self.classes)
        return unpack, (pack(self.save), load)

    @property
    def name(self) -> str:
        return self.learner.name

    @property
    def members(self) -> tuple[Self, ...]:
        return (self,)

    def save(self, folder: Path) -> dict[str, Any]:
        """Have each component write a folder of its own, and return their options by kind."""
        for kind, options in _parts(self.learner).items():
            (folder / kind).mkdir(parents=True)
            with blaming(kind, options):
                getattr(self, kind).save(folder / kind)
        return {kind: component_table(kind, own) for kind, own in _parts(self.learner).items()}

    def inputs(self, texts: Sequence[str], session: Session) -> Any:
        """The texts, or their vectors in full width."""
        if self.encoder is None or self.learner.encoder is None:
            return tuple(texts)
        return encode(self.learner.encoder, self.encoder, texts, session)

    def probabilities(self, inputs: Any, session: Session) -> Floats:
        """One row for each of `inputs`, before any decision offsets."""
        count = len(inputs) if isinstance(inputs, tuple) else inputs.shape[0]
        with blaming("classifier", self.learner.classifier):
            found = self.classifier.predict_proba(
                take_columns(inputs, self.columns), session.context()
            )
            probabilities: Floats = np.asarray(found, dtype=np.float64)
            if probabilities.shape != (count, self.classes):
                raise ContractError(
                    f"it returned probabilities of shape {probabilities.shape} for {count:,} rows "
                    f"and {self.classes} classes."
                )
            if not (probabilities >= 0).all() or not np.allclose(
                probabilities.sum(1), 1, atol=0.02
            ):
                raise ContractError(
                    "each row of its probabilities must be non-negative and sum to 1."
                )
        return probabilities
