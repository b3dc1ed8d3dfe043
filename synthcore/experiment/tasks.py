"""A task: fitting some arms on the rows outside some folds, and predicting those folds."""

from collections.abc import Callable, Hashable, Sequence
from time import monotonic
from typing import Any, TypeAlias

import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import Floats, SynthcoreError, traits
from synthcore.experiment.arms import Arm
from synthcore.experiment.split import Split
from synthcore.experiment.trainer import FitLog, Trainer
from synthcore.model.pipeline import Pipeline
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session
from synthcore.text import split_key

POOL = -1
"""Stands for a fold where unlabelled texts are predicted."""


@frozen(eq=False)
class Experiment:
    """All that the tasks of one run share."""

    recipe: Recipe
    split: Split
    arms: dict[str, Arm]
    session: Session


@frozen(eq=False)
class Task:
    """Fit the named arms without the folds `left_out`, and predict the folds `predicted`."""

    arms: Sequence[str]
    left_out: frozenset[int]
    predicted: tuple[int, ...]
    repeat: int = 0
    """Above 0, the fits are repeated with another seed."""
    kept: Sequence[str] = ()
    """The arms whose pipelines are wanted back."""
    reported: bool = False
    """Whether the generated rows are wanted back, with their scores."""
    optional: Sequence[str] = ()
    """The arms that may fail without ending the run."""
    pool: Sequence[str] = ()
    """The texts of the fold `POOL`."""


@frozen(eq=False)
class Fit:
    """One arm's probabilities by held-out fold, what it was trained on, and what was asked back."""

    probabilities: dict[int, Floats]
    log: FitLog
    seconds: float = 0.0
    pipeline: Pipeline | None = None
    generated: pd.DataFrame | None = None


TaskResult: TypeAlias = dict[str, Fit | SynthcoreError]
"""By arm: its fit, or the error of an optional one."""


def perform(
    experiment: Experiment,
    task: Task,
    on_fit: Callable[[Task, TaskResult], None] = lambda task, result: None,
) -> TaskResult:
    """Carry out a task, passing on each fit as it ends. Held-out labels are never read."""
    result: TaskResult = {}
    folds: dict[bool, _Fold] = {}
    sharing: dict[Hashable, list[str]] = {}
    for name in task.arms:
        sharing.setdefault(experiment.arms[name].fit_key, []).append(name)
    for names in sharing.values():
        arm = experiment.arms[names[0]]
        validate = traits(arm.learner.classifier).needs_validation
        if validate not in folds:
            folds[validate] = _Fold(experiment, task, validate)
        try:
            fit = folds[validate].fit(arm, keep=any(name in task.kept for name in names))
            done: TaskResult = dict.fromkeys(names, fit)
        except SynthcoreError as error:
            if arm.name not in task.optional:
                raise
            done = dict.fromkeys(names, error)
        on_fit(task, done)
        result |= done
    return result


class _Fold:
    """One training set and its held-out texts, which each learner encodes once."""

    def __init__(self, experiment: Experiment, task: Task, validate: bool) -> None:
        split, session = experiment.split, experiment.session
        training, unseen = split.training_set(task.left_out, validate)
        pool = tuple(text for text in session.unlabelled if split_key(text) not in unseen)
        session = evolve(session, unlabelled=pool).within(sorted(task.left_out))
        if task.repeat and split.prompted:
            # The seed picks the rows that a language model rewrites, and others would be paid for.
            session = session.within(task.repeat)
        elif task.repeat:
            session = evolve(session, seed=session.seed + task.repeat)
        self._session, self._reported, self._large = session, task.reported, split.large
        self._trainer = Trainer(experiment.recipe, training, session)
        self._held_out = {
            fold: task.pool if fold == POOL else [split.texts[i] for i in split.rows_in([fold])]
            for fold in task.predicted
        }
        self._inputs: dict[tuple[str, int], Any] = {}

    def fit(self, arm: Arm, keep: bool) -> Fit:
        started, reported = monotonic(), self._reported and arm.kind != "plain"
        pipeline, log = self._trainer.fit(arm, sampled=reported)
        found = {}
        for fold, texts in self._held_out.items():
            if (key := (arm.learner.name, fold)) not in self._inputs:
                prepared = self._trainer.prepare(texts, arm.learner)
                self._inputs[key] = pipeline.inputs(prepared, self._session)
            found[fold] = pipeline.probabilities(self._inputs[key], self._session)
        generated = self._trainer.generated_rows(arm, self._large) if reported else None
        return Fit(found, log, monotonic() - started, pipeline if keep else None, generated)
