import numpy as np
import pytest
from sklearn import metrics

import synthcore
from synthcore.contracts import SynthcoreError
from synthcore.training.objectives import apply_offsets, make_objective, score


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
    decided = apply_offsets(chances, objective.tune(chances, labels)).argmax(axis=1)
    assert metrics.precision_score(labels, decided) >= 0.8
    assert metrics.recall_score(labels, decided) == score(objective, labels, chances)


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
