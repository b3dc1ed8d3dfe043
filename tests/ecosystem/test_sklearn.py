"""The sampler and the classifier, inside scikit-learn's and imbalanced-learn's own machinery."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import sklearn
from attrs import frozen
from imblearn.base import is_sampler
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.utils import estimator_checks

from synthcore import Recipe, SynthcoreError, TextClassifier, TextSampler
from synthcore.contracts import Draft

SIZES = {"common": 30, "rare": 9, "middling": 15}
CONTAINERS = {
    "list": list,
    "array": np.array,
    "objects": lambda cells: np.array(cells, dtype=object),
    "column": lambda cells: np.array(cells).reshape(-1, 1),
    "series": lambda cells: pd.Series(cells, index=[7] * len(cells), name="own"),
    "categories": lambda cells: pd.Series(cells, dtype="category"),
    "frame": lambda cells: pd.DataFrame({"own": cells}, index=range(len(cells), 0, -1)),
}
LABELS = {
    "integers": np.array([10, -1, 2], dtype=np.int8),
    "floats": np.array([10.0, 1.0, 2.0]),
    "booleans": np.array([False, True, False]),
    "digits": np.array(["10", "1", "2"]),
    "look-alikes": np.array(["a", "A", ""]),
}


@frozen
class Echo:
    """Repeats a source with one more word, and notes the texts that it was shown."""

    shown: ClassVar[list[set[str]]] = []
    style: ClassVar[str] = "word-edit"
    word: str = "indeed"

    def generate(self, rows, quota, context):
        self.shown.append(set(rows.texts))
        for label, count in quota.items():
            own = [i for i, found in enumerate(rows.labels) if found == label]
            for n in range(count):
                parent = own[n % len(own)]
                yield Draft(f"{rows.texts[parent]} {self.word} {n}", label, parent)


@pytest.fixture
def xy(make_rows):
    rows = make_rows(SIZES, signal=0.9, vocabulary=4)
    return rows["text"].tolist(), rows["label"].tolist()


def relabelled(labels, values):
    return values[[list(SIZES).index(label) for label in labels]]


def flat(column):
    return np.asarray(column, dtype=object).ravel().tolist()


@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
def test_the_sampler_keeps_every_row_and_the_container(xy, wrap):
    texts, labels = [f" {text} " for text in xy[0]], xy[1]
    given = wrap(texts), wrap(labels)
    sampler = TextSampler(Echo())
    resampled = sampler.fit_resample(*given)
    for before, after in zip(given, resampled, strict=True):
        assert type(after) is type(before)
        assert np.shape(after) == (90, *np.shape(before)[1:])
        assert flat(after)[:54] == flat(before)
        assert getattr(after, "name", None) == getattr(before, "name", None)
    for text, label, parent in zip(
        *(flat(one)[54:] for one in resampled), sampler.parents_, strict=True
    ):
        assert text.startswith(f"{texts[parent].strip()} indeed ")
        assert label == labels[parent]


@pytest.mark.parametrize("values", LABELS.values(), ids=LABELS)
def test_labels_keep_their_type_and_order(xy, values):
    texts, labels = xy[0], relabelled(xy[1], values)
    resampled = TextSampler().fit_resample(texts, labels)[1]
    assert resampled.dtype == labels.dtype
    assert len(set(np.unique(resampled, return_counts=True)[1])) == 1
    classifier = TextClassifier().fit(texts, labels)
    predicted = classifier.predict(texts)
    np.testing.assert_array_equal(classifier.classes_, np.unique(labels), strict=True)
    np.testing.assert_array_equal(predicted, labels, strict=True)
    assert (classifier.classes_[classifier.predict_proba(texts).argmax(axis=1)] == labels).all()


def test_any_container_gives_the_same_predictions_as_does_a_pickle(xy):
    texts, labels = xy
    classifier = TextClassifier().fit(CONTAINERS["frame"](texts), CONTAINERS["series"](labels))
    expected = TextClassifier().fit(texts, labels).predict_proba(texts)
    restored = pickle.loads(pickle.dumps(classifier))
    for wrap in CONTAINERS.values():
        np.testing.assert_array_equal(restored.predict_proba(wrap(texts)), expected)
    assert restored.predict([]).shape == (0,)


def test_rows_without_text_are_kept_predicted_and_reported(xy):
    texts, labels = [None, "", np.nan, *xy[0]], ["common"] * 3 + xy[1]
    sampler = TextSampler()
    with pytest.warns(UserWarning, match="empty text"):
        assert sampler.fit_resample(texts, labels)[0][: len(texts)] == texts
    assert sampler.summary_["skipped"] == {"empty text": 3}
    with pytest.warns(UserWarning, match=r"3 row\(s\): empty text"):
        classifier = TextClassifier().fit(texts, labels)
    assert classifier.predict(texts).tolist()[3:] == xy[1]
    with pytest.raises(SynthcoreError, match="'blank' has no text"):
        classifier.fit(texts, ["blank"] * 3 + xy[1])


def test_probabilities_are_calibrated_and_the_tuned_rule_predicts(make_rows):
    train, test = (make_rows({"a": 270, "b": 30}, 0.15, seed) for seed in (0, 1))
    classifier = TextClassifier().fit(train.text, train.label)
    chances, flagged = (
        classifier.predict_proba(test.text)[:, 1],
        classifier.predict(test.text) == "b",
    )
    assert chances.mean() == pytest.approx(0.1, abs=0.05)
    assert (flagged == (chances >= classifier.model_.thresholds["b"])).all()
    assert flagged.sum() > (chances > 0.5).sum()
    np.testing.assert_allclose(classifier.predict_proba([""]), [[0.9, 0.1]])


def test_a_class_of_one_row_is_learnt(xy):
    classifier = TextClassifier().fit([*xy[0], "a lone zebra"], [*xy[1], "lone"])
    assert classifier.predict(["a lone zebra", xy[0][0]]).tolist() == ["lone", xy[1][0]]


def test_tags_come_back_in_the_form_that_they_were_given(xy):
    names = {"common": [], "rare": ["a|b", "c"], "middling": ["c"]}
    texts, lists = xy[0], [names[label] for label in xy[1]]
    matrix = np.array([["a|b" in own, False, "c" in own] for own in lists]).astype(int)
    for given in (lists, pd.Series(map(set, lists))):
        classifier = TextClassifier().fit(texts, given)
        assert classifier.classes_.tolist() == ["a|b", "c"]
        assert classifier.predict(texts).tolist() == lists
        assert classifier.score(texts, given) == 1
        assert classifier.score(texts, [[]] * len(lists)) == lists.count([]) / len(lists)
    for given in (sparse.csr_matrix(matrix), pd.DataFrame(matrix, columns=["x", "y", "text"])):
        classifier = TextClassifier().fit(texts, given)
        np.testing.assert_array_equal(classifier.predict(texts), matrix)
        assert ((classifier.predict_proba(texts) > 0.5) == matrix).all()
    assert classifier.classes_.tolist() == ["x", "y", "text"]
    scores = cross_val_score(TextClassifier(), texts, matrix[:, ::2], cv=2, scoring="f1_micro")
    assert scores.min() > 0.8


def test_a_quota_names_labels_as_y_does_and_a_shortfall_is_announced(xy):
    labels = relabelled(xy[1], LABELS["integers"])
    assert TextSampler(quota={-1: 4}).fit_resample(xy[0], labels)[1][54:].tolist() == [-1] * 4
    with pytest.warns(UserWarning, match="rare"):
        TextSampler().fit_resample([*xy[0][:9], "a", "b", "c"], ["common"] * 9 + ["rare"] * 3)


def test_the_seed_decides_the_new_rows(xy):
    def new(seed):
        return TextSampler(random_state=seed).fit_resample(*xy)[0]

    assert new(np.int64(1)) == new(1) != new(2)
    assert new(np.random.RandomState(1)) == new(np.random.RandomState(1))


@pytest.mark.parametrize("routing", [False, True])
def test_generators_never_see_the_rows_that_are_scored(xy, routing):
    texts = xy[0]
    pipeline = make_pipeline(TextSampler(Echo()), TfidfVectorizer(), LogisticRegression())
    train, test = next(KFold(3).split(texts))
    for estimator in (pipeline, TextClassifier(generator=Echo())):
        Echo.shown.clear()
        with sklearn.config_context(enable_metadata_routing=routing):
            scores = cross_val_score(estimator, *xy, cv=[(train, test)], error_score="raise")
        assert scores[0] > 0.8
        assert Echo.shown
        assert not set().union(*Echo.shown) & {texts[i] for i in test}


def test_groups_stay_whole_in_the_classifiers_own_folds(xy):
    texts, groups = xy[0], np.arange(54) // 2
    Echo.shown.clear()
    with sklearn.config_context(enable_metadata_routing=True):
        classifier = TextClassifier(generator=Echo()).set_fit_request(groups=True)
        split = next(GroupKFold(6).split(texts, groups=groups))
        cross_validate(classifier, *xy, cv=[split], params={"groups": groups}, error_score="raise")
    assert len(Echo.shown) > 3
    assert all(
        (texts[i] in seen) == (texts[i + 1] in seen) for seen in Echo.shown for i in range(0, 54, 2)
    )


def test_a_search_reaches_options_in_other_processes(xy):
    grid = {"classifier__c": [1e-4, 50], "encoder__characters": [0]}
    search = GridSearchCV(TextClassifier(), grid, cv=2, scoring="neg_log_loss", n_jobs=2).fit(*xy)
    weak, strong = search.cv_results_["mean_test_score"]
    assert weak < -0.8 and strong > -0.3
    best = clone(search.best_estimator_).get_params()
    assert (best["classifier__c"], best["encoder__characters"]) == (50, 0)


def test_options_are_set_on_a_copy_of_a_component_in_any_form(xy):
    table = {"name": "eda", "rate": 0.3}
    for given in ("eda", table, None):
        assert TextSampler(given).set_params(generator__rate=0.2).generator.rate == 0.2
    assert table["rate"] == 0.3
    pipeline = make_pipeline(TextSampler()).set_params(
        textsampler__generator__word="truly", textsampler__generator=Echo
    )
    assert " truly " in clone(pipeline).fit_resample(*xy)[0][-1]
    classifier = TextClassifier()
    assert classifier.set_params(**classifier.get_params()).encoder is None


def test_a_recipe_decides_the_arms_but_not_how_x_and_y_are_read(xy):
    def arms(classifier):
        return [arm["name"] for arm in classifier.fit(*xy).results_["arms"]]

    data = {"text": "review", "group": "author", "label_map": {"rare": ""}}
    recipe = Recipe(effort="quick", remedies=["undersample"], generators=[], data=data)
    assert arms(TextClassifier(recipe=recipe, settings={"evaluation.folds": 3})) == ["undersample"]
    assert arms(TextClassifier()) == ["offsets", "weights"]


@pytest.mark.parametrize("estimator", [TextSampler(), TextClassifier()], ids=repr)
@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (sparse.eye(2, format="csr"), [0, 1], "ahead of any vectoriser"),
        (np.ones((2, 1)), [0, 1], "not text"),
        ([["a", "b"], ["c"]], [0, 1], "not text"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["x", "y"]}), [0, 1], "one column"),
        ("ab", [0, 1], "not str"),
        ([], [], "0 text"),
        (["a", "b"], None, "y must be a list"),
        (["a", "b"], [0], "2 text.* and y 1"),
        (["a", "b"], [0, None], "position 1"),
        (["a", "b"], [0, "0"], "mixes"),
        (["a", "b"], [0.5, 1], "continuous"),
        (["a", "b"], np.array([[0, 2], [1, 0]]), "one column"),
        (["a", "b"], [1, 1], "single class"),
    ],
)
def test_bad_input_is_named(estimator, texts, labels, message):
    with pytest.raises(SynthcoreError, match=message):
        estimator.fit(texts, labels)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("classifier__C", "no option 'C'"),
        ("generator__rate", "one component"),
        ("linear__c", "classifier__"),
    ],
)
def test_a_wrong_option_is_named(key, message):
    with pytest.raises(SynthcoreError, match=message):
        TextClassifier().set_params(**{key: 1})


@pytest.mark.parametrize("cls", [TextSampler, TextClassifier])
def test_the_libraries_own_checks_of_parameters(cls):
    for check in (
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ):
        check(cls.__name__, cls())
    assert (is_sampler(cls()), is_classifier(cls())) == (cls is TextSampler, cls is TextClassifier)


def test_predicting_needs_a_fit():
    with pytest.raises(NotFittedError):
        TextClassifier().predict(["a"])
