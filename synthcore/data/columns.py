"""Which column holds the text, and which the label."""

from collections.abc import Collection, Hashable, Sequence

from attrs import frozen

from synthcore.contracts import DataError, suggest
from synthcore.data.cells import column_texts
from synthcore.data.io.tables import Table
from synthcore.data.labels import label_key
from synthcore.data.limits import MAX_CLASSES
from synthcore.data.names import LABEL_NAMES, TEXT_NAMES, name_rank
from synthcore.text import exact_key, words

_SAMPLE = 3_000


@frozen
class _Shape:
    column: Hashable
    filled: float
    distinct: int
    variety: float
    words: float
    """Words with letters in an average cell, counting empty cells."""

    @property
    def categorical(self) -> bool:
        return 2 <= self.distinct <= MAX_CLASSES and self.variety <= 0.5 and self.words <= 6


def named_column(table: Table, name: str) -> Hashable:
    """The column that the user named, in any letter case, or by its number from 1."""
    columns = list(table.frame.columns)
    for same in (str, lambda column: exact_key(str(column))):
        if len(found := [column for column in columns if same(column) == same(name)]) == 1:
            return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    raise DataError(f"{table.name} has no column {name!r}. {suggest(name, map(str, columns))}")


def shared_name(table: Table, name: str | None) -> str | None:
    """Another table's column name, if this table has it too.

    A column that was known only by its position may stand elsewhere here, so it never counts.
    """
    if name is None or name.startswith("column_"):
        return None
    return name if exact_key(name) in [exact_key(str(own)) for own in table.frame.columns] else None


def find_text_like(table: Table, usual: str) -> Hashable:
    """The text column of a second table: the first one's if it has that, or else its own."""
    return named_column(table, usual) if shared_name(table, usual) else find_text(table)


def find_text(table: Table, taken: Collection[Hashable] = ()) -> Hashable:
    """The text column, where its name or its shape makes it evident."""
    shapes = _shapes(table, taken)
    by_name = _best_named(
        [s for s in shapes if s.words > 0 or name_rank(str(s.column), TEXT_NAMES) == 0], TEXT_NAMES
    )
    prose = [s for s in shapes if s.words >= 1 and (s.variety > 0.5 or s.words > 6)]
    # A column such as "feedback" may well hold the labels.
    by_name = [
        s for s in by_name if not (s.categorical and prose) or exact_key(str(s.column)) == "text"
    ]
    candidates = sorted(by_name or prose, key=lambda shape: -shape.words)
    if len(candidates) == 1 or (candidates and candidates[0].words >= 3 * candidates[1].words):
        return candidates[0].column
    if len(table.frame.columns) == 1 and shapes:
        return shapes[0].column
    raise _undecided(table, "text", candidates)


def find_label(table: Table, taken: Collection[Hashable], *, strict: bool = False) -> Hashable:
    """The label column, where its name or its shape makes it evident.

    With `strict`, a mere hint such as "sentiment" does not settle it: that may be a tool's output.
    """
    shapes = _shapes(table, taken)
    categorical = [shape for shape in shapes if shape.categorical]
    candidates = (
        _best_named([s for s in shapes if name_rank(str(s.column), LABEL_NAMES) == 0], LABEL_NAMES)
        or (categorical if strict else _best_named(categorical, LABEL_NAMES))
        or _best_named([shape for shape in shapes if shape.filled], LABEL_NAMES)
        or [shape for shape in categorical if shape.filled > 0.5]
        or categorical
        or (shapes if len(shapes) == 1 else [])
    )
    if len(candidates) == 1:
        return candidates[0].column
    raise _undecided(table, "label", candidates)


def _best_named(shapes: Sequence[_Shape], tiers: tuple[set[str], ...]) -> list[_Shape]:
    ranks = [name_rank(str(shape.column), tiers) for shape in shapes]
    best = min((rank for rank in ranks if rank is not None), default=-1)
    return [shape for shape, rank in zip(shapes, ranks, strict=True) if rank == best]


def _shapes(table: Table, taken: Collection[Hashable]) -> list[_Shape]:
    sample = table.frame.sample(min(_SAMPLE, len(table.frame)), random_state=0)
    shapes = []
    for column in sample.columns:
        if column not in taken:
            cells = [cell[:400] for cell in column_texts(sample, column) if cell]
            distinct = len(set(map(label_key, set(cells))))
            count = sum(_word_count(cell) for cell in cells)
            filled, variety = len(cells) / len(sample), distinct / max(1, len(cells))
            shapes.append(_Shape(column, filled, distinct, variety, count / len(sample)))
    return shapes


def _word_count(cell: str) -> int:
    if cell.isascii():
        return sum(chunk[0].isalpha() and not chunk[-1].isdigit() for chunk in cell.split())
    return len(words(cell))


def _undecided(table: Table, role: str, candidates: Sequence[_Shape]) -> DataError:
    if len(candidates) > 1:
        listed = ", ".join(repr(str(shape.column)) for shape in candidates)
        return DataError(
            f"The {role} column of {table.name} could be any of {listed}. Choose with --{role}."
        )
    if len(table.frame.columns) == 1:
        return DataError(
            f"{table.name} has a single column, and needs one of texts and one of labels. "
            "Name an unusual separator with --set data.separator=CHARACTER, or reset an index."
        )
    listed = ", ".join(repr(str(column)[:40]) for column in table.frame.columns[:30])
    return DataError(
        f"No column of {table.name} looks like the {role}; it has {listed}. Name one with --{role}."
    )
