"""The file of answers."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from synthcore.contracts import DataError

Row: TypeAlias = dict[Hashable, Any]


def lock_file(path: Path) -> FileLock:
    """Claim the file until the lock is released or the process ends."""
    target = path.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise DataError(f"Another `synthcore label` is writing {path}. Change -o.") from None
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Change -o.") from error
    return lock


def unlock_file(lock: FileLock) -> None:
    """Give up the claim, if it is still held, and leave no lock file behind."""
    if lock.is_locked:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


class AnswerFile:
    """Rows by their text. Each change replaces the file whole, or raises and changes nothing."""

    def __init__(
        self, path: Path, rows: Iterable[tuple[str, Row]], save: Callable[[list[Row]], None]
    ) -> None:
        self._path, self._rows, self._save = path, list(rows), save
        self._stamp = self._current_stamp()

    def __len__(self) -> int:
        return len(self._rows)

    def items(self) -> list[tuple[str, Row]]:
        return self._rows

    def get(self, text: str) -> Row | None:
        """The last row with this text."""
        return next((row for own, row in reversed(self._rows) if own == text), None)

    def put(self, text: str, row: Row | None) -> None:
        """Replace the text's row, add one, or with None remove it."""
        if self._current_stamp() != self._stamp:
            raise DataError(
                f"Another program has changed {self._path}, so this answer was not saved. "
                "Start `synthcore label` again, to go on from the file as it is now."
            )
        rows = list(self._rows)
        place = max((i for i, (own, _) in enumerate(rows) if own == text), default=len(rows))
        rows[place : place + 1] = [] if row is None else [(text, row)]
        self._save([own for _, own in rows])
        self._rows, self._stamp = rows, self._current_stamp()

    def _current_stamp(self) -> tuple[int, int] | None:
        if not self._path.exists():
            return None
        found = self._path.stat()
        return found.st_mtime_ns, found.st_size
