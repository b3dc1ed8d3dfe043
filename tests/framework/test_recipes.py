import re

import pytest
from attrs import frozen

import synthcore
from synthcore import Quota, Recipe
from synthcore.builtin.eda import Eda
from synthcore.builtin.linear import Linear
from synthcore.builtin.quality.negation import Negation
from synthcore.contracts import RecipeError
from synthcore.recipe.assembly import assemble
from synthcore.recipe.overrides import parse_setting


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
