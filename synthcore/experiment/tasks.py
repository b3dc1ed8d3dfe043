"""One round of fits: some arms, on the rows outside some folds."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, TypeAlias

import pandas as pd
from attrs import evolve, field, fields, frozen

from synthcore.contracts import Floats, SynthcoreError, traits
from synthcore.data.lineage import parent_check
from synthcore.experiment.arms import Arm, Treatment
from synthcore.experiment.checkpoints import Fit, Fits
from synthcore.experiment.logs import FitLog
from synthcore.experiment.split import Design
from synthcore.experiment.trainer import Trainer
from synthcore.model.pipeline import Learner, Pipeline
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session
from synthcore.synthesis.provenance import with_parent_texts
from synthcore.text import split_key

SURVEY = -1
"""Stands for a fold where unlabelled texts are predicted."""
_SCORED_DRAFTS = 5_000
"""With large data. Each is compared with every other text, which for all would be quadratic."""


@frozen(eq=False)
class Task:
    """Train `arms` without the folds `left_out`, and predict the folds `predicted`.

    `kept` are the arms whose pipelines are wanted back. `reported` asks for the generated rows. The
    `optional` arms may fail without ending the run. `survey` are the texts of the fold `SURVEY`.
    """

    arms: Sequence[Arm]
    left_out: frozenset[int]
    predicted: tuple[int, ...]
    repeat: int = 0
    kept: Sequence[Arm] = ()
    reported: bool = False
    optional: Sequence[Arm] = ()
    survey: Sequence[str] = ()

    def key(self, arm: Arm) -> object:
        """What tells one arm's fit from all the others of a run."""
        return arm.name, tuple(sorted(self.left_out)), self.predicted, self.repeat


@frozen(eq=False)
class Outcome:
    """`probabilities` are by arm and fold. In `generated`, a parent is a position in the file."""

    probabilities: dict[tuple[Arm, int], Floats] = field(factory=dict)
    logs: dict[Arm, FitLog] = field(factory=dict)
    pipelines: dict[Arm, Pipeline] = field(factory=dict)
    generated: dict[Treatment, pd.DataFrame] = field(factory=dict)
    failures: dict[Arm, SynthcoreError] = field(factory=dict)

    def absorb(self, other: "Outcome") -> None:
        """Take in the results of other arms on the same rows."""
        for part in fields(Outcome):
            getattr(self, part.name).update(getattr(other, part.name))


Runner: TypeAlias = Callable[[str, list[Task]], list[Outcome]]
"""Carries out tasks, under a description for the progress bar."""


def perform(
    task: Task,
    design: Design,
    recipe: Recipe,
    session: Session,
    store: Fits,
    advance: Callable[[int], None],
) -> Outcome:
    """Carry out a task. Labels of the left-out rows are never read here."""
    outcome, benches = Outcome(), dict[bool, _Bench]()
    alike: dict[tuple[Learner, Treatment], list[Arm]] = {}
    for arm in task.arms:
        alike.setdefault((arm.learner, arm.treatment), []).append(arm)
    for (learner, _), twins in alike.items():
        arm, validate = twins[0], traits(learner.classifier).needs_validation
        key = task.key(arm)
        # A stored fit has predictions only: neither the model nor the rows that it was made from.
        kept = [own for own in twins if own in task.kept]
        whole = kept or (task.reported and arm.kind != "plain")
        if (fit := None if whole else store.get(key)) is None:
            if validate not in benches:
                benches[validate] = _Bench(task, design, recipe, session, validate)
            started = monotonic()
            try:
                pipeline, fit = benches[validate].fit(arm)
                store.put(key, fit, monotonic() - started)
                outcome.pipelines.update(dict.fromkeys(kept, pipeline))
            except SynthcoreError as error:
                if arm not in task.optional:
                    raise
                outcome.failures.update(dict.fromkeys(twins, error))
        if fit is not None:
            for fold, found in fit.probabilities.items():
                outcome.probabilities.update({(own, fold): found for own in twins})
            outcome.logs.update(dict.fromkeys(twins, fit.log))
        advance(len(twins))
    for bench in benches.values() if task.reported else ():
        outcome.generated.update(bench.generated_rows())
    return outcome


class _Bench:
    """A trainer, and the held-out texts that its arms are tried on."""

    def __init__(
        self, task: Task, design: Design, recipe: Recipe, session: Session, validate: bool
    ) -> None:
        training, positions, unseen = design.training_set(task.left_out, validate)
        pool = tuple(text for text in session.unlabelled if split_key(text) not in unseen)
        # The seed picks the rows that a language model rewrites, and others would be paid for.
        scoped = evolve(session, unlabelled=pool).within(sorted(task.left_out))
        if task.repeat:
            scoped = (
                scoped.within(task.repeat)
                if design.prompted
                else evolve(scoped, seed=session.seed + task.repeat)
            )
        self._session = scoped
        self._trainer = Trainer(recipe, training, self._session)
        self._in_file = [design.data.ids[positions[i]] for i in self._trainer.kept]
        self._held_out = {
            fold: task.survey
            if fold == SURVEY
            else [design.texts[i] for i in design.rows_in([fold])]
            for fold in task.predicted
        }
        self._inputs: dict[tuple[Learner, int], Any] = {}
        self._sampled, self._large = task.reported, design.large

    def fit(self, arm: Arm) -> tuple[Pipeline, Fit]:
        pipeline, log = self._trainer.fit(arm, sampled=self._sampled and arm.kind != "plain")
        found = {}
        for fold, texts in self._held_out.items():
            if (arm.learner, fold) not in self._inputs:
                prepared = self._trainer.prepare(texts, arm.learner)
                self._inputs[arm.learner, fold] = pipeline.inputs(prepared, self._session)
            found[fold] = pipeline.probabilities(self._inputs[arm.learner, fold], self._session)
        return pipeline, Fit(found, log)

    def generated_rows(self) -> dict[Treatment, pd.DataFrame]:
        trainer, frames = self._trainer, {}
        for treatment, synthesis in trainer.syntheses.items():
            if traits(treatment.component).style != "copy":
                frame = with_parent_texts(synthesis.frame, trainer.rows)
                self._score(frame)
                parents = [None if own is None else self._in_file[own] for own in frame["parent"]]
                frames[treatment] = frame.assign(
                    arm=treatment.name,
                    parent=pd.array(parents, dtype="Int64"),
                    parent_check=[text and parent_check(text) for text in frame["parent_text"]],
                )
        return frames

    def _score(self, frame: pd.DataFrame) -> None:
        if not self._large or len(frame) <= _SCORED_DRAFTS:
            self._trainer.gate.score(frame)
            return
        sample = frame.sample(_SCORED_DRAFTS, random_state=0)
        others = filter(None, frame["text"].drop(sample.index))
        self._trainer.gate.score(sample, accepted=list(others))
        # Scores that a filter needed are there already, for every row.
        added = sample.columns.difference(frame.columns, sort=False)
        frame[added] = sample[added]
