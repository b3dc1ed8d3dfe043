"""From batches of texts to probabilities and labels, here or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import compress
from logging import getLogger

import numpy as np
from attrs import evolve, frozen

from synthcore.contracts import Bools, Floats, RecipeError, Step
from synthcore.executors import ThreadExecutor, ray_executor, why_local
from synthcore.model.blend import Blend
from synthcore.model.calibration import Calibration
from synthcore.model.decision import Rule
from synthcore.model.explanation import explain
from synthcore.model.familiarity import Vocabulary, is_multilingual
from synthcore.model.pipeline import Pipeline
from synthcore.registry.options import tree_traits
from synthcore.session import Session
from synthcore.synthesis.steps import apply_all_steps

logger = getLogger("synthcore")


@frozen(eq=False)
class Predicted:
    """What a model makes of some texts. Each array has a row for each text."""

    probabilities: Floats
    """NaN for an empty text."""
    decided: Bools
    """All False for an empty text."""
    empty: Bools
    unfamiliar: Bools
    """Unlike any training text."""
    unread: Bools
    """Unfamiliar to a model that is not multilingual, and so given the usual answer."""
    explanations: list[str]
    """Empty unless they were asked for."""

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        """One or more batches as one."""
        arrays = ((p.probabilities, p.decided, p.empty, p.unfamiliar, p.unread) for p in parts)
        probabilities, decided, empty, unfamiliar, unread = map(
            np.concatenate, zip(*arrays, strict=True)
        )
        explanations = [own for part in parts for own in part.explanations]
        return cls(probabilities, decided, empty, unfamiliar, unread, explanations)


def usual_answer(shares: Floats, tagged: bool) -> Bools:
    """The decision for a text that gives no evidence: the commonest class, or the tags of most."""
    usual: Bools = shares > 0.5 if tagged else np.arange(len(shares)) == shares.argmax()
    return usual


@frozen(eq=False)
class Predictor:
    """A model's parts, and the session that they run in. A format 1 model has no `vocabulary`."""

    steps: tuple[Step, ...]
    pipeline: Pipeline | Blend
    calibration: Calibration
    rule: Rule
    vocabulary: Vocabulary | None
    shares: Floats
    session: Session
    explaining: bool

    def __attrs_post_init__(self) -> None:
        if self.explaining and self._scoring_asks:
            raise RecipeError(
                f"{self.pipeline.name} asks a language model about each text, and explaining "
                "would ask it about 50 times as often. Leave out --explain."
            )

    def predict(self, texts: Sequence[str]) -> Predicted:
        """The predictions for one batch, which depend on no other batch."""
        target, empty = self.pipeline.target, np.array([not text for text in texts], dtype=bool)
        unfamiliar = self.vocabulary.unfamiliar(texts) if self.vocabulary else empty & False
        unread = unfamiliar & bool(unfamiliar.any() and not self._multilingual)
        read = ~empty & ~unread
        own = list(compress(texts, read))
        probabilities = np.full((len(texts), len(target.names)), np.nan)
        decided = np.zeros(probabilities.shape, dtype=bool)
        probabilities[unread] = self.shares
        decided[unread] = usual_answer(self.shares, target.tagged)
        explanations = np.where(unread, "(unfamiliar text)", "").astype(object)
        if own:
            prepared = apply_all_steps(self.steps, own, self.session)
            probabilities[read] = target.link(self._logits((), prepared))
            decided[read] = self.rule.decide(probabilities[read])
        if own and self.explaining:
            # A step that asks a language model is never repeated: its output is explained.
            shown, steps = (prepared, ()) if self._steps_ask else (own, self.steps)
            explanations[read] = explain(shown, decided[read], target, partial(self._logits, steps))
        words = explanations.tolist() if self.explaining else []
        return Predicted(probabilities, decided, empty, unfamiliar, unread, words)

    def stream(self, batches: Iterable[Sequence[str]], ray: str | None) -> Iterator[Predicted]:
        """Each batch's predictions, in order. A cluster takes a batch for each CPU in advance."""
        members = self.pipeline.members
        components = [
            *self.steps,
            *(one for member in members for one in member.learner.components),
        ]
        if ray and (reason := why_local(components)):
            logger.warning("The model is not sent to the cluster: %s.", reason)
            ray = None
        with ray_executor(ray, components) if ray else nullcontext(ThreadExecutor()) as executor:
            shared = evolve(self, session=executor.session_for(self.session))
            for _, found in executor.map(Predictor.predict, shared, batches, in_order=True):
                yield found

    def _logits(self, steps: Sequence[Step], texts: Sequence[str]) -> Floats:
        prepared = apply_all_steps(steps, texts, self.session)
        return self.calibration.apply(self.pipeline.logits(prepared, self.session))

    @property
    def _steps_ask(self) -> bool:
        return any(tree_traits("step", step).needs_llm for step in self.steps)

    @property
    def _scoring_asks(self) -> bool:
        return any(
            tree_traits(kind, own).needs_llm
            for member in self.pipeline.members
            for kind in ("encoder", "classifier")
            if (own := getattr(member.learner, kind)) is not None
        )

    @cached_property
    def _multilingual(self) -> bool:
        """A language model may well read any text, and is not paid to prove it."""
        asks = self._scoring_asks or self._steps_ask
        return asks or is_multilingual(partial(self._logits, self.steps))
