"""`audit`."""

from collections import Counter
from typing import Any

import pandas as pd
from attrs import evolve

from synthcore.api.prepare import profile_of
from synthcore.api.startup import open_session
from synthcore.contracts import DataError, Progress, no_progress
from synthcore.data.dataset import Dataset
from synthcore.data.give_aways import remove_give_aways
from synthcore.data.io.reading import Source
from synthcore.data.lineage import with_columns
from synthcore.data.loading import load_dataset
from synthcore.data.profile import reading_notes
from synthcore.data.synthetic import SyntheticTable, read_synthetic_table
from synthcore.recipe.assembly import RecipeSource, state
from synthcore.registry.options import name_of
from synthcore.synthesis.detectability import detectability
from synthcore.synthesis.diagnostics import cut_off_table, duplication_counts, mean_scores
from synthcore.synthesis.gate import Gate
from synthcore.synthesis.provenance import drafts_frame, score_column

_LABEL_CHECKS = ("label-agreement", "negation")


def audit(
    real: Source,
    synthetic: Source,
    recipe: RecipeSource = None,
    *,
    synthetic_text: str | None = None,
    parent: str | None = None,
    progress: Progress = no_progress,
    settings: dict[str, Any] | None = None,
    **choices: Any,
) -> pd.DataFrame:
    """Every synthetic row, in order, with its scores, `rejected_by` ("" if kept) and `detail`.

    `synthetic_text` names the column of new texts, where it is not called as in `real`.
    `parent` names a column with each row's source: its 0-based position in `real`, or its text.
    `.attrs["synthcore"]` on the result has the summary by class.
    """
    stated = state("audit", recipe, choices, settings)
    dataset = load_dataset(real, stated.recipe.data)
    planned = stated.complete(profile_of(dataset))
    made = read_synthetic_table(synthetic, dataset, planned.data, synthetic_text, parent)
    notes = reading_notes(dataset) + made.notes + _parent_notes(made, dataset)
    texts, labels = [row.text for row in made.rows], [row.label for row in made.rows]
    notes += [
        f"Give-away: {own.rows:,} row(s) have marks like {own.mark!r}, which real rows seldom "
        "have. `run --synthetic` removes them."
        for own in remove_give_aways(texts, labels, dataset.rows)[1]
    ]
    if len(dataset.classes) == 1:
        notes.append("The real rows have one class, so the label checks were skipped.")
        planned = evolve(
            planned,
            scorers=tuple(
                s for s in planned.scorers or () if name_of("scorer", s) not in _LABEL_CHECKS
            ),
            filters=tuple(
                f for f in planned.filters or () if name_of("filter", f) not in _LABEL_CHECKS
            ),
        )
    scorers = [name_of("scorer", scorer) for scorer in planned.scorers or ()]
    frame, classes = drafts_frame(made.drafts(dataset), "audit"), {}
    with open_session(planned, dataset, progress) as (planned, session, _):
        gate = Gate(planned, dataset.rows, session)
        gate.score(frame)
        gate.review(frame, planned.filters or ())
        groups = list(frame.groupby("label"))
        with progress("Summing up classes", len(groups)) as advance:
            for label, own in groups:
                fates = Counter(own["rejected_by"])
                classes[str(label) or ("(no tag)" if dataset.tagged else "")] = {
                    "rows": len(own),
                    "kept": fates.pop("", 0),
                    "rejected": dict(fates.most_common()),
                    "scores": mean_scores(own, scorers),
                    "duplication": duplication_counts(own),
                    "detectability": detectability(
                        own, dataset.rows, str(label), session.context(label)
                    ),
                }
                advance(1)
        cut_offs = cut_off_table(frame, dataset.rows, session)
    added = frame[[*map(score_column, scorers), "rejected_by", "detail"]]
    audited = with_columns(made.frame, added)
    audited.attrs["synthcore"] = {
        **dataset.column_facts(),
        "classes": classes,
        "cut_offs": cut_offs,
        "notes": notes,
    }
    return audited


def _parent_notes(made: SyntheticTable, real: Dataset) -> list[str]:
    """What is lost for want of parents. Raises for a position past the end of the real rows."""
    lost = [i for i, row in enumerate(made.rows) if row.parent is None and made.claims.made(i)]
    highest = max(
        (made.claims.positions[i] or 0 for i in lost if not made.claims.checks[i]), default=0
    )
    if highest > len(real.table.frame):
        raise DataError(
            f"{made.table.name} names the parent {highest}, but {real.table.name} has "
            f"{len(real.table.frame):,} rows. A parent is a position from 0, or the source's text."
        )
    notes = [f"{len(lost):,} row(s) name a parent that could not be confirmed."] * bool(lost)
    if all(row.parent is None for row in made.rows):
        notes.append("Without parents (--parent), overlap, coherence and negation do not apply.")
    return notes
