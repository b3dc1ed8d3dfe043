import pandas as pd

import synthcore
from synthcore.builtin.cleaning import ClassifierCleaning, EmojiWords, SourceCleaning
from synthcore.contracts import Context

FOREIGN = "Der Kurs war leider viel zu schnell und niemand hat uns geholfen."


def test_source_cleaning():
    assert SourceCleaning().apply(["It’s a café ==== 😀 ok"], Context()) == ["It's a cafe ok"]
    texts = ["Great course", "great  COURSE", "=====", "12 34", FOREIGN, "good"]
    assert SourceCleaning().usable(texts) == [True, False, False, False, False, True]
    assert SourceCleaning(language="de").apply(["schön"], Context()) == ["schön"]


def test_classifier_cleaning():
    texts = ["@a I did NOT like the 3 Videos!! 😀 #fail http://x.y b"]
    assert ClassifierCleaning().apply(texts, Context()) == ["did not like videos"]
    assert ClassifierCleaning(keep_negations=False).apply(texts, Context()) == ["did like videos"]


def test_emoticons_and_emoji_become_words_and_links_do_not():
    texts = ["thanks:) 👍🏽 :-( <3", "http://a.b/c:D at 10:30 (see: this) <30"]
    assert EmojiWords().apply(texts, Context()) == ["thanks happy thumbs up sad love", texts[1]]


def test_cleaning_is_saved_with_the_model_and_drops_no_scored_or_predicted_row(make_rows, tmp_path):
    train = make_rows({"a": 40, "b": 20}, signal=1)
    train.loc[60] = ["====", "a"]
    test = pd.concat(
        [
            make_rows({"a": 9, "b": 9}, 1, seed=1),
            pd.DataFrame({"text": [FOREIGN, "12"], "label": "a"}),
        ]
    )
    steps = [SourceCleaning(language="any"), "classifier-cleaning"]
    run = synthcore.run(train, test=test, effort="quick", steps=steps, generators=[])
    assert run.results["evaluation"]["scored_rows"] == 20
    assert "Cleaning left 1 row(s)" in " ".join(run.results["notes"])
    run.save(tmp_path / "run")
    model, text = synthcore.load(tmp_path / "run"), train.text[0]
    assert len(model.predict(test)) == 20
    plain, noisy = model.predict_proba([text, f"@someone {text} 123 !!! ==== http://x.y"])
    assert (plain == noisy).all()
