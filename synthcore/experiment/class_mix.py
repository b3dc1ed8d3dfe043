"""How common each class is in the unlabelled texts, which the labelled rows may not reflect."""

import numpy as np

from synthcore.contracts import Floats, Ints
from synthcore.experiment.split import Split
from synthcore.sampling import stable_sample
from synthcore.session import Session
from synthcore.text import split_key

_FEWEST_TEXTS, _MOST_TEXTS = 200, 2_000
_RESAMPLES = 50
_SURE = 9.0
"""The squared shift must be this many times its noise: three standard errors."""
_LEAST_RATIO = 0.2


def pool_sample(split: Split, session: Session) -> tuple[str, ...]:
    """A sample of the unlabelled texts that match no row, or none if they are too few."""
    known = set(split.keys)
    texts = [text for text in session.unlabelled if split_key(text) not in known]
    return tuple(stable_sample(texts, _MOST_TEXTS, session.seed) * (len(texts) >= _FEWEST_TEXTS))


def class_ratios(
    held_out: Floats, labels: Ints, surveyed: Floats, rng: np.random.Generator
) -> "Floats | None":
    """Each class's share of the surveyed texts over its share of the rows, if they surely differ.

    The mean probabilities of any texts are those of each class, mixed by its share, so the shares
    can be solved for however poor the classifier. A poor one only makes them noisy.
    """
    by_class = [held_out[labels == code] for code in range(held_out.shape[1])]
    if min(map(len, by_class)) < 2:
        return None

    def solve(classes: list[Floats], texts: Floats) -> Floats:
        means = np.column_stack([own.mean(axis=0) for own in classes])
        solved: Floats = np.linalg.lstsq(means, texts.mean(axis=0))[0]
        return solved

    def redrawn(rows: Floats) -> Floats:
        return rows[rng.integers(len(rows), size=len(rows))]

    shares, labelled = solve(by_class, surveyed), np.bincount(labels) / len(labels)
    others = [solve([*map(redrawn, by_class)], redrawn(surveyed)) for _ in range(_RESAMPLES)]
    if np.sum((shares - labelled) ** 2) <= _SURE * np.var(others, axis=0).sum():
        return None
    shares = np.maximum(shares, _LEAST_RATIO * labelled)
    # Texts of another kind altogether look like rare ones, so no class may pass the largest.
    shares = np.minimum(shares, shares[labelled.argmax()])
    ratios: Floats = shares / shares.sum() / labelled
    return ratios


def remixed(labels: Ints, ratios: "Floats | None") -> Ints:
    """Positions that hold every row, and repeat some, so that the classes have the wanted mix."""
    if ratios is None:
        return np.arange(len(labels))
    order = np.argsort(labels, kind="stable")
    totals = np.floor(np.cumsum(ratios[labels[order]] / ratios.min()) + 1e-6).astype(int)
    return np.repeat(order, np.diff(totals, prepend=0))
