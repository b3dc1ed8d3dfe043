"""A table's usable rows, with their classes, groups and lineage."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

from attrs import evolve, frozen

from synthcore.contracts import Rows
from synthcore.data.copies import group_copies, link_rows
from synthcore.data.io.tables import Table
from synthcore.data.labels import Label
from synthcore.data.lineage import Lineage


@frozen
class SyntheticRow:
    """A synthetic row that the user supplied. `parent` is its source's id, if that is known."""

    text: str
    label: str
    origin: str
    parent: int | None
    id: int


@frozen(eq=False)
class Dataset:
    """The real rows of a table, where each stands in it, and what else it held."""

    table: Table
    text_column: Hashable
    label_column: Hashable
    rows: Rows
    ids: tuple[int, ...]
    """Each row's position in its file, from 0. It never changes, whichever rows are left out."""
    groups: tuple[str, ...]
    """The value in the user's group column, or ""."""
    values: dict[str, Label]
    """Each class's label in the user's own type."""
    supplied: tuple[SyntheticRow, ...]
    lineage: Lineage | None
    skipped: dict[str, int]
    merged: dict[str, list[str]]
    times: tuple[float, ...] = ()
    """Each row's time, in any unit that rises, if the user named a time column."""
    chosen: frozenset[int] = frozenset()
    """The ids of real rows that a model picked for labelling. They are no fair sample."""
    tagged: bool = False
    """Whether `classes` are tags. A row's label is then its tags in their order, joined by "|"."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.values)

    @cached_property
    def copy_groups(self) -> tuple[str, ...]:
        """Each real row's group of copies, near-copies and `groups`. A split keeps each whole."""
        return tuple(link_rows(self.text_groups, self.groups))

    @cached_property
    def text_groups(self) -> tuple[str, ...]:
        """Each real row's group of copies and near-copies, whatever the user's groups."""
        return tuple(group_copies(self.rows.texts))

    def counts(self) -> dict[str, int]:
        """Real rows by class."""
        counted = Counter(self.rows.labels)
        return {name: counted[name] for name in self.classes}

    def without(self, dropped: Iterable[int], reason: str) -> "Dataset":
        """Leave out the real rows at these positions in `rows`, and count them."""
        gone = set(dropped)
        kept = [i for i in range(len(self.rows)) if i not in gone]
        return evolve(
            self,
            rows=take_rows(self.rows, kept),
            ids=tuple(self.ids[i] for i in kept),
            groups=tuple(self.groups[i] for i in kept),
            times=tuple(self.times[i] for i in kept) if self.times else (),
            skipped=self.skipped | ({reason: len(gone)} if gone else {}),
        )


def take_rows(rows: Rows, positions: Sequence[int]) -> Rows:
    """The rows at these positions, and nothing of the others."""

    def take(values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(values[position] for position in positions)

    extras = {name: take(values) for name, values in rows.extras.items()}
    return Rows(take(rows.texts), take(rows.labels), extras, rows.tagged)
