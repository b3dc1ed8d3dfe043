"""A trained model as users hold it."""

import os
from collections import deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import DataError, Floats, Progress, no_progress
from synthcore.data.columns import find_text, named_column, shared_name
from synthcore.data.io.hub_datasets import unwrap_dataset
from synthcore.data.io.reading import Source, scan_table
from synthcore.data.io.tables import BATCH_ROWS, Scan, batched
from synthcore.data.io.writing import check_format_holds, table_writer
from synthcore.data.labels import Label
from synthcore.data.lineage import with_columns
from synthcore.data.loading import read_texts
from synthcore.llm import Runtime
from synthcore.model.blend import Blend
from synthcore.model.calibration import Calibration
from synthcore.model.decision import Rule
from synthcore.model.pipeline import Pipeline
from synthcore.model.prediction import Predictor
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session

Inputs: TypeAlias = Source | Iterable[str] | Iterable[Mapping[str, Any]]


@frozen(eq=False, repr=False)
class Model:
    """Text steps, a scorer, its calibration and a decision rule.

    `recipe` has the steps, with the language model and limits that they need, and the objective.
    `values` has each label in the user's own type.
    """

    recipe: Recipe
    pipeline: Pipeline | Blend
    calibration: Calibration
    rule: Rule
    values: dict[str, Label]
    text_column: str

    def __repr__(self) -> str:
        return f"<Model {self.pipeline.name} for {self.classes}>"

    @property
    def classes(self) -> list[Label]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.values.values())

    def predict_proba(
        self,
        data: Inputs,
        *,
        ray: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> Floats:
        """One row of calibrated probabilities for each of `predict`'s inputs."""
        return self._probabilities(self._read(data, reading)[1], ray, progress)[0]

    def predict(
        self,
        data: Inputs,
        *,
        ray: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> pd.DataFrame:
        """Every row of a table, a file or a list of texts, with `prediction` and `p_LABEL` added.

        `reading` takes `text`, `encoding`, `separator`, `header` and `sheet`. `ray` is the
        address of a cluster.
        """
        frame, texts, facts = self._read(data, reading)
        probabilities, usage = self._probabilities(texts, ray, progress)
        predicted = self._with_predictions(frame, probabilities)
        predicted.attrs["synthcore"] = facts | {"empty_texts": texts.count(""), "usage": usage}
        return predicted

    def predict_file(
        self,
        data: Source,
        output: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        ray: str | None = None,
        progress: Progress = no_progress,
        **reading: Any,
    ) -> dict[str, Any]:
        """Write what `predict` would return, a batch at a time, in a memory that does not grow.

        The output appears whole or not at all. Returns the number of rows, and notes on them.
        """
        write = table_writer(Path(output), overwrite, [data])
        with self._scan(data, reading, in_memory=False) as (scan, column):
            # A bad row is found now, and not after hours of work on the rows above it.
            empty = sum(read_texts(batch, column).count("") for batch in scan.batches(BATCH_ROWS))
            check_format_holds(scan.frames(BATCH_ROWS), Path(output))
            waiting: deque[pd.DataFrame] = deque()

            def texts() -> Iterator[list[str]]:
                for batch in scan.batches(BATCH_ROWS):
                    waiting.append(batch.frame)
                    yield read_texts(batch, column)

            with self._runtime(progress) as llm:
                found = self._stream(texts(), scan.rows, llm, ray, progress)
                with closing(found):
                    write(self._with_predictions(waiting.popleft(), own) for own in found)
        return _facts(scan, column) | {
            "rows": scan.rows,
            "empty_texts": empty,
            "usage": llm.usage(),
        }

    def _stream(
        self,
        batches: Iterable[Sequence[str]],
        rows: int,
        llm: Runtime,
        ray: str | None,
        progress: Progress,
    ) -> Generator[Floats]:
        """Each batch's probabilities, in order. Callers allow for batches being taken early."""
        session = Session(
            self.recipe.seed, llm, progress, self.recipe.data.descriptions, predicting=True
        )
        predictor = Predictor(self.recipe.steps, self.pipeline, self.calibration, session)
        with progress("Predicting", rows) as advance:
            for found in predictor.stream(batches, ray):
                advance(len(found))
                yield found

    def _runtime(self, progress: Progress) -> Runtime:
        return Runtime(self.recipe.llm, self.recipe.limits, progress=progress)

    def _probabilities(
        self, texts: list[str], ray: str | None, progress: Progress
    ) -> tuple[Floats, dict[str, Any]]:
        with self._runtime(progress) as llm:
            found = list(self._stream(batched(texts, BATCH_ROWS), len(texts), llm, ray, progress))
        return np.concatenate([np.empty((0, len(self.values))), *found]), llm.usage()

    def _with_predictions(self, frame: pd.DataFrame, probabilities: Floats) -> pd.DataFrame:
        decided = self.rule.decide(probabilities)
        if self.pipeline.target.tagged:
            labels = pd.Series(["|".join(compress(self.values, own)) for own in decided], dtype=str)
        else:
            # The labels get one type between them, whichever of them this batch has.
            labels = pd.Series(self.classes).take(decided.argmax(axis=1))
        added = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in self.values])
        added.insert(0, "prediction", labels.reset_index(drop=True))
        return with_columns(frame, added)

    def _read(
        self, data: Any, reading: dict[str, Any]
    ) -> tuple[pd.DataFrame, list[str], dict[str, Any]]:
        data = unwrap_dataset(data)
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
        with self._scan(data, reading, in_memory=True) as (scan, column):
            table = scan.whole()
        return table.frame, read_texts(table, column), _facts(scan, column)

    @contextmanager
    def _scan(
        self, data: Source, reading: dict[str, Any], *, in_memory: bool
    ) -> Iterator[tuple[Scan, Hashable]]:
        """The open table, and its text column."""
        options = evolve(self.recipe.data, **{k: v for k, v in reading.items() if v is not None})
        expected = evolve(options, text=options.text or self.text_column)
        with scan_table(data, expected, in_memory=in_memory) as scan:
            top = next(scan.batches(1))
            name = options.text or shared_name(top, self.text_column)
            yield scan, named_column(top, str(name)) if name else find_text(scan.sample())


def _facts(scan: Scan, column: Hashable) -> dict[str, Any]:
    return {"text_column": str(column), "notes": list(scan.notes)}
