"""Folders, zipped or not: of text files by class, and of Parquet files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from synthcore.contracts import DataError, InputFile, Record, split_name

_TEXT_SUFFIX = re.compile(r"|\.(?:txt|text|md|eml|\d+|[0-9a-f]{32})")
"""Mail and news corpora number their files, or end them in a checksum."""
_ABOUT = re.compile(r"(?:readme|licen[cs]e|copying|changelog|notice)(?:\.\w+)?", re.IGNORECASE)
_FEWEST_LOOSE_FILES = 10
"""Fewer files without class folders more likely hold a text on each line."""


class ClassFolders:
    """A text in each file, and a folder for each class, perhaps inside a folder for each split."""

    title = "a folder of text files, each one a row"

    def recognises(self, file: InputFile) -> bool:
        documents = _documents(file.members)
        folders = {name.rpartition("/")[0] for name in documents} - {""}
        enough = len(folders) + 1 if len(folders) > 1 else _FEWEST_LOOSE_FILES
        return len(documents) >= enough and len(documents) > 0.75 * len(_data_files(file.members))

    def read(self, file: InputFile) -> Iterator[Record]:
        documents = _documents(file.members)
        if others := sorted(set(file.members) - set(documents)):
            file.note(f"Passed over {len(others):,} other file(s), such as {others[0]!r}.")
        tops: defaultdict[str, list[str]] = defaultdict(list)
        for name in documents:
            tops[name.partition("/")[0] if "/" in name else ""].append(name)
        splits = {top: len(names) for top, names in tops.items() if top}
        start = 0
        if splits and all(map(split_name, splits)):
            split = file.choose(splits, "split")
            documents, start = tops[split], len(split) + 1
        for name in sorted(documents, key=_natural):
            with file.open(name) as own:
                text = "".join(line.rstrip("\r\n") + "\n" for line in own.lines()).strip()
            folder, inside, _ = name[start:].partition("/")
            yield {"text": text, "label": folder if inside else None, "file": name}


def _data_files(members: Sequence[str]) -> list[str]:
    return [name for name in members if not _ABOUT.fullmatch(name)]


def _documents(members: Sequence[str]) -> list[str]:
    names = _data_files(members)
    return [name for name in names if _TEXT_SUFFIX.fullmatch(PurePosixPath(name).suffix.lower())]


def _natural(name: str) -> str:
    """A key that puts "2.txt" before "10.txt"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


class ParquetFolder:
    """The parts of one table, as Spark, Arrow and the Hugging Face Hub lay them out."""

    title = "a folder of Parquet files"

    def recognises(self, file: InputFile) -> bool:
        parts = _parts(file.members)
        return len(parts) > 1 or any("/" in name for name in parts)

    def read(self, file: InputFile) -> Iterator[Record]:
        splits: defaultdict[str, list[str]] = defaultdict(list)
        for name in _parts(file.members):
            splits[_split_of(name)].append(name)
        is_split = set(splits) != {"other"}
        parts = splits[file.choose(dict.fromkeys(splits, 0), "split") if is_split else "other"]
        columns = None
        for name in sorted(parts, key=_natural):
            pairs = (folder.partition("=") for folder in name.split("/")[:-1] if "=" in folder)
            partition = {
                unquote(column): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                for column, _, value in pairs
            }
            with file.open(name) as part:
                for row in part.records():
                    if row.keys() != (columns := columns or set(row)):
                        odd = sorted(map(str, columns ^ set(row)))[0]
                        raise DataError(
                            f"it and the files before it differ in the column {odd!r}, so they "
                            "are not parts of one table. Move it out, or name a single file."
                        )
                    yield partition | row


def _parts(members: Sequence[str]) -> list[str]:
    """The Parquet files, less those that a leading underscore marks as a tool's own."""
    parquet = (name for name in members if name.lower().endswith((".parquet", ".parq", ".pq")))
    return [name for name in parquet if "/_" not in f"/{name}"]


def _split_of(name: str) -> str:
    """A part's split, after the folders of its configuration: "en/train"; or else "other"."""
    *folders, last = name.split("/")
    # A folder such as label=test is a value, unless its column is the split.
    folders = [own for own in folders if "=" not in own or own.startswith("split=")]
    split = next(filter(None, map(split_name, [last, *folders])), None)
    outer = [own for own in folders if own != "data" and not split_name(own)]
    return "/".join([*outer, split]) if split else "other"
