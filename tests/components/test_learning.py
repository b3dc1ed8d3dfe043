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
from synthcore.model.objectives import MACRO_F1, apply_offsets
from synthcore.text import exact_key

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
@pytest.mark.parametrize("classes", [2, 4])
def test_linear_reaches_scikit_learns_optimum_with_weights(monkeypatch, form, classes):
    monkeypatch.setattr(logistic, "_TOLERANCE", 1e-8)
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(classes, size=200), rng.uniform(0.1, 1.9, 200)
    vectors = rng.normal(size=(200, 30)) + np.eye(30)[labels] + 2
    vectors[:, 7] = 0
    train = Examples(form(vectors), labels, weights, tuple("abcd"[:classes]))
    ours = Linear(c=0.5).fit(train, None, Context()).predict_proba(form(vectors), Context())
    # With two classes scikit-learn fits one weight vector where we fit two halves.
    theirs = LogisticRegression(C=1 if classes == 2 else 0.5, tol=1e-8, max_iter=5000)
    expected = theirs.fit(vectors, labels, weights).predict_proba(vectors)
    assert np.abs(ours - expected).max() < 0.005


def test_smote_returns_only_new_vectors_between_rows_of_the_class():
    vectors = np.array([[0.0], [0.1], [0.2], [0.3], [5.0], [6.0], [9.0]])
    new, labels = Smote().augment(vectors, np.array([0, 0, 0, 0, 1, 1, 2]), {1: 7, 2: 3}, Context())
    assert labels.tolist() == [1] * 7
    assert ((new > 5) & (new < 6)).all()


def test_offsets_find_a_hidden_rare_class_and_leave_a_good_boundary_alone():
    labels = np.array([0] * 90 + [1] * 10)
    timid = np.where(labels, 0.3, 0.05)
    timid = np.column_stack([1 - timid, timid])
    prior = np.bincount(labels)
    assert (apply_offsets(timid, MACRO_F1.tune(timid, labels, prior)).argmax(1) == labels).all()
    assert not MACRO_F1.tune(np.eye(2)[labels] * 0.9 + 0.05, labels, prior).any()


def test_tokens_mark_negation_and_keep_only_the_shape_of_particulars():
    marked = ngrams.marked_tokens("@Air it's not good, 5 or 250 http://a.b")
    assert " ".join(marked) == "<start> @someone it's not <not>good , 5 or 000 http <end>"


def test_the_columns_that_saved_models_rely_on_stay_put():
    texts = ["Not good, 25 é很"]
    assert ngrams.word_counts(texts, 2).indices.sum() == 27231203
    assert ngrams.character_counts(texts, 4).indices.sum() == 36189380
