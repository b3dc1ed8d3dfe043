"""JSON objects, one to a line or in an array, as a table."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd

from synthcore.contracts import DataError
from synthcore.data.io.decoding import Text
from synthcore.data.io.grid import check_width
from synthcore.data.io.tables import Scan, batched, scan_frame

_BETWEEN_RECORDS = re.compile(r"(?:[\s,\[\]]++|```\w*)*+")
"""Also the fence of a Markdown code block."""
_BLOCK = 1 << 20
_LONGEST_TOKEN = len("\\ud83d\\ude00")


def scan_records(text: Text) -> Scan:
    """A column for each key that any record has."""
    columns: dict[str, None] = {}
    rows, record = 0, {}
    for record in _records(text.rewound()):
        rows += 1
        if record.keys() != columns.keys():
            columns |= dict.fromkeys(record)
            check_width(len(columns))
    if rows == 1 and all(isinstance(cells, dict) for cells in record.values()):
        return scan_frame(pd.DataFrame(record, dtype=object).reset_index(drop=True))  # to_json()

    def frames(size: int) -> Iterator[pd.DataFrame]:
        for batch in batched(_records(text.rewound()), size):
            yield pd.DataFrame({k: [own.get(k) for own in batch] for k in columns}, dtype=object)

    return Scan(rows if columns else 0, frames)


def _records(stream: IO[str]) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False)
    text, position, lines_before, open_arrays = "", 0, 0, 0

    def fault(place: int, what: str) -> DataError:
        line = lines_before + text.count("\n", 0, place) + 1
        return DataError(f"line {line} {what}.")

    while True:
        if gap := _BETWEEN_RECORDS.match(text, position):
            open_arrays += gap[0].count("[") - gap[0].count("]")
            position = gap.end()
        try:
            record, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # A record may only be cut short by the end of the block.
            cut = error.msg.startswith("Unterminated") or error.pos >= len(text) - _LONGEST_TOKEN
            if cut and (more := stream.read(max(_BLOCK, len(text) - position))):
                lines_before += text.count("\n", 0, position)
                text, position = text[position:] + more, 0
                continue
            if position == len(text) and not open_arrays:
                return
            raise fault(error.pos, f"is not JSON ({error.msg}). Fix it") from error
        except (RecursionError, ValueError) as error:
            raise fault(position, "has too deep a nesting or too long a number. Fix it") from error
        if not isinstance(record, dict):
            raise fault(position, 'is not an object like {"text": ..., "label": ...}')
        yield record
        position = end
