"""`--dry-run`."""

from collections.abc import Iterator
from typing import Any

from synthcore.api.prepare import make_plan
from synthcore.api.startup import open_session
from synthcore.contracts import Generator, no_progress, traits
from synthcore.data.answers import Sources
from synthcore.data.io.reading import Source
from synthcore.recipe.assembly import RecipeSource
from synthcore.recipe.defaults import Command
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Quota
from synthcore.registry.guards import blaming
from synthcore.synthesis.quotas import rows_wanted
from synthcore.synthesis.steps import apply_steps, in_stage, prepare_sources


def dry_run(
    data: Sources,
    recipe: RecipeSource = None,
    *,
    job: Command = "run",
    unlabelled: Source | None = None,
    settings: dict[str, Any] | None = None,
    **choices: Any,
) -> dict[str, Any]:
    """Sample prompts, and the requests and tokens of one pass over all rows. Nothing is sent."""
    plan = make_plan(job, data, recipe, choices, settings, unlabelled, dry_run=True)
    opened = open_session(plan.recipe, plan.dataset, no_progress, dry_run=True, pool=plan.pool)
    with opened as (planned, session, llm):
        rows, _ = prepare_sources(planned.steps, plan.dataset.rows, session)
        quota = rows_wanted(planned.quota, rows.labels, tagged=rows.tagged)
        for generator, amount in _generators(planned, with_arms=job == "run"):
            if (wanted := rows_wanted(amount, rows.labels, tagged=rows.tagged)) and traits(
                generator
            ).needs_llm:
                with blaming("generator", generator):
                    list(generator.generate(rows, wanted, session.context()))
        if job == "run":
            last = in_stage(planned.steps, before_generation=False)
            texts = apply_steps(last, rows.texts, session)
            for table in planned.arms:
                apply_steps(table.steps, texts, session)
        own = [traits(one).own_quota for one, _ in _generators(planned, with_arms=job == "run")]
        quota = {} if job == "run" and own and all(own) else quota
        return {"quota": quota, **llm.preview()}


def _generators(recipe: Recipe, with_arms: bool) -> Iterator[tuple[Generator, Quota]]:
    yield from ((generator, recipe.quota) for generator in recipe.generators or ())
    for table in recipe.arms if with_arms else ():
        if table.generator is not None:
            amounts = [recipe.quota.resized(short) for short in table.quotas] or [recipe.quota]
            yield from ((table.generator, amount) for amount in amounts)
