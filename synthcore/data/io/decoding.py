"""Bytes as text."""

import io
import re
from collections.abc import Iterator

import chardet
from attrs import frozen

from synthcore.contracts import DataError
from synthcore.data.io.sources import Content
from synthcore.data.limits import MAX_ROW_CHARACTERS

_EVIDENCE_BYTES = 1 << 20
_NOT_PLAIN = re.compile(rb"[\0\x1b\x80-\xff]")


@frozen
class Text:
    """A file's text, to be read any number of times, one after another."""

    _stream: io.TextIOWrapper
    notes: tuple[str, ...]

    def head(self, count: int) -> str:
        """The first characters."""
        return self.rewound().read(count)

    def rewound(self) -> io.TextIOWrapper:
        """The stream, at its first character."""
        self._stream.seek(0)
        if self._stream.read(1) != "\ufeff":
            self._stream.seek(0)
        return self._stream

    def lines(self) -> Iterator[str]:
        """Each line with its ending, refusing one past the limit before it fills the memory."""
        stream = self.rewound()
        for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise too_long(f"line {number:,}")
            yield line


def too_long(what: str) -> DataError:
    """The error for a row that is past the limit."""
    return DataError(
        f"{what} is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. "
        "Shorten or remove it."
    )


def open_text(content: Content, encoding: str | None) -> Text:
    """Decode as the user says, or as the bytes suggest. A byte that does not fit is an error."""
    encoding, notes = (encoding, ()) if encoding else _guess(content)
    try:
        return Text(io.TextIOWrapper(content.stream, encoding, newline=""), notes)
    except LookupError as error:
        raise DataError(f"{error}. Name the right one with --encoding.") from error


def _guess(content: Content) -> tuple[str, tuple[str, ...]]:
    # Plain lines say nothing of an encoding, and a long file's first accent may be on its last.
    evidence = b""
    for chunk in content.chunks():
        # Control bytes, as in UTF-16, mean something only with the text around them.
        lines = [chunk] if b"\0" in chunk or b"\x1b" in chunk else chunk.splitlines(keepends=True)
        evidence += b"".join(filter(_NOT_PLAIN.search, lines))
        if len(evidence) > _EVIDENCE_BYTES:
            break
    encoding = chardet.detect(evidence, max_bytes=_EVIDENCE_BYTES, prefer_superset=True)["encoding"]
    if encoding is None:
        raise DataError("it is not text, Parquet or xlsx. If it is text, pass --encoding.")
    if encoding.lower().startswith("utf") or evidence.isascii():
        return encoding, ()
    _refuse_damaged_utf8(evidence, encoding)
    return encoding, (f"Read as {encoding}. If letters look wrong, pass --encoding.",)


def _refuse_damaged_utf8(evidence: bytes, guess: str) -> None:
    """One pasted byte sways the guess, which would then garble every accent and emoji."""
    text = evidence.decode(errors="replace")
    strays = text.count("\ufffd")
    if 0 < strays <= sum(not character.isascii() for character in text) - strays:
        near = text[: text.index("\ufffd") + 1][-40:]
        raise DataError(
            f"it is UTF-8 but for some stray bytes, the first at the end of {near!r}. "
            f"Remove them, or pass --encoding {guess} if that is right."
        )
