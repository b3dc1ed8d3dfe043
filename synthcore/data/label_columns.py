"""What each row of a table is labelled with: one class, or any number of tags."""

from collections.abc import Hashable, Sequence
from itertools import chain, islice

from attrs import evolve, frozen

from synthcore.contracts import DataError
from synthcore.data.cells import cell_text
from synthcore.data.io.tables import Table
from synthcore.data.labels import Label, Labelling, label_key, read_labels
from synthcore.data.tags import JOINER, NO_TAG, TagFormat, read_tags, split_tags
from synthcore.recipe.settings import Data


@frozen
class Targets:
    """Each row's label: a class, or its tags joined. None is no label, and "" is no tag."""

    labels: list[str | None]
    values: dict[str, Label]
    merged: dict[str, list[str]]
    mapped_out: frozenset[int]
    tagged: bool
    format: TagFormat | None
    """None for a plain column of labels."""
    notes: tuple[str, ...]

    def classes_of(self, position: int) -> list[str]:
        """A row's tags, or its one class."""
        label = self.labels[position] or ""
        return split_tags(label) if self.tagged or not label else [label]


def read_targets(
    table: Table,
    columns: Sequence[Hashable],
    options: Data,
    tagged: bool | None = None,
    spellings: Sequence[str] = (),
) -> Targets:
    """Read a label column, a column of tags, or several 0/1 columns.

    `tagged` is None where the cells are to show it. With False, several tags in a row are an
    error. Classes that are among `spellings` are named as they are there.
    """
    whole = set(map(label_key, [*options.label_map, *options.missing, *spellings]))
    found = read_tags(table, columns, options.tag_separator, whole, expected=bool(tagged))
    if found is None:
        cells = table.frame[columns[0]].tolist()
        read = read_labels(cells, options.label_map, table.typed, options.missing, spellings)
        labels = [name or None for name in read.names]
        notes = _missing_notes(read)
        return Targets(labels, read.values, read.merged, read.mapped_out, False, None, notes)

    written, tag_format = found
    rows = [row and [tag for tag in row if cell_text(tag) not in ("", NO_TAG)] for row in written]
    cells = list(chain.from_iterable(row or () for row in rows))
    typed = table.typed and tag_format.kind != "joined"
    read = read_labels(cells, options.label_map, typed, options.missing, spellings)
    order = {name: place for place, name in enumerate(read.values)}
    entries = enumerate(read.names)
    labels, mapped_out, several = [], set(), []
    for i, row in enumerate(rows):
        own = dict(islice(entries, len(row or ())))
        names = sorted(set(own.values()) - {""}, key=order.__getitem__)
        dropped = not read.mapped_out.isdisjoint(own)
        labels.append(JOINER.join(names) if names or dropped or row == [] else None)
        if dropped and not names:
            mapped_out.add(i)
        if len(names) > 1:
            several.append(i)
    if several and tagged is False:
        raise DataError(
            f"Row {several[0] + 1} of {table.name} has several labels ({labels[several[0]]}), but "
            "the main file has one for each row. Choose one, or read both files with --tags."
        )
    targets = Targets(labels, read.values, read.merged, frozenset(), True, tag_format, ())
    notes = _missing_notes(read)
    if not (tagged or several):
        note = f"Read one label for each row from {tag_format}."
        if "" in labels:
            note += " Rows with none are unlabelled; with --tags they would be negatives."
        single = [label or None for label in labels]
        return evolve(
            targets,
            labels=single,
            mapped_out=frozenset(mapped_out),
            tagged=False,
            notes=(note, *notes),
        )
    if odd := next((name for name in read.values if JOINER in name), None):
        raise DataError(
            f"The tag {odd!r} of {table.name} contains {JOINER!r}, which joins tags in the "
            f"results. Rename it with --map '{odd}=NEW'."
        )
    note = f"Read several tags for each row from {tag_format}."
    if not tagged and tag_format.kind == "joined":
        note += " If each cell is one label, add --set data.tag_separator= (with no value)."
    return evolve(targets, notes=(note, *notes))


def _missing_notes(read: Labelling) -> tuple[str, ...]:
    if not read.missing:
        return ()
    return (
        f"Took {', '.join(map(repr, read.missing))} to mean no label. If that is a class, add "
        "--set data.missing= (with no value).",
    )
