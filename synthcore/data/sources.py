"""A file's bytes, out of any zip or gzip wrapping."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from synthcore.contracts import DataError
from synthcore.data.limits import MAX_BYTES

ZIP_MAGIC = b"PK\x03\x04"
_GZIP_MAGIC = b"\x1f\x8b"
_TABLES = {".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx"}
_CHUNK = 1 << 24


def read_content(path: Path) -> tuple[bytes, str]:
    """The content, and the lower-case suffix of the name that it goes by."""
    try:
        _check_size(path.stat().st_size)
        content = path.read_bytes()
        if content.startswith(_GZIP_MAGIC):
            return _gunzip(content), Path(path.stem).suffix.lower()
        if content.startswith(ZIP_MAGIC):
            return _unzip(content)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"the archive is damaged or locked ({error}). Get a fresh copy.") from error
    except OSError as error:
        raise DataError(f"{error.strerror}. Check the path.") from error
    return content, path.suffix.lower()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"it holds more than the limit of {MAX_BYTES >> 30} GB. Use a sample.")


def _gunzip(packed: bytes) -> bytes:
    # A gzip file does not reliably state its size, so measure it before holding it.
    with gzip.open(io.BytesIO(packed)) as stream:
        while stream.read(_CHUNK):
            _check_size(stream.tell())
    return gzip.decompress(packed)


def _unzip(packed: bytes) -> tuple[bytes, str]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            return packed, ".xlsx"
        files = [
            PurePosixPath(name)
            for name in archive.namelist()
            if not name.endswith("/")
            and not name.startswith("__MACOSX/")
            and not PurePosixPath(name).name.startswith(".")
        ]
        tables = [file for file in files if file.suffix.lower() in _TABLES] or files
        if len(tables) != 1:
            names = ", ".join(map(str, tables[:10])) or "nothing"
            raise DataError(f"the archive must hold one table, and holds {names}. Unpack it.")
        with archive.open(str(tables[0])) as member:
            content = member.read(MAX_BYTES)
    suffix = tables[0].suffix.lower()
    return _unzip(content) if suffix == ".xlsx" else (content, suffix)
