"""Fitting arms on one training set, sharing whatever they have in common."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from synthcore.contracts import Examples, FittedEncoder, Ints, Rows, Vectors, traits
from synthcore.data.dataset import Supplied
from synthcore.registry.guards import ContractError, blaming, require_length
from synthcore.registry.recipe import Recipe
from synthcore.session import Session
from synthcore.synthesis.gate import Gate, filters_for
from synthcore.synthesis.provenance import kept_rows
from synthcore.synthesis.quotas import rows_wanted
from synthcore.synthesis.refilling import Synthesis, funnel_of, synthesize
from synthcore.synthesis.steps import apply_all_steps, apply_steps, in_stage, prepare_sources
from synthcore.text import exact_key
from synthcore.training.arms import Arm, Learner, Treatment
from synthcore.training.logs import FitLog, take_sample
from synthcore.training.pipeline import Pipeline, encode
from synthcore.vectors import balancing_weights, drop_unused_columns, stack_rows, take_columns


@frozen(eq=False)
class TrainingSet:
    """All that a trainer may see. `share` is its part of the rows that the final model gets."""

    rows: Rows
    validation: Rows | None
    supplied: Sequence[Supplied]
    classes: tuple[str, ...]
    share: float


@frozen(eq=False)
class _Added:
    texts: Sequence[str] = ()
    labels: Sequence[str] = ()
    parents: Sequence[int | None] = ()


class Trainer:
    """Generates once for each generator, and encodes the real rows once for each encoder."""

    def __init__(self, recipe: Recipe, training: TrainingSet, session: Session) -> None:
        self._recipe, self._training, self._session = recipe, training, session
        self.rows, self.kept = prepare_sources(recipe.steps, training.rows, session)
        self.gate = Gate(recipe, self.rows, session)
        self.syntheses: dict[Treatment, Synthesis] = {}
        self._quota = rows_wanted(recipe.quota, self.rows.labels, training.share)
        self._code = {name: code for code, name in enumerate(training.classes)}
        self._encoded: dict[int, tuple[FittedEncoder, Vectors]] = {}

    def prepare(self, texts: Sequence[str]) -> tuple[str, ...]:
        """Texts as the learners are to see them, after every step."""
        return apply_all_steps(self._recipe.steps, texts, self._session)

    def fit(self, arm: Arm, *, sampled: bool = False) -> tuple[Pipeline, FitLog]:
        """Train one arm. With `sampled`, the log keeps some of its rows."""
        learner, treatment = arm.learner, arm.treatment
        added, records = self._added_texts(treatment), dict[str, Any]()
        real = self._undersampled() if treatment.action == "undersample" else range(len(self.rows))
        labels = self._codes([*(self.rows.labels[i] for i in real), *added.labels])
        encoder, inputs, columns = self._inputs(learner, real, self._finish(added.texts))
        novel, funnel = sum(exact_key(text) not in self._real_keys for text in added.texts), {}
        if treatment.action == "augment":
            inputs, labels = self._augmented(treatment.component, inputs, labels, records)
            novel, funnel = len(labels) - len(real), self._vector_funnel(labels[len(real) :])
        elif treatment in self.syntheses:
            funnel = self.syntheses[treatment].funnel()
            records |= self.syntheses[treatment].records
        sources = [*real, *added.parents] + [None] * (len(labels) - len(real) - len(added.parents))
        weights = np.ones(len(labels)) if treatment.action == "none" else balancing_weights(labels)
        train = Examples(
            inputs, labels, weights, self._training.classes, self._extras(sources, labels)
        )
        validation = self._validation(learner, encoder, columns, treatment.action != "none")
        counts = np.bincount(labels, minlength=len(self._code)).tolist()
        sample = (
            take_sample(train, len(real), self._session.context("sample").rng) if sampled else None
        )
        with blaming("classifier", learner.classifier):
            context = self._session.context("classifier", records=records)
            fitted = learner.classifier.fit(train, validation, context)
        log = FitLog(
            dict(zip(self._code, counts, strict=True)),
            novel,
            len(self._training.rows) - len(self.rows),
            funnel,
            records,
            sample,
        )
        return Pipeline(learner, encoder, columns, fitted, len(self._code)), log

    @cached_property
    def _texts(self) -> tuple[str, ...]:
        return self._finish(self.rows.texts)

    @cached_property
    def _real_keys(self) -> set[str]:
        return set(map(exact_key, self.rows.texts))

    def _finish(self, texts: Sequence[str]) -> tuple[str, ...]:
        return apply_steps(
            in_stage(self._recipe.steps, before_generation=False), texts, self._session
        )

    def _codes(self, labels: Sequence[str]) -> Ints:
        return np.array([self._code[label] for label in labels], dtype=np.int64)

    def _added_texts(self, treatment: Treatment) -> _Added:
        if treatment.action == "supplied":
            place: dict[int | None, int] = {old: new for new, old in enumerate(self.kept)}
            rows, first = (
                self._training.supplied,
                in_stage(self._recipe.steps, before_generation=True),
            )
            texts = apply_steps(first, [row.text for row in rows], self._session)
            return _Added(
                texts, [row.label for row in rows], [place.get(row.parent) for row in rows]
            )
        if treatment.action != "generate":
            return _Added()
        if treatment not in self.syntheses:
            generator, attempts = treatment.component, self._recipe.quota.attempts
            filters = filters_for(generator, self._recipe)
            self.syntheses[treatment] = synthesize(
                generator, self.rows, self._quota, attempts, self.gate, filters, self._session
            )
        kept = kept_rows(self.syntheses[treatment].frame)
        return _Added(*(kept[column].tolist() for column in ("text", "label", "parent")))

    def _undersampled(self) -> list[int]:
        by_class = [self.rows.positions(label) for label in self._code]
        rng, size = self._session.context("undersample").rng, min(map(len, by_class))
        return sorted(int(i) for own in by_class for i in rng.choice(own, size, replace=False))

    def _inputs(
        self, learner: Learner, real: Sequence[int], added: tuple[str, ...]
    ) -> tuple[FittedEncoder | None, Any, "Ints | None"]:
        encoder = learner.encoder
        if encoder is None:
            return None, (*(self._texts[i] for i in real), *added), None
        if id(encoder) not in self._encoded:
            with blaming("encoder", encoder):
                rows = evolve(self.rows, texts=self._texts)
                fitted = encoder.fit(rows, self._session.context("encoder"))
            self._encoded[id(encoder)] = fitted, encode(encoder, fitted, self._texts, self._session)
        fitted, shared = self._encoded[id(encoder)]
        # Indexing and stacking both copy, so no component can change what other arms get.
        if added:
            vectors = stack_rows([shared, encode(encoder, fitted, added, self._session)])
        else:
            vectors = shared[np.asarray(real)]
        return fitted, *drop_unused_columns(vectors)

    def _augmented(
        self, augmenter: Any, vectors: Vectors, labels: Ints, records: dict[str, Any]
    ) -> tuple[Vectors, Ints]:
        if not (quota := {self._code[label]: count for label, count in self._quota.items()}):
            return vectors, labels
        with blaming("feature-augmenter", augmenter):
            context = self._session.context("augment", records=records)
            new, codes = augmenter.augment(vectors.copy(), labels.copy(), dict(quota), context)
            codes = np.asarray(codes, dtype=np.int64)
            require_length(new, len(codes), "vectors")
            if any(count > quota.get(code, 0) for code, count in enumerate(np.bincount(codes))):
                raise ContractError("it must return only the new vectors, within the quota.")
            return stack_rows([vectors, new]), np.concatenate([labels, codes])

    def _vector_funnel(self, codes: Ints) -> dict[str, dict[str, Any]]:
        made = np.bincount(codes, minlength=len(self._code)).tolist()
        return {
            label: funnel_of(wanted, Counter({"": made[self._code[label]]}))
            for label, wanted in self._quota.items()
        }

    def _extras(self, sources: Sequence[int | None], labels: Ints) -> dict[str, tuple[str, ...]]:
        """A new row inherits its parent's extra columns, unless it has left the parent's class."""
        return {
            name: tuple(
                values[i] if i is not None and self._code[self.rows.labels[i]] == label else ""
                for i, label in zip(sources, labels, strict=True)
            )
            for name, values in self.rows.extras.items()
        }

    def _validation(
        self,
        learner: Learner,
        encoder: FittedEncoder | None,
        columns: "Ints | None",
        weighted: bool,
    ) -> Examples | None:
        rows = self._training.validation
        if rows is None or not traits(learner.classifier).needs_validation:
            return None
        inputs, labels = self.prepare(rows.texts), self._codes(rows.labels)
        if learner.encoder is not None and encoder is not None:
            inputs = take_columns(encode(learner.encoder, encoder, inputs, self._session), columns)
        weights = balancing_weights(labels) if weighted else np.ones(len(labels))
        return Examples(inputs, labels, weights, self._training.classes)
