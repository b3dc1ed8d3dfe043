"""From a grid of cells to a table: which rows and columns are part of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeAlias

import pandas as pd
from attrs import define, field

from synthcore.contracts import DataError
from synthcore.data.io.headers import TOP_ROWS, locate_header
from synthcore.data.io.tables import Scan, batched
from synthcore.data.limits import MAX_COLUMNS
from synthcore.data.names import numbered

Row: TypeAlias = list[Any]
Grid: TypeAlias = Callable[[], Iterable[Row]]
"""Gives all the rows from the top, each time that it is called."""

_SAMPLE = 20_000


def scan_grid(grid: Grid, header: bool | None, named: frozenset[str]) -> Scan:
    """The table in a grid, with notes on what is passed over or mended."""
    rows = _without_blanks(grid)
    width, sample = _survey(rows())
    start, has_header = locate_header(
        [list(map(_text, row)) for row in sample], width, header, named
    )
    names = [_text(cell) for cell in sample[start]] if has_header else []
    repeat = sample[start] if len(names) > 1 else None
    names += [""] * (width - len(names))
    first, body = start + has_header, _Body(names)
    for row in islice(rows(), first, None):
        body.count(row, repeat)
    mending = body.needs_mending(sample[first:])
    notes = [
        start and f"Passed over {start} line(s) above the table.",
        body.repeats and f"Passed over {body.repeats} repeat(s) of the header.",
        mending and f"Rejoined {body.spills:,} text(s) that had spilled into unnamed columns.",
    ]
    last = body.last if mending else len(names) - 1
    kept = [i for i in range(last + 1) if i not in body.blank]
    columns = numbered([names[i] or f"column_{i + 1}" for i in kept], "_")

    def cells(row: Row) -> Row:
        if mending and _filled(row[last + 1 :]):
            end = max(i for i, cell in enumerate(row) if cell)
            row = [*row[:last], ",".join(row[last : end + 1])]
        return [row[i] if i < len(row) else None for i in kept]

    def frames(size: int) -> Iterator[pd.DataFrame]:
        for batch in batched((cells(r) for r in islice(rows(), first, None) if r != repeat), size):
            yield pd.DataFrame(batch, columns=columns, dtype=object)

    return Scan(body.rows, frames, tuple(note for note in notes if isinstance(note, str)))


def check_width(columns: int) -> None:
    """Refuse a table that is too wide."""
    if columns > MAX_COLUMNS:
        raise DataError(f"it has more than the limit of {MAX_COLUMNS:,} columns.")


def _without_blanks(grid: Grid) -> Grid:
    """The grid without its blank rows, and without the fence of a Markdown code block."""
    single = all(len(row) <= 1 for row in grid())

    def filled() -> Iterator[Row]:
        # In a file of one column, "" is a row whose text is empty, and a blank line is no row.
        return (row for row in grid() if _filled(row) or (single and row == [""]))

    if str(next(filled(), [""])[0]).startswith("```"):
        return lambda: (row for row in filled() if not str(row[0]).startswith("```"))
    return filled


def _survey(rows: Iterable[Row]) -> tuple[int, list[Row]]:
    """The usual number of cells; and the top rows, then others from all over, evenly spaced."""
    widths: Counter[int] = Counter()
    sample: list[Row] = []
    step = 1
    for position, row in enumerate(rows, -TOP_ROWS):
        check_width(len(row))
        widths[len(row)] += 1
        if position % step == 0:
            sample.append(row)
        if len(sample) == TOP_ROWS + _SAMPLE:
            sample[TOP_ROWS:], step = sample[TOP_ROWS::2], 2 * step
    if not sample:
        raise DataError("it is empty.")
    return widths.most_common(1)[0][0], sample


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _filled(row: Row) -> bool:
    return any(map(_text, row))


@define
class _Body:
    """What the rows below the header hold outside the named columns."""

    names: list[str]
    last: int = field(init=False)
    """The last column with a name."""
    blank: set[int] = field(init=False)
    """The columns with neither a name nor, so far, a value."""
    rows: int = 0
    repeats: int = 0
    spills: int = 0
    spills_are_text: bool = True
    surplus: int = 0
    first_surplus: str = ""

    def __attrs_post_init__(self) -> None:
        self.blank = {i for i, name in enumerate(self.names) if not name}
        self.last = max(set(range(len(self.names))) - self.blank, default=len(self.names) - 1)

    def count(self, row: Row, header: Row | None) -> None:
        if row == header:
            self.repeats += 1
            return
        self.rows += 1
        if self.blank:
            self.blank -= {i for i in self.blank if i < len(row) and _text(row[i])}
        if len(row) > self.last + 1 and _filled(row[self.last + 1 :]):
            self.spills += 1
            self.spills_are_text &= all(isinstance(cell, str) for cell in row)
            if _filled(row[len(self.names) :]):
                self.surplus += 1
                self.first_surplus = self.first_surplus or _text(row[0])[:60]

    def needs_mending(self, sample: list[Row]) -> bool:
        """Whether unquoted commas cut up a last column of text. Refuses other surplus cells."""
        if not self.spills or (not self.surplus and self.spills > 0.1 * self.rows):
            return False
        full = [row for row in sample if len(row) > self.last]
        wordiness = [sum(len(_text(row[i])) for row in full) for i in range(self.last + 1)]
        if self.spills_are_text and wordiness.index(max(wordiness)) == self.last:
            return True
        if self.surplus:
            raise DataError(
                f"{self.surplus:,} row(s) have more than the table's {len(self.names)} cells, such "
                f"as the one that starts {self.first_surplus!r}. Put quotes around texts that hold "
                "the separator, or name it with --set data.separator=CHARACTER."
            )
        return False
