"""Added rows that the user supplied, and which fits may see them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Literal

from attrs import evolve, field, frozen

from synthcore.contracts import DataError
from synthcore.data.copies import copies_among
from synthcore.data.dataset import Dataset, SyntheticRow
from synthcore.data.lineage import parent_check
from synthcore.data.names import numbered
from synthcore.data.synthetic import SyntheticFile
from synthcore.text import split_key

THREE_WAYS = (
    "Give each row its source in a column `parent` (its position in the real file, from 0) or "
    "`parent_text`; or score on other real rows with --test FILE; or, if the rows were written "
    "without these real ones, say so with --independent."
)

_STRAY_SHARE = 0.2
"""A file may have this share of rows without a source, which are then left out and counted."""


@frozen(eq=False)
class SuppliedRows:
    """A `--synthetic` file, or the rows that the main file marks as not real.

    A row follows its parent into a fit. One without a parent may derive from any real row, so
    only a fit that holds none out may see it, unless the rows are `independent` of the real ones.
    """

    name: str
    rows: tuple[SyntheticRow, ...]
    kind: Literal["plain", "synthetic", "mined"]
    independent: bool
    gated: bool
    """Whether the rows still have to pass the quality gate."""
    dropped: Mapping[str, int] = field(factory=dict)
    """Rows that can join no fit, counted by the reason."""

    @property
    def unsourced(self) -> int:
        """How many rows can join no fit that holds out a real row of the main file."""
        return 0 if self.independent else sum(row.parent is None for row in self.rows)

    def usable(self, ids: Collection[int], unseen: set[str], whole: bool) -> list[SyntheticRow]:
        """The rows for a fit on the real rows `ids`, which must not see texts with these keys."""
        return [
            row
            for row in self.rows
            if (self.independent or whole if row.parent is None else row.parent in ids)
            and split_key(row.text) not in unseen
        ]

    def without_copies(self, data: Dataset, test: Dataset | None) -> "SuppliedRows":
        """These rows less copies and rewrites of test rows, and parentless copies of real ones."""
        others = test.rows.texts if test else ()
        checks = set(map(parent_check, others))
        own = self.without([row.claim in checks for row in self.rows], "made from a test row")
        rows = own.rows
        copies = copies_among([row.text for row in rows], others)
        orphans = [i for i, row in enumerate(rows) if row.parent is None and self.independent]
        copies[orphans] |= copies_among([rows[i].text for i in orphans], data.rows.texts)
        return own.without(copies.tolist(), "a copy of a real row")

    def without(self, unwanted: Sequence[bool], reason: str) -> "SuppliedRows":
        """These rows less those that are flagged, which are counted."""
        rows = tuple(row for row, gone in zip(self.rows, unwanted, strict=True) if not gone)
        counted = {reason: sum(unwanted)} if any(unwanted) else {}
        return evolve(self, rows=rows, dropped={**self.dropped, **counted})


def gather_supplied(
    data: Dataset, files: Sequence[SyntheticFile], independent: bool, tested: bool
) -> list[SuppliedRows]:
    """Each set of added rows that can be judged. Raises for a file whose rows cannot be."""
    sets = []
    labelled = tuple(row for row in data.supplied if row.model_labelled)
    written = tuple(row for row in data.supplied if not row.model_labelled)
    if labelled:
        sets.append(SuppliedRows("model-labelled", labelled, "mined", False, gated=False))
    if written:
        copies = {row.origin for row in written} == {"duplicate"}
        kind: Literal["plain", "synthetic"] = "plain" if copies else "synthetic"
        sets.append(SuppliedRows("supplied", written, kind, independent, gated=False))
    names = numbered([_short_name(file.name) for file in files], "-")
    for name, file in zip(names, files, strict=True):
        rows = SuppliedRows(name, file.rows, "synthetic", independent, gated=True)
        if not tested and rows.unsourced > _STRAY_SHARE * len(rows.rows):
            raise DataError(
                f"{rows.unsourced:,} of the {len(rows.rows):,} rows of {file.name} have no known "
                "source. They may be rewrites of the rows that would score them, and would then "
                f"seem to help. {' '.join([*file.notes, THREE_WAYS])}"
            )
        if tested and file.misplaced:
            raise DataError(
                f"The parents' positions in {file.name} do not fit {data.table.name}, so its rows "
                "may have been made from the test rows. Give each row's source in a column "
                "`parent_text` or, if no test row was rewritten, remove the positions."
            )
        sets.append(rows)
    return [part for own in sets for part in _by_source(own, tested) if part.rows]


def _by_source(own: SuppliedRows, tested: bool) -> list[SuppliedRows]:
    """Set rows of unknown source apart, so that a choice made without them never brings them in."""
    orphans = [row.parent is None for row in own.rows]
    if own.kind == "mined" or not own.unsourced or (tested and all(orphans)):
        return [own]
    if not tested:
        return [own.without(orphans, "source unknown")]
    sourced = tuple(row for row in own.rows if row.parent is not None)
    rest = tuple(row for row in own.rows if row.parent is None)
    return [evolve(own, rows=sourced), evolve(own, name=f"{own.name} (no source)", rows=rest)]


def _short_name(name: str) -> str:
    return "synthetic" if name == "the DataFrame" else PurePath(name).name
