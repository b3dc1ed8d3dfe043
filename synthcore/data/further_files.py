"""Reading a pool, a test file or a later labelled file beside the main one."""

from collections import Counter
from collections.abc import Hashable, Sequence

from attrs import evolve

from synthcore.contracts import DataError
from synthcore.data.columns import (
    find_labels,
    find_texts_like,
    find_texts_loosely,
    named_column,
    require_tag_columns,
    shared_name,
)
from synthcore.data.dataset import Dataset
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.labels import label_key
from synthcore.data.lineage import (
    cells_of,
    find_lineage,
    find_parent_text,
)
from synthcore.data.loading import label_table, read_texts
from synthcore.recipe.settings import Data
from synthcore.text import split_key


def load_pool(source: Source, first: Dataset) -> tuple[Table, list[str]]:
    """Read unlabelled rows, and each one's text."""
    usual = tuple(map(str, first.text_columns))
    table = read_table(source, Data(text=usual))
    return table, read_texts(table, *find_texts_loosely(table, usual))


def other_columns(options: Data) -> Data:
    """Options for a further file, which may be stored otherwise but has the same fields."""
    return Data(group=options.group, time=options.time, extras=options.extras)


def refuse_rewrites(table: Table, first: Dataset, options: Data) -> None:
    """Raise if a further file, given as real rows, names the first one's rows as their parents."""
    frame = table.frame
    if options.origin == "" or find_lineage(frame):
        return
    column = find_parent_text(frame)
    column = (
        named_column(table, "parent") if column is None and shared_name(table, "parent") else column
    )
    if column is None or shared_name(first.table, str(column)):
        return
    known = {*map(split_key, first.rows.texts), *map(str, range(len(first.table.frame) + 1))}
    cells = Counter(cells_of(frame, column))
    named = sum(
        n for cell, n in cells.items() if label_key(cell) in known or split_key(cell) in known
    )
    if len(cells) > 2 and 2 * named > len(frame):
        raise DataError(
            f"The column {str(column)!r} of {table.name} names rows of {first.table.name}, so its "
            "rows seem to be made from those. Give each such file its own --synthetic. If they "
            "are real, add --set data.origin= (with no value)."
        )


def load_second(source: Source, first: Dataset, options: Data) -> Dataset:
    """Read a test file. It may be stored otherwise than the first, and have classes of its own.

    Classes that both have are spelt as in the first. Its times are not read.
    """
    table = read_table(source, first.resolved(other_columns(options)))
    refuse_rewrites(table, first, options)
    require_tag_columns(table, first.label_columns, first.classes * first.tagged)
    alike = list(table.frame.columns) == list(first.table.frame.columns)

    def own(columns: Sequence[Hashable], chosen: object) -> tuple[str, ...]:
        names = tuple(map(str, columns))
        return names if (alike and chosen) or all(shared_name(table, n) for n in names) else ()

    texts = own(first.text_columns, options.text)
    labels = own(first.label_columns, options.label or options.tags)
    group = own([named_column(first.table, options.group)], True) if options.group else ()
    if options.group and not group:
        raise DataError(
            f"{table.name} lacks the group column {options.group!r}, so its groups cannot be kept "
            "out of training. Give it that column, or leave out --group."
        )
    taken = [named_column(table, name) for name in (*texts, *labels, *group)]
    try:
        if not texts:
            usual = list(map(str, first.text_columns))
            texts = tuple(map(str, find_texts_like(table, usual, taken=taken)))
            taken += [named_column(table, name) for name in texts]
        labels = labels or tuple(map(str, find_labels(table, taken, strict=True)))
    except DataError as error:
        cause, wanted = (
            str(error).rpartition(". ")[0],
            first.label_columns if texts else first.text_columns,
        )
        raise DataError(
            f"{cause}. Call it {' and '.join(repr(str(c)) for c in wanted)}, as the main file does."
        ) from error
    resolved = evolve(
        options,
        text=texts,
        label=None,
        tags=labels,
        group=next(iter(group), None),
        origin=options.origin and shared_name(table, options.origin),
        time=None,
        extras=(),
    )
    return label_table(table, resolved, tagged=first.tagged, classes=first.classes)
