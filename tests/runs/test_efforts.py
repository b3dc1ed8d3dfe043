"""The default search, with stand-ins under the names of the plugins' components."""

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from scipy.special import softmax

import synthcore
from synthcore import registry
from synthcore.contracts import PluginError, Profile, ResourceError
from synthcore.experiment.arms import plan_arms
from synthcore.model.blend import fit_weights
from synthcore.model.targets import Classes
from synthcore.recipe.assembly import assemble
from synthcore.recipe.checks import asks_hosted
from synthcore.registry.catalog import catalog
from synthcore.registry.options import name_of


@frozen
class Knowing:
    """Sees what n-grams cannot: whether a text has an odd number of characters."""

    model: str = "english"
    prefix: str = ""
    last_only: bool = False

    def check(self):
        if self.model == "absent":
            raise ResourceError("No connection.")

    def fit(self, rows, context):
        return self

    def encode(self, texts, context):
        return np.eye(2)[[len(text) % 2 for text in texts]]

    load = None


@pytest.fixture
def core_alone():
    catalog().entries[:] = [one for one in catalog().entries if one.distribution == "synthcore"]


@pytest.fixture
def rows(core_alone, make_rows):
    registry.register(Knowing, "layers")
    frame = make_rows({"a": 60, "b": 20}, signal=0)
    endings = frame.label.map({"a": " so", "b": "  so"})
    return frame.assign(text="this is one of the things that they said " + frame.text + endings)


def test_with_the_core_alone_every_effort_is_quick_and_names_a_plugin(core_alone, make_rows):
    run = synthcore.run(make_rows({"a": 20, "b": 9}), effort="max", generators=[])
    assert {arm["learner"] for arm in run.results["arms"]} == {"tfidf/linear"}
    assert "plugins/huggingface" in run.results["next_step"]


def test_only_the_best_learner_gets_every_arm_and_the_verdict(rows):
    run = synthcore.run(rows)
    assert [name for name in run.arms.index if not name.startswith("layers/")] == [
        "tfidf/linear/weights",
        "blend",
    ]
    assert run.best == "blend" and run.results["estimate"]["score"] == 1
    assert all(name.startswith("layers/") for name in run.results["comparison"]["baseline"])


def test_a_slow_encoder_keeps_one_arm_and_can_still_be_the_model(rows):
    class Slow(Knowing):
        slow = True

    registry.register(Slow, "layers")
    run = synthcore.run(rows, generators=[], evaluation={"folds": 3})
    slow = [name for name in run.arms.index if name.startswith("layers/")]
    assert slow == ["layers/linear/weights", "layers/centroid/weights"]
    assert "layers/linear" in [member.name for member in run.model.pipeline.members]


def test_max_screens_and_blends_a_classifier_that_needs_no_encoder(rows, make_rows):
    @frozen
    class Reading:
        takes, slow, load = "text", True, None
        model: str = "english"

        def fit(self, train, validation, context):
            return self

        def predict_proba(self, texts, context):
            return np.full((len(texts), 2), 0.5)

    registry.register(Reading, "lora")
    frame = make_rows({"a": 120, "b": 100})
    run = synthcore.run(frame, effort="max", generators=[], evaluation={"folds": 3})
    assert {"lora/weights", "blend"} <= set(run.arms.index) and not run.results["failures"]


def test_a_learner_that_fails_is_reported_and_the_rest_go_on(rows):
    run = synthcore.run(rows, generators=[], settings={"layers.model": "absent"})
    assert run.best.startswith("tfidf/linear/")
    assert "layers/linear/weights failed, and was left out: No connection." in run.results["notes"]


def test_quick_and_named_components_add_nothing(rows):
    for choices in ({"effort": "quick"}, {"encoder": "tfidf"}):
        assert len(synthcore.run(rows, generators=[], **choices).recipe.encoders) == 1


def test_other_languages_get_a_multilingual_encoder(rows):
    texts = [
        f"Der Kurs war leider viel zu schnell und nicht gut erklärt, Teil {i}" for i in range(20)
    ]
    run = synthcore.run(pd.DataFrame({"text": texts, "label": list("aaab") * 5}), generators=[])
    assert "multilingual" in run.recipe.encoders[1].model


@pytest.mark.parametrize(
    ("effort", "sizes", "learners"),
    [
        ("standard", (400, 400), []),
        ("standard", (500, 25, 25), ["question/linear", "layers/centroid"]),
        ("standard", (3_000, 250), ["question/linear", "layers/centroid"]),
        ("standard", (10,) * 150, ["layers/centroid", "sentence/linear"]),
        ("standard", (30_000, 80), ["layers/centroid", "sentence/linear"]),
        ("max", (500, 25, 25), ["question/linear", "layers/centroid"]),
        ("max", (3_000, 800), ["question/linear", "lora"]),
    ],
)
def test_the_plan_depends_on_the_sizes_of_the_classes(effort, sizes, learners):
    pytest.importorskip("synthcore_huggingface")
    pytest.importorskip("synthcore_lora")
    profile = Profile(sizes=sizes, label_characters=20)
    recipe = assemble("run", choices={"effort": effort}, profile=profile)
    planned = dict.fromkeys(arm.learner.name for arm in plan_arms(recipe, [], False).values())
    assert list(planned) == ["tfidf/linear", "layers/linear", *learners]
    assert [name_of("generator", one) for one in recipe.generators] == ["eda"]
    assert not asks_hosted(recipe)


def test_a_failing_generator_is_left_out_unless_nothing_else_is_there_to_judge(make_rows):
    class Faulty:
        def generate(self, rows, quota, context):
            raise ValueError("out of words")

    frame = make_rows({"a": 20, "b": 9})
    run = synthcore.run(frame, effort="quick", generators=[Faulty, "eda"])
    assert ("faulty" in run.arms.index, "out of words" in run.results["failures"]["faulty"]) == (
        False,
        True,
    )
    with pytest.raises(PluginError, match="out of words"):
        synthcore.run(frame, effort="quick", generator=Faulty)


def test_a_blend_joins_what_each_learner_knows_and_is_saved(core_alone, make_rows, tmp_path):
    @frozen
    class Stored(Knowing):
        def save(self, folder):
            pass

        def load(self, folder):
            return self

    registry.register(Stored, "layers")
    # Words tell the third class from the others, and only the length tells those two apart.
    frame = make_rows({"a": 90, "c": 40}, signal=0.6)
    frame["label"] = frame.label.where((frame.label == "c") | (frame.index % 3 > 0), "b")
    longer = (frame.label == "b") | ((frame.label == "c") & (frame.index % 2 == 0))
    frame["text"] = "this is what they said of it " + frame.text + np.where(longer, "  so", " so")
    run = synthcore.run(frame, generators=[], remedies=["weights"])
    assert run.best == "blend"
    assert run.arms.macro_f1["blend"] > run.arms.macro_f1.drop("blend").max() + 0.1
    run.save(tmp_path / "run")
    np.testing.assert_allclose(
        synthcore.load(tmp_path / "run").predict_proba(frame), run.model.predict_proba(frame)
    )
    assert "a blend of tfidf/linear/weights" in (tmp_path / "run" / "report.html").read_text()


def test_a_member_that_knows_nothing_gets_no_power():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2_000)
    knowing = softmax(np.eye(2)[labels] + rng.normal(size=(2_000, 2)), axis=1)
    members = np.log([rng.dirichlet([1, 1], 2_000), knowing])
    powers = fit_weights(Classes(("a", "b")), members, np.eye(2, dtype=bool)[labels])
    assert powers == [0, pytest.approx(1, abs=0.15)]


def test_a_run_says_what_it_will_download(core_alone, make_rows, caplog):
    @frozen
    class Remote(Knowing):
        def downloads(self):
            return [self.model]

    registry.register(Remote, "remote")
    synthcore.run(make_rows({"a": 20, "b": 9}), encoder="tfidf+remote", generators=[])
    assert caplog.messages == ["To be downloaded, once: english."]


@pytest.mark.parametrize(
    ("settings", "added"),
    [({}, 26), ({"quota.most": 10}, 10), ({"quota.most": 2_000}, 60), ({"generators": "eda"}, 60)],
    ids=str,
)
def test_default_word_edits_are_few_and_as_many_as_their_baselines_copies(
    make_rows, settings, added
):
    frame, pool = make_rows({"a": 80, "b": 20}), make_rows({"a": 70, "b": 30}, seed=1)[["text"]]
    choices = {"effort": "quick", "remedies": ["weights", "duplicate"], "settings": settings}
    run = synthcore.run(frame, test=make_rows({"a": 9, "b": 9}, seed=2), unlabelled=pool, **choices)
    counts = {arm["name"]: arm["class_counts"]["b"] for arm in run.results["arms"]}
    assert counts["eda"] == counts["duplicate"] == 20 + added
