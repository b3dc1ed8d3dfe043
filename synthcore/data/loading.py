"""From a table to a dataset: finding its columns, and sorting its rows."""

from collections import Counter
from collections.abc import Hashable

from attrs import evolve
from pandas.api.types import is_list_like

from synthcore.contracts import DataError, Rows, suggest
from synthcore.data.cells import column_texts
from synthcore.data.columns import find_label, find_text, named_column, shared_name
from synthcore.data.dataset import Dataset, SyntheticRow, take_rows
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.labels import Labelling, label_key, read_labels
from synthcore.data.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS
from synthcore.data.lineage import REAL, Lineage, find_lineage
from synthcore.recipe.settings import Data


def read_texts(table: Table, column: Hashable) -> list[str]:
    """A column's texts, refusing any past the limit."""
    texts = column_texts(table.frame, column)
    for position, text in enumerate(texts, table.start):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise DataError(
                f"Row {position + 1} of {table.name} has a text of {len(text):,} characters; "
                f"the limit is {MAX_TEXT_CHARACTERS:,}. Shorten or remove it."
            )
    return texts


def load_second(source: Source, first: Dataset, options: Data) -> Dataset:
    """Read a test file. How the first was stored says nothing about it."""
    table = read_table(source, Data(text=str(first.text_column), label=str(first.label_column)))
    alike = list(table.frame.columns) == list(first.table.frame.columns)

    def own(column: Hashable, chosen: str | None) -> str | None:
        return str(column) if alike and chosen else shared_name(table, str(column))

    text, label = own(first.text_column, options.text), own(first.label_column, options.label)
    group = None
    if options.group and not (
        group := own(named_column(first.table, options.group), options.group)
    ):
        raise DataError(
            f"{table.name} lacks the group column {options.group!r}, so its groups cannot be kept "
            "out of training. Give it that column, or leave out --group."
        )
    if label is None:
        taken = [named_column(table, name) for name in (text, group) if name]
        try:
            label = str(
                find_label(
                    table, [*taken, find_text(table, taken)] if text is None else taken, strict=True
                )
            )
        except DataError as error:
            cause = str(error).rpartition(". ")[0]
            raise DataError(
                f"{cause}. Call it {str(first.label_column)!r}, as the main file does."
            ) from error
    return label_table(table, evolve(options, text=text, label=label, group=group, extras=()))


def load_dataset(source: Source, options: Data) -> Dataset:
    """Read the main input of a job."""
    return label_table(read_table(source, options), options)


def unused_mappings(options: Data, *datasets: Dataset | None) -> list[str]:
    """A note for each mapped label that no row has, which may be a slip."""
    if not options.label_map:
        return []
    cells = {c for one in datasets if one for c in column_texts(one.table.frame, one.label_column)}
    keys = set(map(label_key, cells))
    return [
        f"--map names {old!r}, which no row has. {suggest(old, filter(None, cells))}"
        for old in options.label_map
        if label_key(old) not in keys
    ]


def label_table(table: Table, options: Data) -> Dataset:
    """Find the columns, and sort the rows into real, supplied and skipped."""
    frame, lineage = table.frame, find_lineage(table.frame)
    text_column, label_column = _choose_columns(table, options, lineage)
    texts = read_texts(table, text_column)
    cells = frame[label_column].tolist()
    if table.typed and any(is_list_like(cell) for cell in cells):
        raise DataError(f"The label column {label_column!r} holds lists; each row needs one label.")
    labelling = read_labels(cells, options.label_map, table.typed)
    origins = lineage.origins(frame) if lineage else [REAL] * len(frame)
    reasons = [_skip_reason(i, text, labelling) for i, text in enumerate(texts)]
    usable = [i for i, reason in enumerate(reasons) if reason is None]
    skipped = dict(Counter(filter(None, reasons)))
    if not usable:
        counted = ", ".join(f"{count:,} with {reason}" for reason, count in skipped.items())
        raise DataError(
            f"{table.name} has no usable rows in {text_column!r} and {label_column!r}: {counted}."
        )
    present = {labelling.names[i] for i in usable}
    _check_class_count(len(present), len(usable), label_column)
    real = [i for i in usable if origins[i] == REAL]
    real_ids = set(real)
    parents = (
        [p if p in real_ids else None for p in lineage.parents(frame, texts)] if lineage else []
    )
    extras = {name: _cells(table, name) for name in options.extras}
    groups = _cells(table, options.group) if options.group else ("",) * len(frame)
    return Dataset(
        table=table,
        text_column=text_column,
        label_column=label_column,
        rows=take_rows(Rows(tuple(texts), tuple(labelling.names), extras), real),
        ids=tuple(real),
        groups=tuple(label_key(groups[i]) if groups[i] else "" for i in real),
        values={name: value for name, value in labelling.values.items() if name in present},
        supplied=tuple(
            SyntheticRow(texts[i], labelling.names[i], origins[i], parents[i], i)
            for i in usable
            if origins[i] != REAL
        ),
        lineage=lineage,
        skipped=skipped,
        merged=labelling.merged,
    )


def _cells(table: Table, name: str) -> tuple[str, ...]:
    return tuple(column_texts(table.frame, named_column(table, name)))


def _choose_columns(
    table: Table, options: Data, lineage: Lineage | None
) -> tuple[Hashable, Hashable]:
    taken = [named_column(table, name) for name in (options.label, options.group) if name]
    try:
        taken += [named_column(table, name) for name in options.extras]
    except DataError as error:
        raise DataError(
            f"{error} The recipe's data.extras asks for it. In a copy of the recipe (`synthcore "
            "recipes NAME` prints one), name your column, or delete it and the arm that uses it."
        ) from None
    if lineage:
        taken += [lineage.origin, lineage.parent, lineage.check]
    text = named_column(table, options.text) if options.text else find_text(table, taken)
    label = (
        named_column(table, options.label) if options.label else find_label(table, [*taken, text])
    )
    if text == label:
        raise DataError(f"{text!r} cannot be both the text and the label. Name another column.")
    return text, label


def _skip_reason(position: int, text: str, labelling: Labelling) -> str | None:
    if not text:
        return "empty text"
    if position in labelling.mapped_out:
        return "label mapped to nothing"
    return None if labelling.names[position] else "missing label"


def _check_class_count(classes: int, rows: int, column: Hashable) -> None:
    if classes > MAX_CLASSES or (classes > 50 and classes > rows / 2):
        raise DataError(
            f"The label column {column!r} has {classes:,} different values in {rows:,} rows, too "
            f"many to be classes (the limit is {MAX_CLASSES:,}, with a few rows each). "
            "Name another column with --label, or join values with --map."
        )


def require_classes(dataset: Dataset) -> None:
    """Raise unless there is something to tell apart."""
    if not dataset.rows:
        raise DataError(f"{dataset.table.name} has no real rows left to learn from.")
    if len(dataset.classes) < 2:
        raise DataError(
            f"The label column {dataset.label_column!r} has a single class, "
            f"{dataset.classes[0]!r}; at least two are needed. Check --label."
        )
