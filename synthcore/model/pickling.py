"""What a component saves, as bytes that can travel to another process or machine."""

import shutil
import weakref
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Parcel: TypeAlias = dict[str, bytes | None]
"""Each file's content by its relative path, and None for a folder."""


def pack(save: Callable[[Path], object]) -> Parcel:
    """All that `save` writes into an empty folder."""
    with TemporaryDirectory() as scratch:
        save(Path(scratch))
        return {
            path.relative_to(scratch).as_posix(): path.read_bytes() if path.is_file() else None
            for path in sorted(Path(scratch).rglob("*"))
        }


def unpack(parcel: Parcel, load: Callable[[Path], T]) -> T:
    """What `load` makes of the files. They last as long as it does, since it may read them late."""
    folder = Path(mkdtemp(prefix="synthcore-"))
    for name, content in parcel.items():
        if content is None:
            (folder / name).mkdir()
        else:
            (folder / name).write_bytes(content)
    loaded = load(folder)
    weakref.finalize(loaded, shutil.rmtree, folder, ignore_errors=True)
    return loaded
