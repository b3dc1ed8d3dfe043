import random

import numpy as np
import pytest

from synthcore.builtin.quality import jaccard
from synthcore.builtin.quality.copies import ExactDuplicate, NearDuplicate
from synthcore.builtin.quality.published import Anomaly, ParentOverlap, SortedNeighbour, Threshold
from synthcore.builtin.quality.scorers import Coherence, Diversity, Novelty, Overlap, overlap
from synthcore.contracts import Candidates, Context, Rows


def real(*texts):
    return Rows(texts, ("x",) * len(texts))


def made(*texts, parent=None, **more):
    return Candidates(texts, ("x",) * len(texts), (parent,) * len(texts), **more)


def similarity(first, second):
    a, b = set(first.split()), set(second.split())
    return len(a & b) / len(a | b)


def random_texts(rng, count):
    """Skewed words, lengths from 1 to past the index's limit for pairs, and many near copies."""
    texts = []
    for _ in range(count):
        if texts and rng.random() < 0.6:
            words = [word for word in rng.choice(texts).split() if rng.random() < 0.93]
            words += [f"w{rng.randrange(900)}" for _ in range(rng.choice([0, 1, 2]) or not words)]
        else:
            size = rng.choice([1, 2, 3, 5, 10, 14, 30, 70, 90, 200])
            words = [f"w{int(900 ** rng.random())}" for _ in range(size)]
        texts.append(" ".join(rng.sample(words, len(words))))
    return texts


def test_the_published_worked_example():
    # From section 4.2.3 of the sentence-by-sentence study; docs/quality.md has the citation.
    rows = real("The discussion forums for this course was not quite helpful.")
    first = "The discussion forums for this course could have been more helpful."
    second = "The discussion forums for this course were unhelpful."
    outputs = made(first, second, parent=0)
    assert overlap(first, second) == 6 / 11
    assert Overlap().score(outputs, rows, Context()) == [7 / 11, 6 / 8]
    assert SortedNeighbour().keep(outputs, rows, Context()) == [True, True]
    assert list(map(bool, ParentOverlap().keep(outputs, rows, Context()))) == [True, False]


@pytest.mark.parametrize("seed", range(6))
def test_novelty_and_diversity_match_brute_force(monkeypatch, seed):
    monkeypatch.setattr(jaccard, "_TILE", 32)
    monkeypatch.setattr(jaccard, "_MOST_COMMON", [0, 10, 256][seed % 3])
    texts = random_texts(random.Random(seed), 150)
    rows, outputs = texts[::3], texts[1::3] + texts[2::3]
    novelty = [1 - max(similarity(text, row) for row in rows) for text in outputs]
    diversity = [
        1 - max(similarity(text, other) for other in outputs[:i] + outputs[i + 1 :])
        for i, text in enumerate(outputs)
    ]
    assert Novelty().score(made(*outputs), real(*rows), Context()).tolist() == novelty
    assert Diversity().score(made(*outputs), real(*rows), Context()).tolist() == diversity


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 0.7, 0.75, 0.8, 0.9, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_near_duplicate_matches_brute_force(seed, threshold):
    texts = random_texts(random.Random(seed), 200)
    candidates = made(*texts[50:], accepted=tuple(texts[30:50]))
    verdicts = NearDuplicate(threshold).keep(candidates, real(*texts[:30]), Context())
    standing = texts[:50]
    for text, verdict in zip(texts[50:], verdicts, strict=True):
        matches = [other for other in standing if similarity(text, other) >= threshold]
        assert bool(verdict) == (not matches)
        if verdict:
            standing.append(text)
        else:
            assert verdict.detail.partition("row: ")[2] in matches


def test_a_reordered_copy_slips_past_the_sorted_neighbour_but_not_near_duplicate():
    outputs = made(
        "audio was poor and slides were old", "me too", "slides were old and audio was poor"
    )
    assert SortedNeighbour().keep(outputs, real("other"), Context()) == [True] * 3
    assert list(map(bool, NearDuplicate().keep(outputs, real("other"), Context()))) == [1, 1, 0]


def test_a_small_edit_into_another_class_is_no_copy_of_its_parent():
    parent = "the flight left on time and the whole crew was very kind to us all"
    edits = (parent.replace("kind", "rude"), " ".join(reversed(parent.split())))
    verdicts = NearDuplicate().keep(Candidates(edits, ("y", "y"), (0, 0)), real(parent), Context())
    assert list(map(bool, verdicts)) == [True, False]


def test_exact_duplicates_ignore_case_and_spacing_only():
    outputs = made("GOOD  one", "good one!", "good one!", "old", accepted=("old",))
    verdicts = ExactDuplicate().keep(outputs, real("good one"), Context())
    assert list(map(bool, verdicts)) == [False, True, False, False]


@pytest.mark.parametrize(
    ("text", "close", "far"),
    [
        ("这门课程的内容非常有用", "这门课程的内容非常有趣", "航班延误了三个小时"),
        ("この講座はとても役に立ちました", "この講座は本当に役に立ちました", "飛行機が遅れて困る"),
        ("หลักสูตรนี้มีประโยชน์มาก", "หลักสูตรนี้มีประโยชน์จริง", "เที่ยวบินล่าช้าสามชั่วโมง"),
    ],
)
def test_scripts_without_spaces_get_graded_scores(text, close, far):
    outputs, rows = made(text, close, far, parent=0), real(text)
    same, near, distant = Novelty().score(outputs, rows, Context())
    assert same == 0 < near < 0.55 < 0.9 < distant
    same, near, distant = Coherence().score(outputs, rows, Context())
    assert same > near > 0.4 > distant


def test_score_filters_and_scores_that_do_not_apply():
    scores = {"novelty": np.array([0.5, 1 - 1 / 50, np.nan]), "diversity": np.array([0.5] * 3)}
    outputs, rows = made("a", "b", "c", scores=scores), real("z")
    assert list(map(bool, Anomaly().keep(outputs, rows, Context()))) == [1, 0, 1]
    assert list(map(bool, Threshold("novelty", minimum=0.6).keep(outputs, rows, Context()))) == [
        0,
        1,
        1,
    ]
    assert np.isnan(Coherence().score(outputs, rows, Context())).all()
