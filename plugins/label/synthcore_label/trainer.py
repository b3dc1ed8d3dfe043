"""Retraining in the background."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Condition, Thread

from attrs import frozen

from synthcore.contracts import SynthcoreError
from synthcore.labelling import Example, Loop, Round, Suggestion

_QUEUED = 20
_SCORE_EVERY = 5
"""Answers. Scoring takes five further fits."""


@frozen
class Snapshot:
    """The labels at one moment. `skip` has the texts not to pick; `answers` counts them all."""

    examples: Sequence[Example]
    classes: Sequence[str]
    skip: Sequence[str]
    answers: int


class Trainer:
    """A thread that learns from the newest snapshot. Its results are read without waiting."""

    def __init__(self) -> None:
        self.round: Round | None = None
        """The newest trained round, whose probabilities are ready."""
        self.picks: Sequence[Suggestion] = ()
        self.doubts: Sequence[Suggestion] = ()
        self.scores: list[tuple[int, float, int]] = []
        """The number of answers, macro-F1, and the rows that it was measured on."""
        self.activity = ""
        self.failure = ""
        self._changed = Condition()
        self._waiting: Snapshot | None = None
        self._busy = self._closed = False
        self._scored: int | None = None

    def start(self, loop: Loop) -> None:
        Thread(target=self._work, args=(loop,), daemon=True).start()

    def submit(self, snapshot: Snapshot) -> None:
        """Learn from this next, in place of any snapshot that is still waiting."""
        with self._changed:
            self._waiting = snapshot
            self._changed.notify_all()

    @property
    def busy(self) -> bool:
        return self._busy or self._waiting is not None

    def wait(self) -> None:
        """Block until everything submitted has been learned."""
        with self._changed:
            self._changed.wait_for(lambda: not self.busy)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @contextmanager
    def progress(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show the outermost step under way as `activity`."""
        outermost, done = not self.activity, 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            if outermost:
                self.activity = f"{description}: {done:,} of {total:,}"

        advance(0)
        try:
            yield advance
        finally:
            if outermost:
                self.activity = ""

    def _work(self, loop: Loop) -> None:
        while snapshot := self._next():
            try:
                self._learn(loop, snapshot)
                self.failure = ""
            except Exception as error:
                # The person can go on with random texts, so the page shows this and stays up.
                if not self.failure and not isinstance(error, SynthcoreError):
                    logging.getLogger("synthcore").exception("Retraining failed.")
                self.failure = str(error) or type(error).__name__

    def _next(self) -> Snapshot | None:
        with self._changed:
            self._busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._busy = not self._closed
            snapshot, self._waiting = self._waiting, None
            return None if self._closed else snapshot

    def _learn(self, loop: Loop, snapshot: Snapshot) -> None:
        loop.vectors  # noqa: B018  # The slow part, begun before there is anything to learn.
        fitted = loop.fit(snapshot.examples, snapshot.classes)
        fitted.probabilities  # noqa: B018
        self.picks, self.round = fitted.choose(_QUEUED, snapshot.skip), fitted
        if self._scored is None or abs(snapshot.answers - self._scored) >= _SCORE_EVERY:
            self._scored = snapshot.answers
            self.doubts = fitted.doubts()
            if score := fitted.score():
                earlier = [own for own in self.scores if own[0] < snapshot.answers]
                self.scores = [*earlier, (snapshot.answers, *score)]
