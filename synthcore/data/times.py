"""Dates and times as people write them."""

import re
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime

import pandas as pd
from dateutil import parser, tz

from synthcore.contracts import DataError
from synthcore.data.cells import column_texts
from synthcore.data.io.tables import Table
from synthcore.data.labels import label_key
from synthcore.recipe.settings import Data

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2(?:\d{4}|\d\d)(?!\d)")
_EAST_ASIAN = re.compile(r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]?")
_NO_YEAR = 4
"""Filled in for a date that states none."""


def read_times(
    table: Table, column: Hashable, positions: Sequence[int], options: Data
) -> list[float | None]:
    """The times of the rows at these positions, None where a cell is empty.

    Dates become seconds since 1970; a column of numbers is taken as it is. Raises for a cell that
    is no date, and where nothing shows whether the day or the month comes first.
    """
    spelt = column_texts(table.frame, column)
    missing = {"", "nat", *map(label_key, options.missing)}
    rows = {spelt[i]: i for i in reversed(positions) if spelt[i].lower() not in missing}
    place = f"{str(column)!r} of {table.name}"
    if not rows:
        raise DataError(f"The time column {place} is empty. Name another with --time.")
    if all(map(_NUMBER.fullmatch, rows)):
        seconds = {cell: float(cell) for cell in rows}
    else:
        day_first = (
            _day_first(list(rows), place) if options.day_first is None else options.day_first
        )
        standard = pd.to_datetime(list(rows), format="ISO8601", errors="coerce", utc=True)
        seconds = {}
        for cell, moment in zip(rows, standard, strict=True):
            try:
                seconds[cell] = (_parse(cell, day_first) if pd.isna(moment) else moment).timestamp()
            except (ValueError, OverflowError):
                raise DataError(
                    f"Row {rows[cell] + 1} has {cell[:40]!r} in {place}, which is not a date with "
                    "a year. Write it as 2025-03-31, or empty the cell."
                ) from None
    return [seconds.get(spelt[i]) for i in positions]


def _day_first(cells: Sequence[str], place: str) -> bool:
    dates = [found for found in map(_DAY_AND_MONTH.search, cells) if found]
    days = next((date[0] for date in dates if int(date[1]) > 12), None)
    months = next((date[0] for date in dates if int(date[3]) > 12), None)
    if days and months:
        raise DataError(
            f"The column {place} has the day first in {days!r}, and the month first in {months!r}. "
            "Write its dates one way, such as 2025-03-31."
        )
    # No country writes the month first with full stops.
    unclear = next((d[0] for d in dates if int(d[1]) != int(d[3]) and d[2] != "."), None)
    if unclear and not (days or months):
        raise DataError(
            f"The dates in {place}, such as {unclear!r}, could have the day or the month first. "
            "Say which with --day-first or --month-first."
        )
    return not months


def _parse(cell: str, day_first: bool) -> datetime:
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", cell)
    moment: datetime = parser.parse(
        text,
        default=datetime(_NO_YEAR, 1, 1, tzinfo=UTC),
        dayfirst=day_first and bool(_DAY_AND_MONTH.search(text)),
        # A zone's abbreviation is ambiguous, and moves a time by hours only.
        tzinfos=lambda name, offset: tz.tzoffset(name, offset or 0),
    )
    if moment.year == _NO_YEAR:
        raise ValueError(cell)
    return moment
