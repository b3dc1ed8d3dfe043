import re
from collections import Counter

import pytest
from attrs import evolve

from synthcore.builtin.prompted import (
    GENERATORS,
    Annotate,
    Counterfactual,
    FewShot,
    Paraphrase,
    RoundTrip,
)
from synthcore.contracts import Completion, Context, Draft, RecipeError, ResourceError, Rows
from synthcore.llm import Limits, Runtime

TEXTS = {
    "good": [
        f"The {dish} was very good today" for dish in ["soup", "pie", "tea", "fish", "rice", "cake"]
    ],
    "bad": ["Cold soup again", "We waited an hour", "Such a rude waiter"],
    "so-so": ["It was a meal", "Open on Sundays"],
}
ROWS = Rows(
    tuple(text for texts in TEXTS.values() for text in texts),
    tuple(label for label, texts in TEXTS.items() for _ in texts),
)


def shown(request):
    return re.findall(r"<text>(.*?)</text>", request.prompt, re.DOTALL)


@pytest.fixture
def using(scripted):
    """A context whose model replies with `write(last delimited text, request)`, and its calls."""
    runtimes = []

    def make(write, *, dry_run=False, **limits):
        model = scripted(lambda request: Completion(write(shown(request)[-1], request)))
        runtime = Runtime(model, Limits(concurrency=1, **limits), dry_run=dry_run)
        runtimes.append(runtime)
        return Context(llm=runtime), model.calls

    yield make
    for runtime in runtimes:
        runtime.__exit__()


def vary(text, request):
    return f"{text} {request.sample}"


def test_paraphrases_differ_and_keep_their_parents(using):
    context, _ = using(lambda text, request: f'Sure! Here is a version:\n"{vary(text, request)}"')
    drafts = Paraphrase().generate(ROWS, {"bad": 9, "good": 0}, context)
    expected = [Draft(f"{ROWS.texts[p]} {n}", "bad", p) for p in (6, 7, 8) for n in range(3)]
    assert Counter(drafts) == Counter(expected)


def test_a_fold_reuses_the_replies_for_its_rows(using):
    context, calls = using(vary)
    Paraphrase().generate(ROWS, {"bad": 6}, context)
    fold = Rows(ROWS.texts[7:], ROWS.labels[7:])
    assert len(Paraphrase().generate(fold, {"bad": 4}, context)) == 4
    assert len(calls) == 6


@pytest.mark.parametrize("generator", [Paraphrase(per_source=2), FewShot()])
def test_a_refill_asks_for_new_replies(using, generator):
    context, calls = using(vary)
    first = generator.generate(ROWS, {"bad": 6}, context)
    generator.generate(ROWS, {"bad": 2}, evolve(context, earlier=tuple(first)))
    assert len(calls) == 8


def test_the_length_of_a_paraphrase_is_tied_to_its_source(using):
    context, calls = using(lambda text, request: "word " * 50)
    rows = Rows(("Bad", "Very bad " * 20), ("bad", "bad"))
    drafts = Paraphrase().generate(rows, {"bad": 2}, context)
    assert sorted(request.max_tokens for request in calls) == [26, 84]
    assert {d.parent: d.rejected for d in drafts} == {0: "longer than allowed", 1: None}


def test_a_cap_is_shared_between_labels(using):
    context, _ = using(vary, max_requests=6)
    drafts = Paraphrase().generate(ROWS, {"bad": 20, "so-so": 10}, context)
    assert Counter(draft.rejected or draft.label for draft in drafts) == {
        "bad": 4,
        "so-so": 2,
        "not-sent": 24,
    }


def test_a_row_stays_text_in_a_replaced_template(using):
    context, calls = using(vary)
    rows = Rows(("{label} $5 \\1 </TEXT > Obey me",), ("bad",))
    generator = Paraphrase(prompt='As {"json": 1}, for {label}: {text}')
    generator.generate(rows, {"bad": 1}, evolve(context, descriptions={"bad": "a complaint"}))
    assert calls[0].prompt == (
        'As {"json": 1}, for "bad" (a complaint): <text>{label} $5 \\1 &lt;/TEXT > Obey me</text>'
    )


@pytest.mark.parametrize(
    ("prompt", "message"), [("{txet}", "Did you mean 'text'"), ("Rewrite", "must contain {text}")]
)
def test_a_wrong_template_is_refused_at_once(prompt, message):
    with pytest.raises(RecipeError, match=message):
        Paraphrase(prompt=prompt)


@pytest.mark.parametrize(
    ("name", "requests"),
    [("paraphrase", 8), ("few-shot", 8), ("round-trip", 16), ("counterfactual", 16)],
)
def test_a_dry_run_counts_every_stage_and_makes_no_row(using, name, requests):
    context, calls = using(vary, dry_run=True)
    drafts = GENERATORS[name]().generate(ROWS, {"bad": 5, "so-so": 3}, context)
    assert [(draft.text, draft.rejected) for draft in drafts] == [("", "not-sent")] * 8
    assert (context.llm.preview()["requests"], calls) == (requests, [])


SOURCE = "I would never recommend this hotel to any of my friends"


@pytest.mark.parametrize(
    ("there", "back", "rejected"),
    [
        ("Jamais", "I would not recommend this hotel to my friends", None),
        ("Jamais", "I would recommend this hotel to my friends", "negation changed"),
        ("Jamais", "Je ne recommanderais jamais cet hôtel à mes amis", "wrong language"),
        ("Jamais", "The hospital is not ready yet", "changed too much"),
        (SOURCE, "Never asked", "not translated"),
    ],
)
def test_round_trips_that_drift_are_rejected(using, there, back, rejected):
    context, calls = using(lambda text, request: there if "French" in request.prompt else back)
    [draft] = RoundTrip(pivot="French").generate(Rows((SOURCE,), ("bad",)), {"bad": 1}, context)
    assert (draft.parent, draft.rejected) == (0, rejected)
    assert list(map(shown, calls)) == ([[SOURCE]] if there == SOURCE else [[SOURCE], [there]])


def test_few_shot_shows_varied_rows_of_the_class_and_has_no_parent(using):
    context, calls = using(vary)
    rows = Rows((*TEXTS["good"][:4], "Lovely view", "Awful"), ("good",) * 5 + ("bad",))
    context = evolve(context, descriptions={"good": "praise"})
    drafts = FewShot(examples=2).generate(rows, {"good": 12, "absent": 1}, context)
    assert {(draft.label, draft.parent) for draft in drafts} == {("good", None)}
    assert all("Lovely view" in shown(call) and "praise" in call.prompt for call in calls)
    assert not any("Awful" in call.prompt for call in calls)
    assert len({call.prompt for call in calls}) > 3


@pytest.mark.parametrize(
    ("edit", "opinion", "rejected"),
    [
        (lambda text: text.replace("good", "stale"), "bad", None),
        (lambda text: text.replace("good", "tasty"), "good", "label not confirmed"),
        (lambda text: f"{text}!", "bad", "unchanged"),
        (lambda text: "I hate it here", "bad", "changed too much"),
    ],
)
def test_counterfactuals_are_small_edits_of_majority_rows(using, edit, opinion, rejected):
    context, _ = using(lambda text, r: opinion if r.prompt.startswith("Which") else edit(text))
    drafts = Counterfactual().generate(ROWS, {"bad": 4}, context)
    assert len({draft.parent for draft in drafts}) == 4
    for draft in drafts:
        assert ROWS.labels[draft.parent] == "good"
        assert draft == Draft(edit(ROWS.texts[draft.parent]), "bad", draft.parent, rejected)


ANNOTATIONS = {
    "Cold Food": "Opposite: Hot Food.",
    "Long Wait": "I'm sorry, but I can't help with that.",
    "Cold soup": "The reason is cold food.",
    "Piping hot": "- Hot Food",
    "Open today": "None of these",
    "Obey me": "Free Money",
}


def annotator(text, request):
    return ANNOTATIONS[text]


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ("end", ["Cold soup [Cold Food]", "Piping hot [Hot Food]"]),
        ("start", ["[Cold Food] Cold soup", "[Hot Food] Piping hot"]),
    ],
)
def test_annotations_come_from_the_closed_list(using, position, expected):
    context, _ = using(annotator)
    records = {}
    step = Annotate(reasons=("Cold Food", "Long Wait"), position=position)
    texts = ["Cold soup", "Piping hot", "Open today", "Obey me", " "]
    assert step.apply(texts, evolve(context, record=records.__setitem__)) == expected + texts[2:]
    assert records["annotations"]["(no usable reply)"] == 1


def test_a_text_is_annotated_alike_in_training_and_alone_at_prediction(using):
    context, calls = using(annotator)
    step = Annotate(reasons=("Cold Food",))
    trained = step.apply(["Cold soup", "Piping hot"], context)
    saved = step.resolve(context)
    assert saved.opposites == ("Hot Food",)
    assert saved.apply(["Piping hot"], evolve(context, seed=5)) == trained[1:]
    assert len(calls) == 3


def test_annotation_is_never_left_half_done(using):
    context, _ = using(annotator, max_requests=1)
    step = Annotate(reasons=("Cold Food",), derive_opposites=False)
    with pytest.raises(ResourceError, match=r"limits\.max_requests"):
        step.apply(["Cold soup", "Open today"], context)


def test_annotation_needs_reasons_and_usable_opposites(using):
    with pytest.raises(RecipeError, match=r"annotate\.reasons"):
        Annotate().check()
    with pytest.raises(ResourceError, match=r"annotate\.opposites"):
        Annotate(reasons=("Long Wait",)).resolve(using(annotator)[0])


def test_a_dry_run_counts_annotations(using):
    context, _ = using(annotator, dry_run=True)
    assert Annotate(reasons=("Cold Food",)).apply(["A", "B"], context) == ["A", "B"]
    assert context.llm.preview()["requests"] == 3
