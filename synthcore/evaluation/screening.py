"""Fitting arms on inner rows, and dropping the losing learners early."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from attrs import frozen

from synthcore.contracts import SynthcoreError, traits
from synthcore.evaluation.choosing import Inner, inner_view
from synthcore.evaluation.design import Design
from synthcore.evaluation.fitting import Outcome, Task
from synthcore.registry.guards import run_check
from synthcore.training.arms import Arm

Runner: TypeAlias = Callable[[str, list[Task]], list[Outcome]]


@frozen(eq=False)
class Field:
    """The arms that were fitted, those that each outer fold may choose from, and any failures."""

    arms: list[Arm]
    eligible: dict[int, list[Arm]]
    inner: Inner
    failures: dict[str, str]


def fit_inner(arms: list[Arm], design: Design, screen: bool, run: Runner) -> Field:
    """Fit every arm; or, to screen, one arm of each learner and then the rest of the best one's."""
    inner: Inner = {}

    def fit(description: str, some: Sequence[Arm]) -> None:
        tasks = _inner_tasks(some, design)
        for task, done in zip(tasks, run(description, tasks), strict=True):
            held = inner.setdefault(task.left_out, Outcome())
            held.probabilities.update(done.probabilities)
            held.logs.update(done.logs)

    if not screen:
        fit("Choosing arms", arms)
        return Field(arms, dict.fromkeys(design.inner, arms), inner, {})
    probes, errors = [], {}
    for learner in dict.fromkeys(arm.learner for arm in arms):
        own = [arm for arm in arms if arm.learner is learner]
        probe = next((arm for arm in own if arm.treatment.action == "weights"), own[0])
        try:
            run_check("encoder", learner.encoder)
            run_check("classifier", learner.classifier)
            fit(f"Trying {learner.name}", [probe])
            probes.append(probe)
        except SynthcoreError as error:
            errors[learner.name] = error
    if not probes:
        raise next(iter(errors.values()))
    # A slow learner can be the saved model, but every remedy under it would take hours.
    quick = [arm for arm in probes if not traits(arm.learner.classifier).slow] or probes
    eligible = {}
    for outer in design.inner:
        scores = inner_view(quick, design, outer, inner).scores
        winner = max(scores, key=scores.__getitem__).learner
        eligible[outer] = [arm for arm in arms if arm in probes or arm.learner is winner]
    standing = [arm for arm in arms if any(arm in own for own in eligible.values())]
    fit("Choosing arms", [arm for arm in standing if arm not in probes])
    return Field(standing, eligible, inner, {name: str(error) for name, error in errors.items()})


def _inner_tasks(arms: Sequence[Arm], design: Design) -> list[Task]:
    """The fit without folds i and j serves both outer i with inner j, and outer j with inner i."""
    predicted: dict[frozenset[int], tuple[int, ...]] = {}
    for outer, inner in design.inner.items():
        for fold in inner:
            pair = frozenset((outer, fold))
            predicted[pair] = (*predicted.get(pair, ()), fold)
    return [Task(arms, pair, folds) for pair, folds in predicted.items()]
