"""The columns in which a balanced file says where its rows came from."""

import re
from collections.abc import Collection, Hashable
from hashlib import blake2b

import pandas as pd
from attrs import frozen

from synthcore.data.cells import cell_text, column_texts
from synthcore.data.labels import label_key
from synthcore.registry import components
from synthcore.text import exact_key
from synthcore.text.tokens import fingerprint_key

REAL = "real"
PREFIX = "synthcore_"
COLUMNS = ("origin", "parent", "parent_check")

_FINGERPRINT = re.compile(r"p[0-9a-f]{12}")
_POSITION = re.compile(r"\d+(?:\.0)?")
_ENOUGH = 200


def parent_check(text: str) -> str:
    """A fingerprint of a parent's text. The letter keeps spreadsheets from reading a number."""
    return "p" + blake2b(fingerprint_key(text).encode(), digest_size=6).hexdigest()


def free_prefix(frame: pd.DataFrame, names: Collection[str]) -> str:
    """What to put ahead of new columns' names so that they replace none of the user's."""
    present = {exact_key(str(column)) for column in frame.columns}
    prefix = ""
    while any(exact_key(prefix + name) in present for name in names):
        prefix += PREFIX
    return prefix


def with_columns(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's rows with our columns beside them, matched by position and replacing none."""
    ours = added.set_axis(frame.index).add_prefix(free_prefix(frame, list(added.columns)))
    return pd.concat([frame, ours], axis=1)


@frozen
class Lineage:
    """The names of a table's three lineage columns, of which some may have been deleted."""

    origin: Hashable
    parent: Hashable
    check: Hashable

    @classmethod
    def with_prefix(cls, prefix: str) -> "Lineage":
        return cls(*(prefix + name for name in COLUMNS))

    def origins(self, frame: pd.DataFrame) -> list[str]:
        """Each row's origin. Without one, a row is real unless it has a parent's fingerprint."""
        stated, checks = (_cells(frame, column) for column in (self.origin, self.check))
        return [
            REAL if exact_key(origin) == REAL else origin or ("synthetic" if check else REAL)
            for origin, check in zip(stated, checks, strict=True)
        ]

    def parents(self, frame: pd.DataFrame, texts: list[str]) -> list[int | None]:
        """Each row's parent, where that position still holds the text that it was made from."""
        stated = [label_key(cell) for cell in _cells(frame, self.parent)]
        places = [
            int(cell) if cell.isdecimal() and int(cell) < len(texts) else None for cell in stated
        ]
        return [
            place if place is not None and parent_check(texts[place]) == check else None
            for place, check in zip(places, self.checks(frame), strict=True)
        ]

    def checks(self, frame: pd.DataFrame) -> list[str]:
        """Each row's fingerprint of its parent, or ""."""
        return _cells(frame, self.check)


def find_lineage(frame: pd.DataFrame) -> Lineage | None:
    """Recognise synthetic rows of ours by whatever marks are left, and not a user's own `origin`.

    People drop, rename and merge columns, so the contents count for more than the names.
    """
    values: dict[Hashable, set[str]] = {
        column: _distinct(frame, column) for column in frame.columns
    }
    generators = {entry.name for entry in components("generator")}

    def named(word: str) -> list[Hashable]:
        found = [column for column in values if word in exact_key(str(column))]
        return sorted(found, key=lambda column: (PREFIX not in str(column), len(str(column))))

    checks = [c for c, seen in values.items() if seen and all(map(_FINGERPRINT.fullmatch, seen))]
    check = next(iter(checks or named(COLUMNS[2])), None)
    parent = next((c for c in named("parent") if all(map(_POSITION.fullmatch, values[c]))), None)
    parent = None if parent == check else parent
    for origin in dict.fromkeys(named("origin") + (list(values) if checks else [])):
        seen = values[origin]
        ours = seen & generators and (REAL in seen or seen <= generators)
        if ours or (
            REAL in seen and (check is not None or _only_others_have(frame, origin, parent))
        ):
            break
    else:
        if not checks:
            return None
        origin = None
    found = zip((origin, parent, check), COLUMNS, strict=True)
    return Lineage(*(free_prefix(frame, [n]) + n if own is None else own for own, n in found))


def _cells(frame: pd.DataFrame, column: Hashable) -> list[str]:
    return column_texts(frame, column) if column in frame.columns else [""] * len(frame)


def _distinct(frame: pd.DataFrame, column: Hashable) -> set[str]:
    """A column's different values, or enough of them to rule it out."""
    seen: set[str] = set()
    for cell in frame[column]:
        if (text := cell_text(cell)) and len(seen) < _ENOUGH:
            seen.add(text.lower())
        elif text:
            break
    return seen


def _only_others_have(frame: pd.DataFrame, origin: Hashable, parent: Hashable | None) -> bool:
    """Whether there is a parent column, and real rows leave it empty."""
    pairs = zip(_cells(frame, origin), _cells(frame, parent), strict=True)
    return parent is not None and not any(cell for own, cell in pairs if own.lower() == REAL)
