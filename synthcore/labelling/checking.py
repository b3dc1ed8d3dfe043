"""What held-out probabilities say about the model, and about the labels.

In each function, `found` has the probabilities and `given` the labels, with a column for each
class or tag.
"""

import numpy as np

from synthcore.contracts import Bools, Floats

_FIRM = 0.4
"""The gap between two probabilities, over their sum, from which a label is disputed."""
_FEWEST_ROWS, _LEAST_AUC = 5, 0.8
"""A model that knows a class less well than this cannot judge its labels."""
_STEPS = 60


def decide(found: Floats, tagged: bool) -> Bools:
    """The likeliest class, or the likely tags, along the last axis. All zeros give none."""
    if tagged:
        return found > 0.5
    decided: Bools = found.argmax(axis=-1)[..., None] == np.arange(found.shape[-1])
    return decided & (found > 0)


def macro_f1(found: Floats, given: Bools, tagged: bool) -> float:
    """The score when each class is predicted about as often as it occurs.

    A model of few rows seldom puts a rare class first, though it may rank that class's rows well.
    A run corrects this with tuned thresholds, for which matching the counts stands in.
    """
    sizes = given.sum(axis=0)
    found, given, sizes = found[:, sizes > 0], given[:, sizes > 0], sizes[sizes > 0]
    if tagged:
        ranked = np.vstack([-np.sort(-found, axis=0), np.zeros(len(sizes))])
        decided = found > ranked[sizes, np.arange(len(sizes))]
    else:
        logits = np.log(found.clip(1e-6))
        spread = logits.std(axis=0).mean()
        for step in range(1, _STEPS):
            counts = np.bincount(logits.argmax(axis=1), minlength=len(sizes))
            logits = logits + spread * step**-0.5 * np.log((sizes + 1) / (counts + 1)) / 2
        decided = logits.argmax(axis=1)[:, None] == np.arange(len(sizes))
    return float(np.mean(2 * (given & decided).sum(axis=0) / (sizes + decided.sum(axis=0))))


def disputes(found: Floats, given: Bools, tagged: bool) -> tuple[Floats, Bools]:
    """How firmly the model disputes each row's label (0 for not at all), and what it would give.

    It disputes a class only for a row that looks less like it than half of the other rows do, and
    proposes one only for a row that looks more like it than half of its own rows do.
    """
    lacks, has = np.zeros_like(given), np.zeros_like(given)
    for code, (own, chances) in enumerate(zip(given.T, found.T, strict=True)):
        members, others = chances[own], np.sort(chances[~own])
        if min(len(members), len(others)) >= _FEWEST_ROWS:
            auc = np.searchsorted(others, members).mean() / len(others)
            lacks[:, code] = (auc >= _LEAST_AUC) & own & (chances < np.median(others))
            has[:, code] = (auc >= _LEAST_AUC) & ~own & (chances > np.median(members))
    decided = decide(found, tagged)
    if tagged:
        wrong = (lacks & ~decided) | (has & decided)
        gaps, decided = (wrong * abs(2 * found - 1)).max(axis=1), given ^ wrong
    else:
        best, own = found.max(axis=1), (found * given).sum(axis=1)
        gaps = (best - own) / (best + own).clip(1e-12)
        gaps *= lacks.any(axis=1) | (has & decided).any(axis=1)
    return np.where(gaps >= _FIRM, gaps, 0), decided
