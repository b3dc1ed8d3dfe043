"""Whether added rows helped: synthetic ones, or mined ones."""

from collections import Counter
from statistics import fmean
from typing import Any

import numpy as np

from synthcore.experiment.bootstrap import gain_interval
from synthcore.experiment.comparison import Comparison
from synthcore.experiment.split import Split
from synthcore.model.objectives import score

NO_GAIN = "no-detectable-gain"
_SUBJECTS = {"synthetic": "Synthetic data", "mined": "Mined, model-labelled rows"}
_VERBS = {"helped": "helped", "hurt": "hurt", NO_GAIN: "gave no detectable gain"}
_FEWEST_CLUSTERS = 20
"""A bootstrap over fewer independent units gives intervals that are far too narrow."""


def reach_verdict(
    kind: Any, comparison: Comparison, split: Split, tried: bool, rng: np.random.Generator
) -> dict[str, Any]:
    """The `verdict`, its `summary` in one sentence, and the `comparison` behind it, if any."""
    labels, objective = split.labels[comparison.scored], split.objective
    groups = [split.groups[i] for i in comparison.scored]
    if not tried:
        return _untested(kind, "no arm used any")
    if not (pairs := comparison.pairs.get(kind)):
        return _untested(kind, f"the {kind} arms added no rows, or only copies of real ones")
    if (units := len(set(groups))) < _FEWEST_CLUSTERS:
        return _untested(kind, f"{units} independent held-out texts or groups are too few to tell")
    low, high = gain_interval(objective, labels, pairs, groups, rng)
    gain = fmean(score(objective, labels, a) - score(objective, labels, b) for a, b in pairs)
    verdict = "helped" if low > 0 else "hurt" if high < 0 else NO_GAIN
    finalists = [choice.finalists[kind] for choice in comparison.selections]
    champions, rivals = (Counter(pair[side] for pair in finalists) for side in (0, 1))
    return {
        "verdict": verdict,
        "summary": (
            f"{_SUBJECTS[kind]} {_VERBS[verdict]}: the best {kind} arm ({_names(champions)}) "
            f"scored {gain:+z.3f} {objective.title} against the best arm without any "
            f"({_names(rivals)}), with a 95% interval of {low:+.3f} to {high:+.3f}."
        ),
        "comparison": {
            kind: dict(champions),
            "baseline": dict(rivals),
            "difference": gain,
            "interval": [low, high],
            "seeds": len(pairs),
        },
    }


def _untested(kind: str, reason: str) -> dict[str, Any]:
    summary = f"{_SUBJECTS[kind]} {_VERBS[NO_GAIN]}: {reason}."
    return {"verdict": NO_GAIN, "summary": summary, "comparison": None}


def _names(chosen: Counter[str]) -> str:
    (usual, count), *others = chosen.most_common()
    return f"{usual} in {count} of {chosen.total()} folds" if others else usual
