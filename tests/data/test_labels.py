import pandas as pd
import pytest

import synthcore


def inspect(labels, **choices):
    texts = [f"text number {i}" for i in range(len(labels))]
    return synthcore.inspect(pd.DataFrame({"text": texts, "label": labels}), **choices)


@pytest.mark.parametrize(
    "spellings",
    [
        ["Positive", "Positive", "positive ", "POSITIVE"],
        ["1", "1", "1.0", 1.0],
        ["Café", "Café", "Cafe\u0301", "café."],
    ],
)
def test_spellings_of_a_label_are_one_class_and_the_merge_is_reported(spellings):
    facts = inspect([*spellings, "other"])
    assert facts["classes"] == {spellings[0]: 4, "other": 1}
    assert any(note.startswith("Merged") for note in facts["notes"])


def test_labels_that_only_look_alike_stay_apart():
    assert len(inspect(["1", "-1", "1.5", "10", "01", "C", "C+", "C++"])["classes"]) == 8


def test_stars_map_to_classes_and_a_label_can_be_left_out():
    mapping = {1: "negative", 2: "negative", 3: "", 4: "positive", 5: "positive", 6: "positive"}
    facts = inspect([1.0, 2.0, 3.0, 4.0, 5.0, 5.0, None], label_map=mapping)
    assert facts["classes"] == {"negative": 2, "positive": 3}
    assert facts["skipped"] == {"label mapped to nothing": 1, "missing label": 1}
    assert any("'6', which no row has" in note for note in facts["notes"])


def test_a_marker_of_one_class_is_named_by_inspect_and_the_report(reviews, tmp_path):
    assert synthcore.inspect(reviews)["give_aways"] == []
    reviews.loc[reviews.index[reviews.label == "neutral"][2:], "text"] += " #sarcasm"
    (marker,) = synthcore.inspect(reviews)["give_aways"]
    assert (marker["token"], marker["label"], marker["share"]) == ("#sarcasm", "neutral", 0.96)
    synthcore.run(reviews, effort="quick", generators=[], remedies=["weights"]).save(tmp_path / "r")
    assert "Give-away: &#39;#sarcasm" in (tmp_path / "r" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("labels", [(3, 7), (True, False), ("Ja", "NEIN"), (0.5, 1.5)])
def test_labels_come_back_in_their_own_type(make_rows, tmp_path, labels):
    frame = make_rows({labels[0]: 30, labels[1]: 10}, signal=1)
    synthcore.run(frame, effort="quick", generators=[], remedies=["weights"]).save(tmp_path / "r")
    predicted = synthcore.load(tmp_path / "r").predict(frame)
    pd.testing.assert_series_equal(predicted.prediction, frame.label, check_names=False)
    assert synthcore.balance(frame).label.dtype == frame.label.dtype
