"""`balance`."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from synthcore.api.prepare import prepare
from synthcore.api.startup import open_session, usage_notes
from synthcore.contracts import Progress, no_progress
from synthcore.data.columns import named_column
from synthcore.data.dataset import Dataset
from synthcore.data.io.reading import Source
from synthcore.data.limits import MIN_CLASS_SIZE
from synthcore.data.lineage import COLUMNS, REAL, Lineage, free_prefix, parent_check
from synthcore.data.loading import unused_mappings
from synthcore.data.profile import reading_notes
from synthcore.recipe.assembly import RecipeSource
from synthcore.recipe.recipe import Recipe
from synthcore.registry.options import name_of
from synthcore.report.results import shortfall_notes
from synthcore.synthesis.gate import Gate, filters_for
from synthcore.synthesis.provenance import kept_rows
from synthcore.synthesis.quotas import rows_wanted
from synthcore.synthesis.refilling import synthesize
from synthcore.synthesis.steps import prepare_sources


def balance(
    data: Source,
    recipe: RecipeSource = None,
    *,
    unlabelled: Source | None = None,
    progress: Progress = no_progress,
    settings: dict[str, Any] | None = None,
    **choices: Any,
) -> pd.DataFrame:
    """Every input row unchanged, then new rows for the smaller classes.

    The columns `origin`, `parent` and `parent_check` are added. `.attrs["synthcore"]` on the
    result counts what was wanted, kept, rejected and skipped.
    """
    planned, dataset = prepare("balance", data, recipe, choices, settings, unlabelled is not None)
    earlier = dataset.supplied
    with open_session(planned, dataset, progress, unlabelled) as (planned, session, llm):
        (generator,) = planned.generators or ()
        rows, sources = prepare_sources(planned.steps, dataset.rows, session)
        labels = [*dataset.rows.labels, *(row.label for row in earlier)]
        quota = {k: n for k, n in rows_wanted(planned.quota, labels).items() if k in rows.labels}
        gate = Gate(planned, rows, session, [row.text for row in earlier])
        filters = filters_for(generator, planned)
        synthesis = synthesize(
            generator, rows, quota, planned.quota, gate, filters, session.within(len(earlier))
        )
        usage = llm.usage()
    new = kept_rows(synthesis.frame)
    parents = [None if parent is None else sources[parent] for parent in new["parent"]]
    balanced = _appended(dataset, planned, new, parents)
    name, funnel, counts = name_of("generator", generator), synthesis.funnel(), Counter(labels)
    notes = reading_notes(dataset) + unused_mappings(planned.data, dataset)
    if tiny := [repr(label) for label in quota if counts[label] < MIN_CLASS_SIZE]:
        notes.append(
            f"{', '.join(tiny)} had under {MIN_CLASS_SIZE} rows to draw on. If that is a stray "
            "label, rename it with --map OLD=NEW, or leave it out with --map OLD=."
        )
    if len(rows) < len(dataset.rows):
        notes.append(f"Cleaning passed over {len(dataset.rows) - len(rows):,} row(s) as sources.")
    balanced.attrs["synthcore"] = {
        "text_column": str(dataset.text_column),
        "label_column": str(dataset.label_column),
        "generator": name,
        "classes": {label: counts[label] for label in dataset.classes},
        "skipped": dataset.skipped,
        "funnel": funnel,
        "usage": usage,
        "notes": notes + shortfall_notes(name, funnel) + usage_notes(usage),
    }
    return balanced


def _appended(
    dataset: Dataset, recipe: Recipe, new: pd.DataFrame, parents: list[int | None]
) -> pd.DataFrame:
    """`parents` are positions among the real rows."""
    frame, real = dataset.table.frame, dataset.rows
    lineage = dataset.lineage or Lineage.with_prefix(free_prefix(frame, COLUMNS))
    in_file = [None if parent is None else dataset.ids[parent] for parent in parents]
    added: dict[Hashable, list[Any]] = {
        dataset.text_column: new["text"].tolist(),
        dataset.label_column: _label_cells(dataset, new["label"].tolist(), parents, recipe),
        lineage.origin: new["origin"].tolist(),
        lineage.parent: in_file,
        lineage.check: [None if i is None else parent_check(real.texts[i]) for i in parents],
    }
    if recipe.data.group:
        group = named_column(dataset.table, recipe.data.group)
        cells = frame[group].tolist()
        added.setdefault(group, [None if i is None else cells[i] for i in in_file])
    columns: dict[Hashable, pd.Series[Any]] = {
        name: _extended(frame[name], added.get(name, [None] * len(new))) for name in frame.columns
    }
    blank = [None] * len(frame)
    origins = lineage.origins(frame) if dataset.lineage else [REAL] * len(frame)
    fillers: list[tuple[Hashable, Sequence[Any], str]] = [
        (lineage.origin, origins, "str"),
        (lineage.parent, blank, "Int64"),
        (lineage.check, blank, "str"),
    ]
    for name, filler, dtype in fillers:
        columns.setdefault(name, pd.Series([*filler, *added[name]], dtype=dtype))
    written = {str(value): value for value in dataset.values.values() if type(value) is int}
    if not dataset.table.typed and set(columns[dataset.label_column]) <= set(written):
        columns[dataset.label_column] = columns[dataset.label_column].map(written)
    if recipe.data.label_map:
        classes: list[Any] = [None] * len(frame) + [dataset.values[label] for label in new["label"]]
        for row in dataset.supplied:
            classes[row.id] = dataset.values[row.label]
        for position, label in zip(dataset.ids, real.labels, strict=True):
            classes[position] = dataset.values[label]
        name = f"{dataset.label_column}_mapped"
        columns[free_prefix(frame, [name]) + name] = pd.Series(classes, dtype=object)
    return pd.DataFrame(columns)


def _label_cells(
    dataset: Dataset, labels: list[str], parents: list[int | None], recipe: Recipe
) -> list[Any]:
    """Each class in its commonest spelling; under a mapping, as its parent has it."""
    column = dataset.table.frame[dataset.label_column].tolist()
    cells = [column[position] for position in dataset.ids]
    spellings = Counter(zip(dataset.rows.labels, cells, strict=True)).most_common()
    usual = dict(pair for pair, _ in reversed(spellings))
    return [
        cells[i]
        if recipe.data.label_map and i is not None and dataset.rows.labels[i] == label
        else usual[label]
        for label, i in zip(labels, parents, strict=True)
    ]


def _extended(column: "pd.Series[Any]", cells: list[Any]) -> "pd.Series[Any]":
    """The column with more cells, in its own type or that type's form that allows gaps."""
    joined = pd.Series(column.tolist() + cells, dtype=object)
    dtype: Any = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        fits = set(cells) - {None} <= set(dtype.categories)
        return joined.astype(dtype) if fits else joined
    if dtype.kind in "iub" and any(cell is None for cell in cells):
        dtype = column.convert_dtypes().dtype  # Floats would round long ids.
    with suppress(TypeError, ValueError):
        return joined.astype(dtype)
    return joined
