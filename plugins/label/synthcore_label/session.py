"""One sitting at the page: which text comes next, and what each answer changes."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from threading import RLock
from typing import Any, TypeAlias

from attrs import evolve, frozen

import synthcore
from synthcore.contracts import DataError
from synthcore.labelling import RANDOM, Example, Suggestion, is_random_turn
from synthcore.text import exact_key
from synthcore_label.answers import AnswerFile, Row, lock_file, unlock_file
from synthcore_label.trainer import Snapshot, Trainer

State: TypeAlias = dict[str, Any]

_SKIPPED = "skipped"
"""The column that marks a skipped or rejected row, so that it is not offered again."""
_SEARCH = "search: "
_MATCHES, _SIMILAR = 200, 20
_LIKELY = 9
_RECENT = 5


@frozen
class _Step:
    """An answer, and what it replaced."""

    item: Suggestion
    labels: tuple[str, ...] | None
    row: Row | None
    example: Example | None


class Session:
    """Each method returns the page's whole state, and none waits for the model. It is thread-safe.

    `data`, `pool`, `recipe`, `classes` and `choices` are as for `synthcore.suggest`.
    """

    def __init__(
        self,
        data: Sequence[Any],
        pool: Any,
        output: Path,
        recipe: str | None = None,
        classes: Mapping[str, str] | None = None,
        choices: Mapping[str, Any] | None = None,
    ) -> None:
        self.trainer, self._output, self._lock = Trainer(), output, RLock()
        self._claim = lock_file(output)
        try:
            self._job = job = synthcore.open_labelling(
                data,
                pool,
                recipe,
                classes=classes,
                answers=output,
                progress=self.trainer.progress,
                **choices or {},
            )
        except BaseException:
            self.close()
            raise
        self.notes, self._loop, self._classes = job.notes, job.loop, list(job.classes)
        self._file = AnswerFile(output, job.saved, job.save)
        self._examples = {one.text: one for one in job.examples if not one.hint}
        self._hints = [one for one in job.examples if one.hint]
        self._reason = job.sheet.reason_column
        self._rechecked = set(job.rechecked)
        unanswered = [(text, row) for text, row in job.saved if not job.sheet.is_answered(row)]
        # A file from `suggest` has rows that are waiting for their answers.
        self._queue = deque(
            Suggestion(text, (), str(row[self._reason]))
            for text, row in unanswered
            if text and row.get(_SKIPPED) != "yes"
        )
        self._done = {text for text, _ in job.saved} - {one.text for one in self._queue}
        self._done |= {self._in_pool(text) for text in self._examples}
        self._order = deque(self._loop.random_order())
        self._detour, self._detour_title = deque[Suggestion](), ""
        self._history: list[_Step] = []
        self._ids, self._id = count(1), 0
        self._current: Suggestion | None = None
        self._show(self._next())
        self.trainer.start(self._loop)
        self._retrain()

    def close(self) -> None:
        """Wait for an answer that is being written, and release the file."""
        with self._lock:
            self.trainer.close()
            unlock_file(self._claim)

    def answer(self, item_id: int, labels: Sequence[str] | None) -> State:
        """Save the class or tags of the text on show, or with None skip it; then move on."""
        with self._lock:
            if (item := self._current) is None or item_id != self._id:
                raise DataError("Another tab has moved on from that text. This is the current one.")
            given = None if labels is None else tuple(n for n in self._classes if n in labels)
            if given is not None and (
                len(given) != len(labels or ()) or not (self._job.tagged or len(given) == 1)
            ):
                raise DataError(f"{labels!r:.100} is no answer. Choose from the classes shown.")
            step = _Step(item, given, self._file.get(item.text), self._examples.get(item.text))
            if given is not None or step.example is None:
                self._file.put(item.text, self._row(step))
            if step.example is not None:
                self._rechecked.add(item.text)
            if given is not None:
                fresh = Example(item.text, given, fair=item.reason == RANDOM)
                self._examples[item.text] = evolve(step.example or fresh, labels=given)
            self._done.add(item.text)
            self._history.append(step)
            self._retrain()
            self._show(self._next())
            return self.state()

    def undo(self) -> State:
        """Take back this sitting's last answer, and show its text again."""
        with self._lock:
            if self._history:
                step, text = self._history[-1], self._history[-1].item.text
                self._file.put(text, step.row)
                self._history.pop()
                self._rechecked.discard(text)
                self._examples.pop(text, None)
                if step.example is None:
                    self._done.discard(text)
                else:
                    self._examples[text] = step.example
                self._put_back()
                self._show(step.item)
                self._retrain()
            return self.state()

    def search(self, query: str) -> State:
        """Go through the texts that have all these words, then similar ones. "" ends a detour."""
        wanted, reason = exact_key(query).split(), _SEARCH + " ".join(query.split())[:80]
        found = (text for text, key in self._folded if all(word in key for word in wanted))
        matches = list(islice((t for t in found if t not in self._done), _MATCHES * bool(wanted)))
        near = []
        if wanted and self.trainer.round:
            nearest = self._loop.similar(query, _SIMILAR + len(matches) + len(self._done))
            near = [t for t in nearest if t not in self._done and t not in matches][:_SIMILAR]
        title = f"{len(matches)}{'+' * (len(matches) == _MATCHES)} with “{query.strip()}”"
        title += f", then {len(near)} similar" * bool(near)
        if wanted and not matches + near:
            raise DataError(f"No unlabelled text has “{query.strip()}”.")
        return self._take_detour([Suggestion(text, (), reason) for text in matches + near], title)

    def recheck(self) -> State:
        """Go through the labelled rows that the model doubts most."""
        return self._take_detour(self._doubts(), "Labels that may be wrong")

    def add_class(self, name: str) -> State:
        """Offer one more class or tag."""
        with self._lock:
            self._classes.append(self._job.new_class(name, self._classes))
            return self.state()

    def state(self) -> State:
        """What the page shows, as JSON values."""
        with self._lock:
            sizes = Counter(name for one in self._examples.values() for name in one.labels)
            trainer, meanings = self.trainer, self._job.descriptions
            return {
                "item": self._current and self._describe(self._current),
                "classes": [
                    {"name": name, "meaning": meanings.get(name, ""), "rows": sizes[name]}
                    for name in self._classes
                ],
                "tagged": self._job.tagged,
                "reviewing": self._job.reviewing,
                "file": self._output.name,
                "tally": list(self._tally().items()),
                "left": self._left(),
                "recent": [
                    {"text": step.item.text[:200], "labels": step.labels}
                    for step in self._history[: -_RECENT - 1 : -1]
                ],
                "detour": self._detour_title,
                "doubts": len(self._doubts()),
                "scores": trainer.scores,
                "training": trainer.busy,
                "activity": trainer.activity,
                "failure": trainer.failure,
            }

    def summary(self) -> str:
        """A sentence on the sitting."""
        if not len(self._file):
            return "Nothing was labelled."
        counts = ", ".join(f"{n:,} {what}" for what, n in self._tally().items())
        return f"{counts}. {self._output} has {len(self._file):,} row(s)."

    def _next(self) -> Suggestion | None:
        while self._detour:
            item = self._detour.popleft()
            if item.text not in (self._rechecked if item.text in self._examples else self._done):
                return item
        self._detour_title = ""
        while self._queue:
            if (item := self._queue.popleft()).text not in self._done:
                return item
        picks = () if self._job.reviewing else self.trainer.picks
        pick = next((one for one in picks if one.text not in self._done), None)
        if pick and not is_random_turn(len(self._file), self._loop.random_share):
            return pick
        drawn = self._draw()
        return drawn if drawn and (drawn.reason == RANDOM or not pick) else pick

    def _draw(self) -> Suggestion | None:
        """The first unanswered text in the random order."""
        while self._order and self._order[0] in self._done:
            self._promote(self._order.popleft())
        if not self._order:
            return None
        text = self._order[0]
        if self._job.reviewing:
            return Suggestion(text, self._job.proposed[text], "reviewed")
        # Outside the reserve, what a model or a search has left over is no fair sample.
        fair = self._is_reserved(text) or all(one.fair for one in self._examples.values())
        return Suggestion(text, (), RANDOM if fair else "next in line")

    def _promote(self, text: str) -> None:
        """A search took this text out of the reserve; now that its turn has come, it is fair."""
        row, example = self._file.get(text), self._examples.get(text)
        if (
            row
            and example
            and str(row[self._reason]).startswith(_SEARCH)
            and self._is_reserved(text)
        ):
            self._file.put(text, row | {self._reason: RANDOM})
            self._examples[text] = evolve(example, fair=True)

    def _take_detour(self, items: Sequence[Suggestion], title: str) -> State:
        with self._lock:
            if not self._detour_title:
                self._put_back()
            self._detour, self._detour_title = deque(items), title
            self._show(self._next())
            return self.state()

    def _put_back(self) -> None:
        if self._current:
            (self._detour if self._detour_title else self._queue).appendleft(self._current)

    def _show(self, item: Suggestion | None) -> None:
        self._current, self._id = item, next(self._ids)

    def _row(self, step: _Step) -> Row:
        item, fitted = step.item, self.trainer.round
        if not item.labels and fitted and step.example is None:
            item = evolve(item, labels=fitted.guess(item.text))
        row = self._job.row(item, step.labels, step.row)
        if step.example is not None:
            row[self._job.sheet.rechecked_column] = "yes"
        if step.labels is None or _SKIPPED in row:
            row[_SKIPPED] = "yes" if step.labels is None else None
        return row

    def _retrain(self) -> None:
        examples = list(self._examples.values())
        if self._job.reviewing:
            examples = [one for one in examples if one.text not in self._job.proposed]
        skip = list(self._done - self._examples.keys())
        self.trainer.submit(
            Snapshot([*examples, *self._hints], tuple(self._classes), skip, len(self._file))
        )

    def _describe(self, item: Suggestion) -> dict[str, Any]:
        fitted, known = self.trainer.round, self._examples.get(item.text)
        likely, guess = [], item.labels
        if fitted and fitted.trained and (place := self._loop.position(item.text)) is not None:
            likely = [fitted.classes[i] for i in (-fitted.probabilities[place]).argsort()[:_LIKELY]]
            guess = guess if known else fitted.guess(item.text)
        return {
            "id": self._id,
            "text": item.text,
            "reason": item.reason,
            "given": known.labels if known else self._job.proposed.get(item.text),
            # A guess would sway the answers on which the model is scored.
            "guess": () if item.reason == RANDOM else guess,
            "likely": likely,
            "source": self._job.sources.get(item.text),
        }

    def _doubts(self) -> list[Suggestion]:
        doubts = () if self._job.reviewing else self.trainer.doubts
        return [d for d in doubts if d.text in self._examples and d.text not in self._rechecked]

    def _tally(self) -> dict[str, int]:
        skipped = sum(step.labels is None for step in self._history)
        answered = len(self._history) - skipped
        if not self._job.reviewing:
            return {"labelled": answered, "skipped": skipped}
        proposed = self._job.proposed
        kept = sum(step.labels == proposed.get(step.item.text) for step in self._history)
        return {"accepted": kept, "relabelled": answered - kept, "rejected": skipped}

    def _left(self) -> int:
        return len(self._loop.texts) - len(self._done & self._texts)

    def _in_pool(self, text: str) -> str:
        place = self._loop.position(text)
        return text if place is None else self._loop.texts[place]

    def _is_reserved(self, text: str) -> bool:
        return bool(self._loop.reserved[self._loop.position(text)])

    @cached_property
    def _texts(self) -> frozenset[str]:
        return frozenset(self._loop.texts)

    @cached_property
    def _folded(self) -> list[tuple[str, str]]:
        return [(text, exact_key(text)) for text in self._loop.random_order()]
