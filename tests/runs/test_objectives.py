import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import synthcore
from synthcore.contracts import SynthcoreError
from synthcore.model.objectives import MACRO_F1, apply_offsets, make_objective, score


@pytest.mark.parametrize("seed", range(3))
def test_weighted_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.choice(2, 300, p=[0.8, 0.2]), rng.integers(0, 3, 300)
    chance = np.clip(rng.normal(0.35 + 0.3 * labels, 0.15), 0.01, 0.99).round(2)
    chances, predicted = np.column_stack([1 - chance, chance]), chance > 0.5
    precision, recall, _ = metrics.precision_recall_curve(labels, chance, sample_weight=weights)
    expected = {
        "macro-f1": metrics.f1_score(labels, predicted, average="macro", sample_weight=weights),
        "balanced-accuracy": metrics.balanced_accuracy_score(
            labels, predicted, sample_weight=weights
        ),
        "f1:B": metrics.f1_score(labels, predicted, sample_weight=weights),
        "recall:b@0.8": recall[precision >= 0.8].max(),
    }
    for name, value in expected.items():
        weighted = make_objective(name, ["a", "b"]).weighted(labels, chances, np.arange(300))
        assert weighted(weights[:, None] * 1.0).item() == pytest.approx(value)
    objective = make_objective("recall:b@0.8", ["a", "b"])
    decided = apply_offsets(chances, objective.tune(chances, labels, np.bincount(labels))).argmax(
        axis=1
    )
    assert metrics.precision_score(labels, decided) >= 0.8
    assert metrics.recall_score(labels, decided) == score(objective, labels, chances)


@pytest.mark.parametrize("sureness", [1, 0.3, 0.1])
def test_offsets_suit_a_hesitant_classifier_as_well_as_a_sure_one(sureness):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 2_000, p=[0.8, 0.1, 0.1])
    logits = np.eye(3)[labels] + rng.normal(0, 0.7, (2_000, 3))
    chances = softmax(sureness * logits, axis=1)
    tuned = apply_offsets(chances, MACRO_F1.tune(chances, labels, np.bincount(labels)))
    ideal = max(score(MACRO_F1, labels, logits + np.array([n / 20, 0, 0])) for n in range(40))
    assert score(MACRO_F1, labels, tuned) > ideal - 0.025


def test_offsets_reach_as_far_when_rare_rows_are_repeated_to_an_even_mix():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 500)
    margins = rng.normal(2 * labels - 1, 1) - 3
    chances = softmax(np.column_stack([0 * margins, margins]), axis=1)
    assert MACRO_F1.tune(chances, labels, np.array([500, 25]))[1] == pytest.approx(3, abs=0.4)


def test_the_objective_moves_the_saved_models_boundary(make_rows):
    train, test = (make_rows({"a": 900, "b": 100}, 0.15, seed) for seed in (0, 1))

    def rare_class(objective):
        run = synthcore.run(
            train,
            test=test,
            effort="quick",
            objective=objective,
            generators=[],
            remedies=["untouched", "weights"],
        )
        precision = metrics.precision_score(
            test.label, run.model.predict(test).prediction, pos_label="b"
        )
        assert precision == run.results["estimate"]["per_class"]["b"]["precision"]
        return run.results["estimate"]["per_class"]["b"]

    eager, careful = rare_class("balanced-accuracy"), rare_class("recall:b@0.95")
    assert careful["precision"] > max(0.85, eager["precision"])
    assert careful["recall"] < eager["recall"]


@pytest.mark.parametrize("objective", ["f1", "recall:b", "recall:b@90", "f1:c"])
def test_a_wrong_objective_is_refused(make_rows, objective):
    with pytest.raises(SynthcoreError, match="objective"):
        synthcore.run(make_rows({"a": 9, "b": 9}), effort="quick", objective=objective)
