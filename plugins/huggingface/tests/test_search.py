import pandas as pd
import pytest
from synthcore_huggingface.search import proposals

from synthcore.api.prepare import make_plan
from synthcore.contracts import Advice, Profile


def encoders(effort, **facts):
    offers = proposals(effort, Profile(**{"sizes": (200, 20), "label_characters": 20} | facts))
    return [one.name for one in offers if one.role == "trial" and one.kind == "encoder"]


@pytest.mark.parametrize(
    "facts", [{"tagged": True}, {"english": False}, {"label_characters": 900}], ids=str
)
def test_the_question_is_not_proposed_where_it_would_fail_or_mean_nothing(facts):
    assert "question" in encoders("max")
    assert "question" not in encoders("max", **facts)


def test_classes_that_are_codes_are_asked_about_only_if_described():
    table = pd.DataFrame(
        {"text": [f"the trip was fine {i}" for i in range(20)], "label": [0, 1] * 10}
    )

    def asks(recipe):
        plan = make_plan("run", table, recipe, {}, None, dry_run=True)
        return "Question" in [type(one).__name__ for one in plan.recipe.encoders]

    assert not asks(None)
    assert asks({"data": {"descriptions": {"0": "praise", "1": "a complaint"}}})


def question(effort, sizes):
    profile = Profile(sizes=sizes, characters=100 * sum(sizes), label_characters=9 * len(sizes))
    offers = [one for one in proposals(effort, profile) if getattr(one, "name", "") == "question"]
    return [one.options["model"].removeprefix("google/flan-t5-") for one in offers]


@pytest.mark.parametrize(
    ("effort", "sizes", "models"),
    [
        ("standard", (500, 25, 25), ["base"]),
        ("standard", (20,) * 25, []),
        ("max", (20,) * 25, []),
        ("max", (500, 25, 25), ["large"]),
        ("max", (500, 500), ["base"]),
        ("max", (50_000, 25), ["base"]),
    ],
)
def test_the_question_model_suits_the_rows_and_the_effort(effort, sizes, models):
    assert question(effort, sizes) == models


def test_english_rows_keep_an_english_encoder_beside_a_new_language():
    foreign = encoders("standard", english=False)
    assert encoders("standard", english=False, english_rows=True) == [*foreign, "layers"]


@pytest.mark.parametrize(
    ("characters", "models"),
    [
        (1_500_000, ["e5-base-v2", "e5-base-v2", "all-mpnet-base-v2"]),
        (2_000_000, ["e5-small-v2", "e5-small-v2", "all-MiniLM-L6-v2"]),
    ],
)
def test_much_text_gets_smaller_models(characters, models):
    offers = proposals("standard", Profile(sizes=(5_000, 50), characters=characters))
    assert [one.options["model"].split("/")[1] for one in offers if one.role == "trial"] == models


@pytest.mark.parametrize(("sizes", "advised"), [((500, 25), True), ((20,) * 25, False)])
def test_max_is_advised_only_where_it_has_a_larger_model(sizes, advised):
    offers = proposals("standard", Profile(sizes=sizes, characters=50_000, label_characters=99))
    assert any(isinstance(one, Advice) for one in offers) == advised
