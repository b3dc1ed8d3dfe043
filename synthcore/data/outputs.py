"""Outputs that appear whole or not at all, and replace nothing unasked."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from attrs import frozen

from synthcore.contracts import DataError


@frozen
class Output:
    """A file to write, or a folder whose own entries are `contents`."""

    path: Path
    overwrite: bool = False
    contents: Collection[str] | None = None

    def check(self, inputs: Iterable[object] = ()) -> None:
        """Raise now, ahead of the work, if writing would fail or would destroy something."""
        path, target = self.path, self.path.resolve()
        for source in inputs:
            if isinstance(source, str | PathLike) and Path(source).resolve().is_relative_to(target):
                raise DataError(f"Writing {path} would replace the input {source}. Change -o.")
        if path.exists():
            self._check_existing()
        home = next(parent for parent in target.parents if parent.exists())
        if not home.is_dir() or not os.access(home, os.W_OK):
            raise DataError(f"Cannot write {path}: {home} is not a writable folder. Change -o.")

    def _check_existing(self) -> None:
        path = self.path
        if not (path.is_file() if self.contents is None else path.is_dir()):
            wanted = "an ordinary file" if self.contents is None else "a folder"
            raise DataError(f"{path} exists and is not {wanted}. Change -o.")
        if self.contents is not None:
            if path.resolve() == Path.cwd():
                raise DataError("The output needs a folder of its own, not this one. Change -o.")
            entries = sorted(entry.name for entry in path.iterdir() if entry.name != ".DS_Store")
            if foreign := [name for name in entries if name not in self.contents]:
                raise DataError(f"{path} holds other files, such as {foreign[0]}. Change -o.")
            if not entries:
                return
        if not self.overwrite:
            raise DataError(f"{path} already exists. Change -o, or pass --overwrite.")

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A path to write at, which takes the output's place if the block finishes."""
        self.check()
        target = self.path.resolve()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(prefix=".synthcore-", dir=target.parent))
            new, old = scratch / target.name, scratch / f"{target.name}.old"
            try:
                if self.contents is not None:
                    new.mkdir()
                yield new
                self.check()  # Another process may have got there meanwhile.
                if target.is_dir():
                    target.rename(old)
                new.replace(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)
                shutil.rmtree(scratch, ignore_errors=True)
        except OSError as error:
            raise DataError(f"Cannot write {self.path}: {error.strerror or error}.") from error
