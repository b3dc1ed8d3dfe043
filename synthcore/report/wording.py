"""Sentences that the terminal and the report share."""

from typing import Any


def describe_evaluation(results: dict[str, Any]) -> str:
    """Which rows the figures come from."""
    facts = results["evaluation"]
    return {
        "holdout": "Scored on {scored_rows:,} held-out real rows.",
        "kfold": "Scored on all {scored_rows:,} real rows, by {outer_folds}-fold cross-validation.",
        "test-file": "Scored on the test file's {scored_rows:,} real rows.",
    }[facts["method"]].format(**facts)


def describe_model(results: dict[str, Any]) -> str:
    """Which arm was kept, and what to expect of it."""
    estimate = results["estimate"]
    low, high = estimate["score_interval"]
    best = next(arm for arm in results["arms"] if arm["name"] == results["best"])
    members = best["records"].get("powers") if best["learner"] == "blend" else None
    model = f"a blend of {', '.join(members)}" if members else f"the arm {results['best']!r}"
    return (
        f"The model is {model}, chosen on inner rows. On new rows like these, "
        f"expect about {estimate['score']:.3f} {results['objective']} ({low:.3f} to {high:.3f})."
    )


def summaries(results: dict[str, Any]) -> list[str]:
    """The verdict on synthetic rows, and the one on mined rows if there were any."""
    return [own["summary"] for own in (results, results["mining"]) if own]


def advise(results: dict[str, Any]) -> str:
    """What to do next."""
    per_class = results["estimate"]["per_class"]
    weakest = min(
        per_class, key=lambda name: (not per_class[name]["support"], per_class[name]["f1"])
    )
    opening = {
        "helped": "Read a sample of the synthetic rows before you rely on them.",
        "hurt": "Leave these synthetic rows out.",
        "no-detectable-gain": "Nothing here shows a need for synthetic rows.",
    }[results["verdict"]]
    return (
        f"{opening} The weakest class is {weakest!r} (F1 {per_class[weakest]['f1']:.2f}): "
        f"more real examples of it are the surest way to gain. {results['next_step'] or ''}"
    ).strip()
