"""CSV and TSV text as a grid of cells, without losing rows to a stray quote."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import clevercsv

from synthcore.contracts import DataError
from synthcore.data.formulas import unguard
from synthcore.data.limits import MAX_BYTES
from synthcore.data.names import is_known_name

_SEPARATORS = [",", "\t", ";", "|"]
_SAMPLE = 50_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;]*\n', re.IGNORECASE)
_ESCAPED = re.compile(r'\\(["\\])')
_LINE_END = re.compile(r"\r\n?|\n")


def parse_delimited(text: str, separator: str | None, plain: bool) -> list[list[str]]:
    """The rows of cells. In `plain` text of one column, every line is a row of its own."""
    if hint := _EXCEL_HINT.match(_LINE_END.sub("\n", text[:20])):
        separator, text = separator or hint[1], _LINE_END.split(text, maxsplit=1)[1]
    separator = "\t" if separator in ("\\t", "tab") else separator or _find_separator(text)
    if separator is None and plain:
        rows = [[line] if line.strip() else [] for line in _LINE_END.split(text)]
    elif separator is None:
        rows = _split(text, "\x1f")
    elif len(separator) != 1:
        raise DataError(f"the separator must be one character, not {separator!r}.")
    else:
        rows = _split(text, separator)
    return [[unguard(cell) if cell[:1] == "'" else cell for cell in row] for row in rows]


def _find_separator(text: str) -> str | None:
    sample = _LINE_END.sub("\n", text[:_SAMPLE]).replace("\0", "")
    if len(text) > _SAMPLE:
        sample = sample.rpartition("\n")[0] or sample
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    guess = [dialect.delimiter] if dialect and dialect.delimiter else []
    # Prose has commas too. A separator must cut most rows alike, and the sniffer settles ties.
    evenness = {separator: _evenness(sample, separator) for separator in guess + _SEPARATORS}
    best = max(evenness, key=lambda separator: round(evenness[separator], 1))
    return best if evenness[best] > 0.5 else None


def _evenness(sample: str, separator: str) -> float:
    rows = [row for row in _lenient(sample, separator) if "".join(row).strip()]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or _is_prose(rows):
        return 0.0
    # Where every row has the separator, some may simply have it again inside an unquoted text.
    return max(max(widths.values()) / len(rows), 0.6 * (widths.total() == len(rows)))


def _is_prose(rows: list[list[str]]) -> bool:
    """Whether the cuts are punctuation: a space follows each, and no column names or repeats."""
    cut = [row for row in rows if len(row) > 1]
    if not all(cell[:1] == " " for row in cut for cell in row[1:]):
        return False
    headed = any(len(cell.split()) == 1 and is_known_name(cell, frozenset()) for cell in cut[0])
    columns = [[cell.strip() for cell in column] for column in zip(*cut, strict=False)]
    regular = any(len(set(own)) <= len(own) / 2 or "".join(own[1:]).isdecimal() for own in columns)
    return not (headed or regular)


def _split(text: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(min(MAX_BYTES, 2**31 - 1))
    sample = text[:_SAMPLE]
    spaced = sample.count(f"{separator} ") >= 0.9 * sample.count(separator) > 0
    for attempt in _quotings(text):
        with suppress(csv.Error):
            lines = io.StringIO(attempt, newline="")
            rows = list(
                csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=spaced)
            )
            # Two stray quotes can pass for one long cell, unless other cells show real quoting.
            holding = [cell for row in rows for cell in row if separator in cell]
            if not holding or not all(map(_LINE_END.search, holding)):
                return rows
    return _lenient(text, separator)


def _quotings(text: str) -> Iterator[str]:
    """The text; then, as some databases export it, with its backslashed quotes doubled instead."""
    yield text
    if '\\"' in text:
        yield _ESCAPED.sub(lambda match: '""' if match[1] == '"' else match[1], text)


def _lenient(text: str, separator: str) -> list[list[str]]:
    """Treat a quote as text unless it opens a cell that closes properly and swallows no rows."""
    mark = re.escape(separator)
    cell = re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{mark}\r\n]*))({mark}|\r\n?|\n|\Z)')
    records, position = [], 0
    while position < len(text):
        row, end = _record(cell, text, position, separator)
        lines = [line for line in _LINE_END.split(text[position:end]) if line.strip()]
        alone = [_record(cell, line, 0, separator)[0] for line in lines] if len(lines) > 1 else []
        records.append((row if lines else [], alone))
        position = end
    usual = {sign for row, alone in records if not alone for sign in _marks(row)}
    rows = []
    for row, alone in records:
        swallowed = alone and all(len(own) >= len(row) and usual & _marks(own) for own in alone)
        rows += alone if swallowed else [row]
    return rows


def _marks(row: list[str]) -> set[tuple[int, str]]:
    """What makes a line look like a row: a label, or any number, in the column that has them."""
    cells = enumerate(row if len(row) > 1 else ())
    return {(i, "0" if cell.isdecimal() else cell) for i, cell in cells if 0 < len(cell) < 50}


def _record(cell: re.Pattern[str], text: str, start: int, separator: str) -> tuple[list[str], int]:
    row = []
    for match in cell.finditer(text, start):
        quoted, bare, ending = match.groups()
        row.append(bare if quoted is None else quoted.replace('""', '"'))
        if ending != separator:
            break
    return row, match.end()
