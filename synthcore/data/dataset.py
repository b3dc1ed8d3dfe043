"""A table's usable rows, with their classes, groups and lineage."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

from attrs import Factory, evolve, field, frozen

from synthcore.contracts import Rows
from synthcore.data.copies import group_copies, link_rows
from synthcore.data.io.tables import Table
from synthcore.data.labels import Label, likely_typos
from synthcore.data.lineage import Lineage, is_model_labelled
from synthcore.data.tags import TagFormat, split_tags
from synthcore.recipe.settings import Data
from synthcore.text import split_key

OUTDATED = "another label than its parent, which was corrected"


@frozen
class SyntheticRow:
    """A synthetic row that the user supplied. `parent` is its source's id, if that is known."""

    text: str
    label: str
    origin: str
    parent: int | None
    id: int
    claim: str = ""
    """The fingerprint of the text that it says it was made from, if it says."""

    @property
    def model_labelled(self) -> bool:
        """Whether it is a real text that a model labelled. Such a row needs no parent."""
        return is_model_labelled(self.origin)


@frozen(eq=False)
class Dataset:
    """The real rows of a table, where each stands in it, and what else it held."""

    table: Table
    text_column: Hashable
    """Of several `text_columns`, the one with the most text."""
    label_column: Hashable
    """Of several `label_columns`, the first."""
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
    text_columns: tuple[Hashable, ...] = field(
        default=Factory(lambda own: (own.text_column,), takes_self=True)
    )
    """A row's text is these cells, each on a line of its own."""
    tag_format: TagFormat | None = None
    """How the table holds its labels, unless as a plain column."""
    sources: Mapping[int, str] = field(factory=dict)
    """By id, the text that a real row names as its parent, as an unmarked rewrite does."""
    corrected: Mapping[int, str] = field(factory=dict)
    """By id, the new labels that a later file gave."""
    notes: tuple[str, ...] = ()
    """How columns and cells were understood, where the user might have meant otherwise."""

    @property
    def label_columns(self) -> tuple[Hashable, ...]:
        return self.tag_format.columns if self.tag_format else (self.label_column,)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.values)

    @cached_property
    def copy_groups(self) -> tuple[str, ...]:
        """Each real row's group of copies, near-copies and `groups`. A split keeps each whole."""
        names = link_rows(self.text_groups, self.groups)
        if not self.sources:
            return tuple(names)
        own = list(map(split_key, self.rows.texts))
        present = set(own)
        named = [key * (key in present) for key in self.source_keys]
        return tuple(link_rows(names * 2, own + named)[: len(names)])

    @property
    def source_keys(self) -> list[str]:
        """For each real row, the `split_key` of the text that it names as its parent, or ""."""
        return [split_key(self.sources[i]) if i in self.sources else "" for i in self.ids]

    def is_outdated(self, row: SyntheticRow) -> bool:
        """Whether the row may have been written for a label that its parent no longer has."""
        return row.parent is not None and self.corrected.get(row.parent, row.label) != row.label

    @cached_property
    def text_groups(self) -> tuple[str, ...]:
        """Each real row's group of copies and near-copies, whatever the user's groups."""
        return tuple(group_copies(self.rows.texts))

    @cached_property
    def typos(self) -> dict[str, str]:
        """Each class that is probably a misspelling, and the class that was meant."""
        return likely_typos(self.counts())

    def counts(self, synthetic: bool = False) -> dict[str, int]:
        """Real rows by class, or by tag. With `synthetic`, the supplied rows count too."""
        labels = [*self.rows.labels, *(row.label for row in self.supplied if synthetic)]
        counted = Counter(chain.from_iterable(map(split_tags, labels)) if self.tagged else labels)
        return {name: counted[name] for name in self.classes}

    def column_facts(self) -> dict[str, str]:
        """`text_column` and `label_column`, as results give them."""
        return {
            "text_column": " + ".join(map(str, self.text_columns)),
            "label_column": ", ".join(map(str, self.label_columns)),
        }

    def resolved(self, options: Data) -> Data:
        """The options with the columns that were found, so that they read this table alike."""
        names = tuple(map(str, self.label_columns))
        return evolve(
            options,
            text=tuple(map(str, self.text_columns)),
            label=None if self.tagged or len(names) > 1 else names[0],
            tags=names if self.tagged else (),
        )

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
