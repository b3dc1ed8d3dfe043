"""A small class's name as one of its training rows."""

import pandas as pd
import pytest
from attrs import field, frozen

import synthcore
from synthcore.builtin.linear import Linear
from synthcore.experiment.class_names import name_rows

PLAIN = {"effort": "quick", "generators": [], "remedies": ["weights"]}
SIZES = {"billing": 60, "login": 60, "late_delivery": 4, "brokenScreen": 4}


@pytest.mark.parametrize(
    ("names", "texts"),
    [
        (
            ["late_delivery", "brokenScreen", "money-fx"],
            ["late delivery", "broken Screen", "money fx"],
        ),
        (["शिकायत", "喜", "covid19"], ["शिकायत", "喜", "covid19"]),
        (["0", "-1", "+2", "2.5", "A", "b"], []),
        (["LABEL_0", "LABEL_1", "Type A", "Type B", "refund"], ["refund"]),
    ],
)
def test_only_names_that_say_something_become_rows(names, texts):
    assert [*name_rows(dict.fromkeys(names, 3)).values()] == texts


def test_a_large_class_gets_no_row():
    assert name_rows({"praise": 30, "complaint": 29}) == {"complaint": "complaint"}


@pytest.mark.parametrize("tags", [None, "label"])
def test_a_word_that_only_the_name_has_finds_the_class(make_rows, tags):
    rows, new = make_rows(SIZES), pd.DataFrame({"text": ["late delivery", "broken screen"]})
    chances = [
        synthcore.run(rows, tags=tags, classifier=Linear(use_names=on), **PLAIN).model.predict(new)
        for on in (False, True)
    ]
    assert chances[1]["prediction"].tolist() == ["late_delivery", "brokenScreen"]
    assert chances[0]["prediction"].tolist() != ["late_delivery", "brokenScreen"]


def test_names_are_neither_counted_nor_augmented(make_rows):
    @frozen(eq=False)
    class Counting:
        sizes: list = field(factory=list)

        def augment(self, vectors, labels, quota, context):
            self.sizes.append(vectors.shape[0] - len(labels))
            return vectors[:0], labels[:0]

    augmenter = Counting()
    results = synthcore.run(make_rows(SIZES), augmenters=[augmenter], **PLAIN).results
    assert set(augmenter.sizes) == {0}
    assert {k: own["support"] for k, own in results["estimate"]["per_class"].items()} == SIZES


def test_a_classifier_that_does_not_ask_gets_real_rows_alone(make_rows):
    @frozen(eq=False)
    class Counting:
        takes, load = "vectors", None
        sizes: list = field(factory=list)

        def fit(self, train, validation, context):
            self.sizes.append(len(train))
            return Linear().fit(train, validation, context)

    classifier = Counting()
    synthcore.run(make_rows(SIZES), classifier=classifier, **PLAIN)
    assert max(classifier.sizes) == sum(SIZES.values())
