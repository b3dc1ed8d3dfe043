"""`balance`."""

from typing import Any

import pandas as pd
from attrs import evolve

from synthcore.api.prepare import make_plan
from synthcore.api.startup import open_session, usage_notes
from synthcore.contracts import Progress, Rows, no_progress
from synthcore.data.appending import append_rows
from synthcore.data.dataset import Dataset, SyntheticRow
from synthcore.data.further_files import load_pool
from synthcore.data.io.reading import Source
from synthcore.data.limits import MIN_CLASS_SIZE
from synthcore.data.loading import unused_mappings
from synthcore.data.profile import reading_notes
from synthcore.data.tags import split_tags
from synthcore.recipe.assembly import RecipeSource
from synthcore.recipe.settings import Quota
from synthcore.registry.options import name_of
from synthcore.report.notes import shortfall_notes
from synthcore.synthesis.gate import Gate, filters_for
from synthcore.synthesis.provenance import kept_rows
from synthcore.synthesis.quotas import rows_wanted
from synthcore.synthesis.refilling import synthesize
from synthcore.synthesis.steps import prepare_sources


def balance(
    data: Source,
    recipe: RecipeSource = None,
    *,
    unlabelled: Source | None = None,
    progress: Progress = no_progress,
    settings: dict[str, Any] | None = None,
    **choices: Any,
) -> pd.DataFrame:
    """Every input row unchanged, then new rows for the smaller classes.

    The columns `origin`, `parent` and `parent_check` are added. `.attrs["synthcore"]` on the
    result counts what was wanted, kept, rejected and skipped.
    """
    plan = make_plan("balance", data, recipe, choices, settings, unlabelled)
    dataset, earlier = plan.dataset, plan.dataset.supplied
    with open_session(plan.recipe, dataset, progress, pool=plan.pool) as (planned, session, llm):
        (generator,) = planned.generators or ()
        rows, sources = prepare_sources(planned.steps, dataset.rows, session)
        quota = _quota(planned.quota, dataset, rows)
        gate = Gate(planned, rows, session, [row.text for row in earlier])
        filters = filters_for(generator, planned)
        synthesis = synthesize(
            generator, rows, quota, planned.quota, gate, filters, session.within(len(earlier))
        )
        usage = llm.usage()
    new = [
        SyntheticRow(
            text, label, origin, None if parent is None else dataset.ids[sources[parent]], i
        )
        for i, (text, label, origin, parent) in enumerate(
            kept_rows(synthesis.frame)[["text", "label", "origin", "parent"]].to_numpy(),
            len(dataset.table.frame),
        )
    ]
    pool = None if unlabelled is None else load_pool(unlabelled, dataset)
    balanced = append_rows(dataset, new, planned.data, pool)
    name, funnel = name_of("generator", generator), synthesis.funnel()
    counts = dataset.counts(synthetic=True)
    notes = reading_notes(dataset) + unused_mappings(planned.data, dataset)
    if tiny := [
        repr(label) for label in quota if counts.get(label, MIN_CLASS_SIZE) < MIN_CLASS_SIZE
    ]:
        notes.append(
            f"{', '.join(tiny)} had under {MIN_CLASS_SIZE} rows to draw on. If that is a stray "
            "label, rename it with --map OLD=NEW, or leave it out with --map OLD=."
        )
    if len(rows) < len(dataset.rows):
        notes.append(f"Cleaning passed over {len(dataset.rows) - len(rows):,} row(s) as sources.")
    balanced.attrs["synthcore"] = {
        **dataset.column_facts(),
        "generator": name,
        "classes": counts,
        "added": evolve(dataset, rows=Rows((), ()), supplied=tuple(new)).counts(synthetic=True),
        "tagged": dataset.tagged,
        "skipped": dataset.skipped,
        "funnel": funnel,
        "usage": usage,
        "notes": notes + shortfall_notes(name, funnel) + usage_notes(usage),
    }
    return balanced


def _quota(asked: Quota, dataset: Dataset, sources: Rows) -> dict[str, int]:
    """The rows to add, by label. A likely typo is grown only if the quota names it."""
    labels = [*dataset.rows.labels, *(row.label for row in dataset.supplied)]
    typos, present = set(dataset.typos) - {*asked.labels, *asked.counts}, set(sources.labels)
    return {
        label: count
        for label, count in rows_wanted(asked, labels, tagged=dataset.tagged).items()
        if label in present and typos.isdisjoint(split_tags(label) if dataset.tagged else [label])
    }
