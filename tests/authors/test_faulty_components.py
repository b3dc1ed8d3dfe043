"""Each component here has one fault, which must be found by the right check and explained."""

import json
import os
import pickle
import random
import re
import sys
import zipfile
from typing import ClassVar

import joblib
import numpy as np
import pytest
from attrs import define, evolve, field, frozen
from scipy.sparse import csr_matrix

from synthcore import testing
from synthcore.contracts import (
    KINDS,
    Completion,
    Draft,
    Failure,
    PluginError,
    Query,
    Request,
    Rows,
    pick_parents,
)
from synthcore.testing.checks import _CHECKS

FAULTS = []


def fails(kind, check, message, *options):
    def note(cls):
        FAULTS.append(pytest.param(kind, cls(*options), check, message, id=cls.__name__))
        return cls

    return note


class Rewriter:
    def generate(self, rows, quota, context):
        for pick in pick_parents(rows, quota, context):
            yield self.draft(rows, pick, f"{rows.texts[pick.parent]} indeed", context)

    def draft(self, rows, pick, text, context):
        return Draft(text, pick.label, pick.parent)


def rewriter(name, check, message, draft, **declared):
    fails("generator", check, message)(type(name, (Rewriter,), {"draft": draft, **declared}))


rewriter("Strings", "outputs", "Give Draft(", lambda _, r, p, t, c: t)
rewriter("Unasked", "outputs", "its labels only", lambda _, r, p, t, c: Draft(t, "positive"))
rewriter("FarParent", "outputs", "parent is -1", lambda _, r, p, t, c: Draft(t, p.label, -1))
rewriter("Barren", "outputs", "no usable row", lambda _, r, p, t, c: Draft(" ", p.label))
rewriter(
    "Fragile", "outputs", "raised IndexError", lambda _, r, p, t, c: Draft(t.split()[3], p.label)
)
rewriter("Sly", "outputs", "needs_llm = True", lambda _, r, p, t, c: c.llm.ask([Request(t)]))
rewriter("Records", "outputs", "tolist", lambda _, r, p, t, c: c.record("loss", np.ones(2)))
rewriter(
    "GlobalRandom",
    "seeding",
    "from context.rng",
    lambda _, r, p, t, c: Draft(f"{t} {random.random()}", p.label),
)
rewriter(
    "SetOrder",
    "seeding",
    "Sort the set",
    lambda _, r, p, t, c: Draft(" ".join(set(t.split())), p.label),
)
rewriter(
    "Reseeds",
    "seeding",
    "drop the declaration",
    lambda _, r, p, t, c: Draft(t, p.label, rejected=np.random.rand() > 2 or None),
    thread_safe=True,
)
rewriter(
    "PlaceInClass",
    "alignment",
    "not within the class",
    lambda _, r, p, t, c: Draft(t, p.label, r.positions(p.label).index(p.parent)),
)
rewriter(
    "TwoParents",
    "alignment",
    "draws on several rows",
    lambda _, r, p, t, c: Draft(f"{t} {r.texts[0]}", p.label, p.parent),
)
rewriter(
    "Relabels", "alignment", "not its own", lambda _, r, p, t, c: Draft(r.texts[0], p.label, 0)
)
rewriter("Typo", "declarations", "Did you mean 'thread_safe'", Rewriter.draft, threadsafe=True)
rewriter("NoStyle", "declarations", "'style' must be in", Rewriter.draft, style="edit")
fails("scorer", "declarations", "it lacks score")(Rewriter)


@fails("generator", "declarations", "cannot be written to a recipe", str.upper)
@frozen
class HoldsAFunction(Rewriter):
    edit: object


@fails("generator", "declarations", "must default to it", None)
@frozen
class LosesNone(Rewriter):
    limit: int | None = 5


@fails("generator", "alignment", "names row")
class SkipsRefusals:
    needs_llm = True

    def generate(self, rows, quota, context):
        picks = list(pick_parents(rows, quota, context))
        replies = context.llm.ask([Request(rows.texts[pick.parent]) for pick in picks])
        texts = [reply.text for reply in replies if isinstance(reply, Completion)]
        return [Draft(t, p.label, p.parent) for t, p in zip(texts, picks, strict=False)]


@fails("generator", "untouched-inputs", "quota, in generate")
class SpendsTheQuota(Rewriter):
    def generate(self, rows, quota, context):
        yield from super().generate(rows, quota, context)
        quota.clear()


def judge(name, kind, check, message, method, **declared):
    body = {KINDS[kind].methods[0]: lambda self, given, *_: method(given), **declared}
    fails(kind, check, message)(type(name, (), body))


def lengths(texts):
    return np.array([len(text) for text in texts])


def zeroed(candidates):
    candidates.scores["novelty"][:] = 0
    return [True] * len(candidates)


judge("Short", "scorer", "outputs", "9 scores for 10", lambda c: lengths(c.texts)[1:])
judge("Nones", "scorer", "outputs", "or NaN", lambda c: [None] * len(c))
judge("AllNan", "scorer", "outputs", "Every score is NaN", lambda c: [np.nan] * len(c))
judge("Noise", "scorer", "seeding", "context.rng", lambda c: np.random.rand(len(c)))
judge("Backwards", "scorer", "alignment", "put the results back", lambda c: lengths(c.texts)[::-1])
judge("Numbers", "filter", "outputs", "Give True, False", lambda c: lengths(c.texts))
judge("Sorts", "filter", "alignment", "another order", lambda c: lengths(sorted(c.texts)) > 9)
judge("Zeroes", "filter", "untouched-inputs", "candidates.scores", zeroed, needs_scores=["novelty"])
judge("Drops", "step", "outputs", "even for a text that is empty", lambda t: [*filter(None, t)])
judge("Orders", "step", "alignment", "in another order", sorted)
judge(
    "PadsToLongest",
    "step",
    "alignment",
    "in smaller batches",
    lambda texts: [text.ljust(lengths(texts).max()) for text in texts],
)
judge("TakesAny", "query-strategy", "outputs", "an available", lambda _: [Query(1, "first")])
judge("ClaimsFair", "query-strategy", "outputs", "a fair sample", lambda _: [Query(0, "Random")])
judge("Repeats", "query-strategy", "outputs", "1 different", lambda _: [Query(0, "first")] * 3)
judge("Bare", "language-model", "outputs", "Return Completion(text)", lambda request: "Yes")
judge("OwnKind", "language-model", "outputs", "rate-limit", lambda request: Failure("oops"))
judge("Down", "language-model", "outputs", "Every request failed", lambda _: Failure("server"))
judge(
    "Unseeded",
    "language-model",
    "seeding",
    "request_seed",
    lambda request: Completion(str(random.random())),
    hosted=False,
)


@fails("language-model", "alignment", "position in the list")
class NumbersAsFinished:
    hosted = False

    def complete(self, request):
        return Completion(request.prompt)

    def complete_many(self, requests):
        return enumerate(map(self.complete, reversed(requests)))


class Copier:
    def augment(self, vectors, labels, quota, context):
        chosen = np.concatenate([np.flatnonzero(labels == label)[:2] for label in quota])
        return self.finish(vectors, labels, chosen)


def copier(name, check, message, finish):
    body = {"finish": staticmethod(finish)}
    fails("feature-augmenter", check, message)(type(name, (Copier,), body))


def doubled(vectors, labels, chosen):
    vectors *= 2
    return vectors[chosen], labels[chosen]


copier("ReturnsAll", "outputs", "only the new vectors", lambda v, y, i: (v, y))
copier("Narrow", "outputs", "as wide as", lambda v, y, i: (v[i, :2], y[i]))
copier("Swaps", "alignment", "Keep each label", lambda v, y, i: (v[i], y[i][::-1]))
copier("Dense", "sparse-vectors", "needs_dense = True", lambda v, y, i: (v[i] + 0.1, y[i]))
copier("InPlace", "untouched-inputs", "vectors, in augment", doubled)


@frozen(eq=False)
class Centres:
    sums: np.ndarray

    def predict_proba(self, inputs, context):
        scores = inputs @ self.sums + 1e-3
        return scores / scores.sum(axis=1, keepdims=True)

    def save(self, folder):
        np.savez(folder / "model.npz", sums=self.sums)


class Centroid:
    takes = "vectors"
    model = Centres

    def fit(self, train, validation, context):
        train = self.spoil(train)
        members = np.eye(len(train.classes))[train.labels] * train.weights[:, None]
        return self.model(train.inputs.T @ members)

    def spoil(self, train):
        return train

    def load(self, folder):
        with np.load(folder / "model.npz") as arrays:
            return self.model(arrays["sums"])


def centroid(name, check, message, **body):
    fails("classifier", check, message)(type(name, (Centroid,), body))


def saves(name, message, write):
    def save(self, folder):
        Centres.save(self, folder)
        write(folder)

    centroid(name, "saving", message, model=type("Saved", (Centres,), {"save": save}))


def by_class(self, train):
    means = np.bincount(train.labels, train.weights) / np.bincount(train.labels)
    return evolve(train, weights=means[train.labels])


def scaled(self, train):
    train.weights[:] *= 2
    return train


def like_torch(folder):
    with zipfile.ZipFile(folder / "weights.npz", "w") as archive:
        archive.writestr("data.pkl", pickle.dumps([1]))


centroid(
    "Unweighted",
    "weights",
    "by train.weights",
    spoil=lambda _, train: evolve(train, weights=np.ones(len(train))),
)
centroid("ClassWeightsOnly", "weights", "by train.weights", spoil=by_class)
centroid("SaysItLearnsNothing", "weights", "Remove the declaration", learns=False)
centroid(
    "SortsClasses",
    "alignment",
    "order of train.classes",
    spoil=lambda _, t: evolve(t, labels=np.argsort(t.classes)[t.labels]),
)
centroid("ScalesWeights", "untouched-inputs", "train.weights, in fit", spoil=scaled)
centroid("ReturnsNothing", "outputs", "fit returned None", fit=lambda *_: None)
centroid("Forgets", "saving", "all that fit learned", load=lambda *_: Centres(np.ones((12, 3))))
centroid(
    "Scores",
    "outputs",
    "Give probabilities",
    model=type("Raw", (Centres,), {"predict_proba": lambda self, x, _: x @ self.sums}),
)
saves("Pickles", "a.json is a pickle", lambda f: (f / "a.json").write_bytes(pickle.dumps({})))
saves("AsciiPickle", "a.txt is a pickle", lambda f: (f / "a.txt").write_bytes(pickle.dumps([], 0)))
saves("Joblib", "is a pickle", lambda f: joblib.dump([1], f / "a.z", compress=3))
saves("ObjectArray", "is a pickle", lambda f: np.savez(f / "a.npz", a=np.array([{}])))
saves("ZippedPickle", "is a pickle", like_torch)


class Lengths:
    def fit(self, rows, context):
        return self

    def load(self, folder):
        return self

    def save(self, folder):
        pass


def encoder(name, check, message, encode):
    body = {"encode": lambda self, texts, context: encode(texts)}
    fails("encoder", check, message)(type(name, (Lengths,), body))


encoder("Flat", "outputs", "Give a matrix", lengths)
encoder("Undeclared", "outputs", "sparse = True", lambda t: csr_matrix(lengths(t)[:, None]))
encoder("Nan", "outputs", "hold NaN", lambda t: [[len(x) or np.nan] for x in t])
encoder("Hashes", "seeding", "hash()", lambda texts: [[hash(text) % 997] for text in texts])
encoder("Refits", "alignment", "smaller batches", lambda t: lengths(t)[:, None] / len(t))
encoder("Widens", "alignment", "Settle it in fit", lambda t: np.ones((len(t), len(t))))


@fails("encoder", "separate-fits", "Return a new object")
@define
class FitsInPlace:
    total: int = field(default=0, init=False)

    def fit(self, rows, context):
        self.total = int(lengths(rows.texts).sum())
        return self

    def encode(self, texts, context):
        return lengths(texts)[:, None] + self.total

    def save(self, folder):
        (folder / "total.json").write_text(json.dumps(self.total))

    def load(self, folder):
        self.total = json.loads((folder / "total.json").read_text())
        return self


@fails("encoder", "saving", "FileNotFoundError")
class SavesAPath(Lengths):
    def encode(self, texts, context):
        return lengths(texts)[:, None]

    def save(self, folder):
        (folder / "where.txt").write_text(str(folder / "where.txt"))

    def load(self, folder):
        with open((folder / "where.txt").read_text()):  # noqa: PTH123
            return self


@pytest.mark.parametrize(("kind", "component", "check", "message"), FAULTS)
def test_a_fault_is_found_and_explained(kind, component, check, message):
    with pytest.raises(testing.ConformanceError) as raised:
        testing.check_component(kind, component)
    assert message in raised.value.failures[check]
    assert f"\n{check}: " in str(raised.value)


def test_every_kind_and_every_check_has_a_fault_here():
    assert {fault.values[0] for fault in FAULTS} == set(KINDS)
    assert {fault.values[2] for fault in FAULTS} == set(_CHECKS)


@pytest.mark.parametrize(("kind", "sound"), [("generator", Rewriter), ("classifier", Centroid)])
def test_the_components_pass_without_their_faults(kind, sound):
    assert set(testing.check_component(kind, sound()).values()) == {"passed"}


def test_a_check_that_cannot_apply_says_why():
    class Coin:
        def keep(self, candidates, rows, context):
            print("Printing disturbs nothing.")
            return context.rng.random(len(candidates)) < 0.5

    class Hosted:
        def complete(self, request):
            return Completion(str(random.random()))

    class DenseOnly(Centroid):
        needs_dense: ClassVar[bool] = True

    assert "context.rng" in testing.check_component("filter", Coin())["alignment"]
    assert "hosted = True" in testing.check_component("language-model", Hosted())["seeding"]
    assert "needs_dense" in testing.check_component("classifier", DenseOnly())["sparse-vectors"]


def test_a_component_that_ends_the_second_process_spoils_no_later_check():
    first = os.getpid()

    class Exits(Rewriter):
        def draft(self, rows, pick, text, context):
            if os.getpid() != first:
                sys.exit()
            return Draft(text, pick.label)

    with pytest.raises(testing.ConformanceError, match="ended the new process"):
        testing.check_component("generator", Exits())
    testing.check_component("generator", Rewriter())


@pytest.mark.parametrize(
    ("kind", "component", "rows", "message"),
    [
        ("generater", Rewriter(), testing.SAMPLE, "Did you mean 'generator'"),
        ("generator", Rewriter, testing.SAMPLE, r"as in Rewriter\(\)"),
        ("generator", Rewriter(), Rows(("a", "b"), ("x", "y")), "at least 6 rows"),
    ],
)
def test_a_wrong_call_is_explained(kind, component, rows, message):
    with pytest.raises(PluginError, match=message):
        testing.check_component(kind, component, rows=rows)


PLUGIN = """
from synthcore.builtin.duplicate import Duplicate
from synthcore.contracts import hookimpl
SYNTHCORE_API = 1
@hookimpl
def synthcore_generators():
    return {"again": Duplicate}
"""


@pytest.mark.parametrize(
    ("source", "check", "message"),
    [
        (PLUGIN + "import scipy.sparse", "light-import", r"scipy \(.*faulty_0.py, line 8\)"),
        (PLUGIN.replace("    return", "    import numpy\n    return"), "light-import", "line 7"),
        (PLUGIN.replace("@hookimpl", ""), "loading", "lacks the @hookimpl"),
        ("SYNTHCORE_API = 1", "loading", "No hook announces"),
    ],
    ids=range(4),
)
def test_a_faulty_plugin_is_explained(source, check, message, tmp_path, monkeypatch, request):
    module = f"faulty_{request.node.callspec.id}"
    (tmp_path / f"{module}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(testing.ConformanceError) as raised:
        testing.check_light_import(module)
    assert re.search(message, raised.value.failures[check])
