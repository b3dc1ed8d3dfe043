"""Whether synthetic data helped."""

from collections import Counter
from statistics import fmean
from typing import Any

import numpy as np

from synthcore.evaluation.bootstrap import interval, resampled_f1
from synthcore.evaluation.comparison import Comparison
from synthcore.evaluation.design import Design
from synthcore.evaluation.metrics import macro_f1

NO_GAIN = "no-detectable-gain"
_FEWEST_CLUSTERS = 20
"""A bootstrap over fewer independent units gives intervals that are far too narrow."""


def reach_verdict(
    comparison: Comparison, design: Design, rng: np.random.Generator
) -> dict[str, Any]:
    """The `verdict`, its `summary` in one sentence, and the `comparison` behind it, if any."""
    finalists = [choice.finalists for choice in comparison.choices if choice.finalists]
    if not any(arm.synthetic for arm in comparison.probabilities):
        return _untested("no arm used synthetic data")
    if not comparison.duels:
        return _untested("the synthetic arms added no rows, or only copies of real ones")
    labels = design.labels[comparison.scored]
    clusters = [design.clusters[i] for i in comparison.scored]
    if (units := len(set(clusters))) < _FEWEST_CLUSTERS:
        return _untested(f"{units} independent held-out text(s) or group(s) are too few to tell")
    scores = resampled_f1(labels, [one for duel in comparison.duels for one in duel], clusters, rng)
    # Each resample takes one seed's pair, so the interval covers training luck as well.
    gains = scores[:, 0::2] - scores[:, 1::2]
    low, high = interval(gains[np.arange(len(gains)), np.arange(len(gains)) % gains.shape[1]])
    gain = fmean(
        macro_f1(labels, ours) - macro_f1(labels, theirs) for ours, theirs in comparison.duels
    )
    verdict = "helped" if low > 0 else "hurt" if high < 0 else NO_GAIN
    synthetic, baseline = (Counter(pair[side].name for pair in finalists) for side in (0, 1))
    opening = {"helped": "helped", "hurt": "hurt", NO_GAIN: "gave no detectable gain"}[verdict]
    return {
        "verdict": verdict,
        "summary": (
            f"Synthetic data {opening}: the best synthetic arm ({_names(synthetic)}) scored "
            f"{gain:+.3f} macro-F1 against the best arm without any ({_names(baseline)}), "
            f"with a 95% interval of {low:+.3f} to {high:+.3f}."
        ),
        "comparison": {
            "synthetic": dict(synthetic),
            "baseline": dict(baseline),
            "difference": gain,
            "interval": [low, high],
            "seeds": len(comparison.duels),
        },
    }


def _untested(reason: str) -> dict[str, Any]:
    summary = f"Synthetic data gave no detectable gain: {reason}."
    return {"verdict": NO_GAIN, "summary": summary, "comparison": None}


def _names(chosen: Counter[str]) -> str:
    names = [name for name, _ in chosen.most_common()]
    return names[0] if len(names) == 1 else f"{' or '.join(names)}, by fold"
