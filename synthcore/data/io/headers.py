"""Where a table starts below any title, and whether it starts with its columns' names."""

import re
from collections import Counter

from synthcore.data.names import is_known_name
from synthcore.text import exact_key

TOP_ROWS = 20
"""How far down a table may start."""

_NUMBER = re.compile(r"[-+]?\d[\d.,:/+\- tz]*(?:[ap]m)?")
"""Also a date or a time."""


def locate_header(
    rows: list[list[str]], width: int, header: bool | None, named: frozenset[str]
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header. `rows` are the top ones and a sample."""
    if header is False:
        return 0, False
    known = [len({cell for cell in row if is_known_name(cell, named)}) for row in rows[:TOP_ROWS]]
    if max(known) > 1 or _counts_from_zero(rows[0]):
        return known.index(max(known)) if max(known) > 1 else 0, True
    cells = [[exact_key(cell) for cell in row] + [""] * (width - len(row)) for row in rows]
    columns = [Counter(filter(None, (row[i] for row in cells))) for i in range(width)]
    top = cells[:TOP_ROWS]
    first_data = _first_data(top, columns, named)
    needed = min(2, sum(bool(seen) for seen in columns))
    candidates = [i for i in range(first_data) if sum(map(bool, top[i])) >= needed]
    if marked := first_data < len(top) and width > 1:
        candidates = candidates or [first_data]
    else:  # Nothing marks where the data starts, so nothing but a title is passed over.
        candidates = candidates[:1] or [0]

    def score(i: int) -> int:
        if marked and i == first_data:
            return 0
        return 2 if known[i] else all(_may_be_name(c, width, marked) for c in top[i] if c)

    best = max(reversed(candidates), key=score)
    if header or score(best):
        return best, True
    return candidates[0] if width > 1 else 0, False


def _first_data(top: list[list[str]], columns: list[Counter[str]], named: frozenset[str]) -> int:
    """The first row that has a column's repeated value or its kind of number; else the end."""
    repeating = [i for i, seen in enumerate(columns) if len(seen) <= 0.75 * seen.total() > 0]
    numeric = [
        i
        for i, seen in enumerate(columns)
        if sum(n for key, n in seen.items() if _NUMBER.fullmatch(key)) > 0.6 * seen.total()
    ]

    def is_data(row: list[str]) -> bool:
        known = [is_known_name(cell, named) for cell in row[: len(columns)] if cell]
        if known and all(known):
            return False
        repeated = any(columns[i][row[i]] > 1 for i in repeating)
        return repeated or any(_NUMBER.fullmatch(row[i]) for i in numeric)

    return next((i for i, row in enumerate(top) if is_data(row)), len(top))


def _counts_from_zero(row: list[str]) -> bool:
    """Whether a row is 0, 1, 2..., the header that pandas writes for columns without names."""
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and filled == [str(i) for i in range(len(filled))]


def _may_be_name(cell: str, width: int, above_data: bool) -> bool:
    if above_data:  # Names are short. A sentence is data whose label happens to be rare.
        return len(cell.split()) <= 3 or "?" in cell
    # Alone on its line, a plain word could as well be a short text.
    return bool(re.fullmatch(r"[^\W\d]\w*" if width > 1 else r"[^\W\d]\w*_\w+", cell))
