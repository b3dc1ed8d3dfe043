"""The columns in which a balanced file says where its rows came from."""

from collections.abc import Collection, Hashable
from hashlib import blake2b

import pandas as pd
from attrs import frozen

from synthcore.data.cells import column_texts
from synthcore.data.labels import label_key
from synthcore.registry import components
from synthcore.text import exact_key, split_key

REAL = "real"
PREFIX = "synthcore_"
COLUMNS = ("origin", "parent", "parent_check")


def parent_check(text: str) -> str:
    """A fingerprint of a parent's text. The letter keeps spreadsheets from reading a number."""
    return "p" + blake2b(split_key(text).encode(), digest_size=6).hexdigest()


def free_prefix(frame: pd.DataFrame, names: Collection[str]) -> str:
    """What to put ahead of new columns' names so that they replace none of the user's."""
    present = {exact_key(str(column)) for column in frame.columns}
    prefix = ""
    while any(exact_key(prefix + name) in present for name in names):
        prefix += PREFIX
    return prefix


@frozen
class Lineage:
    """The names of a table's three lineage columns, of which the last two may have been deleted."""

    origin: Hashable
    parent: Hashable
    check: Hashable

    @classmethod
    def with_prefix(cls, prefix: str) -> "Lineage":
        return cls(*(prefix + name for name in COLUMNS))

    def origins(self, frame: pd.DataFrame) -> list[str]:
        """Each row's origin. Rows that the user added later, with none, are real."""
        cells = column_texts(frame, self.origin)
        return [REAL if exact_key(cell) in ("", REAL) else cell for cell in cells]

    def parents(self, frame: pd.DataFrame, texts: list[str]) -> list[int | None]:
        """Each row's parent, where that position still holds the text that it was made from."""
        if self.parent not in frame.columns or self.check not in frame.columns:
            return [None] * len(frame)
        stated = [label_key(cell) for cell in column_texts(frame, self.parent)]
        return [
            int(cell)
            if cell.isdecimal()
            and int(cell) < len(texts)
            and parent_check(texts[int(cell)]) == check
            else None
            for cell, check in zip(stated, column_texts(frame, self.check), strict=True)
        ]


def find_lineage(frame: pd.DataFrame) -> Lineage | None:
    """Recognise a table that `balance` wrote, and not one with an `origin` of its own."""
    present = {exact_key(str(column)): column for column in frame.columns}
    for prefix in (PREFIX, ""):
        origin, parent, check = (prefix + name for name in COLUMNS)
        if origin not in present:
            continue
        values = set(map(exact_key, set(column_texts(frame, present[origin]))))
        generated = any(entry.name in values for entry in components("generator"))
        if prefix or check in present or (REAL in values and (parent in present or generated)):
            return Lineage(present[origin], present.get(parent, parent), present.get(check, check))
    return None
