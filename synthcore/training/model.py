"""A trained model as users hold it."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import Floats, Progress, no_progress
from synthcore.data.cells import cell_text
from synthcore.data.columns import find_text_like, named_column
from synthcore.data.dataset import read_texts
from synthcore.data.labels import Label
from synthcore.data.lineage import free_prefix
from synthcore.data.reading import Source, read_table
from synthcore.llm import Runtime
from synthcore.registry.recipe import Recipe
from synthcore.registry.settings import Data
from synthcore.session import Session
from synthcore.synthesis.steps import apply_steps, in_stage
from synthcore.training.offsets import apply_offsets
from synthcore.training.pipeline import Pipeline

_BATCH = 4_096


@frozen(eq=False, repr=False)
class Model:
    """Text steps, a fitted pipeline and decision offsets, with the labels in the user's own type.

    Of `recipe`, prediction uses the steps, and the language model and limits that they need.
    """

    recipe: Recipe
    pipeline: Pipeline
    offsets: Floats
    values: dict[str, Label]
    text_column: str

    def __repr__(self) -> str:
        return f"<Model {self.pipeline.learner.name} for {self.classes}>"

    @property
    def classes(self) -> list[Label]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.values.values())

    def predict_proba(self, texts: Iterable[str], progress: Progress = no_progress) -> Floats:
        """One row of probabilities for each text. The largest is the prediction."""
        return self._probabilities(texts, progress)[0]

    def _probabilities(
        self, texts: Iterable[str], progress: Progress
    ) -> tuple[Floats, dict[str, Any]]:
        recipe = self.recipe
        cleaned = [cell_text(text) for text in ([texts] if isinstance(texts, str) else texts)]
        steps = [
            s for early in (True, False) for s in in_stage(recipe.steps, before_generation=early)
        ]
        probabilities = np.empty((len(cleaned), len(self.values)))
        with (
            Runtime(recipe.llm, recipe.limits, progress=progress) as llm,
            progress("Predicting", len(cleaned)) as advance,
        ):
            session = Session(recipe.seed, llm, progress, recipe.data.descriptions)
            for start in range(0, len(cleaned), _BATCH):
                batch = apply_steps(steps, cleaned[start : start + _BATCH], session)
                found = self.pipeline.probabilities(self.pipeline.inputs(batch, session), session)
                probabilities[start : start + _BATCH] = apply_offsets(found, self.offsets)
                advance(len(batch))
        return probabilities, llm.usage()

    def predict(
        self, data: Source | Sequence[str], *, progress: Progress = no_progress, **reading: Any
    ) -> pd.DataFrame:
        """Every row of a table, a file or a list of texts, with `prediction` and `p_LABEL` added.

        `reading` takes `text`, `encoding`, `separator`, `header` and `sheet`.
        """
        if not isinstance(data, pd.DataFrame | str | PathLike):
            data = pd.DataFrame(
                {self.text_column: data if isinstance(data, pd.Series) else list(data)}
            )
        options = Data(**reading)
        if isinstance(data, pd.DataFrame) and data.empty:
            frame, texts, facts = data, [], {}
        else:
            table = read_table(data, evolve(options, text=options.text or self.text_column))
            column = (
                named_column(table, options.text)
                if options.text
                else find_text_like(table, self.text_column)
            )
            frame, texts = table.frame, read_texts(table, column)
            facts = {"text_column": str(column), "notes": list(table.notes)}
        (probabilities, usage), classes = self._probabilities(texts, progress), self.classes
        added: dict[str, Any] = {"prediction": [classes[i] for i in probabilities.argmax(axis=1)]}
        added |= {f"p_{name}": probabilities[:, i] for i, name in enumerate(self.values)}
        new = pd.DataFrame(added, index=frame.index).add_prefix(free_prefix(frame, added))
        predicted = pd.concat([frame, new], axis=1)
        predicted.attrs["synthcore"] = facts | {"empty_texts": texts.count(""), "usage": usage}
        return predicted
