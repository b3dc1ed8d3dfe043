"""Fitting arms on inner rows, and dropping the losing learners early."""

from collections.abc import Callable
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
    """Fit every arm; or, to screen, one arm of each learner and then the rest of the best one's.

    An arm that fails is left out, unless that leaves no learner, or nothing to give a verdict on.
    """
    inner: Inner = {}
    errors: dict[Arm, SynthcoreError] = {}

    def fit(description: str, some: list[Arm], optional: list[Arm]) -> list[Arm]:
        tasks = _inner_tasks(some, optional, design)
        for task, done in zip(tasks, run(description, tasks), strict=True):
            held = inner.setdefault(task.left_out, Outcome())
            held.probabilities.update(done.probabilities)
            held.logs.update(done.logs)
            errors.update(done.failures)
        return [arm for arm in some if arm not in errors]

    probes, eligible = [], dict.fromkeys(design.inner, arms)
    if screen:
        for probe in _probes(arms):
            try:
                run_check("encoder", probe.learner.encoder)
                run_check("classifier", probe.learner.classifier)
            except SynthcoreError as error:
                errors[probe] = error
            else:
                probes += fit(f"Trying {probe.learner.name}", [probe], [probe])
        if not probes:
            raise next(iter(errors.values()))
        # A slow learner can be the saved model, but every remedy under it would take hours.
        quick = [arm for arm in probes if not traits(arm.learner.classifier).slow] or probes
        for outer in design.inner:
            scores = inner_view(quick, design, outer, inner).scores
            winner = max(scores, key=scores.__getitem__).learner
            eligible[outer] = [arm for arm in arms if arm in probes or arm.learner is winner]
    rest = [a for a in arms if a not in probes and any(a in own for own in eligible.values())]
    # A language model's failure, such as a spent budget, must stop the run at once.
    optional = [
        a for a in rest if a.kind != "plain" and not traits(a.treatment.component).needs_llm
    ]
    fitted = probes + fit("Choosing arms", rest, optional)
    if not any(arm.kind != "plain" for arm in fitted) and (
        lost := [a for a in rest if a in errors]
    ):
        raise errors[lost[0]]
    return Field(
        [arm for arm in arms if arm in fitted],
        {outer: [arm for arm in own if arm in fitted] for outer, own in eligible.items()},
        inner,
        {arm.name: str(error) for arm, error in errors.items()},
    )


def _probes(arms: list[Arm]) -> list[Arm]:
    """For each learner, its arm with class weights, or else its first."""
    ranked = sorted(arms, key=lambda arm: arm.treatment.action != "weights")
    learners = dict.fromkeys(arm.learner for arm in arms)
    return [next(arm for arm in ranked if arm.learner is learner) for learner in learners]


def _inner_tasks(arms: list[Arm], optional: list[Arm], design: Design) -> list[Task]:
    """The fit without folds i and j serves both outer i with inner j, and outer j with inner i."""
    predicted: dict[frozenset[int], tuple[int, ...]] = {}
    for outer, inner in design.inner.items():
        for fold in inner:
            pair = frozenset((outer, fold))
            predicted[pair] = (*predicted.get(pair, ()), fold)
    return [Task(arms, pair, folds, optional=optional) for pair, folds in predicted.items()]
