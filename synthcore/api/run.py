"""`run`."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from attrs import evolve, frozen

from synthcore.api.prepare import prepare
from synthcore.api.startup import open_session, usage_notes
from synthcore.contracts import Progress, no_progress
from synthcore.data.dataset import Dataset
from synthcore.data.io.outputs import Output
from synthcore.data.io.reading import Source
from synthcore.data.io.writing import write_table
from synthcore.data.loading import load_second, unused_mappings
from synthcore.data.profile import reading_notes
from synthcore.experiment.arms import Arm, Treatment
from synthcore.experiment.comparison import Comparison, compare
from synthcore.experiment.planning import plan_arms
from synthcore.experiment.runner import task_runner
from synthcore.experiment.split import Design, make_design
from synthcore.experiment.workers import Workers
from synthcore.model.blend import Blended
from synthcore.model.model import Model
from synthcore.model.storage import save_model
from synthcore.recipe.assembly import RecipeSource
from synthcore.recipe.files import recipe_toml
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Data
from synthcore.registry.options import name_of
from synthcore.report.evidence import Evidence
from synthcore.report.html import render_report, render_summary
from synthcore.report.results import gather_results
from synthcore.synthesis.provenance import drafts_frame, kept_rows

CONTENTS = ("results.json", "report.html", "recipe.toml", "model", "synthetic.csv", "rejected.csv")


@frozen(eq=False, repr=False)
class Run:
    """A finished comparison. `synthetic` has every generated row, kept or rejected."""

    results: dict[str, Any]
    model: Model
    recipe: Recipe
    synthetic: pd.DataFrame
    _evidence: Evidence

    def __repr__(self) -> str:
        return f"<Run: best is {self.best}. {self.results['summary']}>"

    def _repr_html_(self) -> str:
        return render_summary(self.results)

    @property
    def best(self) -> str:
        """The name of the arm that `model` is."""
        return str(self.results["best"])

    @property
    def verdict(self) -> str:
        """One of "helped", "no-detectable-gain" and "hurt"."""
        return str(self.results["verdict"])

    @property
    def arms(self) -> pd.DataFrame:
        """One row of headline scores for each arm."""
        scores = [
            "score",
            "macro_f1",
            "macro_f1_interval",
            "balanced_accuracy",
            "accuracy",
            "roc_auc",
            "pr_auc",
        ]
        return pd.DataFrame(self.results["arms"]).set_index("name")[["synthetic", *scores]]

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run's folder, whole or not at all."""
        recipe, kept = recipe_toml(self.recipe), kept_rows(self.synthetic)
        pages = {
            "results.json": json.dumps(self.results, indent=2, default=_plain),
            "report.html": render_report(self.results, self._evidence, recipe),
            "recipe.toml": recipe,
        }
        with Output(Path(folder), overwrite, CONTENTS).staged() as staging:
            for name, page in pages.items():
                (staging / name).write_text(page, encoding="utf-8", errors="replace")
            kept = kept.drop(columns=["rejected_by", "detail"])
            write_table(kept.reset_index(), staging / "synthetic.csv")
            write_table(self.synthetic.drop(kept.index).reset_index(), staging / "rejected.csv")
            (staging / "model").mkdir()
            save_model(self.model, staging / "model")


def run(
    data: Source,
    recipe: RecipeSource = None,
    *,
    test: Source | None = None,
    unlabelled: Source | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = no_progress,
    settings: dict[str, Any] | None = None,
    **choices: Any,
) -> Run:
    """Compare the remedies for imbalance, judge the synthetic ones, and train the best.

    `choices` are parts of the recipe, such as `label="stars"`, `seed=1` or `generator="eda"`.
    `settings` set options by path, as in `{"linear.c": 2}`. `ray` is a cluster's address.
    """
    planned, dataset = prepare("run", data, recipe, choices, settings, unlabelled is not None)
    pool = Workers(planned, workers, progress)
    held_out = None if test is None else load_second(test, dataset, planned.data)
    design = make_design(dataset, held_out, planned)
    with open_session(planned, dataset, pool.progress, unlabelled) as (resolved, session, llm):
        origins = {row.origin for row in design.data.supplied if row.parent is not None}
        arms = plan_arms(resolved, origins)
        with task_runner(design, resolved, session, pool, ray) as runner:
            comparison = compare(arms, design, resolved, session, runner)
        results = gather_results(comparison, design, resolved, session)
        results["usage"] = llm.usage()
    results["notes"] += usage_notes(results["usage"]) + unused_mappings(
        planned.data, dataset, held_out
    )
    if held_out:
        text, label = str(held_out.text_column), str(held_out.label_column)
        results["evaluation"]["test"] = {
            "text_column": text,
            "label_column": label,
            "skipped": held_out.skipped,
        }
        if (text, label) != (resolved.data.text, resolved.data.label):
            results["notes"].append(
                f"Test file: took texts from {text!r} and labels from {label!r}."
            )
        results["notes"] += [f"Test file: {note}" for note in reading_notes(held_out)]
        if held_out.supplied:
            results["notes"].append(
                f"Test file: {len(held_out.supplied):,} synthetic row(s) were not scored."
            )
    evidence = _evidence(comparison, design, resolved)
    shown = _shown(comparison).values()
    treatments = dict.fromkeys(arm.treatment for arm in arms if arm.treatment in shown)
    frames = [comparison.generated[own] for own in treatments if own in comparison.generated]
    frames = frames or [drafts_frame([], "").assign(parent_text=None)]
    synthetic = pd.concat(frames, ignore_index=True).rename_axis("id")
    return Run(results, _model(comparison, resolved, dataset), resolved, synthetic, evidence)


def _model(comparison: Comparison, recipe: Recipe, dataset: Dataset) -> Model:
    best, tuning, pipelines = comparison.best, comparison.tuning, comparison.pipelines
    blended = Blended(tuple(map(pipelines.__getitem__, tuning.powers)), (*tuning.powers.values(),))
    predicting = evolve(
        recipe,
        data=Data(descriptions=recipe.data.descriptions),
        steps=recipe.steps + best.members[0].learner.steps,
    )
    pipeline = pipelines[best] if isinstance(best, Arm) else blended
    return Model(predicting, pipeline, tuning.offsets, dataset.values, str(dataset.text_column))


def _shown(comparison: Comparison) -> dict[Arm, Treatment]:
    """The arms whose added rows are reported. A lighter dose repeats its arm's, unless it won."""
    best = comparison.best.members[0]
    return {
        arm: arm.treatment
        for arm in comparison.logs
        if arm is best or (arm.varies is None and arm is not best.varies)
    }


def _evidence(comparison: Comparison, design: Design, recipe: Recipe) -> Evidence:
    frames, logs = comparison.generated, {arm: comparison.logs[arm] for arm in _shown(comparison)}
    return Evidence(
        design.data.rows,
        design.data.ids,
        [name_of("scorer", scorer) for scorer in recipe.scorers or ()],
        {arm.name: frames[arm.treatment] for arm in logs if arm.treatment in frames},
        {arm.name: log.sample for arm, log in logs.items() if log.sample},
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
