"""A comparison's tasks on a cluster, cut into pieces that share no generated rows."""

from __future__ import annotations

from collections.abc import Callable
from logging import getLogger
from typing import TYPE_CHECKING, TypeAlias

from attrs import evolve, field, frozen
from threadpoolctl import threadpool_limits

from synthcore.cluster import why_local
from synthcore.experiment.arms import Arm
from synthcore.experiment.checkpoints import Fit, FitStore
from synthcore.experiment.split import Design
from synthcore.experiment.tasks import Outcome, Task, perform
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session

if TYPE_CHECKING:
    from synthcore.cluster.calls import Cluster

logger = getLogger("synthcore")
_Shared: TypeAlias = tuple[Design, Recipe, Session]


@frozen
class _Satchel:
    """Stands in for the store of fits, which is on the user's disk: it carries them both ways."""

    brought: dict[object, Fit | None]
    made: list[tuple[object, Fit, float]] = field(factory=list)

    def get(self, key: object) -> Fit | None:
        return self.brought[key]

    def put(self, key: object, fit: Fit, seconds: float) -> None:
        self.made.append((key, fit, seconds))


class RemoteRunner:
    """Gives the outcomes that a local run would. Arms that cannot travel are fitted here."""

    def __init__(
        self, cluster: Cluster, design: Design, recipe: Recipe, session: Session, store: FitStore
    ) -> None:
        away = session.portable(cluster.shelf)
        self._job = cluster.share((design, recipe, away))
        self._cluster, self._store = cluster, store
        self._in_every_arm = (*recipe.steps, *(recipe.scorers or ()))
        self._reasons: set[str] = set()

    def run(
        self,
        tasks: list[Task],
        run_here: Callable[[list[Task]], list[Outcome]],
        advance: Callable[[int], None],
    ) -> list[Outcome]:
        local = [evolve(task, arms=list(filter(self._stays, task.arms))) for task in tasks]
        pieces = [
            (number, evolve(task, arms=arms))
            for number, task in enumerate(tasks)
            for arms in _groups([arm for arm in task.arms if arm not in local[number].arms])
        ]
        sent = ((piece, self._packed(piece)) for _, piece in pieces)
        returned = {}
        for i, (outcome, made) in self._cluster.map(_perform, self._job, sent, in_order=False):
            for fit in made:
                self._store.put(*fit)
            returned[i] = _with_own_arms(outcome, pieces[i][1])
            advance(len(pieces[i][1].arms))
        outcomes = run_here(local)
        for i, (number, _) in enumerate(pieces):
            outcomes[number].absorb(returned[i])
        return outcomes

    def _stays(self, arm: Arm) -> bool:
        reason = why_local((*self._in_every_arm, *arm.components))
        if reason and reason not in self._reasons:
            self._reasons.add(reason)
            logger.warning("Arms such as %s are not sent to the cluster: %s.", arm.name, reason)
        return reason is not None

    def _packed(self, task: Task) -> _Satchel:
        return _Satchel({key: self._store.get(key) for key in map(task.key, task.arms)})


def _groups(arms: list[Arm]) -> list[list[Arm]]:
    """Learners stay together only where they share the work of a generator."""
    groups: dict[object, list[Arm]] = {}
    for arm in arms:
        shares = arm.treatment.action == "generate" and arm.kind != "plain"
        groups.setdefault((arm.treatment, None if shares else arm.learner), []).append(arm)
    return list(groups.values())


def _perform(
    job: _Shared, piece: tuple[Task, _Satchel]
) -> tuple[Outcome, list[tuple[object, Fit, float]]]:
    task, satchel = piece
    with threadpool_limits(1, user_api="blas"):
        outcome = perform(task, *job, satchel, lambda _: None)
    return outcome, satchel.made


def _with_own_arms(outcome: Outcome, task: Task) -> Outcome:
    """What came back holds copies of the task's arms, and arms are told apart by identity."""
    own, frames = {arm.name: arm for arm in task.arms}, outcome.generated
    return Outcome(
        {(own[arm.name], fold): found for (arm, fold), found in outcome.probabilities.items()},
        {own[arm.name]: log for arm, log in outcome.logs.items()},
        {own[arm.name]: pipeline for arm, pipeline in outcome.pipelines.items()},
        {
            own[arm.name].treatment: frames[arm.treatment]
            for arm in outcome.logs
            if arm.treatment in frames
        },
        {own[arm.name]: error for arm, error in outcome.failures.items()},
    )
