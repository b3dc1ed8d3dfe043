"""The scorer `entailment`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from attrs import field, frozen
from attrs.validators import in_

from synthcore.contracts import Candidates, Context, Floats, RecipeError, Rows
from synthcore.onnx.reading import Batches
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.frozen import cached_vectors
from synthcore_huggingface.options import ModelOptions, count_option, model_option


@frozen(kw_only=True)
class Entailment(ModelOptions):
    """The probability that a rewrite still says what its parent said."""

    model: str = model_option("cross-encoder/nli-deberta-v3-xsmall", "An NLI classifier")
    direction: Literal["both", "from-parent", "to-parent"] = field(
        default="from-parent",
        validator=in_(("both", "from-parent", "to-parent")),
        metadata={"help": "from-parent: nothing is added. to-parent: nothing is lost. Or both."},
    )
    max_tokens: int = count_option(512, "Tokens read from a pair of texts.", least=8)

    def check(self) -> None:
        super().check()
        entailment_code(self.checkpoint())

    def score(self, candidates: Candidates, rows: Rows, context: Context) -> Floats:
        import numpy as np

        # A row that was edited into another class is meant to say something else.
        rewrites = {
            position: (rows.texts[parent], candidates.texts[position])
            for position, parent in enumerate(candidates.parents)
            if parent is not None and rows.labels[parent] == candidates.labels[position]
        }
        scores = np.full(len(candidates), np.nan)
        if not rewrites:
            return scores
        pairs: list[tuple[str, str]] = []
        if self.direction != "to-parent":
            pairs += rewrites.values()
        if self.direction != "from-parent":
            pairs += [(text, parent) for parent, text in rewrites.values()]
        scores[list(rewrites)] = self.entails(pairs, context).reshape(-1, len(rewrites)).min(axis=0)
        return scores

    def entails(self, pairs: Sequence[tuple[str, str]], context: Context) -> Floats:
        """For each pair, the probability that the second text follows from the first."""
        checkpoint = self.checkpoint()

        def infer(unseen: list[tuple[str, str]]) -> Batches:
            from synthcore_huggingface.inference import classifier

            premises, claims = map(list, zip(*unseen, strict=True))
            return classifier(checkpoint).run_pairs(premises, claims, self.max_tokens)

        code, settings = entailment_code(checkpoint), ("entailment", self.max_tokens)
        found = cached_vectors(pairs, infer, checkpoint, settings, "Checking entailment", context)
        return found[:, code]


def entailment_code(checkpoint: Checkpoint) -> int:
    """Which of an NLI model's outputs is entailment."""
    labels = checkpoint.labels()
    for code, label in enumerate(labels):
        if label.casefold().startswith("entail"):
            return code
    raise RecipeError(
        f"The model {checkpoint.name!r} has no label 'entailment', only {', '.join(labels)}. "
        "Name one that was trained for natural language inference."
    )
