import re
from typing import Literal

import pandas as pd
import pytest
from attrs import frozen

import synthcore
from synthcore import Quota, Recipe
from synthcore.api.prepare import make_plan
from synthcore.builtin.eda import Eda
from synthcore.builtin.linear import Linear
from synthcore.builtin.quality.negation import Negation
from synthcore.contracts import Encoder, RecipeError, ResourceError
from synthcore.recipe.assembly import assemble
from synthcore.recipe.overrides import parse_setting
from synthcore.registry.options import Typed, convert, tree_traits


def with_settings(*settings, **choices):
    return assemble("run", None, {"effort": "quick", **choices}, dict(map(parse_setting, settings)))


def test_objects_names_and_toml_build_the_same_recipe(tmp_path):
    (tmp_path / "r.toml").write_text(
        'seed = 3\nquota = "30%"\nclassifiers = ["linear"]\n'
        '[[generators]]\nname = "eda"\nrate = 0.2'
    )
    objects = Recipe(seed=3, quota=Quota(grow=0.3), classifiers=[Linear()], generators=[Eda(0.2)])
    names = Recipe(
        seed=3, quota=0.3, classifiers=["linear"], generators=[{"name": "eda", "rate": 0.2}]
    )
    assert objects == names == synthcore.load_recipe(tmp_path / "r.toml")


def test_a_resolved_recipe_survives_toml(tmp_path):
    recipe = with_settings(
        "label-agreement.encoder.words=1", "data.label_map.4=good", encoder="tfidf+tfidf"
    )
    (tmp_path / "r.toml").write_text(synthcore.recipe_toml(recipe))
    assert assemble("run", tmp_path / "r.toml") == recipe


def test_settings_reach_options_by_part_or_by_name_in_their_own_type():
    recipe = with_settings(
        "linear.c=2", "generators.eda.operations=swap,delete", "tfidf.use_labels=false",
        "evaluation.method=kfold", "data.text=7", "remedies=weights",
    )  # fmt: skip
    assert (recipe.classifiers, recipe.remedies) == ((Linear(2.0),), ("weights",))
    assert recipe.generators[0].operations == ("swap", "delete")
    assert (recipe.encoders[0].use_labels, recipe.evaluation.method, recipe.data.text) == (
        False,
        "kfold",
        "7",
    )


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('generator = ["eda"]', "Did you mean 'generators'"),
        ('generators = ["edaa"]', "Did you mean 'eda'"),
        ('generators = ["smote"]', "name of a feature-augmenter"),
        ('generators = [{name = "eda", rat = 0.1}]', "Did you mean 'rate'"),
        ('generators = [{name = "eda", rate = 7}]', "'rate' must be <= 1"),
        ('generators = ["os:system"]', "no generator"),
        ('encoders = [{name = "tfidf", use_labels = "false"}]', "tfidf.use_labels must be true or"),
        ("seed = true", "whole number"),
        ("[evaluation]\nmethod = 'k-fold'", "Did you mean 'kfold'"),
        (
            'scorers = []\nfilters = [{name = "threshold", score = "x", minimum = 1}]',
            "Add that to `scorers`",
        ),
        ('generators = ["paraphrase"]', "--llm"),
        ("format = 2", "Upgrade"),
        ("seed = ", "not valid"),
    ],
)
def test_a_mistake_is_found_before_the_data_is_even_read(tmp_path, toml, message):
    (tmp_path / "r.toml").write_text(toml)
    with pytest.raises(RecipeError, match=re.escape(message)):
        synthcore.run("no-such-file.csv", tmp_path / "r.toml")


@pytest.mark.parametrize(
    "setting",
    ["linar.c=1", "linear.cc=1", "linear=1", "linear.c=nan", "seed.x=1", "llm.model=x", "c"],
)
def test_a_wrong_setting_is_never_ignored(setting):
    with pytest.raises(RecipeError):
        with_settings(setting)


def test_an_object_with_a_wrongly_typed_option_is_refused():
    with pytest.raises(RecipeError, match=r"eda\.operations"):
        Recipe(generators=[Eda(operations=("swop",))])


def test_vectors_in_front_of_a_text_classifier_are_refused_before_any_work():
    @frozen
    class Reader:
        takes = "text"
        fit = load = None

    with pytest.raises(RecipeError, match=r"'smote' makes vectors.*'reader' reads text"):
        synthcore.run("no-such-file.csv", augmenter="smote", classifier=Reader)
    assert with_settings(classifier=Reader).augmenters == ()


def test_a_setting_leaves_other_objects_as_they_are_and_never_resets_an_option():
    class Tag:
        generate = None

        def __init__(self, suffix="default", times=1):
            self.ending, self.times = suffix, times

    mine = Tag("mine")
    assert with_settings("linear.c=1", generator=mine).generators[0] is mine
    with pytest.raises(RecipeError, match=r"tag\.suffix"):
        with_settings("tag.times=2", generator=mine)


def test_choices_override_a_resolved_recipe_or_are_refused():
    resolved = with_settings()
    assert assemble("run", resolved, {"filter": "negation"}).word_edit_filters == (Negation(),)
    with pytest.raises(RecipeError, match="would change nothing"):
        assemble("run", resolved, {"effort": "max"})


@pytest.mark.parametrize(
    "setting",
    ["remedies=weights,duplicate", "linear.c=2", "tfidf.use_labels=false", "seed=3", "quota=30%",
     "evaluation.folds=3", "generators=eda,duplicate", "eda.operations=swap", "data.label=7"],
)  # fmt: skip
def test_python_takes_whatever_set_takes(setting):
    path, _, text = setting.partition("=")
    assert assemble("run", None, {"effort": "quick"}, {path: text}) == with_settings(setting)
    assert with_settings(setting) != with_settings()


def test_a_text_from_python_is_never_parsed():
    recipe = assemble("inspect", settings={"data.descriptions.a": '"so" good', "data.sheet": '"1"'})
    assert (recipe.data.descriptions, recipe.data.sheet) == ({"a": '"so" good'}, '"1"')


@pytest.mark.parametrize(
    ("value", "annotation", "message"),
    [
        (1.5, int, "x.y must be a whole number, not 1.5."),
        ("2", float, "x.y must be a number, not '2'. Leave out the quotes."),
        (1, Literal[True], "x.y cannot be 1."),
        ("ab", tuple[str, ...], "x.y must be a list, not 'ab'."),
        ([1], tuple[int, int], "x.y must have 2 items, not 1."),
        ({"k": [True]}, dict[str, list[int]], "x.y.k must be a whole number, not True."),
        (Typed("no"), bool | None, "x.y must be true or false, not 'no'."),
        ({"grow": "a"}, Quota | None, "x.y.grow must be a number, not 'a'."),
    ],
)
def test_a_value_is_never_coerced_and_its_place_is_named(value, annotation, message):
    with pytest.raises(RecipeError, match="^" + re.escape(message)):
        convert(value, annotation, "x.y")


def test_a_wrong_setting_is_found_before_the_data_is_read():
    for settings in ({"linar.c": 1}, {"eda.rate": 7}, {"quota.aim": "far"}):
        with pytest.raises(RecipeError):
            synthcore.run("no-such-file.csv", generator="eda", settings=settings)


def test_a_named_component_is_built_once(make_rows):
    class Counted:
        generate, built = None, 0

        def __init__(self, times: int):
            self.times = times
            Counted.built += 1

    choices = {"generator": Counted, "effort": "quick"}
    plan = make_plan("run", make_rows({"a": 9, "b": 5}), None, choices, {"counted.times": 2})
    assert (Counted.built, plan.recipe.generators[0].times) == (1, 2)
    assert "generators" in plan.stated and "quota" not in plan.stated


def test_the_plan_is_for_the_real_data_whatever_the_settings(monkeypatch):
    monkeypatch.setattr("synthcore.recipe.checks.run_check", lambda kind, component: None)
    texts = [f"Der Kurs war leider viel zu schnell und nicht gut erklärt {i}" for i in range(20)]
    rows = pd.DataFrame({"text": texts, "label": list("aaab") * 5})
    screened, plain = (
        make_plan("run", rows, None, {}, {"evaluation.screen": screen}, rows.head(7))
        for screen in (True, False)
    )
    assert (plain.profile.english, plain.profile.sizes, plain.profile.pool) == (False, (15, 5), 7)
    assert plain.recipe.encoders == screened.recipe.encoders


@frozen
class Heavy:
    missing: bool = False
    slow = True
    fit = load = None

    def check(self):
        if self.missing:
            raise ResourceError("No such model.")


@frozen
class Judging:
    encoder: Encoder
    score = None


def test_nested_components_count_as_any_other():
    recipe = Recipe(
        generators=[
            {"name": "mine", "encoder": {"name": "combined", "encoders": ["tfidf", Heavy()]}}
        ],
        scorers=[Judging(Heavy())],
    )
    assert [type(one) for _, one in recipe.components()].count(Heavy) == 2
    assert recipe.shared_components == [Judging(Heavy()), Heavy()]
    assert tree_traits("generator", recipe.generators[0]).slow
    for choice in (
        {"generator": {"name": "mine", "encoder": Heavy(True)}},
        {"scorer": Judging(Heavy(True))},
    ):
        with pytest.raises(ResourceError, match="No such model"):
            with_settings(**choice)


def test_the_estimate_includes_a_named_slow_learner(make_rows):
    class Priced(Heavy):
        def cost(self, profile):
            return 1_000.0 * profile.rows

    rows = make_rows({"a": 9, "b": 5})
    cheap, slow, priced = (
        make_plan("run", rows, None, {"encoder": one}, None).seconds
        for one in ("tfidf", Heavy, Priced)
    )
    assert 0 < 10 * cheap < slow < 14_000 < priced < 14_001
