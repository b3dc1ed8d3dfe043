"""Which encoding a file has."""

import re
from collections.abc import Iterable

import chardet

from synthcore.contracts import DataError

_EVIDENCE_BYTES = 200_000
_NOT_PLAIN = re.compile(rb"[\0\x1b\x80-\xff]")


def detect_encoding(chunks: Iterable[bytes]) -> str:
    """chardet's guess. Raises DataError for binary data, and for UTF-8 with stray bytes."""
    # Plain lines say nothing of an encoding, and a long file's first accent may be on its last.
    evidence = b""
    for chunk in filter(_NOT_PLAIN.search, chunks):
        # Control bytes, as in UTF-16, mean something only with the text around them.
        lines = [chunk] if b"\0" in chunk or b"\x1b" in chunk else chunk.splitlines(keepends=True)
        evidence += b"".join(filter(_NOT_PLAIN.search, lines))
        if len(evidence) > _EVIDENCE_BYTES:
            break
    encoding = chardet.detect(evidence, prefer_superset=True)["encoding"]
    if encoding is None:
        raise DataError("it is not text, Parquet or a workbook. If it is text, pass --encoding.")
    # One pasted byte sways the guess, which would then garble every accent and emoji.
    text = "" if encoding.lower().startswith("utf") else evidence.decode(errors="replace")
    if 0 < 2 * text.count("\ufffd") <= sum(not character.isascii() for character in text):
        near = text[: text.index("\ufffd") + 1][-40:]
        raise DataError(
            f"it is UTF-8 but for some stray bytes, the first at the end of {near!r}. "
            f"Remove them, or pass --encoding {encoding} if that is right."
        )
    return encoding
