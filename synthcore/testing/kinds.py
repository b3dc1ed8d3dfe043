"""How each kind of component is called, and what it must return."""

from collections import Counter
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
from attrs import evolve
from scipy.sparse import csr_matrix, issparse
from scipy.special import softmax

from synthcore.contracts import (
    Candidates,
    Completion,
    Draft,
    Examples,
    Failure,
    FailureKind,
    Floats,
    Pool,
    Query,
    Reject,
    Reply,
    Request,
    Rows,
    traits,
)
from synthcore.labelling.loop import check_query
from synthcore.registry.guards import ContractError
from synthcore.testing.failures import Breach, dense, difference, require
from synthcore.testing.sample import (
    candidates_of,
    classes_of,
    codes_of,
    quota_of,
    vectors_of,
    with_awkward_texts,
)
from synthcore.testing.trials import RowwiseTrial, Trial, require_each, shuffled, take
from synthcore.text import words
from synthcore.vectors import balancing_weights, stack_rows


class AugmenterTrial(Trial):
    """Its result has the new vectors, with their labels as a last column."""

    def fit(self) -> Any:
        return self.component

    def use(self, fitted: Any) -> Floats:
        real, classes = self.vectors(), classes_of(self.rows)
        quota = {classes.index(label): count for label, count in quota_of(self.rows).items()}
        made = self.call(fitted.augment, vectors=real, labels=codes_of(self.rows), quota=quota)
        require(len(made) == 2, "augment must return a pair: the new vectors, and their labels.")
        vectors, labels = dense(made[0]), np.asarray(made[1])
        require(len(labels), f"It made no vector for the quota {quota}, so nothing can be checked.")
        require(
            vectors.shape == (wanted := (len(labels), real.shape[1])),
            f"It returned vectors of shape {vectors.shape} with {len(labels)} labels. The shape "
            f"must be {wanted}: a row for each label, as wide as the real vectors.",
        )
        counts = Counter(labels.tolist())
        require(
            counts <= Counter(quota),
            f"It returned {dict(counts)} vectors by label, and the quota is {quota}. Return only "
            "the new vectors, and no more than are asked for.",
        )
        require(np.isfinite(vectors).all(), "Its vectors hold NaN or infinity.")
        return np.column_stack([vectors, labels])

    def check_alignment(self) -> None:
        real, codes = vectors_of(self.rows), codes_of(self.rows)
        centres = np.array([real[codes == code].mean(axis=0) for code in np.unique(codes)])
        vectors, labels = self.result[:, :-1], self.result[:, -1].astype(int)
        nearest = np.linalg.norm(vectors[:, None] - centres, axis=2).argmin(axis=1)
        for label in np.unique(labels):
            require(
                (share := (nearest[labels == label] == label).mean()) > 0.5,
                f"Only {share:.0%} of the new vectors with the label {label} lie nearest to that "
                "class, though the classes are far apart. Keep each label with its vector.",
            )


class ClassifierTrial(RowwiseTrial):
    def examples(self) -> Examples:
        rows, codes = self.rows, codes_of(self.rows)
        inputs = rows.texts if self._takes_text() else self.vectors()
        return Examples(inputs, codes, balancing_weights(codes), classes_of(rows), rows.extras)

    def inputs(self) -> Any:
        if self._takes_text():
            return super().inputs()
        # A text with no known word becomes a vector of zeros.
        return stack_rows([self.vectors()[:11], self.vectors()[:1] * 0])

    def fit(self, examples: Examples | None = None) -> Any:
        train = examples or self.examples()
        needed = traits(self.component).needs_validation
        validation = evolve(self.examples(), extras={}) if needed else None
        return self.learn(train=train, validation=validation)

    def answer(self, fitted: Any, inputs: Any) -> Floats:
        found: Floats = dense(self.call(fitted.predict_proba, inputs=inputs))
        count = len(inputs) if self._takes_text() else inputs.shape[0]
        require(
            found.shape == (wanted := (count, len(classes_of(self.rows)))),
            f"predict_proba gave the shape {found.shape}, and not {wanted}: a row for each input, "
            "and a column for each of train.classes.",
        )
        for row in found:
            require(
                (row >= 0).all() and abs(row.sum() - 1) <= 0.02,
                f"predict_proba gave the row {row.round(3).tolist()}. Give probabilities, not "
                "scores: none negative or NaN, and summing to 1, even for an empty text.",
            )
        return found

    def check_alignment(self) -> None:
        super().check_alignment()
        examples = self.examples()
        if not traits(self.component).learns:
            backwards = evolve(
                examples,
                classes=examples.classes[::-1],
                labels=len(examples.classes) - 1 - examples.labels,
            )
            require(
                not difference(self.result[:, ::-1], self.use(self.fit(backwards))),
                "Its columns do not follow when train.classes is reversed. Put them in that order.",
            )
            return
        found = self.answer(self.fitted, examples.inputs)
        means = np.array([found[examples.labels == c].mean(0) for c in np.unique(examples.labels)])
        for code, label in enumerate(examples.classes):
            require(
                means[code, code] > np.delete(means[:, code], code).max(),
                f"Column {code} is for {label!r}, yet that class's own training rows do not score "
                "highest in it. Put the columns in the order of train.classes, which need not be "
                "sorted. If they are, it has not learned these easy rows: train it for longer.",
            )

    def _takes_text(self) -> bool:
        return traits(self.component).takes == "text"


class _GateTrial(Trial):
    """Candidates may be judged against one another, so only their order is varied."""

    def judge(self, fitted: Any, candidates: Candidates) -> Any:
        raise NotImplementedError

    def candidates(self) -> Candidates:
        return candidates_of(self.rows, traits(self.component).needs_scores)

    def use(self, fitted: Any) -> Any:
        return self.judge(fitted, self.candidates())

    def check_alignment(self) -> str | None:
        first = self.candidates()
        order = shuffled(len(first))
        columns = (take(column, order) for column in (first.texts, first.labels, first.parents))
        texts, labels, parents = columns
        scores = {name: values[order] for name, values in first.scores.items()}
        again = self.judge(self.fit(), Candidates(texts, labels, parents, scores))
        found = difference(take(self.result, order), again, rebatched=True)
        if found and self.drew:
            return "it draws from context.rng, so another order gives other results"
        require(
            not found,
            f"The same candidates in another order are judged otherwise: {found}. If you sort or "
            "group them, put the results back in the order of candidates.texts.",
        )
        return None


class ScorerTrial(_GateTrial):
    def judge(self, fitted: Any, candidates: Candidates) -> Floats:
        scores = self.call(fitted.score, candidates=candidates, rows=self.rows)
        require_each(scores, len(candidates), "scores")
        for score in scores:
            require(
                isinstance(score, Real) and not np.isinf(float(score)),
                f"It gave the score {score!r:.80}. Give a finite number, or NaN for none.",
            )
        numbers: Floats = dense(scores)
        require(
            not np.isnan(numbers).all(),
            "Every score is NaN, so nothing can be checked. If the sample does not suit it, pass "
            "rows=Rows(...).",
        )
        return numbers


class FilterTrial(_GateTrial):
    def judge(self, fitted: Any, candidates: Candidates) -> list[bool]:
        verdicts = self.call(fitted.keep, candidates=candidates, rows=self.rows)
        require_each(verdicts, len(candidates), "verdicts")
        for verdict in verdicts:
            require(
                isinstance(verdict, bool | np.bool_ | Reject),
                f"It gave the verdict {verdict!r:.80}. Give True, False or Reject(detail).",
            )
        return list(map(bool, verdicts))


class GeneratorTrial(Trial):
    """A first round, and then a refill."""

    @property
    def sources(self) -> Rows:
        return with_awkward_texts(self.rows)

    def use(self, fitted: Any) -> list[Draft]:
        drafts: list[Draft] = []
        first = quota_of(self.rows)
        for quota in (first, dict.fromkeys(first, 5)):
            new = self.call(fitted.generate, drafts, rows=self.sources, quota=quota)
            require(new is not None, "generate returned None. Yield Drafts, or return a list.")
            drafts += [self._checked(draft, quota) for draft in new]
        fates = Counter(d.rejected or ("" if d.text.strip() else "empty") for d in drafts)
        require(
            fates[""],
            f"It wrote no usable row, so nothing can be checked (rejected: {dict(fates)}). If the "
            "sample does not suit it, pass rows=Rows(...), or reply= to answer its prompts.",
        )
        return drafts

    def _checked(self, draft: Any, quota: dict[str, int]) -> Draft:
        require(
            isinstance(draft, Draft) and isinstance(draft.text, str),
            f"It gave {draft!r:.80}. Give Draft(text, label, parent), with a str for the text.",
        )
        require(
            draft.label in quota,
            f"It wrote a row for {draft.label!r}, and the quota is {quota}. Write for its labels "
            "only.",
        )
        parent, size = draft.parent, len(self.sources)
        require(
            parent is None or (isinstance(parent, Integral) and 0 <= int(parent) < size),
            f"A draft's parent is {parent!r}. Give a position in rows.texts, or None.",
        )
        checked: Draft = draft
        return checked

    def check_alignment(self) -> None:
        texts, labels = self.sources.texts, self.sources.labels
        rows_with = Counter(word for text in texts for word in set(words(text)))
        marks = [{word for word in words(text) if rows_with[word] == 1} for text in texts]
        real = set(zip(texts, labels, strict=True))
        for draft in (draft for draft in self.result if not draft.rejected):
            require(
                draft.text not in texts or (draft.text, draft.label) in real,
                f"It gave the real text {draft.text!r:.120} the label {draft.label!r}, which is "
                "not its own. Keep each label with its text.",
            )
            own = set(words(draft.text))
            for position, mark in enumerate(marks if draft.parent is not None else ()):
                require(
                    position == draft.parent or len(own & mark) < max(2, len(mark) / 2),
                    f"The draft {draft.text!r:.120} names row {draft.parent} as its parent, but "
                    f"has words that only row {position} has. The leak rules trust the parent: "
                    "give the position in rows.texts (not within the class), and None for a "
                    "text that draws on several rows.",
                )


_MAX_TOKENS = 48


class LanguageModelTrial(Trial):
    def fit(self) -> Any:
        return self.component

    def requests(self) -> list[Request]:
        prompts = [f"Say this in other words.\n\n{text}" for text in self.rows.texts[:3]]
        return [
            Request(prompts[0], max_tokens=_MAX_TOKENS),
            Request(prompts[1], "Be brief.", _MAX_TOKENS, temperature=0.0),
            *(Request(prompts[2], None, _MAX_TOKENS, 1.0, sample) for sample in (0, 1)),
        ]

    def use(self, fitted: Any) -> list[Reply]:
        replies = [_checked(fitted.complete(request)) for request in self.requests()]
        require(
            any(isinstance(reply, Completion) for reply in replies),
            f"Every request failed, so nothing can be checked: {replies[0]}",
        )
        return replies

    def check_alignment(self) -> str | None:
        if traits(self.component).hosted or not hasattr(self.component, "complete_many"):
            return "it is sent one request at a time"
        pairs = list(self.component.complete_many(self.requests()))
        require(
            sorted(positions := [at for at, _ in pairs]) == list(range(len(self.result))),
            f"complete_many gave the positions {positions} for {len(self.result)} requests. Yield "
            "(position, reply) once for each, with a Failure where there is no answer.",
        )
        for position, reply in pairs:
            # Batching may change a reply by rounding, but never into the reply to another request.
            require(
                _checked(reply) == self.result[position] or reply not in self.result,
                f"complete_many gave request {position} the reply that `complete` gives to "
                "another. Yield each request's position in the list that you were given.",
            )
        return None


def _checked(reply: Any) -> Reply:
    require(
        (isinstance(reply, Completion) and isinstance(reply.text, str))
        or (isinstance(reply, Failure) and reply.kind in get_args(FailureKind)),
        f"It gave {reply!r:.80}. Return Completion(text), or Failure(kind, message) with one of "
        f"the kinds {', '.join(get_args(FailureKind))}.",
    )
    checked: Reply = reply
    return checked


_COUNT = 3


class QueryStrategyTrial(Trial):
    """The rows stand in for a pool, of which every other one is available."""

    def use(self, fitted: Any) -> list[Query]:
        return self._query(fitted, 0, tagged=False)

    def check_alignment(self) -> None:
        self._query(self.fitted, 1, tagged=False)
        self._query(self.fitted, 1, tagged=True)

    def _query(self, strategy: Any, first: int, tagged: bool) -> list[Query]:
        classes, codes, vectors = classes_of(self.rows), codes_of(self.rows), self.vectors()
        noise = np.random.default_rng(0).normal(size=(len(codes), len(classes)))
        available = np.arange(len(codes)) % 2 == first
        pool = Pool(
            texts=self.rows.texts,
            vectors=vectors,
            available=available,
            probabilities=softmax(np.eye(len(classes))[codes] + noise, axis=1),
            classes=classes,
            counts=tuple(np.bincount(codes[~available], minlength=len(classes)).tolist()),
            labelled=vectors[np.flatnonzero(~available)],
            tagged=tagged,
        )
        queries = list(self.call(strategy.query, pool=pool, count=_COUNT) or ())[:_COUNT]
        try:
            for query in queries:
                check_query(query, pool)
        except ContractError as error:
            raise Breach(f"It gave {queries!r:.200}, but {error}") from None
        require(
            (found := len({query.position for query in queries})) == _COUNT,
            f"It gave {found} different texts where {_COUNT} were asked for.",
        )
        return queries


_WIDEST = 4096


class EncoderTrial(RowwiseTrial):
    def answer(self, fitted: Any, inputs: Any) -> Floats:
        vectors = self.call(fitted.encode, texts=inputs)
        require(
            (found := issparse(vectors)) == traits(self.component).sparse,
            f"Its vectors are {'sparse' if found else 'dense'}, so it must declare "
            f"`sparse = {found}`. Recipes are checked against that before any work.",
        )
        shape = vectors.shape if found else np.shape(vectors)
        require(
            len(shape) == 2 and shape[0] == len(inputs) and shape[1],
            f"encode gave the shape {shape} for {len(inputs)} texts. Give a matrix with a row for "
            "each, even for a text that is empty.",
        )
        numbers: Floats = dense(_folded(csr_matrix(vectors)) if shape[1] > _WIDEST else vectors)
        require(
            np.isfinite(numbers).all(),
            "Its vectors hold NaN or infinity. A text without a known word is the usual cause.",
        )
        return numbers


class StepTrial(RowwiseTrial):
    def fit(self) -> Any:
        if not hasattr(self.component, "resolve"):
            return self.component
        return self.call(self.component.resolve)

    def answer(self, fitted: Any, inputs: Any) -> list[Any]:
        texts = self.call(fitted.apply, texts=inputs)
        require_each(texts, len(inputs), "texts")
        for text in texts:
            require(isinstance(text, str), f"It gave {text!r:.80} for a text. Give a str.")
        if not hasattr(fitted, "usable"):
            return list(texts)
        usable = list(fitted.usable(inputs))
        require_each(usable, len(inputs), "booleans from usable")
        return list(zip(texts, map(bool, usable), strict=True))


def _folded(vectors: Any) -> Any:
    """Hashed vectors have millions of columns, so they are compared with the columns wrapped."""
    parts = vectors.data, vectors.indices % _WIDEST, vectors.indptr
    return csr_matrix(parts, shape=(vectors.shape[0], _WIDEST))


TRIALS: dict[str, type[Trial]] = {
    "generator": GeneratorTrial,
    "scorer": ScorerTrial,
    "filter": FilterTrial,
    "feature-augmenter": AugmenterTrial,
    "classifier": ClassifierTrial,
    "encoder": EncoderTrial,
    "language-model": LanguageModelTrial,
    "step": StepTrial,
    "query-strategy": QueryStrategyTrial,
}
