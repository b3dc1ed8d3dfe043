"""Running folds side by side. Threads share the data, and the numerical work frees the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import chain
from threading import Event
from typing import TypeVar

from threadpoolctl import threadpool_limits

from synthcore.contracts import Progress, RecipeError, traits
from synthcore.experiment.arms import Arm
from synthcore.recipe.recipe import Recipe

T = TypeVar("T")

_MOST_BY_DEFAULT = 3
"""Each worker holds its fold's vectors, so more would cost memory for little gain."""


class _Stopped(BaseException):
    """Unwinds a worker after Ctrl-C, or after another one has failed."""


class Workers:
    """Runs tasks, and stops them at their next sign of progress when it must."""

    def __init__(self, recipe: Recipe, count: int | None, progress: Progress) -> None:
        if count is not None and count < 1:
            raise RecipeError(f"--workers must be at least 1, not {count}.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._asked, self._usual = count, min(cores or 1, _MOST_BY_DEFAULT)
        self._shared = (*recipe.steps, *(recipe.scorers or ()))
        self._progress, self._stop = progress, Event()

    @contextmanager
    def progress(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        """The progress that tasks must report to."""
        with self._progress(description, total) as advance:

            def advance_or_stop(steps: int) -> None:
                if self._stop.is_set():
                    raise _Stopped
                advance(steps)

            yield advance_or_stop

    def run(self, tasks: Sequence[Callable[[], T]], arms: Sequence[Arm], large: bool) -> list[T]:
        """Each task's result, in order. They run one by one unless the `arms` allow otherwise.

        With `large` data, one fold takes gigabytes, so only the user can ask for more at once.
        """
        count = self._asked or (1 if large else self._usual)
        declared = map(traits, chain(self._shared, *(arm.components for arm in arms)))
        # Requests take turns anyway, and which fold meets a cap must not depend on timing.
        safe = all(own.thread_safe and not own.needs_llm for own in declared)
        # With one BLAS thread each, sums come out the same for any number of workers.
        with threadpool_limits(1, user_api="blas"):
            if count == 1 or not safe:
                return [task() for task in tasks]
            with ThreadPoolExecutor(count) as pool:
                try:
                    futures = [pool.submit(task) for task in tasks]
                    for future in as_completed(futures):
                        future.result()
                except BaseException:
                    self._stop.set()
                    pool.shutdown(cancel_futures=True)
                    raise
        return [future.result() for future in futures]
