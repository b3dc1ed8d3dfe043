"""Any tool's synthetic rows, read beside the real rows that they are to be audited against."""

import pandas as pd
from attrs import frozen

from synthcore.contracts import DataError, Draft
from synthcore.data.cells import column_texts
from synthcore.data.columns import find_label, find_text, named_column, shared_name
from synthcore.data.dataset import Dataset
from synthcore.data.io.reading import Source, read_table
from synthcore.data.io.tables import Table
from synthcore.data.labels import label_key, read_labels
from synthcore.data.lineage import REAL, find_lineage, parent_check
from synthcore.data.loading import read_texts
from synthcore.recipe.settings import Data
from synthcore.text import exact_key

_PARENT_NAMES = ("parent_text", "parent", "original_text", "source_text", "original")


@frozen(eq=False)
class Submission:
    """The rows to audit, one draft for each, and notes on how they were read."""

    frame: pd.DataFrame
    drafts: list[Draft]
    notes: list[str]


def read_submission(
    source: Source, real: Dataset, options: Data, text: str | None, parent: str | None
) -> Submission:
    """Read synthetic rows. Of a file that `balance` wrote, only the new rows are taken."""
    if not real.rows:
        raise DataError(f"{real.table.name} has no real rows to compare with.")
    table = read_table(source, Data(text=options.text, label=options.label))
    frame, lineage, notes = table.frame, find_lineage(table.frame), list(table.notes)
    name = parent or next(filter(None, (shared_name(table, own) for own in _PARENT_NAMES)), None)
    parent_column = named_column(table, name) if name else None
    taken = [parent_column, *([lineage.origin, lineage.parent, lineage.check] if lineage else [])]
    text_name = text or shared_name(table, str(real.text_column))
    text_column = named_column(table, text_name) if text_name else parent_column
    if text_column == parent_column:
        text_column = find_text(table, taken)
    texts = read_texts(table, text_column)
    labels = _labels(table, real, options, [*taken, text_column])
    origins = lineage.origins(frame) if lineage else []
    positions = [i for i, origin in enumerate(origins) if origin != REAL] or list(range(len(frame)))
    stated = column_texts(frame, parent_column) if name else [""] * len(frame)
    if len(positions) < len(frame):
        notes.append(
            f"Passed over the {len(frame) - len(positions):,} real row(s) of {table.name}."
        )
    if text_column != real.text_column:
        notes.append(f"Took the synthetic texts from {str(text_column)!r}.")
    if lineage and not parent and any(checks := lineage.checks(frame)):
        # A fingerprint finds its parent however either file has been sorted since.
        prints = [parent_check(own) for own in real.rows.texts]
        place = {key: i for i, key in enumerate(prints)}
        alike = {key: i for i, key in enumerate(zip(prints, real.rows.labels, strict=True))}
        parents = [alike.get(key, place.get(key[0])) for key in zip(checks, labels, strict=True)]
    elif _are_positions(stated):
        parents = _by_position(stated, real, table)
    else:
        parents = _by_text(stated, real)
    if lost := sum(bool(stated[i]) and parents[i] is None for i in positions):
        notes.append(f"{lost:,} row(s) name a parent that is not among the real rows.")
    if all(parents[i] is None for i in positions):
        notes.append("Without parents (--parent), overlap, coherence and negation do not apply.")
    known = set(real.classes)
    drafts = [
        Draft(texts[i], labels[i], parents[i], _fault(texts[i], labels[i], known))
        for i in positions
    ]
    if not any(labels[i] in known for i in positions):
        raise DataError(
            f"No label in {table.name} (such as {labels[positions[0]]!r}) is one of the real rows' "
            f"({', '.join(real.classes[:10])}). Rename them with --map OLD=NEW."
        )
    return Submission(frame.iloc[positions], drafts, notes)


def _labels(table: Table, real: Dataset, options: Data, taken: list[object]) -> list[str]:
    name = shared_name(table, str(real.label_column))
    if name is None and len(real.classes) == 1 and all(c in taken for c in table.frame.columns):
        return [real.classes[0]] * len(table.frame)
    column = named_column(table, name) if name else find_label(table, taken)
    names = read_labels(table.frame[column].tolist(), options.label_map, table.typed).names
    classes = {label_key(own): own for own in real.classes}
    spelt = {own: classes.get(label_key(own), own) for own in set(names)}
    return [spelt[own] for own in names]


def _fault(text: str, label: str, classes: set[str]) -> str | None:
    if not text:
        return "empty"
    return None if label in classes else "unknown-label"


def _are_positions(cells: list[str]) -> bool:
    return all(label_key(cell).removeprefix("-").isdecimal() for cell in cells if cell)


def _by_position(cells: list[str], real: Dataset, table: Table) -> list[int | None]:
    stated = [int(label_key(cell)) if cell else -1 for cell in cells]
    if (highest := max(stated)) >= len(real.table.frame):
        raise DataError(
            f"{table.name} names the parent {highest}, but {real.table.name} has "
            f"{len(real.table.frame):,} rows. A parent is a position from 0, or the source's text."
        )
    place = {position: i for i, position in enumerate(real.ids)}
    return [place.get(position) for position in stated]


def _by_text(cells: list[str], real: Dataset) -> list[int | None]:
    place = {exact_key(text): i for i, text in enumerate(real.rows.texts)}
    return [place.get(exact_key(cell)) for cell in cells]
