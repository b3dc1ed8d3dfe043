"""A file of any tool's synthetic rows, read beside the real rows that it is to be judged by."""

from collections import Counter
from collections.abc import Hashable
from pathlib import PurePath

import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import DataError, Draft
from synthcore.data.columns import (
    find_labels,
    find_labels_like,
    find_texts_loosely,
    named_column,
    other_prose,
    shared_columns,
    shared_name,
)
from synthcore.data.dataset import OUTDATED, Dataset, SyntheticRow
from synthcore.data.give_aways import GiveAway, remove_give_aways
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.label_columns import read_targets
from synthcore.data.labels import label_key
from synthcore.data.lineage import (
    CONFIRMED,
    REAL,
    SYNTHETIC,
    Lineage,
    cells_of,
    find_lineage,
    find_parent_text,
)
from synthcore.data.loading import read_texts
from synthcore.data.parents import ParentClaims, find_parents
from synthcore.data.tags import split_tags
from synthcore.recipe.settings import Data
from synthcore.text import exact_key

_SKIP_REASONS = {"empty": "empty text", "unknown-label": "label that no real row has"}


@frozen(eq=False)
class SyntheticFile:
    """A file's usable rows, with give-aways removed from their texts.

    A row's `id` is its position in the file, and its `parent` is an id of the real rows, or None.
    `notes` already tell of `give_aways` and `skipped`.
    """

    name: str
    rows: tuple[SyntheticRow, ...]
    notes: tuple[str, ...]
    give_aways: tuple[GiveAway, ...]
    skipped: dict[str, int]
    misplaced: bool = False
    """Whether most rows name positions in some other table than that of the real rows."""


@frozen(eq=False)
class SyntheticTable:
    """Every synthetic row of a table as it was written, usable or not."""

    table: Table
    rows: list[SyntheticRow]
    faults: list[str | None]
    """For each row, why it cannot be used."""
    claims: ParentClaims
    notes: list[str]

    @property
    def frame(self) -> pd.DataFrame:
        return self.table.frame.iloc[[row.id for row in self.rows]]

    def drafts(self, real: Dataset) -> list[Draft]:
        """The rows for the gate, with parents as positions in `real.rows`."""
        place: dict[int | None, int] = {own: i for i, own in enumerate(real.ids)}
        return [
            Draft(row.text, row.label, place.get(row.parent), fault)
            for row, fault in zip(self.rows, self.faults, strict=True)
        ]


def read_synthetic(source: Source, dataset: Dataset, options: Data) -> SyntheticFile:
    """Read a `--synthetic` file. Raises if none of its labels is one of the real rows'.

    Where the file's parents hold as a whole, a row whose own claim does not is skipped.
    """
    read = read_synthetic_table(source, dataset, options)
    texts, labels = [row.text for row in read.rows], [row.label for row in read.rows]
    texts, give_aways = remove_give_aways(texts, labels, dataset.rows)
    traced = 2 * sum(row.parent is not None for row in read.rows) > len(read.rows)
    rows, skipped = [], Counter[str]()
    for i, (row, text, fault) in enumerate(zip(read.rows, texts, read.faults, strict=True)):
        if fault or not text:
            skipped[_SKIP_REASONS[fault or "empty"]] += 1
        elif traced and row.parent is None and read.claims.made(i):
            skipped["its parent is missing, or another row is far more like it"] += 1
        elif dataset.is_outdated(row):
            skipped[OUTDATED] += 1
        else:
            rows.append(evolve(row, text=text))
    notes = [
        *read.notes,
        *(one.note for one in give_aways),
        *(f"Skipped {count:,} row(s): {reason}." for reason, count in skipped.items()),
    ]
    name = PurePath(read.table.name).name
    placed = sum(read.claims.made(i) and not row.claim for i, row in enumerate(read.rows))
    misplaced = not traced and 2 * placed > len(read.rows)
    return SyntheticFile(name, tuple(rows), tuple(notes), give_aways, dict(skipped), misplaced)


def read_synthetic_table(
    source: Source, real: Dataset, options: Data, text: str | None = None, parent: str | None = None
) -> SyntheticTable:
    """Read synthetic rows. Of a file that marks some rows as real, only the others are taken.

    `text` and `parent` name the columns of new texts and of their sources, where the user has.
    """
    if not real.rows:
        raise DataError(f"{real.table.name} has no real rows to compare with.")
    table = read_table(source, real.resolved(Data()))
    frame, notes = table.frame, list(table.notes)
    label_columns = find_labels_like(table, real.label_columns, real.classes * real.tagged)
    lineage = _lineage(table, real, label_columns, text, parent)
    taken = [*label_columns, *lineage.columns(frame)]
    usual = list(map(str, real.text_columns))
    text_columns = (named_column(table, text),) if text else find_texts_loosely(table, usual, taken)
    texts = read_texts(table, *text_columns)
    origins = lineage.origins(frame)
    made = [i for i, origin in enumerate(origins) if origin not in (REAL, CONFIRMED)]
    # The sources may stand under the usual name, with their rewrites beside them.
    are_sources = not (made or text) and len(text_columns) == 1 and _are_real(texts, real)
    if are_sources and len(beside := other_prose(table, [*taken, *text_columns])) == 1:
        lineage, taken = evolve(lineage, parent_text=text_columns[0]), [*taken, *text_columns]
        text_columns, texts = (beside[0],), read_texts(table, beside[0])
    if made and len(made) < len(frame):
        notes.append(f"Passed over the {len(frame) - len(made):,} real row(s) of {table.name}.")
    if not made:
        made, origins = list(range(len(frame))), [SYNTHETIC] * len(frame)
    if list(map(str, text_columns)) != usual:
        notes.append(f"Took the synthetic texts from {' and '.join(map(repr, text_columns))}.")

    labels = _labels(table, real, options, label_columns, [*taken, *text_columns])
    known = set(real.classes)
    fits = [
        label is not None and known.issuperset(split_tags(label) if real.tagged else [label])
        for label in labels
    ]
    if not any(fits[i] for i in made):
        raise DataError(
            f"No label in {table.name} (such as {labels[made[0]] or ''!r}) is one of the real "
            f"rows' ({', '.join(real.classes[:10])}). Rename them with --map OLD=NEW."
        )
    claims = ParentClaims.read(frame, lineage).take(made)
    sources = dict(zip(real.ids, real.rows.texts, strict=True))
    parents, doubts = find_parents(
        claims, [texts[i] for i in made], sources, len(real.table.frame), moved=True
    )
    return SyntheticTable(
        table,
        [
            SyntheticRow(texts[i], labels[i] or "", origins[i], own, i, claims.fingerprint(n))
            for n, (i, own) in enumerate(zip(made, parents, strict=True))
        ],
        ["empty" if not texts[i] else None if fits[i] else "unknown-label" for i in made],
        claims,
        notes + doubts,
    )


def _lineage(
    table: Table, real: Dataset, labels: tuple[Hashable, ...], text: str | None, parent: str | None
) -> Lineage:
    """The lineage columns. One named as the parent may hold positions or texts."""
    frame = table.frame
    taken = [
        *labels,
        *([named_column(table, text)] if text else shared_columns(table, real.text_columns)),
    ]
    lineage = find_lineage(frame, taken) or Lineage(
        None, None, None, find_parent_text(frame, taken)
    )
    if parent:
        lineage = evolve(lineage, parent=None, check=None, parent_text=None)
    elif lineage.parent in frame.columns:
        return lineage
    if not (name := parent or shared_name(table, "parent")):
        return lineage
    column = named_column(table, name)
    cells = filter(None, cells_of(frame, column))
    if all(label_key(cell).removeprefix("-").isdecimal() for cell in cells):
        return evolve(lineage, parent=column)
    return evolve(lineage, parent_text=column) if lineage.parent_text is None else lineage


def _are_real(texts: list[str], real: Dataset) -> bool:
    known = set(map(exact_key, real.rows.texts))
    return sum(exact_key(text) in known for text in texts) > 0.9 * len(texts)


def _labels(
    table: Table, real: Dataset, options: Data, columns: tuple[Hashable, ...], taken: list[Hashable]
) -> list[str | None]:
    """Each row's label, with the classes spelt as the real rows have them."""
    if not columns and len(real.classes) == 1 and all(c in taken for c in table.frame.columns):
        return [real.classes[0]] * len(table.frame)
    columns = columns or find_labels(table, taken)
    return read_targets(table, columns, options, real.tagged, real.classes).labels
