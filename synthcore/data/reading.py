"""Any supported file, or a DataFrame, as a table with its cells as they were written."""

import io
import json
import re
import warnings
import zipfile
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import chardet
import pandas as pd
from attrs import frozen

from synthcore.contracts import DataError, suggest
from synthcore.data.delimited import parse_delimited
from synthcore.data.grid import grid_to_frame
from synthcore.data.limits import MAX_ROWS
from synthcore.data.sources import ZIP_MAGIC, read_content
from synthcore.registry.settings import Data
from synthcore.text import exact_key

Source: TypeAlias = pd.DataFrame | str | PathLike[str]

_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_FOREIGN_FORMATS = {b"\xd0\xcf\x11\xe0": "an old .xls or a locked workbook", b"%PDF": "a PDF"}


@frozen(eq=False)
class Table:
    """A table, its name for messages, and notes on how it was read.

    `typed` is False for delimited text, where every cell is a string.
    """

    frame: pd.DataFrame
    name: str
    notes: tuple[str, ...] = ()
    typed: bool = True


def read_table(source: Source, options: Data) -> Table:
    """Read a file or take a DataFrame. It has at least one row."""
    if not isinstance(source, pd.DataFrame | str | PathLike):
        raise DataError(f"Expected a DataFrame or a file's path, not {type(source).__name__}.")
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    try:
        if isinstance(source, pd.DataFrame):
            table = Table(source, name)
        else:
            table = _read_file(Path(source), options)
        _check_rows(len(table.frame))
        if table.frame.empty:
            raise DataError("it has no rows of data.")
        if table.frame.columns.has_duplicates:
            raise DataError("two columns have the same name. Rename one.")
    except DataError as error:
        raise DataError(f"Cannot read {name}: {error}") from error
    return table


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise DataError(f"it has more than the limit of {MAX_ROWS:,} rows. Use a sample.")


def _read_file(path: Path, options: Data) -> Table:
    content, suffix = read_content(path)
    named = frozenset(exact_key(n) for n in (options.text, options.label, options.group) if n)
    if not content.strip():
        raise DataError("it is empty.")
    if foreign := _FOREIGN_FORMATS.get(content[:4]):
        raise DataError(f"it is {foreign}. Save it as .xlsx or CSV.")
    if content.startswith(b"PAR1") or suffix == ".parquet":
        return Table(_read_parquet(content), str(path))
    if content.startswith(ZIP_MAGIC):
        frame, notes = _read_workbook(content, options, named)
        return Table(frame, str(path), tuple(notes))
    text, encoding = _decode(content, options.encoding)
    del content
    notes = [] if text.isascii() or "utf" in encoding.lower() else [_encoding_note(encoding)]
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(text):
        return Table(_read_json(text), str(path), tuple(notes))
    _check_rows(max(text.count("\n"), text.count("\r")) // 4)  # A text may span a few lines.
    frame, more = grid_to_frame(
        parse_delimited(text, options.separator, plain=suffix == ".txt"), options.header, named
    )
    return Table(frame, str(path), (*notes, *more), typed=False)


def _encoding_note(encoding: str) -> str:
    return f"Read as {encoding}. If letters look wrong, pass --encoding."


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    encoding = encoding or chardet.detect(content, max_bytes=len(content))["encoding"]
    if encoding is None:
        raise DataError("it is not text, Parquet or xlsx. If it is text, pass --encoding.")
    try:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    except (UnicodeError, LookupError) as error:
        raise DataError(f"{error}. Name the right one with --encoding.") from error


def _read_json(text: str) -> pd.DataFrame:
    decoder, records = json.JSONDecoder(strict=False), []
    position = len(text) - len(text.lstrip())
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise DataError(f"line {error.lineno} is not JSON ({error.msg}). Fix it.") from error
        found = value if isinstance(value, list) else [value]
        if not all(isinstance(record, dict) for record in found):
            line = text.count("\n", 0, position) + 1
            raise DataError(f'line {line} is not an object like {{"text": ..., "label": ...}}.')
        records += found
        _check_rows(len(records))
        gap = _BETWEEN_RECORDS.match(text, end)
        position = gap.end() if gap else end
    if len(records) == 1 and all(isinstance(cells, dict) for cells in records[0].values()):
        return pd.DataFrame(records[0], dtype=object).reset_index(drop=True)  # pandas' to_json()
    columns = dict.fromkeys(key for record in records for key in record)
    return pd.DataFrame(
        {key: [record.get(key) for record in records] for key in columns}, dtype=object
    )


def _read_parquet(content: bytes) -> pd.DataFrame:
    import pyarrow
    from pyarrow import parquet

    try:
        _check_rows(parquet.ParquetFile(io.BytesIO(content)).metadata.num_rows)
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"it is not a whole Parquet file ({error}). Get a fresh copy.") from error
    return frame.reset_index(drop=frame.index.names == [None])


def _read_workbook(
    content: bytes, options: Data, named: frozenset[str]
) -> tuple[pd.DataFrame, list[str]]:
    sheets = _sheets(content)
    sizes = {name: sum(any(row) for row in grid) for name, grid in sheets.items()}
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    chosen = options.sheet or ranked[0]
    if chosen not in sheets:
        raise DataError(f"it has no sheet {chosen!r}. {suggest(chosen, sheets)}")
    if not options.sheet and len(ranked) > 1 and 5 * sizes[ranked[1]] > sizes[chosen] > 0:
        listed = ", ".join(f"{name!r} ({sizes[name]:,} rows)" for name in ranked)
        raise DataError(f"several sheets hold data: {listed}. Choose one with --sheet.")
    frame, notes = grid_to_frame(sheets[chosen], options.header, named)
    return frame, [f"Took the sheet {chosen!r}."] * (len(sheets) > 1) + notes


def _sheets(content: bytes) -> dict[str, list[list[Any]]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which we ignore.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()
                sheets[sheet.title] = [
                    [unescape(cell) if isinstance(cell, str) else cell for cell in row]
                    for row in islice(sheet.iter_rows(values_only=True), MAX_ROWS + 1)
                ]
    except (KeyError, ValueError, SyntaxError, OSError, zipfile.BadZipFile) as error:
        raise DataError(f"it is not a whole xlsx workbook ({error}). Save it again.") from error
    for grid in sheets.values():
        width = max(map(len, grid), default=0)
        for row in grid:
            row += [None] * (width - len(row))
    return sheets
