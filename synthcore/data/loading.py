"""From a table to a dataset: finding its columns, and sorting its rows."""

from collections import Counter
from collections.abc import Hashable, Sequence

from attrs import evolve
from pandas.api.types import is_list_like

from synthcore.contracts import DataError, Rows, suggest
from synthcore.data.cells import as_json, column_texts
from synthcore.data.columns import (
    find_labels,
    find_text,
    named_column,
    other_prose,
)
from synthcore.data.dataset import Dataset, SyntheticRow, take_rows
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.label_columns import Targets, read_targets
from synthcore.data.labels import label_key
from synthcore.data.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS
from synthcore.data.lineage import (
    CONFIRMED,
    RANDOM,
    REAL,
    Lineage,
    cells_of,
    find_lineage,
    is_model_labelled,
    suggestion_reasons,
)
from synthcore.data.parents import ParentClaims, find_parents, stated_sources
from synthcore.data.times import read_times
from synthcore.recipe.settings import Data

TEXT_JOINER = "\n"


def read_texts(table: Table, *columns: Hashable) -> list[str]:
    """Each row's text: its cells in these columns, a line each, leaving out the empty ones.

    Raises for a text past the limit, and for a cell that is a list or an object.
    """
    for column in columns if table.typed else ():
        for position, cell in enumerate(table.frame[column].tolist(), table.start):
            if not isinstance(cell, str) and is_list_like(cell):
                raise DataError(
                    f"Row {position + 1} of {table.name} has {as_json(cell):.60} in "
                    f"{str(column)!r}, which is not a text. Name another column with --text, or a "
                    f"field within it, as in --text {column}.FIELD."
                )
    parts = zip(*(column_texts(table.frame, column) for column in columns), strict=True)
    texts = [TEXT_JOINER.join(filter(None, own)) for own in parts]
    for position, text in enumerate(texts, table.start):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise DataError(
                f"Row {position + 1} of {table.name} has a text of {len(text):,} characters; "
                f"the limit is {MAX_TEXT_CHARACTERS:,}. Shorten or remove it."
            )
    return texts


def load_dataset(source: Source, options: Data) -> Dataset:
    """Read the main input of a job."""
    return label_table(read_table(source, options), options)


def unused_mappings(options: Data, *datasets: Dataset | None) -> list[str]:
    """A note for each mapped label that no row has, which may be a slip."""
    if not options.label_map:
        return []
    cells: set[str] = set()
    for one in filter(None, datasets):
        as_written = evolve(options, label_map={}, missing=())
        cells.update(
            read_targets(one.table, one.label_columns, as_written, one.tagged or None).values
        )
        if len(one.label_columns) == 1:
            cells.update(column_texts(one.table.frame, one.label_column))
    keys = set(map(label_key, cells))
    return [
        f"--map names {old!r}, which no row has. {suggest(old, filter(None, cells))}"
        for old in options.label_map
        if label_key(old) not in keys
    ]


def label_table(
    table: Table, options: Data, *, tagged: bool | None = None, classes: Sequence[str] = ()
) -> Dataset:
    """Find the columns, and sort the rows into real, supplied and skipped.

    To read a table for a model or a data set that exists, pass its `tagged` and its `classes`.
    """
    frame = table.frame
    text_columns, label_columns, lineage, notes = _choose_columns(table, options)
    texts = read_texts(table, *text_columns)
    if tagged is None and options.tags:
        tagged = True
    targets = read_targets(table, label_columns, options, tagged, classes)
    picked_for = suggestion_reasons(frame)
    reasons = _skip_reasons(table, texts, targets, picked_for)
    usable = [i for i, reason in enumerate(reasons) if reason is None]
    skipped = dict(Counter(filter(None, reasons)))
    present = {name for i in usable for name in targets.classes_of(i)}
    if not present:
        counted = ", ".join(f"{count:,} with {reason}" for reason, count in skipped.items())
        raise DataError(
            f"{table.name} has no usable rows in {text_columns[0]!r} and {label_columns[0]!r}: "
            f"{counted or 'none has a tag'}."
        )
    _check_class_count(present, len(usable), label_columns[0], targets.tagged or bool(classes))

    origins = lineage.origins(frame) if lineage else [REAL] * len(frame)
    checked = {o for o in set(origins) if options.confirmed and is_model_labelled(o)} | {CONFIRMED}
    real = [i for i in usable if origins[i] == REAL or origins[i] in checked]
    made = sorted(set(usable) - set(real))
    supplied: list[SyntheticRow] = []
    if lineage and made:
        claims = ParentClaims.read(frame, lineage).take(made)
        own = [texts[i] for i in made]
        parents, doubts = find_parents(
            claims, own, {i: texts[i] for i in real}, len(frame), moved=False
        )
        notes += doubts
        supplied = [
            SyntheticRow(
                texts[i], targets.labels[i] or "", origins[i], parent, i, claims.fingerprint(n)
            )
            for n, (i, parent) in enumerate(zip(made, parents, strict=True))
        ]
    sources = stated_sources(frame, texts) if lineage is None or not made else {}
    if lineage:
        notes.append(_lineage_note(table, lineage, [origins[i] for i in made]))
    times = _times(table, real, options, notes)
    labels = tuple(label or "" for label in targets.labels)
    extras = {name: _cells(table, name) for name in options.extras}
    groups = _cells(table, options.group) if options.group else ("",) * len(frame)
    return Dataset(
        table=table,
        text_column=max(text_columns, key=lambda c: sum(map(len, column_texts(frame[:1_000], c)))),
        text_columns=text_columns,
        label_column=label_columns[0],
        rows=take_rows(Rows(tuple(texts), labels, extras, tagged=targets.tagged), real),
        ids=tuple(real),
        groups=tuple(label_key(groups[i]) if groups[i] else "" for i in real),
        values={name: value for name, value in targets.values.items() if name in present},
        supplied=tuple(supplied),
        lineage=lineage,
        skipped=skipped,
        merged=targets.merged,
        times=times,
        chosen=frozenset(
            i for i in real if origins[i] != REAL or label_key(picked_for[i]) not in ("", RANDOM)
        ),
        tagged=targets.tagged,
        tag_format=targets.format,
        sources=sources,
        notes=(*notes, *targets.notes),
    )


def _cells(table: Table, name: str) -> tuple[str, ...]:
    return tuple(column_texts(table.frame, named_column(table, name)))


def _choose_columns(
    table: Table, options: Data
) -> tuple[tuple[Hashable, ...], tuple[Hashable, ...], Lineage | None, list[str]]:
    """The text columns, the label columns, the lineage, and notes on the choice."""

    def named(*names: str | None) -> tuple[Hashable, ...]:
        return tuple(dict.fromkeys(named_column(table, name) for name in names if name))

    if options.label and options.tags:
        raise DataError("Both --label and --tags name the labels. Give one of them.")
    texts, labels = named(*options.text_columns), named(options.label, *options.tags)
    if both := [column for column in texts if column in labels]:
        raise DataError(f"{both[0]!r} cannot be both the text and the label. Name another column.")
    taken = [*texts, *labels, *named(options.group, options.time)]
    try:
        taken += named(*options.extras)
    except DataError as error:
        raise DataError(
            f"{error} The recipe's data.extras asks for it. In a copy of the recipe (`synthcore "
            "recipes NAME` prints one), name your column, or delete it and the arm that uses it."
        ) from None
    lineage = None
    if options.origin != "":
        lineage = find_lineage(table.frame, [*texts, *labels], *named(options.origin))
    marks = lineage.columns(table.frame) if lineage else []
    texts = texts or (find_text(table, [*taken, *marks]),)
    try:
        labels = labels or find_labels(table, [*taken, *marks, *texts])
    except DataError:
        if not lineage or options.origin or len(marks) > 1:
            raise
        # With no other label, the task is to tell people's texts from a model's.
        labels, lineage = find_labels(table, [*taken, *texts]), None
        if labels != tuple(marks):
            raise
    notes = []
    if not options.text and (others := other_prose(table, [*taken, *marks, *texts, *labels])):
        notes.append(
            f"Only {str(texts[0])!r} is read as the text. To add {str(others[0])!r}, name both: "
            f"--text '{others[0]}' --text '{texts[0]}'."
        )
    return texts, labels, lineage, notes


def _skip_reasons(
    table: Table, texts: Sequence[str], targets: Targets, picked_for: Sequence[str]
) -> list[str | None]:
    """Why each row cannot be used, or None. A suggested row that was left empty is no negative."""
    written = cells_of(table.frame, targets.format.columns[0] if targets.format else None)

    def reason(i: int) -> str | None:
        if not texts[i]:
            return "empty text"
        if i in targets.mapped_out:
            return "label mapped to nothing"
        waiting = targets.labels[i] == "" and picked_for[i] and not written[i]
        return "missing label" if targets.labels[i] is None or waiting else None

    return list(map(reason, range(len(texts))))


def _lineage_note(table: Table, lineage: Lineage, origins: Sequence[str]) -> str:
    columns = ", ".join(repr(str(column)) for column in lineage.columns(table.frame))
    counted = ", ".join(f"{name} {count:,}" for name, count in Counter(origins).most_common(8))
    note = f"Read {columns} as where each row came from ({counted or 'all are real'})."
    if origins and lineage.check not in table.frame.columns:
        note += " If every row is real, add --set data.origin= (with no value)."
    return note


def _times(table: Table, real: Sequence[int], options: Data, notes: list[str]) -> tuple[float, ...]:
    """The real rows' times. An undated row counts as the earliest, so that it is not scored on."""
    if not options.time or not real:
        return ()
    times = read_times(table, named_column(table, options.time), real, options)
    earliest = min(time for time in times if time is not None)
    if undated := times.count(None):
        notes.append(f"{undated:,} row(s) have no time, and count as the earliest.")
    return tuple(earliest if time is None else time for time in times)


def _check_class_count(classes: set[str], rows: int, column: Hashable, known: bool) -> None:
    """Refuse a column of ids or of prose, unless it is `known` to hold classes."""
    if len(classes) > MAX_CLASSES or (not known and len(classes) > max(50, 0.75 * rows)):
        raise DataError(
            f"The label column {column!r} has {len(classes):,} different values in {rows:,} rows, "
            f"too many to be classes (the limit is {MAX_CLASSES:,}, and some must repeat). "
            "Name another column with --label, or join values with --map."
        )


def require_classes(dataset: Dataset) -> None:
    """Raise unless the real rows have something to tell apart."""
    name, labels = dataset.table.name, set(dataset.rows.labels)
    if not labels:
        raise DataError(
            f"{name} has no real rows left to learn from."
            + " Give the real rows as DATA, and this file as --synthetic." * bool(dataset.supplied)
        )
    if len(dataset.classes) < 2:
        raise DataError(
            f"The label column {dataset.label_column!r} has a single class, "
            f"{dataset.classes[0]!r}; at least two are needed. Check --label."
        )
    if len(labels) < 2 and dataset.supplied:
        raise DataError(
            f"Every real row of {name} is labelled {labels.pop()!r}; the others are marked as "
            "synthetic. If that mark is what you want to predict, add --set data.origin= (with no "
            "value)."
        )
