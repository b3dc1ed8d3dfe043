"""From a grid of cells to a table: where it starts, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from synthcore.contracts import DataError
from synthcore.data.limits import MAX_COLUMNS
from synthcore.data.names import is_known_name, numbered
from synthcore.text import exact_key

Row = Sequence[Any]

_TOP = 20
_SAMPLE = 20_000
_NUMBER = re.compile(r"[-+]?\d[\d.,:/+\- tz]*(?:[ap]m)?")
"""Also a date or a time."""


def grid_to_frame(
    grid: Sequence[Row], header: bool | None, named: frozenset[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The table in a grid, and notes on what was passed over or mended."""
    single = max(map(len, grid), default=0) == 1
    # In a file of one column, "" is a row whose text is empty, and a blank line is no row.
    rows = [row for row in grid if _filled(row) or (single and list(row) == [""])]
    if rows and str(rows[0][0]).startswith("```"):
        rows = [row for row in rows if not str(row[0]).startswith("```")]
    if not rows:
        raise DataError("it is empty.")
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if max(map(len, rows)) > MAX_COLUMNS:
        raise DataError(f"it has more than the limit of {MAX_COLUMNS:,} columns.")
    start, has_header = _locate(rows, width, header, named)
    notes = [f"Passed over {start} line(s) above the table."] if start else []
    names = [_text(cell) for cell in rows[start]] if has_header else [""] * width
    body = [list(row) for row in rows[start + has_header :]]
    if has_header and len(names) > 1 and (repeats := body.count(list(rows[start]))):
        body = [row for row in body if row != list(rows[start])]
        notes.append(f"Passed over {repeats} repeat(s) of the header.")
    names += [""] * (width - len(names))
    if mended := _mend_spills(body, names):
        notes.append(f"Rejoined {mended:,} text(s) that had spilled into unnamed columns.")
    for row in body:
        row[len(names) :] = []
        row += [None] * (len(names) - len(row))
    frame = pd.DataFrame(body, columns=range(len(names)), dtype=object)
    kept = [i for i, name in enumerate(names) if name or any(_text(row[i]) for row in body)]
    frame = frame[kept]
    frame.columns = pd.Index(numbered([names[i] or f"column_{i + 1}" for i in kept], "_"))
    return frame, notes


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _filled(row: Row) -> bool:
    return any(map(_text, row))


def _locate(
    rows: Sequence[Row], width: int, header: bool | None, named: frozenset[str]
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    if header is False:
        return 0, False
    step = max(1, len(rows) // _SAMPLE)
    sample = [*rows[:_TOP], *rows[_TOP::step]]
    cells = [[exact_key(_text(cell)) for cell in row] + [""] * (width - len(row)) for row in sample]
    columns = [Counter(filter(None, (row[i] for row in cells))) for i in range(width)]
    repeating = [i for i, seen in enumerate(columns) if len(seen) <= 0.75 * seen.total() > 0]
    numeric = [
        i
        for i, seen in enumerate(columns)
        if sum(n for key, n in seen.items() if _NUMBER.fullmatch(key)) > 0.6 * seen.total()
    ]

    def is_data(row: list[str]) -> bool:
        known = [is_known_name(row[i], named) for i in range(width) if row[i]]
        if known and all(known):
            return False
        repeated = any(columns[i][row[i]] > 1 for i in repeating)
        return repeated or any(_NUMBER.fullmatch(row[i]) for i in numeric)

    top = cells[:_TOP]
    known = [len({_text(c) for c in row if is_known_name(_text(c), named)}) for row in rows[:_TOP]]
    if max(known) > 1:
        return known.index(max(known)), True
    if _counts_from_zero(top[0]):
        return 0, True
    first_data = next((i for i, row in enumerate(top) if is_data(row)), len(top))
    needed = min(2, sum(bool(seen) for seen in columns))
    full = [i for i in range(first_data) if sum(map(bool, top[i])) >= needed]
    if first_data == len(top) or width == 1:
        # Nothing marks where the data starts, so nothing but a title is passed over.
        start = full[0] if full else 0
        names = known[start] or all(_is_identifier(cell, width) for cell in top[start] if cell)
        if header or names:
            return start, True
        return 0 if width == 1 else start, False
    if hits := [i for i in full if known[i]]:
        return hits[-1], True
    # Names are short. A row with a sentence in it is data whose label happens to be rare.
    short = [i for i in full if all(len(cell.split()) <= 3 or "?" in cell for cell in top[i])]
    if short:
        return short[-1], True
    if header:
        return (full[-1] if full else first_data), True
    return (full[0] if full else first_data), False


def _counts_from_zero(row: list[str]) -> bool:
    """Whether a row is 0, 1, 2..., the header that pandas writes for columns without names."""
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and filled == [str(i) for i in range(len(filled))]


def _is_identifier(cell: str, width: int) -> bool:
    # Alone on its line, a plain word could as well be a short text.
    return bool(re.fullmatch(r"[^\W\d]\w*" if width > 1 else r"[^\W\d]\w*_\w+", cell))


def _mend_spills(body: list[list[Any]], names: list[str]) -> int:
    """Rejoin a last column of text that unquoted commas cut up. Refuse other surplus cells."""
    last = max((i for i, name in enumerate(names) if name), default=len(names) - 1)
    spilled = [row for row in body if _filled(row[last + 1 :])]
    surplus = [row for row in spilled if _filled(row[len(names) :])]
    if not spilled or (not surplus and len(spilled) > 0.1 * len(body)):
        return 0
    sample = [row for row in body[:_SAMPLE] if len(row) > last]
    wordiness = [sum(len(_text(row[i])) for row in sample) for i in range(last + 1)]
    textual = all(isinstance(cell, str) for row in spilled for cell in row)
    if textual and wordiness.index(max(wordiness)) == last:
        for row in spilled:
            end = max(i for i, cell in enumerate(row) if cell)
            row[last:] = [",".join(row[last : end + 1])]
        return len(spilled)
    if surplus:
        raise DataError(
            f"{len(surplus):,} row(s) have more than the table's {len(names)} cells, such as the "
            f"one that starts {_text(surplus[0][0])[:60]!r}. Put quotes around texts that hold "
            "the separator, or name it with --set data.separator=CHARACTER."
        )
    return 0
