"""Any supported file, or a DataFrame, as a table with its cells as they were written."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from attrs import evolve

from synthcore.contracts import DataError
from synthcore.data.io.decoding import open_text
from synthcore.data.io.delimited import delimited_grid
from synthcore.data.io.grid import scan_grid
from synthcore.data.io.hub_datasets import HubDataset, unwrap_dataset
from synthcore.data.io.parquet import scan_parquet
from synthcore.data.io.records import scan_records
from synthcore.data.io.sources import (
    ARCHIVE_ERRORS,
    PARQUET_MAGIC,
    ZIP_MAGIC,
    Content,
    open_content,
)
from synthcore.data.io.tables import Scan, Table, scan_frame
from synthcore.data.io.workbooks import workbook_grid
from synthcore.data.limits import MAX_BYTES, MAX_ROWS
from synthcore.recipe.settings import Data
from synthcore.text import exact_key

Source: TypeAlias = pd.DataFrame | HubDataset | str | PathLike[str]

_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_FOREIGN_FORMATS = {b"\xd0\xcf\x11\xe0": "an old .xls or a locked workbook", b"%PDF": "a PDF"}


def read_table(source: Source, options: Data) -> Table:
    """Read a file or take a DataFrame. It has at least one row."""
    with scan_table(source, options, in_memory=True) as scan:
        return scan.whole()


@contextmanager
def scan_table(source: Source, options: Data, *, in_memory: bool) -> Iterator[Scan]:
    """Open a table of at least one row. If it is to be held `in_memory`, its size is limited."""
    source = unwrap_dataset(source)
    if not isinstance(source, pd.DataFrame | str | PathLike):
        kind = type(source).__name__
        raise DataError(f"Expected a DataFrame, a Hugging Face dataset or a path, not {kind}.")
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)

    def frames(size: int) -> Iterator[pd.DataFrame]:
        with _reading(name):
            for frame in scan.frames(size):
                if frame.columns.has_duplicates:
                    raise DataError("two columns have the same name. Rename one.")
                yield frame

    with ExitStack() as files:
        with _reading(name):
            if isinstance(source, pd.DataFrame):
                scan = scan_frame(source)
            else:
                scan = _scan_file(open_content(Path(source), files), options, in_memory)
            if not scan.rows or next(scan.frames(1)).empty:
                raise DataError("it has no rows of data.")
            if in_memory:
                _check_rows(scan.rows)
        yield evolve(scan, frames=frames, name=name)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (DataError, OSError, UnicodeError, *ARCHIVE_ERRORS) as error:
        raise DataError(f"Cannot read {name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ARCHIVE_ERRORS):
        return f"the archive is damaged ({error}). Get a fresh copy."
    if isinstance(error, OSError):
        return f"{error.strerror or error}. Check the path."
    if isinstance(error, UnicodeDecodeError):
        near = error.object[max(0, error.start - 30) : error.end]
        return f"{near!r} is not {error.encoding} text. Name the right one with --encoding."
    if isinstance(error, UnicodeError):
        return f"{error}. Name the right one with --encoding."
    return str(error)


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise DataError(f"it has more than the limit of {MAX_ROWS:,} rows. Use a sample.")


def _scan_file(content: Content, options: Data, in_memory: bool) -> Scan:
    magic = content.head(4)
    named = frozenset(map(exact_key, options.named_columns))
    if (in_memory or magic == ZIP_MAGIC) and content.size > MAX_BYTES:
        raise DataError(f"it holds more than the limit of {MAX_BYTES >> 30} GB. Use a sample.")
    if all(chunk.isspace() for chunk in content.chunks()):
        raise DataError("it is empty.")
    if foreign := _FOREIGN_FORMATS.get(magic):
        raise DataError(f"it is {foreign}. Save it as .xlsx or CSV.")
    if magic == PARQUET_MAGIC or content.suffix == ".parquet":
        return scan_parquet(content.stream)
    if magic == ZIP_MAGIC:
        grid, notes = workbook_grid(content.stream, options.sheet)
        scan = scan_grid(grid, options.header, named)
        return evolve(scan, notes=notes + scan.notes)
    text = open_text(content, options.encoding)
    if content.suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(text.head(1_000)):
        return evolve(scan_records(text), notes=text.notes)
    if in_memory:
        lines = sum(max(chunk.count(b"\n"), chunk.count(b"\r")) for chunk in content.chunks())
        _check_rows(lines // 4)  # A text may span a few lines.
    grid = delimited_grid(text, options.separator, plain=content.suffix == ".txt")
    scan = scan_grid(grid, options.header, named)
    return evolve(scan, notes=text.notes + scan.notes, typed=False)
