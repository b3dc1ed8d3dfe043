"""Several tags for one row: recognising them, reading them, and writing them as the file does."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from attrs import frozen
from pandas.api.types import is_list_like

from synthcore.contracts import DataError
from synthcore.data.cells import as_json, cell_text, is_missing
from synthcore.data.io.tables import Table
from synthcore.data.labels import label_key

JOINER = "|"
NO_TAG = "-"
"""A way to write a real negative where an empty cell would mean "not labelled yet"."""
YES = frozenset({"1", "true", "yes", "y", "t", "x"})
NO = frozenset({"0", "false", "no", "n", "f"})

_SEPARATORS = (JOINER, "#", ";", ",")
_RARER_SEPARATORS = (" ", "/", "+")
_ITEM = r"""'([^']*)'|"([^"]*)"|(-?\d+)(?![\d.])"""
_PRINTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_ITEM})[\s,]*)*[\])}}]")
_DECIMAL = re.compile(r"\d+,(?:0|5|50|00)")


def split_tags(label: str) -> list[str]:
    """The tags in a tagged row's label; none for a real negative."""
    return label.split(JOINER) if label else []


def join_tags(tags: Collection[str], classes: Iterable[str]) -> str:
    """The label of a row with these tags."""
    return JOINER.join(name for name in classes if name in tags)


@frozen
class TagFormat:
    """How a file holds its tags. `names` are those of a vector's places or an object's keys."""

    columns: tuple[Hashable, ...]
    kind: Literal["columns", "joined", "list", "vector", "scores"]
    separator: str = JOINER
    names: tuple[Any, ...] = ()
    as_text: bool = False
    """Whether lists and objects are stored as their JSON, and numbers as digits."""

    def cells(self, tags: Sequence[Any]) -> dict[Hashable, Any]:
        """The cells of a row with these tags, by column."""
        keys = set(map(label_key, tags))
        flags = {name: int(label_key(name) in keys) for name in self.names}
        if self.kind == "columns":
            return {column: str(flag) if self.as_text else flag for column, flag in flags.items()}
        if self.kind == "joined":
            return {self.columns[0]: self.separator.join(map(str, tags))}
        cell = {"list": list(tags), "vector": list(flags.values()), "scores": flags}[self.kind]
        return {self.columns[0]: as_json(cell) if self.as_text else cell}

    def __str__(self) -> str:
        if self.kind == "columns":
            return f"the 0/1 columns {', '.join(repr(str(c)) for c in self.columns[:8])}" + (
                f" and {len(self.columns) - 8} more" * (len(self.columns) > 8)
            )
        how = f"joined by {self.separator!r}" if self.kind == "joined" else "as lists"
        return f"{str(self.columns[0])!r}, {how}"


def read_tags(
    table: Table,
    columns: Sequence[Hashable],
    separator: str | None,
    whole: Collection[str],
    expected: bool,
) -> tuple[list[list[Any] | None], TagFormat] | None:
    """Each row's tags as written (None for an unlabelled row), or None for a column of labels.

    Cells whose `label_key` is in `whole` are not taken apart. Unless tags are `expected`, joined
    cells are taken apart only where their parts are plainly tags.
    """
    cells = table.frame[columns[0]].tolist()
    named = expected and label_key(columns[0]) in whole
    if len(columns) > 1 or (named and set(map(label_key, cells)) <= YES | NO | {""}):
        found = TagFormat(tuple(columns), "columns", names=tuple(columns), as_text=not table.typed)
        return _from_columns(table, columns), found
    if listed := _from_lists(table, columns[0], cells, parse_text=separator != ""):
        return listed
    spelt = [cell_text(cell) for cell in cells]
    counts = {cell: n for cell, n in Counter(spelt).items() if label_key(cell) not in whole}
    if separator is None:
        separator = _find_separator(counts, expected)
    if not separator and not expected:
        return None
    parts = {cell: _parts(cell, separator) for cell in counts}
    rows: list[list[Any] | None] = [parts.get(cell, [cell]) for cell in spelt]
    if separator and any(f"{separator} " in cell for cell in counts):
        separator += " "
    return rows, TagFormat((columns[0],), "joined", separator or JOINER)


def _from_columns(table: Table, columns: Sequence[Hashable]) -> list[list[Any] | None]:
    rows: list[list[Any]] = [[] for _ in range(len(table.frame))]
    answered, zeros = [False] * len(rows), False
    for column in columns:
        spelt = [cell_text(cell) for cell in table.frame[column].tolist()]
        keys = {cell: label_key(cell) for cell in set(spelt)}
        zeros |= not NO.isdisjoint(keys.values())
        for i, key in enumerate(map(keys.__getitem__, spelt)):
            if key in YES:
                rows[i].append(str(column))
            elif key not in NO and key not in ("", "-1"):
                raise DataError(
                    f"Row {i + 1} of {table.name} has {spelt[i][:40]!r} in {str(column)!r}. "
                    "Where --tags names several columns, each must hold 0 or 1."
                )
            answered[i] |= key in YES or key in NO
    # Where only ticks are written, a row without any has no tag. Elsewhere it was passed over.
    return [row if done or not zeros else None for row, done in zip(rows, answered, strict=True)]


def nested_value(cell: Any) -> Any:
    """The list or object that a cell is, or that it spells in JSON or as Python prints it."""
    if not isinstance(cell, str):
        return cell if is_list_like(cell) else None
    text = cell.strip()
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        with suppress(ValueError, RecursionError):
            if text.startswith("{"):
                return json.loads(text.replace("'", '"'))
    if _PRINTED_LIST.fullmatch(text):
        return ["".join(groups) for groups in re.findall(_ITEM, text)]
    return None


def _from_lists(
    table: Table, column: Hashable, cells: list[Any], parse_text: bool
) -> tuple[list[list[Any] | None], TagFormat] | None:
    parsed = {c: nested_value(c) for c in {c for c in cells if parse_text and isinstance(c, str)}}
    nested = [parsed.get(cell) if isinstance(cell, str) else nested_value(cell) for cell in cells]
    first = next((i for i, value in enumerate(nested) if value is not None), None)
    if first is None:
        return None
    rows: list[list[Any] | None] = []
    scored: dict[Any, None] = {}
    for i, (cell, value) in enumerate(zip(cells, nested, strict=True)):
        if isinstance(value, Mapping) and is_list_like(value.get("choices")):
            value = value["choices"]
        elif isinstance(value, Mapping) and all(map(_is_score, value.values())):
            scored |= dict.fromkeys(value)
            value = [
                name for name, score in value.items() if not is_missing(score) and score >= 0.5
            ]
        if value is None:
            rows.append([cell] if cell_text(cell) else None)
        elif isinstance(value, Mapping) or any(map(is_list_like, value)):
            raise DataError(
                f"Row {i + 1} of {table.name} has {as_json(value):.60} in {str(column)!r}, which "
                "is neither a label nor a list of tags. Name another column with --label, or a "
                f"field within it, as in --label {column}.FIELD."
            )
        else:
            rows.append(list(value))
    as_text = isinstance(cells[first], str)
    width, *others = {len(row) for row in rows if row is not None}
    flags = (label_key(item) in ("0", "1") for row in rows for item in row or ())
    if width > 1 and not (others or scored) and all(flags):
        rows = [row and [i for i, one in enumerate(row) if label_key(one) == "1"] for row in rows]
        return rows, TagFormat((column,), "vector", names=tuple(range(width)), as_text=as_text)
    kind: Literal["scores", "list"] = "scores" if scored else "list"
    return rows, TagFormat((column,), kind, names=tuple(scored), as_text=as_text)


def _is_score(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, int | float) and 0 <= value <= 1)


def _parts(cell: str, separator: str | None) -> list[str]:
    return [
        part.strip() for part in (cell.split(separator) if separator else [cell]) if part.strip()
    ]


def _find_separator(counts: Mapping[str, int], expected: bool) -> str | None:
    def uses(separator: str) -> int:
        return sum(n for cell, n in counts.items() if len(_parts(cell, separator)) > 1)

    usual = sorted(filter(uses, _SEPARATORS), key=uses, reverse=True)
    tried = [*usual, *filter(uses, _RARER_SEPARATORS if expected else ())]
    plain = (own for own in tried if _recombines(counts, own))
    return next(plain, usual[0] if expected and usual else None)


def _recombines(counts: Mapping[str, int], separator: str) -> bool:
    """Whether the parts of joined cells act as tags, unlike a phrase, a hierarchy or a decimal.

    They do if they also stand alone, or if they come in more combinations than there are parts.
    """
    split = {cell: [part.casefold() for part in _parts(cell, separator)] for cell in counts}
    joined = [cell for cell, parts in split.items() if len(parts) > 1]
    alone = {parts[0] for parts in split.values() if len(parts) == 1}
    if all(map(_DECIMAL.fullmatch, joined)) and not (
        "0" in alone and all(cell.endswith(",0") and cell != "0,0" for cell in joined)
    ):
        return False
    of_lone_parts = sum(counts[cell] for cell in joined if alone.issuperset(split[cell]))
    if 2 * of_lone_parts >= sum(counts[cell] for cell in joined):
        return True
    places: defaultdict[str, set[int]] = defaultdict(set)
    for parts in split.values():
        for place, part in enumerate(parts):
            places[part].add(place)
    moving = sum(len(own) > 1 for own in places.values())
    return len(split) > len(places) and 4 * moving >= len(places)
