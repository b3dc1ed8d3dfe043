"""Sentences that the terminal and the report share."""

from typing import Any

from synthcore.experiment.verdict import Gain

_SUBJECTS = {"synthetic": "Synthetic data", "mined": "Model-labelled rows"}
_VERBS = {"helped": "helped", "hurt": "hurt", "no-detectable-gain": "gave no detectable gain"}


def describe_gain(name: str, gain: Gain | str, objective: str) -> str:
    """A verdict in a sentence or two. In place of a gain, there may be the reason for none."""
    subject = _SUBJECTS.get(name, f"The rows of {name}")
    if isinstance(gain, str):
        return f"{subject} gave no detectable gain: {gain}."
    low, high = gain.interval
    worth = ""
    if gain.real_labels and gain.verdict == "helped":
        worth = f" That is about as much as {gain.real_labels:,} more labelled rows."
    return (
        f"{subject} {_VERBS[gain.verdict]}: {gain.difference:+z.3f} {objective} beside the best "
        f"model without any (95% interval {low:+.3f} to {high:+.3f}).{worth}"
    )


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
