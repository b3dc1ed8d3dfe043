"""The one way from components to language models."""

from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from attrs import evolve

from synthcore.contracts import (
    Context,
    Failure,
    LanguageModel,
    Progress,
    Reply,
    Request,
    no_progress,
    traits,
)
from synthcore.llm.limits import Limits
from synthcore.llm.pace import Pace
from synthcore.llm.requests import ASSUMED_REPLY_TOKENS, Job, make_jobs

# Listing components loads this module, so logging, SQLite and retries are imported on use.
if TYPE_CHECKING:
    from synthcore.llm.store import ReplyStore

DRY_RUN = Failure("not-sent", "This is a dry run.")
"""What a dry run gives in place of each reply that is not in the cache."""


class Runtime:
    """Answers a command's requests from the cache, or else from a backend within the limits.

    Threads may share it. Their calls take turns, since each call fills the concurrency limit,
    and so two folds never pay for the same reply.
    """

    def __init__(
        self,
        model: LanguageModel | None,
        limits: Limits,
        *,
        dry_run: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        from synthcore.llm.budget import Budget

        self._model, self._limits = model, limits
        self._dry_run, self._progress = dry_run, progress
        self._budget, self._pace = Budget(limits), Pace(limits)
        self._turn = Lock()
        self._store: ReplyStore | None = None
        self._asked: set[str] = set()
        self._cached = 0
        self._planned: dict[str, Job] = {}
        self._samples: list[Request] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def ask(self, requests: Sequence[Request], model: LanguageModel | None = None) -> list[Reply]:
        """One reply per request, in order. A failure that ends the run is raised."""
        from synthcore.llm.store import ReplyStore

        model = self._model if model is None else model
        if model is None:
            return Context().llm.ask(requests)
        if not requests:
            return []
        jobs = make_jobs(model, map(self._bounded, requests))
        distinct = {job.key: job for job in jobs}
        with self._turn:
            store = self._store = self._store or ReplyStore()
            replies = store.get(distinct)
            missing = [job for job in distinct.values() if job.key not in replies]
            # Folds ask again and again, so only what earlier commands left counts as cached.
            self._cached += len(replies.keys() - self._asked)
            self._asked.update(distinct)
            if self._dry_run:
                self._samples.append(jobs[0].request)
                self._planned |= {job.key: job for job in missing}
                replies |= {job.key: DRY_RUN for job in missing}
            elif missing:
                self._send(model, missing, store, replies)
        return [replies[job.key] for job in jobs]

    def _bounded(self, request: Request) -> Request:
        """A cap on tokens or money can hold only if every reply has a longest length."""
        capped = self._limits.max_tokens is not None or self._limits.max_cost is not None
        if capped and request.max_tokens is None:
            return evolve(request, max_tokens=ASSUMED_REPLY_TOKENS)
        return request

    def _send(
        self,
        model: LanguageModel,
        jobs: list[Job],
        store: "ReplyStore",
        replies: dict[str, Reply],
    ) -> None:
        from synthcore.llm.sending import HostedSender, send_in_process

        with self._progress("Asking the language model", len(jobs)) as advance:

            def deliver(job: Job, reply: Reply) -> None:
                replies[job.key] = reply
                advance(1)

            if traits(model).hosted:
                sender = HostedSender(model, self._limits, self._budget, self._pace, store)
                sender.send(jobs, list(replies.values()), deliver)
            else:
                send_in_process(model, jobs, self._budget, store, deliver)

    def usage(self) -> dict[str, Any]:
        """What the command used, as JSON values; empty if it asked nothing."""
        return {"cached": self._cached, **self._budget.usage()} if self._asked else {}

    def preview(self) -> dict[str, Any]:
        """After a dry run: what would be sent, before any retry or refill, as JSON values."""
        jobs = self._planned.values()
        input_tokens = sum(job.likely_input for job in jobs)
        output_tokens = sum(job.most_output for job in jobs)
        return {
            "prompts": [
                "\n\n".join(filter(None, (request.system, request.prompt)))
                for request in self._samples
            ],
            "requests": len(jobs),
            "cached": self._cached,
            "estimated_input_tokens": input_tokens,
            "max_output_tokens": output_tokens,
            "estimated_max_cost": self._limits.cost(input_tokens, output_tokens),
            "over_caps": self._limits.exceeded(len(jobs), input_tokens, output_tokens),
        }
