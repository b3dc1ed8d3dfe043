import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

import synthcore
from synthcore.experiment.pool import class_ratios

PLAIN = {"effort": "quick", "generators": [], "augmenters": [], "remedies": ["weights"]}


def guesses(sizes, skill, rng):
    labels = np.repeat(range(len(sizes)), sizes)
    noise = rng.normal(size=(len(labels), len(sizes)))
    return softmax(skill * np.eye(len(sizes))[labels] + noise, axis=1), labels


def shares_found(pool, skill, seed=0, sizes=(900, 50, 50)):
    rng = np.random.default_rng(seed)
    ratios = class_ratios(*guesses(sizes, skill, rng), guesses(pool, skill, rng)[0])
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


def test_two_rare_classes_that_look_alike_do_not_hide_a_shift():
    def alike(sizes, rng):
        chances, labels = guesses(sizes, 2, rng)
        both = chances[:, 1:].sum(axis=1, keepdims=True) * rng.dirichlet([2, 2], len(labels))
        return np.hstack([chances[:, :1], both]), labels

    for rng in map(np.random.default_rng, range(10)):
        ratios = class_ratios(*alike([500, 25, 25], rng), alike([1200, 400, 400], rng)[0])
        assert ratios[0] * 500 / 550 == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("pool", [[1700, 150, 150], [150, 150, 1700]])
def test_after_rows_that_were_collected_evenly_any_class_may_lead(pool):
    found = shares_found(pool, 2, sizes=(100, 100, 100))
    assert found == pytest.approx(np.divide(pool, 2000), abs=0.1)


def test_many_classes_raise_no_false_alarm():
    sizes = [300, 200, *[20] * 20, *[3] * 20]
    pool = np.multiply(sizes, 2)
    assert all(shares_found(pool, 4, seed, sizes) is None for seed in range(20))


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


def test_a_pool_from_another_domain_does_no_harm_and_is_named(make_rows):
    rows, new = (make_rows({"a": 300, "b": 30}, 0.3, seed) for seed in (0, 1))
    foreign = make_rows({"x": 400}, 1, vocabulary=400)
    alone, beside = (
        synthcore.run(rows, unlabelled=pool, effort="quick", evaluation={"seeds": 1})
        for pool in (None, foreign[["text"]])
    )
    assert any("unlike the labelled rows" in note for note in beside.results["notes"])
    assert beside.results["evaluation"]["unlabelled_mix"] is None
    flagged = [(run.model.predict(new).prediction == "b").mean() for run in (alone, beside)]
    assert flagged[1] == pytest.approx(flagged[0], abs=0.02)


def test_only_the_foreign_part_of_a_pool_is_set_aside(make_rows):
    alike, foreign = make_rows({"a": 150, "b": 150}, 0.5, 1), make_rows({"x": 300}, 1, 2, 400)
    run = synthcore.run(
        make_rows({"a": 200, "b": 30}, 0.5),
        unlabelled=pd.concat([alike, foreign])[["text"]],
        effort="quick",
        generator="mine",
        evaluation={"seeds": 1, "folds": 3},
    )
    assert len(run.synthetic) > 50
    assert run.synthetic.text.isin(foreign.text).mean() < 0.02
