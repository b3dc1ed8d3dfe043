"""Which rows each fit trains on, is tuned on and is scored on. Only this module splits."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import Literal

import numpy as np
from attrs import frozen

from synthcore.contracts import DataError, Ints, traits
from synthcore.data.copies import link_rows, require_splittable
from synthcore.data.dataset import Dataset, take_rows
from synthcore.data.labels import label_key
from synthcore.experiment.trainer import TrainingSet
from synthcore.model.objectives import Objective, make_objective
from synthcore.recipe.checks import asks_hosted
from synthcore.recipe.recipe import Recipe
from synthcore.sampling import deal
from synthcore.text import split_key

_SMALL_DATA = 5_000
_FEW_HELD_OUT = 30
_AFFORDABLE_ROWS = 50_000
_AMPLE_INNER_ROWS = 500
"""Of the rarest class. With large data, further inner folds would settle nothing more."""
_SEEDS = 3
_VALIDATION_SHARE = 0.1


@frozen(eq=False)
class Split:
    """Every real row in a fold. A test file's rows come last, as fold 0.

    Each fold in `inner` is an outer fold, scored once. Its arm and offsets are chosen on the inner
    folds listed for it, each predicted by a fit that saw neither of the two.
    """

    method: Literal["holdout", "kfold", "test-file"]
    data: Dataset
    texts: tuple[str, ...]
    ids: tuple[int, ...]
    """Where each row stands in its own file."""
    keys: tuple[str, ...]
    labels: Ints
    groups: tuple[str, ...]
    folds: Ints
    inner: dict[int, tuple[int, ...]]
    seeds: tuple[int, int]
    """How often the finalists are trained at least, and how often before a claim is made."""
    seed: int
    objective: Objective
    prompted: bool
    """Whether a language model is asked."""
    hosted: bool
    """Whether one outside this process is."""

    @property
    def large(self) -> bool:
        """Whether there are so many rows that nothing may take quadratic time."""
        return len(self.data.rows) > _AFFORDABLE_ROWS

    def rows_in(self, folds: Sequence[int]) -> Ints:
        """The positions of the rows of these folds, fold by fold."""
        return np.concatenate([np.flatnonzero(self.folds == fold) for fold in folds])

    def training_set(
        self, left_out: frozenset[int], validate: bool
    ) -> tuple[TrainingSet, set[str]]:
        """What a fit may see, and the keys of all other texts."""
        data = self.data
        available = np.flatnonzero(~np.isin(self.folds, list(left_out))).tolist()
        own, validation = self._set_aside(available) if validate else (available, [])
        ids, seen = [data.ids[i] for i in own], set(own)
        unseen, parents = {key for i, key in enumerate(self.keys) if i not in seen}, set(ids)
        supplied = [
            row
            for row in data.supplied
            if row.parent in parents and split_key(row.text) not in unseen
        ]
        training = TrainingSet(
            take_rows(data.rows, own),
            ids,
            take_rows(data.rows, validation) if validation else None,
            supplied,
            data.classes,
            len(own) / len(data.rows),
        )
        return training, unseen

    def _set_aside(self, positions: list[int]) -> tuple[list[int], list[int]]:
        labels = [self.data.rows.labels[i] for i in positions]
        groups = [self.groups[i] for i in positions]
        aside = deal(labels, groups, [1 - _VALIDATION_SHARE, _VALIDATION_SHARE], self.seed) == 1
        trained = {label for label, out in zip(labels, aside, strict=True) if not out}
        needed = {own for own, label in zip(groups, labels, strict=True) if label not in trained}
        aside &= np.array([cluster not in needed for cluster in groups])
        return np.compress(~aside, positions).tolist(), np.compress(aside, positions).tolist()


def make_split(data: Dataset, test: Dataset | None, recipe: Recipe) -> Split:
    """Split the rows, or raise if some class cannot be."""
    settings, classes = recipe.evaluation, data.classes
    test_keys = [split_key(text) for text in test.rows.texts] if test else []
    data = _without_test_matches(data, test, set(test_keys)) if test else data
    keys = [split_key(text) for text in data.rows.texts]
    groups = link_rows(keys, data.groups)
    require_splittable(data.rows.labels, groups, classes)
    costly = [traits(component) for _, component in recipe.components()]
    slow = any(declared.slow for declared in costly)
    method = _choose_method(data, test, recipe, slow)
    count = settings.folds
    shares = [1.0] * count
    if method == "holdout":
        shares = [settings.test_share] + [(1 - settings.test_share) / (count - 1)] * (count - 1)
    folds = deal(data.rows.labels, groups, shares, recipe.seed)
    labels = [classes.index(label) for label in data.rows.labels]
    if test:
        folds = np.concatenate([folds + 1, np.zeros(len(test_keys), dtype=np.int64)])
        labels += _test_codes(test, classes)
        groups += link_rows(test_keys, test.groups)
    present = np.unique(folds).tolist()
    large, prompted = len(keys) > _AFFORDABLE_ROWS, any(own.needs_llm for own in costly)
    rarest_in_fold = min(Counter(data.rows.labels).values()) * shares[-1] / sum(shares)
    turns = len(present)
    if slow and method != "kfold":
        turns = ceil(_FEW_HELD_OUT / rarest_in_fold)
    elif large:
        turns = ceil(_AMPLE_INNER_ROWS / rarest_in_fold)
    inner = {
        outer: tuple((present[i + 1 :] + present[:i])[: settings.inner_folds or turns])
        for i, outer in enumerate(present if method == "kfold" else present[:1])
    }
    affordable = not (large or slow or prompted)
    split = Split(
        method=method,
        data=data,
        texts=data.rows.texts + (test.rows.texts if test else ()),
        ids=data.ids + (test.ids if test else ()),
        keys=(*keys, *test_keys),
        labels=np.array(labels),
        groups=tuple(groups),
        folds=folds,
        inner=inner,
        seeds=(settings.seeds or (_SEEDS if affordable else 1), settings.seeds or _SEEDS),
        seed=recipe.seed,
        objective=make_objective(recipe.objective, classes),
        prompted=prompted,
        hosted=asks_hosted(recipe),
    )
    _require_classes_in_training(split)
    return split


def _choose_method(
    data: Dataset, test: Dataset | None, recipe: Recipe, slow: bool
) -> Literal["holdout", "kfold", "test-file"]:
    settings = recipe.evaluation
    if test:
        return "test-file"
    if settings.method != "auto":
        return settings.method
    few = min(Counter(data.rows.labels).values()) * settings.test_share < _FEW_HELD_OUT
    return "kfold" if few or (len(data.rows) < _SMALL_DATA and not slow) else "holdout"


def _without_test_matches(data: Dataset, test: Dataset, test_keys: set[str]) -> Dataset:
    if not test.rows:
        raise DataError(f"{test.table.name} has no real rows to score on.")
    same_text = [i for i, text in enumerate(data.rows.texts) if split_key(text) in test_keys]
    data = data.without(same_text, "same text as a test row")
    groups = set(test.groups) - {""}
    data = data.without(
        [i for i, g in enumerate(data.groups) if g in groups], "same group as a test row"
    )
    if not data.rows:
        raise DataError(
            f"Every row of {data.table.name} is also in {test.table.name}, by its text or its "
            "group. Give --test other rows, or leave it out."
        )
    return data


def _test_codes(test: Dataset, classes: tuple[str, ...]) -> list[int]:
    known = {label_key(name): code for code, name in enumerate(classes)}
    codes = {name: known.get(label_key(name), -1) for name in test.classes}
    if unknown := [name for name, code in codes.items() if code < 0]:
        raise DataError(
            f"{test.table.name} has the label {unknown[0]!r}, which no training row has "
            f"({', '.join(classes[:10])}). Rename it with --map '{unknown[0]}=CLASS', or leave "
            f"its rows out with --map '{unknown[0]}='."
        )
    return [codes[label] for label in test.rows.labels]


def _require_classes_in_training(split: Split) -> None:
    for code, name in enumerate(split.data.classes):
        holding = set(split.folds[split.labels == code].tolist())
        if any(holding <= {outer, j} for outer, inner in split.inner.items() for j in inner):
            raise DataError(
                f"The class {name!r} is in too few groups to train on it in every fold. Add rows, "
                f"choose a finer --group, or leave it out with --map '{name}='."
            )
