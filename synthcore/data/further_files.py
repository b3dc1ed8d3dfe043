"""Reading a pool, a test file or a later labelled file beside the main one."""

from collections.abc import Hashable, Sequence

from attrs import evolve

from synthcore.contracts import DataError
from synthcore.data.columns import (
    find_labels,
    find_labels_like,
    find_texts_like,
    find_texts_loosely,
    named_column,
    shared_name,
)
from synthcore.data.dataset import Dataset
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.lineage import find_lineage
from synthcore.data.loading import label_table, read_texts
from synthcore.data.parents import stated_sources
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


def refuse_rewrites(table: Table, texts: Sequence[str], first: Dataset, options: Data) -> None:
    """Raise if a further file, given as real rows, mostly names the first one's rows as parents."""
    if options.origin == "" or first.sources or find_lineage(table.frame):
        return
    sources = stated_sources(
        table.frame, texts, dict(zip(first.ids, first.rows.texts, strict=True))
    )
    known = set(map(split_key, first.rows.texts)) if sources else set()
    if 2 * sum(split_key(source) in known for source in sources.values()) > len(texts):
        raise DataError(
            f"The rows of {table.name} name those of {first.table.name} as their parents, so they "
            "seem to be made from them. Give each such file its own --synthetic. If they are real, "
            "add --set data.origin= (with no value)."
        )


def load_second(source: Source, first: Dataset, options: Data) -> Dataset:
    """Read a test file. It may be stored otherwise than the first, and have classes of its own.

    Classes that both have are spelt as in the first. Its times are not read.
    """
    table = read_table(source, first.resolved(other_columns(options)))
    by_name = find_labels_like(table, first.label_columns, first.classes * first.tagged)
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
        labels = labels or tuple(map(str, by_name or find_labels(table, taken, strict=True)))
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
    second = label_table(table, resolved, tagged=first.tagged, classes=first.classes)
    refuse_rewrites(table, read_texts(table, *second.text_columns), first, options)
    return second
