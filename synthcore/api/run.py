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
from synthcore.experiment.arms import Kind, plan_arms
from synthcore.experiment.comparison import Comparison, compare
from synthcore.experiment.runner import open_runner
from synthcore.experiment.split import make_split
from synthcore.experiment.tasks import Experiment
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
    held_out = None if test is None else load_second(test, dataset, planned.data)
    split = make_split(dataset, held_out, planned)
    with open_session(planned, dataset, progress, unlabelled) as (resolved, session, llm):
        origins = {row.origin for row in split.data.supplied if row.parent is not None}
        kind: Kind = "plain" if origins == {"duplicate"} else "synthetic"
        arms = plan_arms(resolved, {"supplied": kind} if origins else {})
        experiment = Experiment(resolved, split, arms, session)
        with open_runner(experiment, workers, ray) as runner:
            comparison = compare(experiment, runner)
        results = gather_results(comparison, experiment)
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
    evidence = _evidence(comparison, experiment)
    frames = list({frame["arm"].get(0): frame for frame in evidence.generated.values()}.values())
    frames = frames or [drafts_frame([], "").assign(parent_text=None)]
    synthetic = pd.concat(frames, ignore_index=True).rename_axis("id")
    return Run(results, _model(comparison, resolved, dataset), resolved, synthetic, evidence)


def _model(comparison: Comparison, recipe: Recipe, dataset: Dataset) -> Model:
    tuning = comparison.tuning
    members = tuple(filter(None, (comparison.fits[name].pipeline for name in tuning.powers)))
    predicting = evolve(
        recipe,
        data=Data(descriptions=recipe.data.descriptions),
        steps=recipe.steps + members[0].learner.steps,
    )
    pipeline = (
        members[0]
        if comparison.best in comparison.fits
        else Blended(members, (*tuning.powers.values(),))
    )
    return Model(predicting, pipeline, tuning.offsets, dataset.values, str(dataset.text_column))


def _evidence(comparison: Comparison, experiment: Experiment) -> Evidence:
    """A variant's rows repeat its arm's, so only one of them is shown: the model's, if either."""
    arms, best = experiment.arms, next(iter(comparison.tuning.powers))
    fits = {
        name: comparison.fits[name]
        for name, arm in arms.items()
        if name in comparison.fits
        and (name == best or (arm.variant_of is None and name != arms[best].variant_of))
    }
    return Evidence(
        experiment.split.data.rows,
        experiment.split.data.ids,
        [name_of("scorer", scorer) for scorer in experiment.recipe.scorers or ()],
        {name: fit.generated for name, fit in fits.items() if fit.generated is not None},
        {name: fit.log.sample for name, fit in fits.items() if fit.log.sample},
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
