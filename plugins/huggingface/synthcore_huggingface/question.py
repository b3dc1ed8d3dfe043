"""The encoder `question`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve, field, frozen
from attrs.validators import min_len

from synthcore.contracts import Context, FittedEncoder, Profile, RecipeError, Rows
from synthcore.onnx.reading import Reading, Readout
from synthcore.standardising import Standardised
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.options import FrozenOptions, count_option, model_option, tokens_option

LONGEST_QUESTION = 600
"""Characters: about half of what the model reads at once."""
_WITH_DECODER = 1.25
"""Its cost beside that of an encoder alone."""


@frozen(kw_only=True)
class Question(FrozenOptions):
    """An instruction-tuned model's hidden state as it is about to say which class a text has.

    It draws on what the model knows of the classes' descriptions or names, so it needs few rows.
    """

    model: str = model_option("google/flan-t5-base", "An instruction-tuned model")
    ask: str = field(
        default="Which describes this text: {}?",
        validator=min_len(1),
        metadata={"help": "The question that follows each text. {} stands for the classes."},
    )
    count: int = count_option(4, "Layers to read, evenly spaced from the last to the middle.")
    max_tokens: int = tokens_option(384)

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        if rows.tagged and "{}" in self.ask:
            raise RecipeError(
                "`question` lists the classes, and these rows have tags. Set question.ask to a "
                "question without {}, or name another encoder."
            )
        question = self.ask.replace("{}", _listed(sorted(set(rows.labels)), context.descriptions))
        if len(question) > LONGEST_QUESTION:
            raise RecipeError(
                f"With these classes the question has {len(question):,} characters, and the limit "
                f"is {LONGEST_QUESTION}. Shorten their descriptions, or set question.ask to a "
                "question without {}."
            )
        model = self.frozen_model()
        model = evolve(model, reading=evolve(model.reading, suffix=f"\n{question}"))
        return Standardised.fit(model, rows.texts, context)

    def load(self, folder: Path) -> FittedEncoder:
        return Standardised.load(self.saved_model(folder)[0], folder)

    def length(self, profile: Profile) -> int:
        """The most characters that the question has, for data like this."""
        return len(self.ask) + (profile.label_characters + 2 * len(profile.sizes)) * self.ask.count(
            "{}"
        )

    def cost(self, profile: Profile) -> float:
        """Rough CPU seconds for one pass over the rows, each followed by the question."""
        characters = profile.characters + profile.rows * self.length(profile)
        return _WITH_DECODER * super().cost(evolve(profile, characters=characters))

    def describe(self, checkpoint: Checkpoint) -> tuple[Readout, Reading]:
        reading = Reading(max_tokens=self.max_tokens, max_pieces=self.max_pieces)
        return Readout("answer", self.count), reading


def _listed(labels: list[str], descriptions: Mapping[str, str]) -> str:
    """As in "billing, late delivery or login": each class's description, or else its name."""
    *others, last = [
        descriptions.get(label, "").strip().rstrip(".") or re.sub(r"[_\s]+", " ", label)
        for label in labels
    ] or [""]
    return f"{', '.join(others)} or {last}" if others else last
