"""A saved component: its words in JSON, and its arrays in safetensors."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from synthcore.contracts import DataError, Floats

FORMAT = 2
"""Format 1 lacks `max_pieces`: its networks read one piece of each text."""
_WORDS = "vocabulary.json"
_ARRAYS = "weights.safetensors"


def write(
    folder: Path, words: Sequence[str], arrays: Mapping[str, Floats], **settings: int
) -> None:
    (folder / _WORDS).write_text(json.dumps({"format": FORMAT, "words": list(words), **settings}))
    (folder / _ARRAYS).write_bytes(save(dict(arrays)))


@contextmanager
def reading(folder: Path) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield the JSON and the arrays. Any error in reading or using them becomes a `DataError`."""
    try:
        saved = json.loads((folder / _WORDS).read_bytes())
        if saved["format"] not in (1, FORMAT):
            raise ValueError(
                f"it has format {saved['format']!r}, and this plugin reads 1 to {FORMAT}"
            )
        yield saved, load_file(folder / _ARRAYS)
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0].rstrip(":.")
        raise DataError(
            f"Cannot load the model in {str(folder)!r}: {cause}. Restore the folder as it was "
            "saved, or train again."
        ) from error
