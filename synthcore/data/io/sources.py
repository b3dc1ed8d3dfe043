"""A file's bytes, out of any zip or gzip wrapping, as a stream that can be read again and again."""

import gzip
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO, cast

from attrs import evolve, frozen

from synthcore.contracts import DataError
from synthcore.data.limits import MAX_INFLATION, SMALL_ARCHIVE_BYTES

ZIP_MAGIC = b"PK\x03\x04"
PARQUET_MAGIC = b"PAR1"
ARCHIVE_ERRORS = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, LZMAError, EOFError)

_GZIP_MAGIC = b"\x1f\x8b"
_TABLES = {".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx"}
_CHUNK = 1 << 16


@frozen
class Content:
    """Bytes, the lower-case suffix of the name that they go by, and their number when unpacked."""

    stream: IO[bytes]
    suffix: str
    size: int

    def head(self, count: int) -> bytes:
        """The first bytes."""
        self.stream.seek(0)
        return self.stream.read(count)

    def chunks(self) -> Iterator[bytes]:
        """All the bytes, in pieces that end with a line where they can."""
        self.stream.seek(0)
        while chunk := self.stream.read(_CHUNK) + self.stream.readline(_CHUNK):
            yield chunk


def open_content(path: Path, files: ExitStack) -> Content:
    """The table in a file. It is readable until `files` closes."""
    stream: IO[bytes] = files.enter_context(path.open("rb"))
    if not stream.seekable():
        stream = _copy(stream, files)
    content = Content(stream, path.suffix.lower(), stream.seek(0, os.SEEK_END))
    allowed = max(SMALL_ARCHIVE_BYTES, MAX_INFLATION * content.size)
    if content.head(2) == _GZIP_MAGIC:
        content = _gunzip(content, Path(path.stem).suffix.lower(), allowed, files)
    elif content.head(4) == ZIP_MAGIC:
        content = _unzip(content, allowed, files)
    if content.stream is not stream and content.head(4) in (ZIP_MAGIC, PARQUET_MAGIC):
        # These are read out of order, and each step back would unpack the archive afresh.
        content.stream.seek(0)
        content = evolve(content, stream=_copy(content.stream, files))
        if content.head(4) == ZIP_MAGIC:
            content = _unzip(content, allowed, files)
    return content


def _copy(stream: IO[bytes], files: ExitStack) -> IO[bytes]:
    copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _check_inflation(size: int, allowed: int) -> None:
    if size > allowed:
        raise DataError(
            f"it unpacks to more than the limit of {MAX_INFLATION} times its own size, as a zip "
            "bomb does. If you trust it, unpack it, or save a workbook as CSV."
        )


def _gunzip(packed: Content, suffix: str, allowed: int, files: ExitStack) -> Content:
    packed.stream.seek(0)
    stream = cast(IO[bytes], files.enter_context(gzip.GzipFile(fileobj=packed.stream, mode="rb")))
    # A gzip file does not reliably state its size.
    while stream.read(_CHUNK):
        _check_inflation(stream.tell(), allowed)
    return Content(stream, suffix, stream.tell())


def _unzip(packed: Content, allowed: int, files: ExitStack) -> Content:
    archive = files.enter_context(zipfile.ZipFile(packed.stream))
    size = sum(member.file_size for member in archive.infolist())
    _check_inflation(size, allowed)
    if "xl/workbook.xml" in archive.namelist():
        return Content(packed.stream, ".xlsx", size)
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not member.filename.startswith("__MACOSX/")
        and not PurePosixPath(member.filename).name.startswith(".")
    ]
    tables = [member for member in members if _suffix(member) in _TABLES] or members
    if len(tables) != 1:
        names = ", ".join(member.filename for member in tables[:10]) or "nothing"
        raise DataError(f"the archive must hold one table, and holds {names}. Unpack it.")
    try:
        stream = files.enter_context(archive.open(tables[0].filename))
    except RuntimeError as error:
        raise DataError(f"the archive is locked ({error}). Unpack it.") from error
    return Content(stream, _suffix(tables[0]), tables[0].file_size)


def _suffix(member: zipfile.ZipInfo) -> str:
    return PurePosixPath(member.filename).suffix.lower()
