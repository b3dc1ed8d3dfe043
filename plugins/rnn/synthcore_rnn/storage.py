"""A saved component: its words in JSON, and its arrays in safetensors."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from synthcore.contracts import DataError, Floats

FORMAT = 1
_WORDS = "vocabulary.json"
_ARRAYS = "weights.safetensors"


def write(folder: Path, words: Sequence[str], arrays: Mapping[str, Floats]) -> None:
    (folder / _WORDS).write_text(json.dumps({"format": FORMAT, "words": list(words)}))
    (folder / _ARRAYS).write_bytes(save(dict(arrays)))


@contextmanager
def reading(folder: Path) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Give the words and arrays. Whatever does not fit, in the block too, is a `DataError`."""
    try:
        saved = json.loads((folder / _WORDS).read_bytes())
        if saved["format"] != FORMAT:
            raise ValueError(f"it has format {saved['format']!r}, and this plugin reads {FORMAT}")
        yield saved["words"], load_file(folder / _ARRAYS)
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0].rstrip(":.")
        raise DataError(
            f"Cannot load the model in {str(folder)!r}: {cause}. Restore the folder as it was "
            "saved, or train again."
        ) from error
