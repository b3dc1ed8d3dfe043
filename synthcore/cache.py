"""The disk cache, which keeps replies, embeddings and converted models between runs."""

import logging
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from time import time_ns
from typing import Self
from zlib import crc32

from platformdirs import user_cache_path

from synthcore.contracts import ResourceError

# The standard mark of a cache, which backup tools skip. It also shows that the folder is ours.
TAG_FILE = "CACHEDIR.TAG"
TAG_TEXT = "Signature: 8a477f597d28d172789f06886806bc55\n# The cache of synthcore.\n"
_BUSY_SECONDS = 60
_KEYS_PER_QUERY = 500


def cache_folder() -> Path:
    """Return the folder that SYNTHCORE_CACHE names, or else the user's cache folder. Creates it."""
    named = os.environ.get("SYNTHCORE_CACHE")
    folder = Path(named).expanduser() if named else user_cache_path("synthcore")
    # Errors are ignored here, since each user of the folder reports its own or does without.
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / TAG_FILE).exists() and not (named and any(folder.iterdir())):
            (folder / TAG_FILE).write_text(TAG_TEXT, encoding="utf-8")
    return folder


class Cache:
    """A map from string keys to bytes, in the SQLite file `PART/format-VERSION.sqlite3`.

    Threads may share one instance, and processes one file. An entry that fails its checksum
    counts as missing. `part` must be an identifier; `synthcore cache` shows it as the name.

    With `max_bytes`, the least recently used entries are evicted to stay below that size.
    If the file cannot be used, methods raise ResourceError; with `optional` they warn once
    instead, and the cache then holds nothing.
    """

    def __init__(
        self,
        part: str,
        version: int,
        *,
        max_bytes: int | None = None,
        optional: bool = False,
    ) -> None:
        self._part, self._max_bytes, self._optional = part, max_bytes, optional
        # Each format has its own file, so that two releases can share a cache.
        self._path = cache_folder() / part / f"format-{version}.sqlite3"
        self._lock = Lock()
        self._database: sqlite3.Connection | None = None
        try:
            self._open()
        except (OSError, sqlite3.Error) as error:
            self._fail(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the entries that are stored under any of these keys."""
        return self._transact(lambda database: self._read(database, list(keys)))

    def put(self, entries: Mapping[str, bytes]) -> dict[str, bytes]:
        """Commit the entries in one transaction, and return the value in force for each key.

        An existing entry is kept and returned, so racing processes agree with each other.
        """

        def write(database: sqlite3.Connection) -> dict[str, bytes]:
            database.execute("BEGIN IMMEDIATE")
            existing = self._read(database, list(entries))
            new = {
                key: _checksum(value) + value
                for key, value in entries.items()
                if key not in existing
            }
            database.executemany(f"REPLACE INTO {self._part} VALUES (?, ?)", new.items())
            if self._max_bytes is not None:
                self._touch(database, new)
                self._evict(database, self._max_bytes)
            return existing

        return {**entries, **self._transact(write)}

    def delete(self, keys: Collection[str]) -> None:
        """Remove the entries that are stored under any of these keys."""

        def remove(database: sqlite3.Connection) -> dict[str, bytes]:
            database.executemany(f"DELETE FROM {self._part} WHERE key = ?", ([k] for k in keys))
            return {}

        if keys:
            self._transact(remove)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _open(self) -> None:
        from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._database = sqlite3.connect(self._path, _BUSY_SECONDS, check_same_thread=False)
        # SQLite does not wait for another process that is changing the journal mode.
        execute = retry(
            retry=retry_if_exception(lambda error: "locked" in str(error)),
            wait=wait_random(0.01, 0.1),
            stop=stop_after_delay(_BUSY_SECONDS),
            reraise=True,
        )(self._database.executescript)
        execute(
            f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS {self._part} (key TEXT PRIMARY KEY, value BLOB);
            """
        )
        if self._max_bytes is not None:
            # A table of its own, so that recording a use does not rewrite the entry.
            execute(
                """
                CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, time, size) WITHOUT ROWID;
                CREATE INDEX IF NOT EXISTS uses_by_time ON uses (time);
                """
            )

    def _transact(self, work: Callable[[sqlite3.Connection], dict[str, bytes]]) -> dict[str, bytes]:
        with self._lock:
            try:
                if self._database is not None:
                    with self._database:
                        return work(self._database)
            except sqlite3.Error as error:
                self._fail(error)
            return {}

    def _read(self, database: sqlite3.Connection, keys: list[str]) -> dict[str, bytes]:
        found = {}
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            batch = keys[start : start + _KEYS_PER_QUERY]
            query = f"SELECT * FROM {self._part} WHERE key IN ({','.join('?' * len(batch))})"
            for key, entry in database.execute(query, batch):
                if (value := _verified(entry)) is not None:
                    found[key] = value
        if self._max_bytes is not None and found:
            self._touch(database, found)
        return found

    def _touch(self, database: sqlite3.Connection, entries: Mapping[str, bytes]) -> None:
        now = time_ns()
        uses = ((key, now, len(value)) for key, value in entries.items())
        database.executemany("REPLACE INTO uses VALUES (?, ?, ?)", uses)

    def _evict(self, database: sqlite3.Connection, max_bytes: int) -> None:
        """Delete the oldest entries. SQLite reuses their pages, so the file stops growing."""
        (excess,) = database.execute(
            "SELECT (page_count - freelist_count) * page_size - ? "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
            [max_bytes],
        ).fetchone()
        oldest = []
        for key, size in database.execute("SELECT key, size FROM uses ORDER BY time"):
            if excess <= 0:
                break
            oldest.append([key])
            excess -= size
        for table in (self._part, "uses"):
            database.executemany(f"DELETE FROM {table} WHERE key = ?", oldest)

    def _fail(self, error: Exception) -> None:
        message = (
            f"Cannot use the cache {self._path}: {error}. If it is damaged, run `synthcore cache "
            f"--clear-part {self._part}`; or set SYNTHCORE_CACHE to a folder that you can write to."
        )
        if not self._optional:
            raise ResourceError(message) from error
        self.close()
        _warn_once(f"{message} Carrying on without it.")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _checksum(content: bytes) -> bytes:
    """The four bytes stored ahead of the content, since SQLite keeps no checksum."""
    return crc32(content).to_bytes(4)


def _verified(entry: object) -> bytes | None:
    """Return the content of a stored entry, or None if its checksum is wrong."""
    if not isinstance(entry, bytes):
        return None
    content = entry[4:]
    return content if _checksum(content) == entry[:4] else None
