"""A pool of unlabelled texts, and one round of choosing from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import chain, cycle, islice
from numbers import Integral
from threading import RLock

import numpy as np
from attrs import define, evolve, field, frozen
from scipy import sparse

from synthcore.contracts import (
    Bools,
    Classifier,
    Context,
    Encoder,
    FittedEncoder,
    Floats,
    Pool,
    Query,
    QueryStrategy,
    Rows,
    Vectors,
    traits,
)
from synthcore.labelling.checking import decide, disputes, macro_f1
from synthcore.labelling.student import Example, Student
from synthcore.registry.guards import ContractError, blaming
from synthcore.sampling import deal, stable_sample
from synthcore.text import split_key
from synthcore.vectors import gather_rows, stack_rows

RANDOM = "random"
"""The reason of a row in the fair share. Any other reason marks a row that a model chose."""
RANDOM_SHARE = 0.15

_ENCODER_ROWS = 2_000
_CHUNK = 2_048
_ENOUGH_ROWS = 10
"""A class with this many labelled rows needs no hints."""
_HINT_ROWS, _MOST_HINTS = 5, 100
"""A class's hints together weigh at most the first number of rows."""
_BACKGROUND = 200
_RETRIES = 8
_FOLDS = 5
_FEWEST_SCORED = 20


@frozen
class Suggestion:
    """A text to label, the model's guess at its class or tags, and why it was picked."""

    text: str
    labels: tuple[str, ...]
    reason: str


def is_random_turn(done: int, share: float) -> bool:
    """Whether the next row is a random one, after `done` rows. The turns are evenly spread."""
    return int((done + 1) * share + 0.5) > int(done * share + 0.5)


def _exact_groups(texts: Sequence[str]) -> Sequence[str]:
    return [split_key(text) for text in texts]


@define(eq=False, slots=False)
class Loop:
    """Distinct unlabelled texts, with the components that choose among them.

    The loop keeps no labels: each call gets all the examples so far. The encoder is fitted once,
    on pool texts and no true label, so the pool is encoded once, on first use.

    `random_share` of the pool is reserved by a hash of each text. The model never picks from the
    reserve, so random rows are a fair sample of the pool in later rounds too.
    """

    texts: tuple[str, ...]
    encoder: Encoder
    classifier: Classifier
    strategy: QueryStrategy
    context: Context
    tagged: bool = field(default=False, kw_only=True)
    class_names: Sequence[str] = field(default=(), kw_only=True)
    """Dealt out to the encoder's rows in turn, for an encoder that reads the names."""
    random_share: float = field(default=RANDOM_SHARE, kw_only=True)
    group_copies: Callable[[Sequence[str]], Sequence[str]] = field(
        default=_exact_groups, kw_only=True
    )
    """Gives texts that are near-copies the same name."""
    _encoding: RLock = field(factory=RLock, init=False)
    _encoded: dict[str, Vectors] = field(factory=dict, init=False)

    def suggest(
        self, examples: Sequence[Example], classes: Sequence[str], count: int
    ) -> list[Suggestion]:
        """The next `count` texts to label, or all that are left."""
        return self.fit(examples, classes).suggest(count)

    def fit(self, examples: Sequence[Example], classes: Sequence[str]) -> Round:
        """Train on the examples. Any number will do, even none."""
        real = [one for one in examples if not one.hint]
        sizes = Counter(name for one in real for name in one.labels)
        hints = self._useful_hints([one for one in examples if one.hint], sizes)
        known = {name for one in (*real, *hints) for name in one.labels}
        tagged = self.tagged or len(known) < 2
        if known and tagged and sum(not one.labels for one in real) < _ENOUGH_ROWS:
            # Most of the pool lacks any one tag, so it stands in for the missing negatives.
            sample = stable_sample(self.texts, _BACKGROUND, self.context.seed)
            hints += [Example(text, (), hint=True) for text in sample]
        return Round(self, tuple(classes), tuple(real), tuple(hints), tagged)

    def random_order(self) -> Iterator[str]:
        """Every text, in the order in which random rows are drawn: the reserve comes first."""
        for part in (self.reserved, ~self.reserved):
            texts = [self.texts[i] for i in np.flatnonzero(part)]
            yield from stable_sample(texts, len(texts), self.context.seed)

    def similar(self, query: str, count: int) -> list[str]:
        """The texts whose vectors are nearest to the query's, by cosine."""
        closeness = self.vectors @ self.encode([query]).T
        closeness = closeness.toarray() if sparse.issparse(closeness) else closeness
        nearest = np.argsort(-closeness.ravel() / self._lengths, kind="stable")[:count]
        return [self.texts[i] for i in nearest]

    @cached_property
    def reserved(self) -> Bools:
        """Which texts are kept for the random share. It depends on no seed and no other text."""
        hashes = b"".join(blake2b(key.encode(), digest_size=4).digest() for key in self._keys)
        return np.frombuffer(hashes, "<u4") < self.random_share * 2**32

    @cached_property
    def vectors(self) -> Vectors:
        """One row for each text."""
        starts = range(0, len(self.texts), _CHUNK)
        with self.context.progress("Reading the pool", len(self.texts)) as advance:

            def chunks() -> Iterator[Vectors]:
                for start in starts:
                    yield (part := self._encode(self.texts[start : start + _CHUNK]))
                    advance(part.shape[0])

            first = next(parts := chunks())
            if sparse.issparse(first):
                return gather_rows(chain([first], parts))
            # Filled in place, since a large pool's vectors take most of the memory.
            vectors = np.empty((len(self.texts), first.shape[1]), first.dtype)
            for start, part in zip(starts, chain([first], parts), strict=True):
                vectors[start : start + _CHUNK] = part
            return vectors

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Vectors for one or more texts, in or outside the pool."""
        with self._encoding:
            if new := [text for text in dict.fromkeys(texts) if text not in self._encoded]:
                self._encoded.update(zip(new, self._encode(new), strict=True))
            return stack_rows([self._encoded[text] for text in texts])

    def position(self, text: str) -> int | None:
        """Where the pool has this text, or a copy of it."""
        found = self._positions.get(text)
        return self._keys.get(split_key(text)) if found is None else found

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {text: i for i, text in enumerate(self.texts)}

    @cached_property
    def _keys(self) -> dict[str, int]:
        return {split_key(text): i for i, text in enumerate(self.texts)}

    @cached_property
    def _lengths(self) -> Floats:
        from sklearn.utils.extmath import row_norms

        lengths: Floats = row_norms(self.vectors).clip(1e-12)
        return lengths

    @cached_property
    def _fitted(self) -> FittedEncoder:
        sample = tuple(stable_sample(self.texts, _ENCODER_ROWS, self.context.seed))
        # N-gram weights have no use for names, and would learn noise from them.
        names = () if traits(self.encoder).sparse else self.class_names
        labels = tuple(islice(cycle(names or ("",)), len(sample)))
        return self.encoder.fit(Rows(sample, labels), self.context)

    def _encode(self, texts: Sequence[str]) -> Vectors:
        with self._encoding, blaming("encoder", self.encoder):
            vectors = self._fitted.encode(texts, self.context)
        return sparse.csr_matrix(vectors) if sparse.issparse(vectors) else np.asarray(vectors)

    def _useful_hints(self, hints: list[Example], sizes: Counter[str]) -> list[Example]:
        by_text, taken, useful = {one.text: one for one in hints}, Counter[str](), []
        for text in stable_sample(by_text, len(by_text), self.context.seed):
            labels = by_text[text].labels
            if any(sizes[name] < _ENOUGH_ROWS and taken[name] < _MOST_HINTS for name in labels):
                taken.update(labels)
                useful.append(by_text[text])
        return useful


@frozen(eq=False, slots=False)
class Round:
    """What one set of examples says about the pool. Models are trained when first needed."""

    _loop: Loop
    classes: tuple[str, ...]
    _real: tuple[Example, ...]
    _hints: tuple[Example, ...]
    _tagged: bool
    """Each class is a yes-or-no question: the rows have tags, or only one class is known."""

    @property
    def trained(self) -> bool:
        """Whether there is anything to learn from."""
        return bool(self._targets.any())

    @cached_property
    def probabilities(self) -> Floats:
        """For each pool text, the probability of each class, were the classes equally common."""
        if not self.trained:
            return np.zeros((len(self._loop.texts), len(self.classes)))
        student = self._student(np.ones(len(self._targets), dtype=bool))
        return student.probabilities(self._loop.vectors, self._loop.context)

    def suggest(self, count: int) -> list[Suggestion]:
        """Random and chosen texts, evenly mixed, so that a half-filled file has both.

        All are random until there is something to learn from.
        """
        share = self._loop.random_share if self.trained else 1.0
        turns = [is_random_turn(done, share) for done in range(count)]
        drawn = self.draw(sum(turns), reserve_only=self.trained)
        chosen = self.choose(count - len(drawn), [one.text for one in drawn])
        if len(drawn) + len(chosen) < count:
            drawn = self.draw(count - len(chosen), [one.text for one in chosen], reserve_only=True)
        queues = {True: iter(drawn), False: iter(chosen)}
        mixed = (next(queues[turn], None) or next(queues[not turn], None) for turn in turns)
        return [one for one in mixed if one]

    def draw(
        self, count: int, skip: Sequence[str] = (), *, reserve_only: bool = False
    ) -> list[Suggestion]:
        """The next texts in the random order that are no near-copy of a known or skipped one."""
        loop, drawn = self._loop, list[str]()
        order = islice(loop.random_order(), int(loop.reserved.sum()) if reserve_only else None)
        taken = self._taken(skip)
        waiting = (text for text in order if not taken[loop.position(text)])
        size = 2 * count
        while len(drawn) < count and (batch := list(islice(waiting, size))):
            drawn += self._unlike(batch, [*skip, *drawn])
            size *= 2
        return [Suggestion(text, self.guess(text), RANDOM) for text in drawn[:count]]

    def choose(self, count: int, skip: Sequence[str] = ()) -> list[Suggestion]:
        """The strategy's picks, less the near-copies of known, skipped or earlier picked texts."""
        loop, chosen = self._loop, dict[str, str]()
        if not self.trained or count < 1:
            return []
        available = ~(self._taken(skip) | loop.reserved)
        sizes = self._targets[: len(self._real)].sum(axis=0)
        pool = Pool(
            texts=loop.texts,
            vectors=loop.vectors,
            available=available,
            probabilities=self.probabilities,
            classes=self.classes,
            counts=tuple(sizes.tolist()),
            labelled=self._vectors,
            tagged=self._tagged,
        )
        for attempt in range(_RETRIES):
            if not (wanted := min((count - len(chosen)) << attempt, int(available.sum()))):
                break
            queries = self._query(evolve(pool, available=available.copy()), wanted)
            available[[query.position for query in queries]] = False
            reasons = {loop.texts[query.position]: query.reason for query in queries}
            fresh = self._unlike(list(reasons), [*skip, *chosen])[: count - len(chosen)]
            chosen |= {text: reasons[text] for text in fresh}
        return [Suggestion(text, self.guess(text), reason) for text, reason in chosen.items()]

    def guess(self, text: str) -> tuple[str, ...]:
        """The likeliest class of a pool text, or its likely tags."""
        position = self._loop.position(text)
        return (
            ()
            if position is None or not self.trained
            else self._names(decide(self.probabilities[position], self._tagged))
        )

    def doubts(self) -> list[Suggestion]:
        """The labelled rows that a model which never saw them firmly disputes, the surest first."""
        if not self.trained or not self._real:
            return []
        gaps, decided = disputes(self._held_out, self._targets[: len(self._real)], self._tagged)
        return [
            Suggestion(
                self._real[i].text,
                self._names(decided[i]),
                f"may be wrong: labelled {', '.join(self._real[i].labels) or 'with no tag'}",
            )
            for i in np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
        ]

    def score(self) -> tuple[float, int] | None:
        """Cross-validated macro-F1 on the fair rows, and their number; None if they are too few."""
        fair = np.array([one.fair for one in self._real], dtype=bool)
        given = self._targets[: len(self._real)][fair]
        if fair.sum() < _FEWEST_SCORED or not (given.any(axis=0) & ~given.all(axis=0)).any():
            return None
        return macro_f1(self._held_out[fair], given, self._tagged), int(fair.sum())

    @cached_property
    def _targets(self) -> Bools:
        rows = [[name in one.labels for name in self.classes] for one in self._real + self._hints]
        return np.array(rows, dtype=bool).reshape(len(rows), len(self.classes))

    @cached_property
    def _vectors(self) -> Vectors:
        return self._loop.encode([one.text for one in self._real + self._hints])

    @cached_property
    def _held_out(self) -> Floats:
        """Each real row's probabilities, from a model that saw neither it nor its group."""
        real, context = self._real, self._loop.context
        found = np.zeros((len(real), len(self.classes)))
        strata, groups = [repr(one.labels) for one in real], [o.group or o.text for o in real]
        folds = deal(strata, groups, [1.0] * _FOLDS, context.seed)
        for fold in np.unique(folds) if self.trained else ():
            student = self._student(np.append(folds != fold, np.ones(len(self._hints), bool)))
            held = np.flatnonzero(folds == fold)
            found[held] = student.probabilities(self._vectors[held], context)
        return found

    def _student(self, rows: Bools) -> Student:
        loop, alike = self._loop, Counter(one.labels for one in self._hints)
        weights = [1.0] * len(self._real) + [
            min(1.0, _HINT_ROWS / alike[one.labels]) for one in self._hints
        ]
        with blaming("classifier", loop.classifier):
            return Student.fit(
                loop.classifier,
                self._vectors[np.flatnonzero(rows)],
                self._targets[rows],
                loop.context,
                tagged=self._tagged,
                weights=np.array(weights)[rows],
            )

    def _names(self, decided: Bools) -> tuple[str, ...]:
        return tuple(self.classes[code] for code in np.flatnonzero(decided))

    def _taken(self, skip: Iterable[str]) -> Bools:
        taken = np.zeros(len(self._loop.texts), dtype=bool)
        places = map(self._loop.position, (*skip, *(one.text for one in self._real)))
        taken[[place for place in places if place is not None]] = True
        return taken

    def _unlike(self, texts: list[str], others: Sequence[str]) -> list[str]:
        """The texts that are no near-copy of a labelled one, of `others`, or of one another."""
        names = self._loop.group_copies([*texts, *others, *(one.text for one in self._real)])
        taken, first = set(names[len(texts) :]), dict[str, str]()
        for text, name in zip(texts, names, strict=False):
            first.setdefault(name, text)
        return [text for name, text in first.items() if name not in taken]

    def _query(self, pool: Pool, count: int) -> list[Query]:
        strategy = self._loop.strategy
        with blaming("query-strategy", strategy):
            queries = list(islice(strategy.query(pool, count, self._loop.context), count))
            for query in queries:
                check_query(query, pool)
        return queries


def check_query(query: Query, pool: Pool) -> None:
    """Raise a `ContractError` unless a strategy may return this."""
    if not isinstance(query, Query):
        raise ContractError(f"it must give Query objects, not {query!r:.80}.")
    position, reason = query.position, query.reason
    if not (
        isinstance(position, Integral) and 0 <= position < len(pool) and pool.available[position]
    ):
        raise ContractError(f"{position!r} is not the position of an available text.")
    if not isinstance(reason, str) or reason.strip().lower() in ("", RANDOM):
        raise ContractError(f"a reason may not be {reason!r}, which would mark a fair sample.")
