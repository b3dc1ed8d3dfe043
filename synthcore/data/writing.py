"""Tables written in the format that a file's name asks for, with text kept as text."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from synthcore.contracts import DataError
from synthcore.data.cells import is_missing
from synthcore.data.formulas import guard
from synthcore.data.outputs import Output

_XLSX_ROWS = 1_048_575
_XLSX_CHARACTERS = 32_767
_XLSX_EXACT_INTEGER = 10**15
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write every row and column, without the index."""
    _writer_for(path)(frame, path)


def table_writer(
    path: Path, overwrite: bool, inputs: Iterable[object]
) -> Callable[[pd.DataFrame], None]:
    """Check now that a table could go here, and return what writes it, whole or not at all."""
    writer, output = _writer_for(path), Output(path, overwrite)
    output.check(inputs)

    def write(frame: pd.DataFrame) -> None:
        with output.staged() as staging:
            writer(frame, staging)

    return write


def _writer_for(path: Path) -> Callable[[pd.DataFrame, Path], None]:
    """The writer that a name calls for. Raises for a name that calls for none."""
    writers: dict[str, Callable[[pd.DataFrame, Path], None]] = {
        ".csv": partial(_write_delimited, separator=","),
        ".tsv": partial(_write_delimited, separator="\t"),
        ".jsonl": _write_json_lines,
    }
    writers |= {f"{suffix}.gz": writer for suffix, writer in writers.items()}
    writers |= {".parquet": _write_parquet, ".xlsx": _write_workbook}
    for suffix, writer in writers.items():
        if path.name.lower().endswith(suffix):
            return writer
    raise DataError(f"Cannot tell the format of {path}. End its name in {', '.join(writers)}.")


def _rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    yield [str(column) for column in frame.columns]
    for row in zip(*(frame[column].tolist() for column in frame.columns), strict=True):
        yield [None if is_missing(cell) else cell for cell in row]


def _open_text(path: Path) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    stream: IO[str] = opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="")
    return stream


def _as_json(value: Any) -> str:
    def plain(other: Any) -> Any:
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return json.dumps(value, ensure_ascii=False, default=plain)


def _flat(cell: Any) -> Any:
    return _as_json(cell) if pd.api.types.is_list_like(cell) else cell


def _write_delimited(frame: pd.DataFrame, path: Path, separator: str) -> None:
    with _open_text(path) as stream:
        writer = csv.writer(stream, delimiter=separator)
        for row in _rows(frame):
            writer.writerow([guard(c) if isinstance(c, str) else _flat(c) for c in row])


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    rows = _rows(frame)
    names = next(rows)
    with _open_text(path) as stream:
        stream.writelines(_as_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow
    from pyarrow import parquet

    def column(cells: "pd.Series[Any]") -> Any:
        try:
            return pyarrow.array(cells, from_pandas=True)
        except (pyarrow.ArrowException, OverflowError, UnicodeError):
            # A Parquet column has one type, and text is the one that loses nothing.
            texts = [None if is_missing(cell) else str(_flat(cell)) for cell in cells]
            return pyarrow.array(
                [t and t.encode(errors="backslashreplace").decode() for t in texts]
            )

    parquet.write_table(pyarrow.table({str(n): column(frame[n]) for n in frame.columns}), path)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    rows = [[_for_workbook(cell) for cell in row] for row in _rows(frame)]
    longest = max((len(cell) for row in rows for cell in row if isinstance(cell, str)), default=0)
    if len(frame) > _XLSX_ROWS or longest > _XLSX_CHARACTERS:
        raise DataError(
            f"xlsx holds at most {_XLSX_ROWS:,} rows and {_XLSX_CHARACTERS:,} characters a cell. "
            "Write .csv or .parquet instead."
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")
    for row in rows:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell, value in zip(cells, row, strict=True):
            if isinstance(value, str):
                cell.data_type = "s"
        sheet.append(cells)
    book.save(path)


def _for_workbook(cell: Any) -> Any:
    cell = _flat(cell)
    if (isinstance(cell, int) and abs(cell) >= _XLSX_EXACT_INTEGER) or getattr(
        cell, "tzinfo", None
    ):
        return str(cell)
    if isinstance(cell, str):
        text = cell.encode(errors="backslashreplace").decode()
        return _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    return (
        cell
        if cell is None or isinstance(cell, int | float) or hasattr(cell, "year")
        else str(cell)
    )
