"""A trained model as users hold it."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import DataError, Floats, Progress, no_progress
from synthcore.data.columns import find_text_like, named_column
from synthcore.data.dataset import read_texts
from synthcore.data.labels import Label
from synthcore.data.lineage import with_columns
from synthcore.data.reading import Source, read_table
from synthcore.llm import Runtime
from synthcore.registry.recipe import Recipe
from synthcore.session import Session
from synthcore.synthesis.steps import apply_all_steps
from synthcore.training.objectives import apply_offsets
from synthcore.training.pipeline import Pipeline

Inputs: TypeAlias = Source | Iterable[str] | Iterable[Mapping[str, Any]]

_BATCH = 4_096


@frozen(eq=False, repr=False)
class Model:
    """Text steps, a fitted pipeline and decision offsets, with the labels in the user's own type.

    `recipe` has the steps, and the language model and limits that they need.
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

    def predict_proba(
        self, data: Inputs, *, progress: Progress = no_progress, **reading: Any
    ) -> Floats:
        """One row of probabilities for each of `predict`'s inputs."""
        return self._probabilities(self._read(data, reading)[1], progress)[0]

    def predict(
        self, data: Inputs, *, progress: Progress = no_progress, **reading: Any
    ) -> pd.DataFrame:
        """Every row of a table, a file or a list of texts, with `prediction` and `p_LABEL` added.

        `reading` takes `text`, `encoding`, `separator`, `header` and `sheet`.
        """
        frame, texts, facts = self._read(data, reading)
        (probabilities, usage), classes = self._probabilities(texts, progress), self.classes
        added: dict[str, Any] = {"prediction": [classes[i] for i in probabilities.argmax(axis=1)]}
        added |= {f"p_{name}": probabilities[:, i] for i, name in enumerate(self.values)}
        predicted = with_columns(frame, pd.DataFrame(added))
        predicted.attrs["synthcore"] = facts | {"empty_texts": texts.count(""), "usage": usage}
        return predicted

    def _read(
        self, data: Any, reading: dict[str, Any]
    ) -> tuple[pd.DataFrame, list[str], dict[str, Any]]:
        if isinstance(data, str) and not os.path.exists(data) and " " in data:  # noqa: PTH110
            raise DataError(f"There is no file {data[:80]!r}. If that is a text, put it in a list.")
        if not isinstance(data, pd.DataFrame | str | os.PathLike):
            data = pd.DataFrame(data if isinstance(data, pd.Series | Mapping) else list(data))
            if data.shape[1] <= 1:
                data = data.reindex(columns=data.columns.tolist() or [0]).set_axis(
                    [self.text_column], axis=1
                )
        if isinstance(data, pd.DataFrame) and data.empty:
            return data, [], {}
        options = evolve(self.recipe.data, **{k: v for k, v in reading.items() if v is not None})
        table = read_table(data, evolve(options, text=options.text or self.text_column))
        column = (
            named_column(table, str(options.text))
            if options.text is not None
            else find_text_like(table, self.text_column)
        )
        return (
            table.frame,
            read_texts(table, column),
            {"text_column": str(column), "notes": list(table.notes)},
        )

    def _probabilities(self, texts: list[str], progress: Progress) -> tuple[Floats, dict[str, Any]]:
        recipe = self.recipe
        probabilities = np.empty((len(texts), len(self.values)))
        with (
            Runtime(recipe.llm, recipe.limits, progress=progress) as llm,
            progress("Predicting", len(texts)) as advance,
        ):
            session = Session(recipe.seed, llm, progress, recipe.data.descriptions)
            for start in range(0, len(texts), _BATCH):
                batch = apply_all_steps(recipe.steps, texts[start : start + _BATCH], session)
                found = self.pipeline.probabilities(self.pipeline.inputs(batch, session), session)
                probabilities[start : start + _BATCH] = apply_offsets(found, self.offsets)
                advance(len(batch))
        return probabilities, llm.usage()
