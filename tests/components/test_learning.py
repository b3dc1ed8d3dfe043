import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from synthcore.builtin import logistic, ngrams
from synthcore.builtin.linear import Linear
from synthcore.builtin.smote import Smote
from synthcore.builtin.tfidf import Tfidf
from synthcore.contracts import Context, Examples, Rows
from synthcore.text import exact_key
from synthcore.vectors import balancing_weights

TEXTS = ["Good good course!", "", "a", "not good, not bad", "很好 很好 😀", "x y"]


def gram(matrix):
    return (matrix @ matrix.T).toarray()


def test_hashed_counts_equal_plain_counts():
    def phrases(text):
        own = ngrams.marked_tokens(text)
        found = [tuple(own[i : i + n]) for n in (1, 2, 3) for i in range(len(own) - n + 1)]
        return found + [(first, "_", last) for first, last in zip(own, own[2:], strict=False)]

    words = CountVectorizer(analyzer=phrases)
    assert (gram(ngrams.word_counts(TEXTS, 3)) == gram(words.fit_transform(TEXTS))).all()

    def runs(text):
        padded = [f" {word} " for word in exact_key(text).split(" ")]
        return [
            word[i : i + n] for word in padded for n in (2, 3, 4) for i in range(len(word) - n + 1)
        ]

    plain = CountVectorizer(analyzer=runs).fit_transform(TEXTS)
    assert (gram(ngrams.character_counts(TEXTS, 4)) == gram(plain)).all()


def test_a_vector_depends_on_its_own_text_alone_and_covers_unseen_words(monkeypatch):
    fitted = Tfidf().fit(Rows(tuple(TEXTS), tuple("ababab")), Context())
    together = fitted.encode([*TEXTS, "zebra"], Context())
    monkeypatch.setattr(ngrams, "_CHUNK_CHARACTERS", 1)
    assert (together != fitted.encode([*TEXTS, "zebra"], Context())).nnz == 0
    assert np.diag(gram(together))[-1] == pytest.approx(1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [2, 4, 12])
@pytest.mark.parametrize("large", [False, True])
def test_linear_comes_within_its_tolerance_of_scikit_learns_optimum(
    form, classes, large, monkeypatch
):
    if large:
        monkeypatch.setattr(logistic, "_LARGE", 0)
        monkeypatch.setattr(logistic, "_CLASSES_AT_ONCE", 4)
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(classes, size=200), rng.uniform(0.1, 1.9, 200)
    vectors = rng.normal(size=(200, 30)) + np.eye(30)[labels] + 2
    vectors[:, 7] = 0
    vectors[3:, 20:23] = vectors[6:, 23:26] = 0
    train = Examples(form(vectors), labels, weights, tuple("abcdefghijkl"[:classes]))
    ours = Linear(c=0.5).fit(train, None, Context())
    found = ours.predict_proba(form(vectors), Context())
    # With two classes scikit-learn fits one weight vector where we fit two halves.
    theirs = LogisticRegression(C=1 if classes == 2 else 0.5, tol=1e-8, max_iter=5000)
    expected = theirs.fit(vectors, labels, weights).predict_proba(vectors)

    def loss(probabilities, squares):
        return squares / 2 - 0.5 * weights @ np.log(probabilities[np.arange(200), labels])

    best = loss(expected, np.sum(theirs.coef_**2) / (2 if classes == 2 else 1))
    assert best * 0.9999 < loss(found, np.sum(ours.weights**2)) < best * 1.005
    assert np.abs(found - expected).mean() < 0.01


@pytest.mark.parametrize(
    ("rare", "balanced", "c"), [(50, True, 4), (10, False, 4), (10, True, 2.4)]
)
def test_class_weights_on_a_rare_class_strengthen_the_default_penalty(rare, balanced, c):
    labels = np.repeat([0, 1], [100 - rare, rare])
    vectors = np.random.default_rng(0).normal(size=(100, 5)) + labels[:, None]
    weights = balancing_weights(labels) if balanced else np.ones(100)
    train = Examples(vectors, labels, weights, ("a", "b"))
    found, expected = (one.fit(train, None, Context()) for one in (Linear(), Linear(c=c)))
    np.testing.assert_allclose(found.weights, expected.weights, rtol=1e-4)


@pytest.mark.parametrize("largest", [0, 10**6])
def test_linear_learns_each_tag_as_it_would_alone(largest, monkeypatch):
    monkeypatch.setattr(logistic, "_LARGE", largest)
    rng = np.random.default_rng(0)
    tags = (rng.random((300, 3)) < [0.5, 0.2, 0.1]).astype(int)
    vectors, weights = rng.normal(size=(300, 10)) + tags @ np.eye(3, 10), np.ones(300)
    together = Linear().fit(Examples(vectors, tags, weights, tuple("abc")), None, Context())
    for code, found in enumerate(together.predict_proba(vectors, Context()).T):
        alone = Linear().fit(
            Examples(vectors, tags[:, code], weights, ("no", "yes")), None, Context()
        )
        assert np.abs(found - alone.predict_proba(vectors, Context())[:, 1]).mean() < 0.015


def test_smote_returns_only_new_vectors_between_rows_of_the_class():
    vectors = np.array([[0.0], [0.1], [0.2], [0.3], [5.0], [6.0], [9.0]])
    new, labels = Smote().augment(vectors, np.array([0, 0, 0, 0, 1, 1, 2]), {1: 7, 2: 3}, Context())
    assert labels.tolist() == [1] * 7
    assert ((new > 5) & (new < 6)).all()


def test_tokens_mark_negation_and_keep_only_the_shape_of_particulars():
    marked = ngrams.marked_tokens("@Air it's not good, 5 or 250 http://a.b")
    assert " ".join(marked) == "<start> @someone it's not <not>good , 5 or 000 http <end>"


def test_the_columns_that_saved_models_rely_on_stay_put():
    texts = ["Not good, 25 é很"]
    assert ngrams.word_counts(texts, 2).indices.sum() == 27231203
    assert ngrams.character_counts(texts, 4).indices.sum() == 36189380
