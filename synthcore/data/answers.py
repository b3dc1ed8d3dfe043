"""Joining newly labelled rows to the earlier labels."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import Any, TypeAlias

import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import DataError
from synthcore.data.cells import cell_text
from synthcore.data.columns import (
    find_labels,
    find_labels_like,
    find_texts_loosely,
    named_column,
    shared_name,
)
from synthcore.data.dataset import OUTDATED, Dataset
from synthcore.data.further_files import other_columns, refuse_rewrites
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.label_columns import read_targets, written_for
from synthcore.data.labels import label_key
from synthcore.data.lineage import (
    CONFIRMED,
    PREFIX,
    REAL,
    RECHECKED,
    SUGGESTION_COLUMNS,
    cells_of,
    find_lineage,
    find_suggestions,
    is_from_sheet,
)
from synthcore.data.loading import label_table, load_dataset, read_texts
from synthcore.data.names import LABEL_NAMES, name_rank
from synthcore.data.tags import NO_TAG
from synthcore.recipe.settings import Data
from synthcore.text import exact_key

Sources: TypeAlias = Source | Sequence[Source]
Row: TypeAlias = dict[Hashable, Any]

_ORIGIN = PREFIX + "merged_origin"
_SUGGESTED, _REASON = (PREFIX + name for name in SUGGESTION_COLUMNS)


def as_list(sources: Sources | None) -> list[Source]:
    """None, one or several sources as a list."""
    if isinstance(sources, list | tuple):
        return list(sources)
    return [] if sources is None else [sources]  # type: ignore[list-item]


def load_labelled(sources: Sources, options: Data) -> Dataset:
    """Read one labelled table, or several as one, in the columns of the first.

    A later table's label for a text replaces the earlier row's. That row keeps its place and its
    `reason`, so a fair row stays fair when it is corrected. Rows without an answer are left out.
    """
    if not (given := as_list(sources)):
        raise DataError("Name at least one file of labelled rows.")
    first = load_dataset(given[0], options)
    if len(given) == 1:
        return first
    merger = _Merger(first, options)
    for source in given[1:]:
        merger.add(read_table(source, first.resolved(other_columns(options))))
    return merger.dataset()


def is_partly_labelled(table: Table, options: Data, classes: Collection[str]) -> bool:
    """Whether a pool has a label column that is filled in for only some rows.

    A column that is merely named like one, such as "category", must have one of any `classes`.
    """
    stated = shared_name(table, options.label or next(iter(options.tags), "label"))
    try:
        column = named_column(table, stated) if stated else find_labels(table, ())[0]
    except DataError:
        return False
    keys = set(map(label_key, cells_of(table.frame, column)))
    evident = (
        not (options.label or options.tags) and name_rank(str(column), LABEL_NAMES) is not None
    )
    expected = not classes or not keys.isdisjoint(map(label_key, classes))
    return bool(stated or (evident and expected)) and "" in keys and len(keys) > 1


@frozen
class Answers:
    """A table's texts, and each row's classes or tags; None where it has no answer."""

    text_columns: tuple[Hashable, ...]
    label_columns: tuple[Hashable, ...]
    texts: list[str]
    labels: list[list[str] | None]


def read_answers(table: Table, like: Dataset, options: Data) -> Answers:
    """Read a table whose columns may be named otherwise than those of the data set."""
    shared = find_labels_like(table, like.label_columns, like.classes * like.tagged)
    text_columns = find_texts_loosely(table, list(map(str, like.text_columns)), shared)
    columns = shared or find_labels(table, text_columns, strict=True)
    targets = read_targets(table, columns, options, like.tagged, like.classes)
    texts, written = read_texts(table, *text_columns), cells_of(table.frame, columns[0])
    # In a file of suggestions, an empty cell is no answer. Elsewhere it may mean "no tag".
    waiting = bool(find_suggestions(table.frame)) and len(columns) == 1
    labels = [
        None
        if label is None or not texts[i] or (waiting and not written[i])
        else targets.classes_of(i)
        for i, label in enumerate(targets.labels)
    ]
    return Answers(text_columns, columns, texts, labels)


class _Merger:
    def __init__(self, first: Dataset, options: Data) -> None:
        self._first, self._options, self._format = first, options, first.tag_format
        self._names, self._notes = [first.table.name], list(first.table.notes)
        origins = first.lineage.origins(first.table.frame) if first.lineage else None
        self._rows = _rows(first.table, origins)
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        supplied = [(row.id, row.text) for row in first.supplied]
        for place, text in [*zip(first.ids, first.rows.texts, strict=True), *supplied]:
            self._places[exact_key(text)].append(place)
        # Answers are written with a mark for no tag, beside which an empty cell is no answer.
        labelled = [*zip(first.ids, first.rows.labels, strict=True)]
        for place, label in [*labelled, *((row.id, row.label) for row in first.supplied)]:
            if not label:
                self._rows[place].update(self._label_cells([]))

    def add(self, table: Table) -> None:
        """Append the table's new rows, and let the others correct the earlier ones."""
        first, fates, added = self._first, Counter[str](), []
        read = read_answers(table, first, evolve(self._options, label_map={}))
        refuse_rewrites(table, read.texts, first, self._options)
        used, written = [*read.text_columns, *read.label_columns], table.frame
        origin, lineage = shared_name(table, self._options.origin), None
        if self._options.origin != "":
            lineage = find_lineage(table.frame, used, origin and named_column(table, origin))
        table = self._aligned(table, used)
        rows = _rows(table, lineage.origins(written) if lineage else None)
        for row, text, labels in zip(rows, read.texts, read.labels, strict=True):
            if labels is None:
                fates["without an answer"] += 1
                continue
            cells, real = self._label_cells(labels), row[_ORIGIN] in (REAL, CONFIRMED)
            if real and (places := self._places.get(exact_key(text))):
                for earlier in map(self._rows.__getitem__, places):
                    if earlier[_ORIGIN] not in (REAL, CONFIRMED):
                        earlier[_ORIGIN] = CONFIRMED
                    own = self._label_cells(self._restated(labels, row, earlier))
                    earlier.update(own | {RECHECKED: "yes"})
                fates["labelled again"] += 1
                continue
            if len(read.text_columns) == len(first.text_columns):
                cells |= dict(zip(first.text_columns, map(row.get, read.text_columns), strict=True))
            else:
                cells |= dict.fromkeys(first.text_columns) | {first.text_column: text}
            added.append((exact_key(text), len(self._rows)))
            self._rows.append({k: cell for k, cell in row.items() if k not in used} | cells)
            fates["added"] += 1
        group = self._options.group
        if added and group and named_column(first.table, group) not in table.frame.columns:
            raise DataError(
                f"{table.name} lacks the group column {group!r}, so its rows cannot be kept with "
                "their groups. Add it, empty where no group is known, or leave out --group."
            )
        for key, place in added:
            self._places[key].append(place)
        counted = ", ".join(f"{count:,} {fate}" for fate, count in fates.most_common())
        self._names.append(table.name)
        self._notes += [*table.notes, f"Rows of {table.name}: {counted}."]

    def dataset(self) -> Dataset:
        first, frame = self._first, pd.DataFrame(self._rows, dtype=object)
        marked = bool((frame[_ORIGIN] != REAL).any())
        options = evolve(first.resolved(self._options), origin=_ORIGIN if marked else "")
        if self._format and self._format.kind == "columns":
            options = evolve(options, tags=tuple(map(str, self._format.columns)))
        table = Table(frame, " + ".join(self._names), tuple(self._notes), first.table.typed)
        joined = label_table(table, options, tagged=first.tagged)
        before = dict(zip(first.ids, map(label_key, first.rows.labels), strict=True))
        now = {i: own for i, own in zip(joined.ids, joined.rows.labels, strict=True) if i in before}
        joined = evolve(
            joined, corrected={i: own for i, own in now.items() if label_key(own) != before[i]}
        )
        current = tuple(row for row in joined.supplied if not joined.is_outdated(row))
        if gone := len(joined.supplied) - len(current):
            return evolve(joined, supplied=current, skipped=joined.skipped | {OUTDATED: gone})
        return joined

    def _aligned(self, table: Table, used: Sequence[Hashable]) -> Table:
        """The table with its other columns spelt as the first table's are."""
        usual = {exact_key(str(column)): column for column in self._first.table.frame.columns}
        names = {
            column: usual[key]
            for column in table.frame.columns
            if column not in used and (key := exact_key(str(column))) in usual
            if usual[key] not in table.frame.columns
        }
        return evolve(table, frame=table.frame.rename(columns=names))

    def _restated(self, labels: list[str], answer: Row, earlier: Row) -> list[str]:
        """Labels for an earlier row. Only a suggested row has them as they are after --map."""
        label_map = self._options.label_map
        shown, wanted = (is_from_sheet(cell_text(row.get(_REASON))) for row in (answer, earlier))
        if shown == wanted:
            return labels
        mapping = written_for(label_map) if shown else label_map
        keyed = {label_key(old): new for old, new in mapping.items()}
        return [cell_text(keyed.get(label_key(name))) or name for name in labels]

    def _label_cells(self, labels: list[str]) -> Row:
        """The labels as the first table would have them."""
        first = self._first
        values = [first.values.get(name, name) if first.table.typed else name for name in labels]
        if self._format is None:
            return {first.label_column: values[0]}
        if self._format.kind in ("columns", "scores"):
            known = set(map(str, self._format.names))
            names = (*self._format.names, *(name for name in labels if name not in known))
            columns = names if self._format.kind == "columns" else self._format.columns
            self._format = evolve(self._format, names=names, columns=columns)
        cells = self._format.cells(values)
        return {column: NO_TAG if cell == "" else cell for column, cell in cells.items()}


def _rows(table: Table, origins: Sequence[str] | None) -> list[Row]:
    """The rows, with their origins, and with `suggested` and `reason` under common names."""
    names = dict(zip(find_suggestions(table.frame), (_SUGGESTED, _REASON), strict=False))
    frame = table.frame.rename(columns=names).astype(object)
    frame[_ORIGIN] = origins or REAL
    return frame.to_dict("records")
