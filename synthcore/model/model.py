"""A trained model as users hold it."""

import os
from collections import deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import compress
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import define, evolve, field, frozen

from synthcore.contracts import DataError, Floats, Progress, RecipeError, no_progress, suggest
from synthcore.data.columns import find_texts_like, shared_name
from synthcore.data.io.hub_datasets import unwrap_dataset
from synthcore.data.io.reading import Source, scan_table
from synthcore.data.io.tables import BATCH_ROWS, Scan, batched
from synthcore.data.io.writing import check_format_holds, table_writer
from synthcore.data.labels import Label, find_class
from synthcore.data.lineage import with_columns
from synthcore.data.loading import read_texts
from synthcore.llm import Runtime
from synthcore.model.blend import Blend
from synthcore.model.calibration import Calibration
from synthcore.model.decision import ClassRule, Rule
from synthcore.model.pipeline import Pipeline
from synthcore.model.prediction import Predicted, Predictor
from synthcore.model.training import TrainingRecord
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Data
from synthcore.session import Session

Inputs: TypeAlias = Source | Iterable[str] | Iterable[Mapping[str, Any]]
Thresholds: TypeAlias = Mapping[Any, float]

READING = ("text", "encoding", "separator", "header", "sheet", "format")
"""The options of `Data` that bear on reading texts."""
UNCALIBRATED = (
    "This model was saved by synthcore 0.1, so its probabilities are not calibrated: those of "
    "rare classes run high. Repeat its run to get calibrated ones."
)
_ROWS_NAMED = 5


@frozen(eq=False, repr=False)
class Model:
    """Text steps, a scorer, its calibration and a decision rule.

    `recipe` has the steps, with the language model and limits that they need, the objective, and
    how labels were read. `values` has each label in the user's own type.
    """

    recipe: Recipe
    pipeline: Pipeline | Blend
    calibration: Calibration
    rule: Rule
    values: dict[str, Label]
    text_columns: tuple[str, ...]
    training: TrainingRecord | None
    """None for a model that was first saved in format 1."""

    def __repr__(self) -> str:
        return f"<Model {self.pipeline.name} for {self.classes}>"

    @property
    def classes(self) -> list[Label]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.values.values())

    @property
    def tagged(self) -> bool:
        """Whether a text gets any number of tags, and not one class."""
        return self.pipeline.target.tagged

    @property
    def calibrated(self) -> bool:
        """Whether its probabilities are. Those of a format 1 model are not."""
        return self.training is not None

    @property
    def shares(self) -> Floats:
        """Each class's share of the training rows. A format 1 model does not know, and has NaN."""
        return self.training.shares if self.training else np.full(len(self.values), np.nan)

    @property
    def thresholds(self) -> dict[Label, float]:
        """The probability from which each class is predicted, where that alone decides."""
        cuts = {label: self.rule.threshold(code) for code, label in enumerate(self.classes)}
        return {label: cut for label, cut in cuts.items() if cut is not None}

    def with_thresholds(self, thresholds: Thresholds | None) -> "Model":
        """This model, predicting each of these classes exactly when its probability is so high.

        Raises for an unknown class, and for a threshold outside 0 to 1.
        """
        if not thresholds:
            return self
        rule, names = self.rule, list(self.values)
        if len(names) == 2 and isinstance(rule, ClassRule):
            # One class's threshold is also the other's.
            if len(thresholds) > 1:
                raise RecipeError("With two classes, one threshold settles both. Give only one.")
            rule = evolve(rule, thresholds={})
        for label, cut in thresholds.items():
            name = find_class(str(label), names, "The threshold")
            if not (isinstance(cut, Real) and 0 <= cut <= 1):
                raise RecipeError(
                    f"The threshold of {name!r} is {cut!r}. Give a probability from 0 to 1."
                )
            rule = rule.with_threshold(names.index(name), float(cut))
        training = evolve(self.training, expected=None) if self.training else None
        return evolve(self, rule=rule, training=training)

    def predict_proba(
        self,
        data: Inputs,
        *,
        ray: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> Floats:
        """One row of calibrated probabilities for each of `predict`'s inputs; NaN if it is empty.

        The largest need not be the prediction, which comes from the decision rule.
        """
        return self.predict_texts(self._read(data, reading)[1], ray, progress)[0].probabilities

    def predict(
        self,
        data: Inputs,
        *,
        thresholds: Thresholds | None = None,
        explain: bool = False,
        ray: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> pd.DataFrame:
        """Every row of a table, a file or a list of texts, with `prediction` and `p_LABEL` added.

        `thresholds` are as for `with_thresholds`. `explain` adds `explanation`, the words that
        most drove each prediction. `reading` takes `text`, `encoding`, `separator`, `header`,
        `sheet` and `format`. `ray` is the address of a cluster. The result's
        `attrs["synthcore"]` has counts and notes.
        """
        model = self.with_thresholds(thresholds)
        frame, texts, facts = self._read(data, reading)
        found, usage = model.predict_texts(texts, ray, progress, explain)
        predicted, tally = self._with_predictions(frame, found, explain), _Tally()
        tally.add(found)
        predicted.attrs["synthcore"] = tally.facts(self, facts, usage)
        return predicted

    def predict_file(
        self,
        data: Source,
        output: str | os.PathLike[str],
        *,
        thresholds: Thresholds | None = None,
        explain: bool = False,
        overwrite: bool = False,
        ray: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> dict[str, Any]:
        """Write what `predict` would return, a batch at a time, in a memory that does not grow.

        The output appears whole or not at all. Returns counts of the rows, and notes on them.
        """
        model, tally = self.with_thresholds(thresholds), _Tally()
        write = table_writer(Path(output), overwrite, [data])
        with self.scan(data, self._options(reading), in_memory=False) as (scan, columns):
            # A bad row is found now, and not after hours of work on the rows above it.
            for batch in scan.batches(BATCH_ROWS):
                read_texts(batch, *columns)
            check_format_holds(scan.frames(BATCH_ROWS), Path(output))
            waiting: deque[pd.DataFrame] = deque()

            def texts() -> Iterator[list[str]]:
                for batch in scan.batches(BATCH_ROWS):
                    waiting.append(batch.frame)
                    yield read_texts(batch, *columns)

            def finished(found: Predicted) -> pd.DataFrame:
                tally.add(found)
                return self._with_predictions(waiting.popleft(), found, explain)

            with self._runtime(progress) as llm:
                stream = model._stream(texts(), scan.rows, llm, ray, progress, explain)
                with closing(stream):
                    write(map(finished, stream))
        return tally.facts(self, _facts(scan, columns), llm.usage())

    def predict_texts(
        self,
        texts: Sequence[str],
        ray: str | None = None,
        progress: Progress = no_progress,
        explain: bool = False,
    ) -> tuple[Predicted, dict[str, Any]]:
        """The predictions for texts that have been read already, and the language model's usage."""
        batches = batched(texts, BATCH_ROWS) if texts else iter([[]])
        with self._runtime(progress) as llm:
            found = list(self._stream(batches, len(texts), llm, ray, progress, explain))
        return Predicted.joined(found), llm.usage()

    @contextmanager
    def scan(
        self, data: Source, options: Data, *, in_memory: bool
    ) -> Iterator[tuple[Scan, tuple[Hashable, ...]]]:
        """Open a table, and find its text columns. Raises if they are missing or in doubt."""
        expected = evolve(options, text=options.text or self.text_columns)
        with scan_table(data, expected, in_memory=in_memory) as scan:
            top, named = next(scan.batches(1)), options.text_columns
            settled = named or all(shared_name(top, name) for name in self.text_columns)
            yield scan, find_texts_like(top if settled else scan.sample(), self.text_columns, named)

    def _stream(
        self,
        batches: Iterable[Sequence[str]],
        rows: int,
        llm: Runtime,
        ray: str | None,
        progress: Progress,
        explain: bool,
    ) -> Generator[Predicted]:
        """Each batch's predictions, in order. Callers allow for batches being taken early."""
        recipe, training = self.recipe, self.training
        predictor = Predictor(
            recipe.steps,
            self.pipeline,
            self.calibration,
            self.rule,
            training.vocabulary if training else None,
            self.shares,
            Session(recipe.seed, llm, progress, recipe.data.descriptions, predicting=True),
            explain,
        )
        with progress("Predicting and explaining" if explain else "Predicting", rows) as advance:
            for found in predictor.stream(batches, ray):
                advance(len(found.decided))
                yield found

    def _runtime(self, progress: Progress) -> Runtime:
        return Runtime(self.recipe.llm, self.recipe.limits, progress=progress)

    def _with_predictions(
        self, frame: pd.DataFrame, found: Predicted, explain: bool
    ) -> pd.DataFrame:
        labels: pd.Series[Any]
        if self.tagged:
            joined = ["|".join(compress(self.values, own)) for own in found.decided]
            labels = pd.Series(joined, dtype=str)
        else:
            # The labels get one type between them, whichever of them this batch has.
            labels = pd.Series(self.classes).take(found.decided.argmax(axis=1))
        if found.empty.any():
            labels = labels.astype(object).where(~found.empty, None)
        added = pd.DataFrame(found.probabilities, columns=[f"p_{name}" for name in self.values])
        added.insert(0, "prediction", labels.reset_index(drop=True))
        if explain:
            added.insert(1, "explanation", pd.Series(found.explanations, dtype=str))
        return with_columns(frame, added)

    def _options(self, reading: dict[str, Any]) -> Data:
        if unknown := [name for name in reading if name not in READING]:
            hint = suggest(unknown[0], [*READING, "thresholds", "explain"])
            raise RecipeError(f"Prediction has no option {unknown[0]!r}. {hint}")
        return evolve(self.recipe.data, **{k: v for k, v in reading.items() if v is not None})

    def _read(
        self, data: Any, reading: dict[str, Any]
    ) -> tuple[pd.DataFrame, list[str], dict[str, Any]]:
        data, options = unwrap_dataset(data), self._options(reading)
        if isinstance(data, str) and not os.path.exists(data) and " " in data:  # noqa: PTH110
            raise DataError(f"There is no file {data[:80]!r}. If that is a text, put it in a list.")
        if not isinstance(data, pd.DataFrame | str | os.PathLike):
            cells = data if isinstance(data, pd.Series | Mapping) else list(data)
            # pandas' own string type cannot hold half of an emoji, which JSON can.
            texts = isinstance(cells, list) and all(isinstance(cell, str) for cell in cells)
            data = pd.DataFrame(cells, dtype=object if texts else None)
            bare = data.shape[1] == 1 and data.columns[0] not in self.text_columns
            if bare or not data.shape[1]:
                # Bare texts are whole ones, however many columns the model was trained on.
                name = self.text_columns[0] if len(self.text_columns) == 1 else "text"
                data = data.reindex(columns=data.columns.tolist() or [0]).set_axis([name], axis=1)
                options = evolve(options, text=name)
        if isinstance(data, pd.DataFrame) and data.empty:
            return data, [], {"notes": []}
        with self.scan(data, options, in_memory=True) as (scan, columns):
            table = scan.whole()
        return table.frame, read_texts(table, *columns), _facts(scan, columns)


def _facts(scan: Scan, columns: Sequence[Hashable]) -> dict[str, Any]:
    return {"text_column": " + ".join(map(str, columns)), "notes": list(scan.notes)}


@define
class _Tally:
    """Counts over batches of predictions."""

    rows: int = 0
    empty: int = 0
    unfamiliar: int = 0
    unread: int = 0
    first_unfamiliar: list[int] = field(factory=list)

    def add(self, found: Predicted) -> None:
        rows = (self.rows + 1 + np.flatnonzero(found.unfamiliar)).tolist()
        self.first_unfamiliar = (self.first_unfamiliar + rows)[:_ROWS_NAMED]
        self.rows += len(found.empty)
        self.empty += int(found.empty.sum())
        self.unfamiliar += len(rows)
        self.unread += int(found.unread.sum())

    def facts(self, model: Model, read: dict[str, Any], usage: dict[str, Any]) -> dict[str, Any]:
        notes = [*read["notes"], *[UNCALIBRATED] * (not model.calibrated)]
        if self.empty:
            notes.append(f"{self.empty:,} row(s) have no text, and so no prediction.")
        if self.unfamiliar:
            usual = "only the tags that most rows have" if model.tagged else "the commonest class"
            fate = (
                f"The model cannot read them, so they get {usual}, and each class's usual share "
                "as its probability."
                if self.unread
                else "The model reads other languages, but its scores were not measured on them."
            )
            rows = ", ".join(map(str, self.first_unfamiliar))
            notes.append(
                f"{self.unfamiliar:,} text(s) are unfamiliar, in their script or nearly all their "
                f"words (row {rows}{', ...' * (self.unfamiliar > _ROWS_NAMED)}). {fate}"
            )
        counts = {"rows": self.rows, "empty_texts": self.empty, "unfamiliar_texts": self.unfamiliar}
        return read | counts | {"calibrated": model.calibrated, "notes": notes, "usage": usage}
