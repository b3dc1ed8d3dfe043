"""Fitting arms on one training set, sharing whatever they have in common."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from synthcore.contracts import Bools, Examples, FittedEncoder, Floats, Ints, Rows, Vectors, traits
from synthcore.data.dataset import SyntheticRow
from synthcore.data.lineage import parent_check
from synthcore.experiment.arms import Arm
from synthcore.model.pipeline import Learner, Pipeline, encode
from synthcore.recipe.recipe import Recipe
from synthcore.registry.guards import ContractError, blaming, require_length
from synthcore.session import Session
from synthcore.synthesis.gate import Gate
from synthcore.synthesis.provenance import kept_rows, with_parent_texts
from synthcore.synthesis.quotas import rows_wanted, spell_classes
from synthcore.synthesis.refilling import Synthesis, funnel_of, synthesize
from synthcore.synthesis.steps import apply_all_steps, apply_steps, in_stage, prepare_sources
from synthcore.text import exact_key
from synthcore.vectors import balancing_weights, drop_unused_columns, stack_rows, take_columns

_SAMPLE_PER_SIDE = 150
_SAMPLED_CLASSES = 4
_SCORED_DRAFTS = 5_000
"""With large data. Each is compared with every other text, which for all would be quadratic."""


@frozen(eq=False)
class Sample:
    """Some texts or vectors that a classifier was given, real and added."""

    inputs: Any
    labels: Ints
    added: Bools


@frozen(eq=False)
class FitLog:
    """What went into one fit. `novel` counts the added rows that are not copies of real ones."""

    class_counts: dict[str, int]
    novel: int
    left_out: int
    funnel: dict[str, dict[str, Any]] = field(factory=dict)
    records: dict[str, Any] = field(factory=dict)
    sample: Sample | None = None


@frozen(eq=False)
class TrainingSet:
    """All that a trainer may see. `share` is its part of the rows that the final model gets."""

    rows: Rows
    ids: Sequence[int]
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
        self.rows, kept = prepare_sources(recipe.steps, training.rows, session)
        self._ids = [training.ids[i] for i in kept]
        self._reported: dict[Hashable, pd.DataFrame] = {}
        self.gate = Gate(recipe, self.rows, session)
        self._syntheses: dict[Hashable, Synthesis] = {}
        self._code = {name: code for code, name in enumerate(training.classes)}
        self._encoded: dict[tuple[int, int], tuple[FittedEncoder, Vectors]] = {}
        self._texts: dict[Learner, tuple[str, ...]] = {}

    def prepare(self, texts: Sequence[str], learner: Learner) -> tuple[str, ...]:
        """Texts as a learner is to see them, after every step."""
        return apply_all_steps(self._recipe.steps + learner.steps, texts, self._session)

    def fit(self, arm: Arm, *, sampled: bool = False) -> tuple[Pipeline, FitLog]:
        """Train one arm. With `sampled`, the log keeps some of its rows."""
        learner = arm.learner
        added, records = self._added_texts(arm), dict[str, Any]()
        real = self._undersampled() if arm.action == "undersample" else range(len(self.rows))
        labels = self._codes([*(self.rows.labels[i] for i in real), *added.labels])
        encoder, inputs, columns = self._inputs(learner, real, self._finish(added.texts, learner))
        novel, funnel = sum(exact_key(text) not in self._real_keys for text in added.texts), {}
        if arm.action == "augment":
            inputs, labels = self._augmented(arm, inputs, labels, records)
            novel = len(labels) - len(real)
            funnel = self._vector_funnel(arm, labels[len(real) :])
        elif arm.rows_key in self._syntheses:
            funnel = self._syntheses[arm.rows_key].funnel(twins=arm.kind == "synthetic")
            records |= self._syntheses[arm.rows_key].records
        sources = [*real, *added.parents] + [None] * (len(labels) - len(real) - len(added.parents))
        weights = _weights(arm, labels, len(real))
        train = Examples(
            inputs, labels, weights, self._training.classes, self._extras(sources, labels)
        )
        validation = self._validation(learner, encoder, columns, _balances(arm))
        counts = np.bincount(labels, minlength=len(self._code)).tolist()
        sample = (
            _take_sample(train, len(real), self._session.context("sample").rng) if sampled else None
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

    def generated_rows(self, arm: Arm, large: bool) -> pd.DataFrame | None:
        """A fitted arm's drafts with their scores, where `parent` is a row's id."""
        if (key := arm.rows_key) in self._syntheses and key not in self._reported:
            frame = with_parent_texts(self._syntheses[key].frame, self.rows)
            sample = frame
            if large and len(frame) > _SCORED_DRAFTS:
                sample = frame.sample(_SCORED_DRAFTS, random_state=0)
            self.gate.score(sample, accepted=[*filter(None, frame["text"].drop(sample.index))])
            # Scores that a filter needed are there already, for every row.
            added = sample.columns.difference(frame.columns, sort=False)
            frame[added] = sample[added]
            self._reported[key] = frame.assign(
                arm=arm.remedy,
                parent=pd.array(
                    [i if i is None else self._ids[i] for i in frame["parent"]], "Int64"
                ),
                parent_check=[text and parent_check(text) for text in frame["parent_text"]],
            )
        return self._reported.get(key)

    @cached_property
    def _real_keys(self) -> set[str]:
        return set(map(exact_key, self.rows.texts))

    def _finish(self, texts: Sequence[str], learner: Learner) -> tuple[str, ...]:
        steps = in_stage(self._recipe.steps + learner.steps, before_generation=False)
        return apply_steps(steps, texts, self._session)

    def _quota(self, arm: Arm) -> dict[str, int]:
        labels = self.rows.labels
        wanted = rows_wanted(spell_classes(arm.quota, labels), labels, self._training.share)
        return {label: ceil(count * arm.share) for label, count in wanted.items()}

    def _codes(self, labels: Sequence[str]) -> Ints:
        return np.array([self._code[label] for label in labels], dtype=np.int64)

    def _added_texts(self, arm: Arm) -> _Added:
        if arm.action == "supplied":
            place: dict[int | None, int] = {own: i for i, own in enumerate(self._ids)}
            rows, first = (
                self._training.supplied,
                in_stage(self._recipe.steps, before_generation=True),
            )
            texts = apply_steps(first, [row.text for row in rows], self._session)
            return _Added(
                texts, [row.label for row in rows], [place.get(row.parent) for row in rows]
            )
        if arm.action != "generate":
            return _Added()
        if arm.rows_key not in self._syntheses:
            self._syntheses[arm.rows_key] = synthesize(
                arm.component,
                self.rows,
                self._quota(arm),
                arm.quota,
                self.gate,
                arm.filters,
                self._session,
            )
        kept = kept_rows(self._syntheses[arm.rows_key].frame)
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
        self, arm: Arm, vectors: Vectors, labels: Ints, records: dict[str, Any]
    ) -> tuple[Vectors, Ints]:
        augmenter, wanted = arm.component, self._quota(arm)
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

    def _vector_funnel(self, arm: Arm, codes: Ints) -> dict[str, dict[str, Any]]:
        made = np.bincount(codes, minlength=len(self._code)).tolist()
        return {
            label: funnel_of(wanted, Counter({"": made[self._code[label]]}))
            for label, wanted in self._quota(arm).items()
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


def _balances(arm: Arm) -> bool:
    return arm.action != "none" and arm.class_weights


def _weights(arm: Arm, labels: Ints, real: int) -> Floats:
    """The first `real` rows are real."""
    own = np.where(np.arange(len(labels)) < real, 1.0, arm.weight)
    return balancing_weights(labels, own) if _balances(arm) else own / own.mean()


def _take_sample(train: Examples, real: int, rng: np.random.Generator) -> Sample | None:
    """Rows of the classes that gained most. In `train`, the first `real` rows are real."""
    if len(train) == real:
        return None
    gained = np.bincount(train.labels[real:])
    classes = [
        code for code in np.argsort(-gained, kind="stable")[:_SAMPLED_CLASSES] if gained[code]
    ]
    own = rng.permutation(np.flatnonzero(np.isin(train.labels, classes)))
    rows = np.concatenate([own[own < real][:_SAMPLE_PER_SIDE], own[own >= real][:_SAMPLE_PER_SIDE]])
    inputs = train.inputs
    picked = tuple(inputs[i] for i in rows) if isinstance(inputs, tuple) else inputs[rows]
    return Sample(picked, train.labels[rows], rows >= real)
