"""Adding rows to one set of real rows. Every command generates, cleans and gates them here."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pandas as pd
from attrs import evolve

from synthcore.contracts import Draft, Filter, Generator, Rows, traits
from synthcore.data.lineage import parent_check
from synthcore.data.rows import Origin, Row
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Quota
from synthcore.session import Session
from synthcore.synthesis.gate import Gate, filters_for
from synthcore.synthesis.give_aways import remove_give_aways
from synthcore.synthesis.provenance import drafts_frame, kept_rows
from synthcore.synthesis.quotas import rows_wanted, spell_classes
from synthcore.synthesis.refilling import Synthesis, synthesize
from synthcore.synthesis.steps import apply_steps, in_stage, prepare_sources

_AMPLE = 1_000
"""The minimum quota per class for an `own_quota` generator, high enough not to limit it."""


class Synthesizer:
    """Generates, cleans and filters rows for one set of real rows.

    `rows` are the real rows after cleaning, and `ids` are their ids. A draft's parent is a position
    in both. `classes` may include some that have no row. `earlier` are synthetic texts that the
    data already has, and that new ones may not repeat.
    """

    def __init__(
        self,
        recipe: Recipe,
        rows: Rows,
        ids: Sequence[int],
        classes: Sequence[str],
        session: Session,
        earlier: Sequence[str] = (),
    ) -> None:
        self._recipe, self._classes, self._session = recipe, classes, session
        self.rows, kept = prepare_sources(recipe.steps, rows, session)
        self.ids = [ids[position] for position in kept]
        self.gate = Gate(recipe, self.rows, session, earlier)

    def wanted(
        self, component: object, quota: Quota, typos: Collection[str] = (), share: float = 1.0
    ) -> dict[str, int]:
        """Return how many rows to ask a generator or augmenter for, by label.

        `share` is these rows' share of the whole data set. A component whose own options set its
        number of rows gets a quota that never limits it.
        """
        if traits(component).own_quota:
            return dict.fromkeys(self._classes, max(len(self._session.unlabelled), _AMPLE))
        quota = spell_classes(quota, self.rows, self._classes)
        if quota.most_word_edits and traits(component).style in ("word-edit", "copy"):
            quota = evolve(quota, most=min(filter(None, (quota.most, quota.most_word_edits))))
        empty = self._classes if writes_from_nothing(component) else ()
        wanted = rows_wanted(quota, self.rows, share, empty)
        return {label: count for label, count in wanted.items() if label not in typos}

    def generate(
        self,
        generator: Generator,
        wanted: dict[str, int],
        quota: Quota,
        filters: Sequence[Filter] | None = None,
        session: Session | None = None,
    ) -> Synthesis:
        """Generate rows, filter them, and strip any marks that give their labels away."""
        filters = filters_for(generator, self._recipe) if filters is None else filters
        made = synthesize(
            generator, self.rows, wanted, quota, self.gate, filters, session or self._session
        )
        if traits(generator).style == "rewrite":
            kept = kept_rows(made.frame)
            labels = kept["label"].tolist()
            texts, found = remove_give_aways(kept["text"].tolist(), labels, self.rows)
            if found:
                made.frame.loc[kept.index, "text"] = texts
                made.frame.loc[kept.index[[not text for text in texts]], "rejected_by"] = "empty"
                made.records["give_aways"] = [mark.note for mark in found]
        return made

    def review(
        self,
        rows: Sequence[Row],
        name: str,
        filters: Sequence[Filter],
        faults: Mapping[int, str] | None = None,
        scored: bool = False,
    ) -> Synthesis:
        """Pass existing rows through the quality gate. Rows that a person checked are kept.

        `faults` maps the ids of rows that are already rejected to the reasons. If `scored`, every
        scorer's values are added.
        """
        faults = faults or {}
        early = in_stage(self._recipe.steps, before_generation=True)
        texts = apply_steps(early, [row.text for row in rows], self._session)
        place: dict[int | None, int] = {row_id: i for i, row_id in enumerate(self.ids)}
        drafts = [
            Draft(text, row.label, place.get(row.parent), faults.get(row.id) if text else "empty")
            for text, row in zip(texts, rows, strict=True)
        ]
        frame = drafts_frame(drafts, name, [row.origin for row in rows])
        if scored:
            self.gate.score(frame)
        self.gate.review(frame, filters, exempt=[not row.is_gated for row in rows])
        wanted = dict(sorted(Counter(row.label for row in rows).items()))
        return Synthesis(frame, wanted, {}, [not draft.rejected for draft in drafts])

    def kept(self, synthesis: Synthesis, first_id: int) -> list[Row]:
        """Return the drafts that passed as rows, numbered from `first_id`."""
        columns = ["text", "label", "origin", "origin_kind", "parent"]
        return [
            Row(
                id=row_id,
                text=text,
                labels=self.rows.split(label),
                origin=Origin(kind),
                maker=maker,
                parent=None if parent is None else self.ids[parent],
            )
            for row_id, (text, label, maker, kind, parent) in enumerate(
                kept_rows(synthesis.frame)[columns].to_numpy(), first_id
            )
        ]

    def with_parents(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the drafts as they are saved: with each parent's id, text and fingerprint."""
        places = frame["parent"].tolist()
        texts = [None if place is None else self.rows.texts[place] for place in places]
        return frame.assign(
            parent=pd.array([None if i is None else self.ids[i] for i in places], "Int64"),
            parent_text=pd.Series(texts, index=frame.index, dtype=object),
            parent_check=pd.Series(
                [text and parent_check(text) for text in texts], index=frame.index, dtype=object
            ),
        )


def clean_supplied(rows: Sequence[Row], real: Rows) -> tuple[list[Row], list[str]]:
    """Supplied rows without the marks that give their labels away, and a note on each mark."""
    written = [row for row in rows if row.origin is Origin.GENERATED]
    labels = [row.label for row in written]
    texts, found = remove_give_aways([row.text for row in written], labels, real)
    cleaned = {row.id: evolve(row, text=text) for row, text in zip(written, texts, strict=True)}
    return [cleaned.get(row.id, row) for row in rows], [mark.note for mark in found]


def writes_from_nothing(generator: object) -> bool:
    """Whether a generator can make rows for a class that has none."""
    return traits(generator).own_quota or traits(generator).from_descriptions
