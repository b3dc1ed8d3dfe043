"""Tables written in the format that a file's name asks for, with text kept as text."""

import csv
import gzip
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd

from synthcore.contracts import DataError
from synthcore.data.cells import as_json, flat, guard, is_missing
from synthcore.data.io.outputs import Output
from synthcore.data.io.parquet import write_parquet
from synthcore.data.io.workbooks import check_fits, write_workbook

Frames: TypeAlias = Iterable[pd.DataFrame]
"""One or more stretches of a table, with the same columns."""


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write every row and column, without the index."""
    _writer_for(path)([frame], path)


def table_writer(path: Path, overwrite: bool, inputs: Iterable[object]) -> Callable[[Frames], None]:
    """Check now that a table could go here, and return what writes it, whole or not at all."""
    writer, output = _writer_for(path), Output(path, overwrite)
    output.check(inputs)

    def write(frames: Frames) -> None:
        with output.staged() as staging:
            writer(frames, staging)

    return write


def check_format_holds(frames: Frames, path: Path) -> None:
    """Raise now, ahead of the work, if rows like these would be too much for the format."""
    if _writer_for(path) is _write_workbook:
        for number, row in enumerate(_rows(frames), 1):
            check_fits(row, number)


def _writer_for(path: Path) -> Callable[[Frames, Path], None]:
    """The writer that a name calls for. Raises for a name that calls for none."""
    writers: dict[str, Callable[[Frames, Path], None]] = {
        ".csv": partial(_write_delimited, separator=","),
        ".tsv": partial(_write_delimited, separator="\t"),
        ".jsonl": _write_json_lines,
    }
    writers |= {f"{suffix}.gz": writer for suffix, writer in writers.items()}
    writers |= {".parquet": write_parquet, ".xlsx": _write_workbook}
    for suffix, writer in writers.items():
        if path.name.lower().endswith(suffix):
            return writer
    raise DataError(f"Cannot tell the format of {path}. End its name in {', '.join(writers)}.")


def _rows(frames: Frames) -> Iterator[list[Any]]:
    """The names, and then each row's cells."""
    for number, frame in enumerate(frames):
        if number == 0:
            yield [str(column) for column in frame.columns]
        for row in zip(*(frame[column].tolist() for column in frame.columns), strict=True):
            yield [None if is_missing(cell) else cell for cell in row]


def _open_text(path: Path) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    stream: IO[str] = opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="")
    return stream


def _write_delimited(frames: Frames, path: Path, separator: str) -> None:
    with _open_text(path) as stream:
        writer = csv.writer(stream, delimiter=separator)
        for row in _rows(frames):
            writer.writerow([guard(c) if isinstance(c, str) else flat(c) for c in row])


def _write_json_lines(frames: Frames, path: Path) -> None:
    rows = _rows(frames)
    names = next(rows)
    with _open_text(path) as stream:
        stream.writelines(as_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)


def _write_workbook(frames: Frames, path: Path) -> None:
    write_workbook(_rows(frames), path)
