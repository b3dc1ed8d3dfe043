"""Carrying out a comparison's tasks, so that an interrupted one resumes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from synthcore.cluster import connect
from synthcore.experiment.checkpoints import FitStore
from synthcore.experiment.remote import RemoteRunner
from synthcore.experiment.split import Design
from synthcore.experiment.tasks import Outcome, Runner, Task, perform
from synthcore.experiment.workers import Workers
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session


@contextmanager
def task_runner(
    design: Design, recipe: Recipe, session: Session, workers: Workers, ray: str | None
) -> Iterator[Runner]:
    """A runner whose finished fits are stored until the block ends without an error."""
    store = FitStore(design, recipe, session.unlabelled)

    def run_here(advance: Callable[[int], None], tasks: list[Task]) -> list[Outcome]:
        calls = [partial(perform, task, design, recipe, session, store, advance) for task in tasks]
        return workers.run(calls, [arm for task in tasks for arm in task.arms], design.large)

    def run(description: str, tasks: list[Task]) -> list[Outcome]:
        with session.progress(description, sum(len(task.arms) for task in tasks)) as advance:
            here = partial(run_here, advance)
            return remote.run(tasks, here, advance) if remote else here(tasks)

    with connect(ray, (component for _, component in recipe.components())) as cluster:
        remote = cluster and RemoteRunner(cluster, design, recipe, session, store)
        yield run
    store.discard()
