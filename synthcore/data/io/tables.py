"""A table in memory, and one that is still in its file."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import pandas as pd
from attrs import evolve, frozen

Item = TypeVar("Item")

BATCH_ROWS = 4_096


@frozen(eq=False)
class Table:
    """A table, its name for messages, and notes on how it was read.

    `typed` is False for delimited text, where every cell is a string. `start` counts the rows of
    the file that come before these.
    """

    frame: pd.DataFrame
    name: str
    notes: tuple[str, ...] = ()
    typed: bool = True
    start: int = 0


@frozen(eq=False)
class Scan:
    """A table whose layout is settled for all its rows, so that they can be read in batches.

    `frames(size)` starts from the top each time. One reading must end before the next begins.
    """

    rows: int
    frames: Callable[[int], Iterator[pd.DataFrame]]
    notes: tuple[str, ...] = ()
    typed: bool = True
    name: str = ""

    def batches(self, size: int) -> Iterator[Table]:
        """The rows in order, `size` at a time."""
        for number, frame in enumerate(self.frames(size)):
            yield Table(frame, self.name, self.notes, self.typed, number * size)

    def whole(self) -> Table:
        """All the rows."""
        return next(self.batches(self.rows))

    def sample(self) -> Table:
        """A few thousand rows, from all over."""
        step = max(1, self.rows // BATCH_ROWS)
        parts = [frame.iloc[::step].copy() for frame in self.frames(BATCH_ROWS)]
        return evolve(next(self.batches(1)), frame=pd.concat(parts))


def scan_frame(frame: pd.DataFrame) -> Scan:
    """A table that is in memory already."""
    starts = range(len(frame))
    return Scan(len(frame), lambda size: (frame.iloc[i : i + size] for i in starts[::size]))


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of `size` items, and then the rest."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
