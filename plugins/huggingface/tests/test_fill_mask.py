import numpy as np
import pytest
from attrs import evolve
from synthcore_huggingface import FillMask

from synthcore.contracts import Context
from synthcore.text import split_pieces


@pytest.fixture(scope="module")
def filler(bert):
    return FillMask(model=bert, min_entailment=0, min_probability=1e-6)


def test_protected_spans_and_spacing_survive(filler, one_class):
    text = "@shop I don't pay $3.50,  not ever 👎🏽 #NeverAgain the crew was rude https://t.co/aB3 "
    drafts = evolve(filler, rate=1.0).generate(one_class(text), {"a": 5}, Context())
    for draft in drafts:
        assert (draft.rejected, draft.parent) == (None, 0)
        changes = zip(split_pieces(text), split_pieces(draft.text), strict=True)
        changed = [(old, new) for old, new in changes if old != new]
        assert changed
        assert all(old.editable and new.editable and old.space == new.space for old, new in changed)


def test_a_row_without_a_candidate_is_rejected_and_no_mask_appears(filler, one_class):
    rows = one_class("!!!", "👍", "", "not the", "unknownword", "the crew was rude")
    drafts = list(filler.generate(rows, {"a": 6}, Context()))
    faults = {draft.parent: draft.rejected for draft in drafts}
    assert faults == dict.fromkeys(range(5), "no-candidate") | {5: None}
    assert not any("<" in draft.text for draft in drafts)
    [strict] = evolve(filler, min_probability=1.0).generate(
        one_class("the crew was rude"), {"a": 1}, Context()
    )
    assert strict.rejected == "no-candidate"


def test_a_mask_token_in_the_data_is_only_text(filler, one_class):
    [draft] = filler.generate(one_class("<mask> the crew"), {"a": 1}, Context())
    assert draft.text.startswith("<mask> the ")
    assert not draft.text.endswith("crew")


def test_variants_differ_across_rounds_and_a_shortfall_is_reported(filler, one_class):
    rows = one_class("the crew")
    fitted = evolve(filler, top_k=3).fit(rows, Context())
    first = tuple(fitted.generate(rows, {"a": 2}, Context()))
    drafts = [*first, *fitted.generate(rows, {"a": 8}, Context(earlier=first))]
    kept = [draft.text for draft in drafts if not draft.rejected]
    assert len(kept) == len(set(kept)) == 3
    assert [draft.rejected for draft in drafts].count("no-new-variant") == 7


def test_the_end_of_a_long_text_is_edited_too(filler, one_class):
    [draft] = filler.generate(one_class("the " * 600 + "crew"), {"a": 1}, Context())
    assert draft.text.startswith("the " * 600)
    assert not draft.text.endswith("crew")


def test_the_seed_decides(filler, one_class):
    def write(seed):
        context = Context(rng=np.random.default_rng(seed))
        return list(filler.generate(one_class("the kind crew was very slow"), {"a": 4}, context))

    assert write(1) == write(1) != write(2)


def test_real_judge_keeps_opposites_out(one_class):
    rows = one_class("It was the worst trip and we were late.")

    def written(**options):
        drafts = FillMask(**options).generate(rows, {"a": 10}, Context())
        return {word.strip(".") for d in drafts if not d.rejected for word in d.text.split()}

    assert written(min_entailment=0) & {"best", "early"}
    judged = written()
    assert judged - set(rows.texts[0].rstrip(".").split())
    assert not judged & {"best", "early"}
