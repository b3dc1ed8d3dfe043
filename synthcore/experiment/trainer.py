"""Fitting arms on one training set, sharing whatever they have in common."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from attrs import evolve, frozen

from synthcore.contracts import Examples, FittedEncoder, Floats, Ints, Rows, Vectors, traits
from synthcore.data.dataset import SyntheticRow
from synthcore.experiment.arms import Arm, Treatment
from synthcore.experiment.logs import FitLog, take_sample
from synthcore.model.pipeline import Learner, Pipeline, encode
from synthcore.recipe.recipe import Recipe
from synthcore.registry.guards import ContractError, blaming, require_length
from synthcore.session import Session
from synthcore.synthesis.gate import Gate
from synthcore.synthesis.provenance import kept_rows
from synthcore.synthesis.quotas import rows_wanted, spell_classes
from synthcore.synthesis.refilling import Synthesis, funnel_of, synthesize
from synthcore.synthesis.steps import apply_all_steps, apply_steps, in_stage, prepare_sources
from synthcore.text import exact_key
from synthcore.vectors import balancing_weights, drop_unused_columns, stack_rows, take_columns


@frozen(eq=False)
class TrainingSet:
    """All that a trainer may see. `share` is its part of the rows that the final model gets."""

    rows: Rows
    validation: Rows | None
    supplied: Sequence[SyntheticRow]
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
        self._code = {name: code for code, name in enumerate(training.classes)}
        self._encoded: dict[tuple[int, int], tuple[FittedEncoder, Vectors]] = {}
        self._texts: dict[Learner, tuple[str, ...]] = {}

    def prepare(self, texts: Sequence[str], learner: Learner) -> tuple[str, ...]:
        """Texts as a learner is to see them, after every step."""
        return apply_all_steps(self._recipe.steps + learner.steps, texts, self._session)

    def fit(self, arm: Arm, *, sampled: bool = False) -> tuple[Pipeline, FitLog]:
        """Train one arm. With `sampled`, the log keeps some of its rows."""
        learner, treatment = arm.learner, arm.treatment
        added, records = self._added_texts(treatment), dict[str, Any]()
        real = self._undersampled() if treatment.action == "undersample" else range(len(self.rows))
        labels = self._codes([*(self.rows.labels[i] for i in real), *added.labels])
        encoder, inputs, columns = self._inputs(learner, real, self._finish(added.texts, learner))
        novel, funnel = sum(exact_key(text) not in self._real_keys for text in added.texts), {}
        if treatment.action == "augment":
            inputs, labels = self._augmented(treatment, inputs, labels, records)
            novel = len(labels) - len(real)
            funnel = self._vector_funnel(treatment, labels[len(real) :])
        elif treatment in self.syntheses:
            funnel = self.syntheses[treatment].funnel(twins=treatment.kind == "synthetic")
            records |= self.syntheses[treatment].records
        sources = [*real, *added.parents] + [None] * (len(labels) - len(real) - len(added.parents))
        weights = _weights(treatment, labels, len(real))
        train = Examples(
            inputs, labels, weights, self._training.classes, self._extras(sources, labels)
        )
        validation = self._validation(learner, encoder, columns, _balances(treatment))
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
    def _real_keys(self) -> set[str]:
        return set(map(exact_key, self.rows.texts))

    def _finish(self, texts: Sequence[str], learner: Learner) -> tuple[str, ...]:
        steps = in_stage(self._recipe.steps + learner.steps, before_generation=False)
        return apply_steps(steps, texts, self._session)

    def _quota(self, treatment: Treatment) -> dict[str, int]:
        dose, labels = treatment.dose, self.rows.labels
        wanted = rows_wanted(spell_classes(dose.quota, labels), labels, self._training.share)
        return {label: ceil(count * dose.share) for label, count in wanted.items()}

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
            self.syntheses[treatment] = synthesize(
                treatment.component,
                self.rows,
                self._quota(treatment),
                treatment.dose.quota,
                self.gate,
                treatment.filters,
                self._session,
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
        if learner not in self._texts:
            self._texts[learner] = self._finish(self.rows.texts, learner)
        encoder, texts = learner.encoder, self._texts[learner]
        if encoder is None:
            return None, (*(texts[i] for i in real), *added), None
        if (key := (id(encoder), id(learner.steps))) not in self._encoded:
            with blaming("encoder", encoder):
                fitted = encoder.fit(
                    evolve(self.rows, texts=texts), self._session.context("encoder")
                )
            self._encoded[key] = fitted, encode(encoder, fitted, texts, self._session)
        fitted, shared = self._encoded[key]
        # Indexing and stacking both copy, so no component can change what other arms get.
        if added:
            vectors = stack_rows([shared, encode(encoder, fitted, added, self._session)])
        else:
            vectors = shared[np.asarray(real)]
        return fitted, *drop_unused_columns(vectors)

    def _augmented(
        self, treatment: Treatment, vectors: Vectors, labels: Ints, records: dict[str, Any]
    ) -> tuple[Vectors, Ints]:
        augmenter, wanted = treatment.component, self._quota(treatment)
        if not (quota := {self._code[label]: count for label, count in wanted.items()}):
            return vectors, labels
        with blaming("feature-augmenter", augmenter):
            context = self._session.context("augment", records=records)
            new, codes = augmenter.augment(vectors.copy(), labels.copy(), dict(quota), context)
            codes = np.asarray(codes, dtype=np.int64)
            require_length(new, len(codes), "vectors")
            if any(count > quota.get(code, 0) for code, count in enumerate(np.bincount(codes))):
                raise ContractError("it must return only the new vectors, within the quota.")
            return stack_rows([vectors, new]), np.concatenate([labels, codes])

    def _vector_funnel(self, treatment: Treatment, codes: Ints) -> dict[str, dict[str, Any]]:
        made = np.bincount(codes, minlength=len(self._code)).tolist()
        return {
            label: funnel_of(wanted, Counter({"": made[self._code[label]]}))
            for label, wanted in self._quota(treatment).items()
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
        inputs, labels = self.prepare(rows.texts, learner), self._codes(rows.labels)
        if learner.encoder is not None and encoder is not None:
            inputs = take_columns(encode(learner.encoder, encoder, inputs, self._session), columns)
        weights = balancing_weights(labels) if weighted else np.ones(len(labels))
        return Examples(inputs, labels, weights, self._training.classes)


def _balances(treatment: Treatment) -> bool:
    return treatment.action != "none" and treatment.dose.class_weights


def _weights(treatment: Treatment, labels: Ints, real: int) -> Floats:
    """The first `real` rows are real."""
    own = np.where(np.arange(len(labels)) < real, 1.0, treatment.dose.weight)
    return balancing_weights(labels, own) if _balances(treatment) else own / own.mean()
