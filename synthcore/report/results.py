"""A comparison as the JSON values of results.json."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from synthcore.contracts import Floats
from synthcore.data.profile import profile
from synthcore.experiment.arms import Arm, Entrant
from synthcore.experiment.bootstrap import interval, resampled
from synthcore.experiment.comparison import Comparison
from synthcore.experiment.metrics import all_metrics, curves
from synthcore.experiment.split import Design
from synthcore.experiment.verdict import reach_verdict
from synthcore.model.objectives import MACRO_F1, score
from synthcore.recipe.efforts import next_step
from synthcore.recipe.recipe import Recipe
from synthcore.registry.catalog import catalog
from synthcore.session import Session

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


def gather_results(
    comparison: Comparison, design: Design, recipe: Recipe, session: Session
) -> dict[str, Any]:
    """Score every arm on the outer rows, and reach the verdict."""
    labels, classes = design.labels[comparison.scored], design.data.classes
    clusters = [design.clusters[i] for i in comparison.scored]
    found = [comparison.chosen, *comparison.probabilities.values()]
    found += comparison.before_offsets.values()
    samples = {
        objective: resampled(objective, labels, found, clusters, session.context("intervals").rng)
        for objective in {MACRO_F1, design.objective}
    }

    def measured(column: int, probabilities: Floats) -> dict[str, Any]:
        return all_metrics(labels, probabilities, classes) | {
            "macro_f1_interval": interval(samples[MACRO_F1][:, column]),
            "score": score(design.objective, labels, probabilities),
            "score_interval": interval(samples[design.objective][:, column]),
        }

    def verdict(kind: str) -> dict[str, Any]:
        return reach_verdict(kind, comparison, design, session.context("verdict").rng)

    arms = [
        {
            "name": arm.name,
            "synthetic": arm.kind == "synthetic",
            "mined": arm.kind == "mined",
            "inner_score": comparison.inner_scores[arm],
            **measured(column, probabilities),
            "before_offsets": measured(
                column + len(comparison.probabilities), comparison.before_offsets[arm]
            ),
            **_training_facts(arm, comparison),
        }
        for column, (arm, probabilities) in enumerate(comparison.probabilities.items(), start=1)
    ]
    data = profile(design.data)
    results = {
        "format": FORMAT,
        "best": comparison.best.name,
        "objective": design.objective.title,
        **verdict("synthetic"),
        "mining": verdict("mined") if any(arm["mined"] for arm in arms) else None,
        "estimate": measured(0, comparison.chosen)
        | {"curves": curves(labels, comparison.chosen, classes)},
        "doubtful_labels": _doubtful_labels(comparison, design),
        "arms": arms,
        "data": {"name": design.data.table.name, **data},
        "evaluation": {
            "method": design.method,
            "outer_folds": len(design.inner),
            "inner_folds": len(next(iter(design.inner.values()))),
            "scored_rows": len(labels),
            "unlabelled_mix": _unlabelled_mix(comparison, design),
            "seeds": max(map(len, comparison.duels.values()), default=1),
            "unverified_synthetic_rows": sum(row.parent is None for row in design.data.supplied),
        },
        "failures": comparison.failures,
        "next_step": next_step(recipe.effort),
        "versions": _versions(recipe),
    }
    return results | {"notes": data["notes"] + _notes(results, comparison)}


def _unlabelled_mix(comparison: Comparison, design: Design) -> dict[str, float] | None:
    if comparison.ratios is None:
        return None
    sizes = comparison.ratios * list(design.data.counts().values())
    return dict(zip(design.data.classes, (sizes / sizes.sum()).tolist(), strict=True))


def _training_facts(arm: Entrant, comparison: Comparison) -> dict[str, Any]:
    log = comparison.logs[arm.members[0]]
    if isinstance(arm, Arm):
        own = {"learner": arm.learner.name, "funnel": log.funnel, "records": log.records}
    else:
        tuning = comparison.tuning if arm is comparison.best else comparison.choices[0].tunings[arm]
        powers = {member.name: power for member, power in tuning.powers.items()}
        own = {"learner": arm.name, "funnel": {}, "records": {"powers": powers}}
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


def _doubtful_labels(comparison: Comparison, design: Design) -> list[dict[str, Any]]:
    """The scored rows that the model most firmly gives another class. `row` counts from 0."""
    chances, scored, classes = comparison.chosen, comparison.scored, design.data.classes
    predicted, sureness = chances.argmax(axis=1), chances.max(axis=1)
    doubted = (predicted != design.labels[scored]) & (sureness >= _SURE)
    return [
        {
            "row": design.positions[scored[i]],
            "text": design.texts[scored[i]][:400],
            "label": classes[design.labels[scored[i]]],
            "predicted": classes[predicted[i]],
            "probability": float(sureness[i]),
        }
        for i in (-sureness * doubted).argsort(kind="stable")[: min(_DOUBTFUL, doubted.sum())]
    ]


def _notes(results: dict[str, Any], comparison: Comparison) -> list[str]:
    # Learners share a generator's rows, and so its shortfall.
    funnels = {
        arm.treatment.name: comparison.logs[arm].funnel
        for arm in comparison.probabilities
        if isinstance(arm, Arm) and arm.kind != "mined"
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
    if count := comparison.logs[comparison.best.members[0]].left_out:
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
