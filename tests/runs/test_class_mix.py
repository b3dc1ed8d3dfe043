import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

import synthcore
from synthcore.experiment.class_mix import class_ratios, remixed

PLAIN = {"effort": "quick", "generators": [], "augmenters": [], "remedies": ["weights"]}


def guesses(sizes, skill, rng):
    labels = np.repeat(range(len(sizes)), sizes)
    noise = rng.normal(size=(len(labels), len(sizes)))
    return softmax(skill * np.eye(len(sizes))[labels] + noise, axis=1), labels


def shares_found(pool, skill, seed=0, sizes=(900, 50, 50)):
    rng = np.random.default_rng(seed)
    ratios = class_ratios(*guesses(sizes, skill, rng), guesses(pool, skill, rng)[0], rng)
    return None if ratios is None else ratios * sizes / sum(sizes)


def test_another_mix_is_found_in_either_direction():
    assert shares_found([1200, 500, 300], 2) == pytest.approx([0.6, 0.25, 0.15], abs=0.05)
    assert shares_found([1800, 200], 2, sizes=(300, 200)) == pytest.approx([0.9, 0.1], abs=0.04)


@pytest.mark.parametrize(("pool", "skill"), [([1800, 100, 100], 2), ([1200, 500, 300], 0)])
def test_the_same_mix_or_a_blind_classifier_changes_nothing(pool, skill):
    assert all(shares_found(pool, skill, seed) is None for seed in range(30))


def test_no_class_passes_the_largest():
    shares = shares_found([200, 1700, 100], 2)
    assert shares[1] == pytest.approx(shares[0])


def test_remixing_keeps_every_row_and_reaches_the_ratios():
    labels = np.array([0, 1, 0, 0] * 50)
    taken = remixed(labels, np.array([0.8, 2.0]))
    assert set(taken) == set(range(200))
    assert np.bincount(labels[taken]).tolist() == [150, 125]


def overlapping(common, rare, seed):
    """Texts whose words only lean toward a class, so that the best boundary depends on the mix."""
    rng, labels = np.random.default_rng(seed), ["common"] * common + ["rare"] * rare
    leans = rng.random((len(labels), 16)) < np.where(np.array(labels) == "rare", 0.6, 0.4)[:, None]
    words = rng.choice(list("abcdef"), leans.shape)
    texts = [" ".join(row) for row in np.char.add(np.where(leans, "up", "down"), words)]
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.mark.parametrize("method", ["holdout", "kfold"])
def test_the_model_suits_the_unlabelled_texts_unless_told_otherwise(method):
    rows, pool, new = overlapping(1_000, 100, 0), overlapping(600, 500, 1), overlapping(600, 500, 2)
    runs = [
        synthcore.run(rows, unlabelled=pool, evaluation={"method": method, "mix": mix}, **PLAIN)
        for mix in ("unlabelled", "labelled")
    ]
    found, ignored = (run.results["evaluation"]["unlabelled_mix"] for run in runs)
    assert (found["rare"], ignored) == (pytest.approx(0.45, abs=0.1), None)
    assert any("evaluation.mix=labelled" in note for note in runs[0].results["notes"])
    suited, unsuited = (
        f1_score(new.label, run.model.predict(new).prediction, average="macro") for run in runs
    )
    assert suited > unsuited + 0.02


def test_test_rows_play_no_part_in_the_mix(make_rows):
    rows, test = (
        make_rows({"common": 200, "rare": 30}),
        make_rows({"common": 150, "rare": 150}, seed=1),
    )
    run = synthcore.run(rows, test=test, unlabelled=test, **PLAIN)
    assert run.results["evaluation"]["unlabelled_mix"] is None
