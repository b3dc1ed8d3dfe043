"""Cells of any type as text, and as text that a spreadsheet will not execute."""

import json
import math
import re
import unicodedata
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

# A sign counts only ahead of a function call or a DDE link, so "@united thanks" stays as it is.
# Apostrophes already in front count too, or taking ours off would take the user's.
_FORMULA = re.compile(
    r"""(?:=|[+\-@](?:
        [\w.+\-*/^&=<>@$:!"(]*?[A-Za-z][\w.]*\(
      | [\d\s.+\-*/^&(]*[+\-*/^&(]\s*[A-Za-z][\w.]*\(
      | [^|\n]{0,200}\|\s*(?:'[^'\n]*'|[^\s!']*)\s*!\s*['\w]
    ))""",
    re.VERBOSE,
)
_LOOKED_AT = 500


def is_missing(cell: Any) -> bool:
    """Whether a cell holds no value. The words "NA" and "null" are values."""
    return (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float) and cell != cell)
    )


def cell_text(cell: Any) -> str:
    """A cell's text, trimmed, with accents composed; "" where it is missing."""
    if is_missing(cell):
        return ""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    if not text.isascii():
        # Half an emoji, as truncated JSON exports have, could not be written to any file.
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return text.strip()


def column_texts(frame: pd.DataFrame, column: Hashable) -> list[str]:
    """Each cell of a column as text."""
    return [cell_text(cell) for cell in frame[column].tolist()]


def as_json(value: Any) -> str:
    """Any value as valid JSON, in which missing and infinite numbers are null."""
    return json.dumps(_json_value(value), ensure_ascii=False, allow_nan=False, default=str)


def _json_value(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _json_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_value, value))
    return None if is_missing(value) or (isinstance(value, float) and math.isinf(value)) else value


def flat(cell: Any) -> Any:
    """A cell for a format without lists and objects."""
    return as_json(cell) if pd.api.types.is_list_like(cell) else cell


def encodable(text: str) -> str:
    """The text, with half an emoji spelt out as its escape."""
    return text.encode(errors="backslashreplace").decode()


def guard(cell: str) -> str:
    """Put an apostrophe ahead of a cell that a spreadsheet would execute."""
    return f"'{cell}" if _FORMULA.match(cell.lstrip("'").lstrip()[:_LOOKED_AT]) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and guard(cell) != cell else cell
