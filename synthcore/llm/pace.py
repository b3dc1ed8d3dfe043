"""Spacing requests in time."""

from threading import Event, Lock
from time import monotonic

from synthcore.llm.limits import Limits
from synthcore.llm.requests import Job


class Pace:
    """Spreads requests evenly, since services also enforce a minute's limit over seconds."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._turn = Lock()
        self._next_turn = self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        """Hold back every request, as the service asked."""
        self._paused_until = max(self._paused_until, monotonic() + seconds)

    def wait(self, job: Job, stop: Event) -> None:
        """Return when it is the job's turn, or at once when `stop` is set."""
        minutes = 0.0
        if self._limits.requests_per_minute:
            minutes = 1 / self._limits.requests_per_minute
        if self._limits.tokens_per_minute:
            tokens = job.likely_input + job.most_output
            minutes = max(minutes, tokens / self._limits.tokens_per_minute)
        with self._turn:
            while (delay := max(self._next_turn, self._paused_until) - monotonic()) > 0:
                if stop.wait(delay):
                    return
            self._next_turn = monotonic() + 60 * minutes
