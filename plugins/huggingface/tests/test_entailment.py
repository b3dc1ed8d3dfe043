import numpy as np
import pytest
from synthcore_huggingface import Entailment

from synthcore.contracts import Candidates, Context, RecipeError


@pytest.fixture(scope="module")
def model(tiny):
    return tiny("BertForSequenceClassification", id2label={0: "NEUTRAL", 1: "ENTAILMENT"})


def test_only_rewrites_within_a_class_are_scored(model, one_class):
    candidates = Candidates(("bad", "kind", "slow"), ("a", "a", "b"), (None, 0, 0))
    scores = Entailment(model=model).score(candidates, one_class("good"), Context())
    assert np.isnan(scores).tolist() == [True, False, True]
    assert not len(Entailment(model=model).score(Candidates((), (), ()), one_class(), Context()))


def test_both_is_the_weaker_direction(model, one_class):
    rows = one_class("the crew was kind", "very " * 300)
    candidates = Candidates(("good staff", "cold meal", "late"), ("a",) * 3, (0, 0, 1))
    forward, backward, both = (
        Entailment(model=model, direction=way).score(candidates, rows, Context())
        for way in ("from-parent", "to-parent", "both")
    )
    assert not np.allclose(forward, backward)
    np.testing.assert_array_equal(both, np.minimum(forward, backward))


def test_another_kind_of_classifier_is_refused(tiny):
    with pytest.raises(RecipeError, match="no label 'entailment'"):
        Entailment(model=tiny("BertForSequenceClassification")).check()


def test_real_model_tells_a_paraphrase_from_a_reversal(one_class):
    texts = ("The staff were very impolite.", "The staff were very polite.", "I like pie.")
    rows = one_class("The staff were really rude.")
    same, *others = Entailment().score(Candidates(texts, ("a",) * 3, (0,) * 3), rows, Context())
    assert same > 0.7
    assert max(others) < 0.1
