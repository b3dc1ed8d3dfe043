"""One round of fits: some arms, on the rows outside some folds."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from attrs import evolve, field, frozen

from synthcore.contracts import Floats, traits
from synthcore.data.lineage import parent_check
from synthcore.evaluation.design import Design
from synthcore.registry.recipe import Recipe
from synthcore.session import Session
from synthcore.synthesis.provenance import with_parent_texts
from synthcore.text import split_key
from synthcore.training.arms import Arm, Learner, Treatment
from synthcore.training.pipeline import Pipeline
from synthcore.training.trainer import FitLog, Trainer, TrainingSet


@frozen(eq=False)
class Task:
    """Train `arms` without the folds `left_out`, and predict the folds `predicted`.

    `kept` is the arm whose pipeline is wanted back. `reported` asks for the generated rows.
    """

    arms: Sequence[Arm]
    left_out: frozenset[int]
    predicted: tuple[int, ...]
    repeat: int = 0
    kept: Arm | None = None
    reported: bool = False


@frozen(eq=False)
class Outcome:
    """`probabilities` are by arm and fold. In `generated`, a parent is a position in the file."""

    probabilities: dict[tuple[Arm, int], Floats] = field(factory=dict)
    logs: dict[Arm, FitLog] = field(factory=dict)
    pipelines: dict[Arm, Pipeline] = field(factory=dict)
    generated: dict[Treatment, pd.DataFrame] = field(factory=dict)


def perform(
    task: Task, design: Design, recipe: Recipe, session: Session, advance: Callable[[int], None]
) -> Outcome:
    """Carry out a task. Labels of the left-out rows are never read here."""
    outcome = Outcome()
    for validate in (False, True):
        if arms := [
            a for a in task.arms if traits(a.learner.classifier).needs_validation == validate
        ]:
            training, positions, unseen = design.training_set(task.left_out, validate)
            pool = tuple(text for text in session.unlabelled if split_key(text) not in unseen)
            reseeded = evolve(session, seed=session.seed + task.repeat, unlabelled=pool)
            scoped = reseeded.within(sorted(task.left_out))
            trainer = _fit_arms(arms, task, design, recipe, training, scoped, advance, outcome)
            if task.reported:
                in_file = [design.data.positions[positions[i]] for i in trainer.kept]
                _report_rows(trainer, in_file, outcome)
    return outcome


def _fit_arms(
    arms: Sequence[Arm],
    task: Task,
    design: Design,
    recipe: Recipe,
    training: TrainingSet,
    session: Session,
    advance: Callable[[int], None],
    outcome: Outcome,
) -> Trainer:
    trainer = Trainer(recipe, training, session)
    held_out = {
        fold: trainer.prepare([design.texts[i] for i in design.rows_in([fold])])
        for fold in task.predicted
    }
    alike: dict[tuple[Learner, Treatment], list[Arm]] = {}
    for arm in arms:
        alike.setdefault((arm.learner, arm.treatment), []).append(arm)
    inputs: dict[tuple[Learner, int], Any] = {}
    for (learner, _), twins in alike.items():
        pipeline, log = trainer.fit(twins[0])
        for fold, texts in held_out.items():
            if (learner, fold) not in inputs:
                inputs[learner, fold] = pipeline.inputs(texts, session)
            found = pipeline.probabilities(inputs[learner, fold], session)
            outcome.probabilities.update({(arm, fold): found for arm in twins})
        outcome.logs.update(dict.fromkeys(twins, log))
        outcome.pipelines.update({arm: pipeline for arm in twins if arm is task.kept})
        advance(len(twins))
    return trainer


def _report_rows(trainer: Trainer, in_file: list[int], outcome: Outcome) -> None:
    for treatment, synthesis in trainer.syntheses.items():
        frame = with_parent_texts(synthesis.frame, trainer.rows)
        if traits(treatment.component).style != "copy":
            trainer.gate.score(frame)
        parents = [None if parent is None else in_file[parent] for parent in frame["parent"]]
        checks = [text and parent_check(text) for text in frame["parent_text"]]
        outcome.generated[treatment] = frame.assign(
            parent=pd.array(parents, dtype="Int64"), parent_check=checks
        )
