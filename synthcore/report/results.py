"""A comparison as the JSON values of results.json."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from synthcore.contracts import Floats
from synthcore.data.profile import profile
from synthcore.experiment.arms import BLEND
from synthcore.experiment.bootstrap import interval, resampled
from synthcore.experiment.comparison import Comparison
from synthcore.experiment.metrics import all_metrics, curves
from synthcore.experiment.split import Split
from synthcore.experiment.tasks import Experiment
from synthcore.experiment.verdict import reach_verdict
from synthcore.model.objectives import MACRO_F1, score
from synthcore.recipe.efforts import next_step
from synthcore.recipe.recipe import Recipe
from synthcore.registry.catalog import catalog

FORMAT = 1
_LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "imbalanced-learn",
    "torch",
    "transformers",
)
_FEW_SCORED = 10
_DOUBTFUL = 15
_SURE = 0.8


def gather_results(comparison: Comparison, experiment: Experiment) -> dict[str, Any]:
    """Score every arm on the outer rows, and reach the verdict."""
    split, recipe, session = experiment.split, experiment.recipe, experiment.session
    kinds = {name: arm.kind for name, arm in experiment.arms.items() if name in comparison.fits}
    labels, classes = split.labels[comparison.scored], split.data.classes
    groups = [split.groups[i] for i in comparison.scored]
    found = [comparison.selected, *comparison.predictions.values()]
    found += comparison.before_offsets.values()
    samples = {
        objective: resampled(objective, labels, found, groups, session.context("intervals").rng)
        for objective in {MACRO_F1, split.objective}
    }

    def measured(column: int, probabilities: Floats) -> dict[str, Any]:
        return all_metrics(labels, probabilities, classes) | {
            "macro_f1_interval": interval(samples[MACRO_F1][:, column]),
            "score": score(split.objective, labels, probabilities),
            "score_interval": interval(samples[split.objective][:, column]),
        }

    def verdict(kind: str) -> dict[str, Any]:
        return reach_verdict(
            kind, comparison, split, kind in kinds.values(), session.context("verdict").rng
        )

    arms = [
        {
            "name": arm,
            "synthetic": kinds.get(arm) == "synthetic",
            "mined": kinds.get(arm) == "mined",
            "inner_score": comparison.inner_scores[arm],
            **measured(column, probabilities),
            "before_offsets": measured(
                column + len(comparison.predictions), comparison.before_offsets[arm]
            ),
            **_training_facts(arm, comparison, experiment),
        }
        for column, (arm, probabilities) in enumerate(comparison.predictions.items(), start=1)
    ]
    data = profile(split.data)
    results = {
        "format": FORMAT,
        "best": comparison.best,
        "objective": split.objective.title,
        **verdict("synthetic"),
        "mining": verdict("mined") if any(arm["mined"] for arm in arms) else None,
        "estimate": measured(0, comparison.selected)
        | {"curves": curves(labels, comparison.selected, classes)},
        "doubtful_labels": _doubtful_labels(comparison, split),
        "arms": arms,
        "data": {"name": split.data.table.name, **data},
        "evaluation": {
            "method": split.method,
            "outer_folds": len(split.inner),
            "inner_folds": len(next(iter(split.inner.values()))),
            "scored_rows": len(labels),
            "unlabelled_mix": _unlabelled_mix(comparison, split),
            "seeds": max(map(len, comparison.pairs.values()), default=1),
            "unverified_synthetic_rows": sum(row.parent is None for row in split.data.supplied),
        },
        "failures": comparison.failures,
        "next_step": next_step(recipe.effort),
        "versions": _versions(recipe),
    }
    return results | {"notes": data["notes"] + _notes(results, comparison, experiment)}


def _unlabelled_mix(comparison: Comparison, split: Split) -> dict[str, float] | None:
    if comparison.ratios is None:
        return None
    sizes = comparison.ratios * list(split.data.counts().values())
    return dict(zip(split.data.classes, (sizes / sizes.sum()).tolist(), strict=True))


def _training_facts(arm: str, comparison: Comparison, experiment: Experiment) -> dict[str, Any]:
    tuning = comparison.tuning if arm == comparison.best else comparison.selections[0].tunings[arm]
    log = comparison.fits[next(iter(tuning.powers))].log
    own: dict[str, Any] = {"learner": arm, "funnel": {}, "records": {"powers": tuning.powers}}
    if arm != BLEND:
        learner = experiment.arms[arm].learner.name
        own = {"learner": learner, "funnel": log.funnel, "records": log.records}
    return {"class_counts": log.class_counts, **own}


def shortfall_notes(name: str, funnel: dict[str, dict[str, Any]]) -> list[str]:
    """A sentence on any part of a quota that was not met."""
    short = {label: own for label, own in funnel.items() if own["shortfall"]}
    if not short:
        return []
    reasons = sorted({reason for own in short.values() for reason in own["rejected"]})
    listed = ", ".join(
        f"{label!r} by {own['shortfall']:,}" for label, own in list(short.items())[:5]
    )
    more = f" and {len(short) - 5} more classes" * (len(short) > 5)
    why = f"drafts were rejected as {', '.join(reasons)}" if reasons else "it made too few"
    return [f"{name} fell short of its quota for {listed}{more}: {why}."]


def _doubtful_labels(comparison: Comparison, split: Split) -> list[dict[str, Any]]:
    """The scored rows that the model most firmly gives another class. `row` counts from 0."""
    chances, scored, classes = comparison.selected, comparison.scored, split.data.classes
    predicted, sureness = chances.argmax(axis=1), chances.max(axis=1)
    doubted = (predicted != split.labels[scored]) & (sureness >= _SURE)
    return [
        {
            "row": split.ids[scored[i]],
            "text": split.texts[scored[i]][:400],
            "label": classes[split.labels[scored[i]]],
            "predicted": classes[predicted[i]],
            "probability": float(sureness[i]),
        }
        for i in (-sureness * doubted).argsort(kind="stable")[: min(_DOUBTFUL, doubted.sum())]
    ]


def _notes(results: dict[str, Any], comparison: Comparison, experiment: Experiment) -> list[str]:
    # Learners share a generator's rows, and so its shortfall.
    funnels = {
        arm.remedy: comparison.fits[name].log.funnel
        for name, arm in experiment.arms.items()
        if name in comparison.fits and arm.kind != "mined"
    }
    notes = [note for name, funnel in funnels.items() for note in shortfall_notes(name, funnel)]
    notes += [
        f"{name} failed, and was left out: {why}" for name, why in comparison.failures.items()
    ]
    if mix := results["evaluation"]["unlabelled_mix"]:
        shares = ", ".join(f"{share:.0%} {name!r}" for name, share in list(mix.items())[:10])
        notes.append(
            f"The unlabelled texts have another mix of classes: about {shares}. The model is tuned "
            "for that mix, which lowers its scores on rows with the labelled one. If new texts "
            "will be like the labelled rows: --set evaluation.mix=labelled"
        )
    if count := results["evaluation"]["unverified_synthetic_rows"]:
        notes.append(
            f"{count:,} synthetic row(s) of the file stayed out of the comparison: they have no "
            "single parent, or it cannot be verified (was the file sorted or filtered?)."
        )
    if count := comparison.fits[next(iter(comparison.tuning.powers))].log.left_out:
        notes.append(f"Cleaning left {count:,} row(s) out of the saved model's training.")
    if results["comparison"] and results["evaluation"]["seeds"] == 1:
        notes.append(
            "The interval does not cover seed variation, since each arm was trained once. "
            "To include it: --set evaluation.seeds=3"
        )
    per_class = results["estimate"]["per_class"]
    if few := [repr(name) for name, own in per_class.items() if own["support"] < _FEW_SCORED]:
        notes.append(f"Figures for {', '.join(few[:10])} rest on fewer than {_FEW_SCORED} rows.")
    return notes


def _versions(recipe: Recipe) -> dict[str, str]:
    used = {type(component) for _, component in recipe.components()}
    plugins = sorted({entry.distribution for entry in catalog().entries if entry.cls in used})
    versions = {"python": platform.python_version()}
    for name in ("synthcore", *plugins, *_LIBRARIES):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
