"""Which rows each fit trains on, is tuned on and is scored on. Only this module splits."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import Literal, TypeAlias

import numpy as np
from attrs import evolve, frozen

from synthcore.contracts import Bools, DataError, Floats, Ints, traits
from synthcore.data.copies import copies_among
from synthcore.data.dataset import Dataset, take_rows
from synthcore.data.labels import label_key
from synthcore.data.limits import MIN_CLASS_SIZE
from synthcore.experiment.supplied import SuppliedRows
from synthcore.experiment.trainer import TrainingSet
from synthcore.model.objectives import Objective, make_objective
from synthcore.model.targets import Target, target_of
from synthcore.recipe.checks import asks_hosted
from synthcore.recipe.recipe import Recipe
from synthcore.sampling import deal
from synthcore.text import split_key

Method: TypeAlias = Literal["holdout", "kfold", "test-file"]

TRAINING_ONLY = 1_000
"""The fold of rows that are never held out."""

_SMALL_DATA = 5_000
_FEW_HELD_OUT = 30
_AMPLE_HELD_OUT = 500
"""Rows of the rare classes. Further inner folds would settle nothing more."""
_LARGE_DATA = 50_000
_LIGHT_WORK, _HEAVY_WORK, _INNER_WORK = 6_000, 250_000, 1_000_000
"""In rows times classes, to which the time of a fit is proportional."""
_FEWEST_FAIR_ROWS, _FEWEST_LATER_ROWS = 10, 20
_SEEDS = 3
_VALIDATION_SHARE = 0.1


@frozen(eq=False, kw_only=True)
class Split:
    """Every real row in a fold. A test file's rows come last, as fold 0.

    Each fold in `inner` is an outer fold, which is scored once. Its arm and decision rule are
    chosen on the inner folds listed for it, each predicted by a fit that saw neither of the two.
    Rows with times are in folds that run from the latest to the earliest, and a fit sees only rows
    from before those that it predicts.
    """

    method: Method
    data: Dataset
    target: Target
    supplied: dict[str, SuppliedRows]
    texts: tuple[str, ...]
    ids: tuple[int, ...]
    groups: tuple[str, ...]
    """Rows of one group are not independent, and share a fold."""
    classes: tuple[str, ...]
    """The target's, and then any that only the test file has."""
    truth: Bools
    """A row for each text, and a column for each of `classes`."""
    folds: Ints
    fair: Bools
    """False for the rows that a model picked. They train, and are never scored or tuned on."""
    stale: Bools
    """True for an old row that its group took into the outer fold. Fits have seen its future."""
    inner: dict[int, tuple[int, ...]]
    objective: Objective
    """It ignores the classes that have too few rows to hold any out."""
    seeds: tuple[int, int]
    """How often the finalists are trained at least, and how often before a claim is made."""
    seed: int
    prompted: bool
    """Whether a language model is asked."""
    hosted: bool
    """Whether one outside this process is."""

    @property
    def large(self) -> bool:
        """Whether there are so many rows that nothing may take quadratic time."""
        return len(self.data.rows) > _LARGE_DATA

    @property
    def heavy(self) -> bool:
        """Whether one fit is so much work that none should be spent on a learner's variants."""
        return len(self.data.rows) * len(self.target.names) > _INNER_WORK

    @property
    def outer_objective(self) -> Objective:
        """The objective on outer rows. A test file can score even the smallest class."""
        return evolve(self.objective, ignored=()) if self.method == "test-file" else self.objective

    @property
    def shares(self) -> Floats:
        """Each class's share of the main file's fair rows. None is 0."""
        own = slice(len(self.data.rows))
        counts = self.truth[own][self.fair[own], : len(self.target.names)].sum(axis=0)
        shares: Floats = np.clip(counts, 0.5, self.fair[own].sum() - 0.5) / self.fair[own].sum()
        return shares

    def rows_in(self, folds: Sequence[int]) -> Ints:
        """The positions of the rows on which these folds are scored, fold by fold."""
        scored = self.fair & ~self.stale
        return np.concatenate([np.flatnonzero((self.folds == fold) & scored) for fold in folds])

    def training_set(
        self, left_out: frozenset[int], validate: bool, share: float = 1
    ) -> TrainingSet:
        """What a fit may see: a `share` of the rows outside these folds, and their added rows."""
        data, folds = self.data, self.folds[: len(self.data.rows)]
        allowed = folds > max(left_out, default=-1) if data.times else ~np.isin(folds, [*left_out])
        own, whole = np.flatnonzero(allowed).tolist(), bool(allowed.all())
        own = self._set_aside(own, 1 - share)[0] if share < 1 else own
        own, validation = (
            self._set_aside(own, _VALIDATION_SHARE, fair=True) if validate else (own, [])
        )
        ids, seen = [data.ids[i] for i in own], set(own)
        unseen = (text for i, text in enumerate(data.rows.texts) if i not in seen)
        keys = set(map(split_key, unseen)) if self.supplied else set()
        return TrainingSet(
            rows=take_rows(data.rows, own),
            ids=ids,
            validation=take_rows(data.rows, validation) if validation else None,
            supplied={
                name: rows.usable(set(ids), keys, whole) for name, rows in self.supplied.items()
            },
            target=self.target,
            typos=data.typos,
            share=len(own) / len(data.rows),
        )

    def _set_aside(
        self, positions: list[int], share: float, fair: bool = False
    ) -> tuple[list[int], list[int]]:
        """The rows that stay, with every class, and about this share, or its `fair` part."""
        labels = _strata(self.truth[positions])
        groups = [self.groups[i] for i in positions]
        aside = deal(labels, groups, [1 - share, share], self.seed) == 1
        lost = ~self.truth[positions][~aside].any(axis=0)
        needed = {groups[i] for i in np.flatnonzero(self.truth[positions][:, lost].any(axis=1))}
        needed |= {self.groups[i] for i in positions if fair and not self.fair[i]}
        aside &= np.array([group not in needed for group in groups])
        return np.compress(~aside, positions).tolist(), np.compress(aside, positions).tolist()


def make_split(
    data: Dataset, test: Dataset | None, recipe: Recipe, supplied: Sequence[SuppliedRows] = ()
) -> Split:
    """Split the rows. Raises if too few of them can be held out."""
    data = _without_test_copies(data, test) if test else data
    target, groups = target_of(data.classes, data.tagged), data.copy_groups
    test_labels, classes = _test_labels(test, data) if test else ([], data.classes)
    truth = target_of(classes, data.tagged).truth([*data.rows.labels, *test_labels])
    own_truth = truth[: len(data.rows), : len(data.classes)]
    fair = np.array([own not in data.chosen for own in data.ids])
    sizes, fair_sizes = (
        np.array([len({groups[i] for i in np.flatnonzero(own & rows)}) for own in own_truth.T])
        for rows in (True, fair)
    )
    tiny = (sizes < MIN_CLASS_SIZE) | (fair_sizes == 0)
    if (~tiny).sum() < 2 - data.tagged:
        # A score over one class would be perfect for a model that never predicts any other.
        tiny = fair_sizes == 0
    _require_held_out(data, sizes, fair_sizes, int(fair.sum()), test is not None)
    rare = max(1, int(np.sort(fair_sizes[~tiny])[: max(1, (~tiny).sum() // 4)].sum()))

    declared = [traits(component) for _, component in recipe.components()]
    slow, prompted = any(own.slow for own in declared), any(own.needs_llm for own in declared)
    settings, work = recipe.evaluation, own_truth.size
    method = "test-file" if test else _choose_method(data, recipe, rare, slow)
    shares = [1.0] * settings.folds
    if method == "holdout":
        others = settings.folds - 1
        shares = [settings.test_share] + [(1 - settings.test_share) / others] * others
    stale = np.zeros(len(fair), dtype=bool)
    if data.times:
        folds = _folds_by_time(data.times, groups, fair, shares)
        stale = stale if test else _stale(data, folds, fair)
    else:
        strata = [
            f"{own} {ok}" if not ok else own
            for own, ok in zip(_strata(own_truth), fair, strict=True)
        ]
        folds = deal(strata, groups, shares, recipe.seed)
        # Holding out one of a class's two rows would halve what is known of it, to learn nothing.
        kept = {groups[i] for i in np.flatnonzero(own_truth[:, tiny].any(axis=1))}
        folds[[group in kept for group in groups]] = TRAINING_ONLY
    folds += bool(test)
    present = [0] * bool(test) + [f for f in np.unique(folds[fair]).tolist() if f < TRAINING_ONLY]
    _require_folds(data, len(present))

    wanted = _FEW_HELD_OUT if slow else _AMPLE_HELD_OUT
    turns = min(ceil(wanted / (rare * shares[-1] / sum(shares))), max(1, _INNER_WORK // work))
    if method == "kfold":
        # Each fit serves both of the folds that it leaves out, so two turns cost no more than one.
        turns = 2 if _slow_learner(recipe) else max(turns, 2)
    return Split(
        method=method,
        data=data,
        target=target,
        supplied={rows.name: rows.without_copies(data, test) for rows in supplied},
        texts=data.rows.texts + (test.rows.texts if test else ()),
        ids=data.ids + (test.ids if test else ()),
        groups=groups + (test.copy_groups if test else ()),
        classes=classes,
        truth=truth,
        folds=np.concatenate([folds, np.zeros(len(test_labels), dtype=np.int64)]),
        fair=np.array([*fair, *(own not in test.chosen for own in test.ids)] if test else fair),
        stale=np.pad(stale, (0, len(test_labels))),
        inner=_inner_folds(present, method, settings.inner_folds or turns, bool(data.times)),
        objective=_objective(recipe, data.classes, tiny, data.tagged),
        seeds=(
            settings.seeds or (_SEEDS if work <= _LIGHT_WORK and not (slow or prompted) else 1),
            settings.seeds or _SEEDS,
        ),
        seed=recipe.seed,
        prompted=prompted,
        hosted=asks_hosted(recipe),
    )


def _strata(truth: Bools) -> list[str]:
    """What folds are stratified by: each row's class, or else its rarest tag."""
    rarity = truth / (1 + truth.sum(axis=0))
    return [str(code) for code in np.where(truth.any(axis=1), rarity.argmax(axis=1), -1).tolist()]


def _slow_learner(recipe: Recipe) -> bool:
    learning = ("encoder", "classifier", "feature-augmenter")
    return any(kind in learning and traits(one).slow for kind, one in recipe.components())


def _choose_method(data: Dataset, recipe: Recipe, rare: int, slow: bool) -> Method:
    """`rare` counts the rows of the smallest class, or of the smallest quarter of many."""
    settings, rows = recipe.evaluation, len(data.rows)
    if data.times and settings.method == "kfold":
        raise DataError("--time scores on the latest rows, so evaluation.method cannot be kfold.")
    if settings.method != "auto":
        return settings.method
    if data.times or rows * len(data.classes) > _HEAVY_WORK:
        return "holdout"
    few = rare * settings.test_share < _FEW_HELD_OUT
    return "kfold" if few or (rows < _SMALL_DATA and not slow) else "holdout"


def _folds_by_time(
    times: Sequence[float], groups: Sequence[str], fair: Bools, shares: list[float]
) -> Ints:
    """Fold 0 is the latest. A group goes with its latest row, and `shares` are of the fair rows."""
    latest: dict[str, float] = {}
    for time, group in zip(times, groups, strict=True):
        latest[group] = max(time, latest.get(group, time))
    ages = -np.array([latest[group] for group in groups])
    newer = np.searchsorted(np.sort(ages[fair]), ages) / fair.sum()
    folds: Ints = np.searchsorted(np.cumsum(shares) / sum(shares), newer + 1e-9)
    return folds


def _stale(data: Dataset, folds: Ints, fair: Bools) -> Bools:
    """The latest fold's rows that a training row is as late as. Raises if few others are left."""
    times, held_out = np.array(data.times), folds == 0
    stale: Bools = held_out & (times <= times[~held_out].max(initial=-np.inf))
    if (later := int((held_out & fair & ~stale).sum())) < min(stale.sum(), _FEWEST_LATER_ROWS):
        raise DataError(
            f"The groups or repeated texts of {data.table.name} span most of its period, so only "
            f"{later} row(s) are both new and later than the training rows. Leave out --time"
            f"{', or --group if the same groups will come again' * any(data.groups)}."
        )
    return stale


def _inner_folds(
    present: list[int], method: Method, turns: int, by_time: bool
) -> dict[int, tuple[int, ...]]:
    if method != "kfold":
        # In time, the earliest folds have too few rows before them to stand for the saved model.
        usable = present[1 : max(2, len(present) - 2)] if by_time else present[1:]
        return {present[0]: tuple(usable[:turns])}
    nearest = [sign * step for step in range(1, len(present)) for sign in (1, -1)]
    return {
        outer: tuple(dict.fromkeys(present[(i + step) % len(present)] for step in nearest))[:turns]
        for i, outer in enumerate(present)
    }


def _objective(recipe: Recipe, classes: tuple[str, ...], tiny: Bools, tagged: bool) -> Objective:
    objective = make_objective(recipe.objective, classes)
    if tagged and objective.recall_only and objective.code is None:
        raise DataError("With tags, the objective is macro-f1, f1:TAG or recall:TAG@PRECISION.")
    if objective.code is not None and tiny[objective.code]:
        raise DataError(
            f"The objective is about {classes[objective.code]!r}, which needs at least "
            f"{MIN_CLASS_SIZE} different texts to be tuned and scored. Add rows, or change it."
        )
    return evolve(objective, ignored=tuple(np.flatnonzero(tiny).tolist()))


def _without_test_copies(data: Dataset, test: Dataset) -> Dataset:
    if len(test.rows) == len(test.chosen):
        raise DataError(f"{test.table.name} has no real rows to score on.")
    copies = np.flatnonzero(copies_among(data.rows.texts, test.rows.texts)).tolist()
    groups = set(test.groups) - {""}
    data = data.without(copies, "same text as a test row") if copies else data
    if shared := [i for i, group in enumerate(data.groups) if group in groups]:
        data = data.without(shared, "same group as a test row")
    if data.sources or test.sources:
        texts, named = set(map(split_key, test.rows.texts)), set(test.source_keys) - {""}
        pairs = enumerate(zip(data.rows.texts, data.source_keys, strict=True))
        kin = [i for i, (text, own) in pairs if split_key(text) in named or (own and own in texts)]
        data = data.without(kin, "parent or child of a test row") if kin else data
    if not data.rows:
        raise DataError(
            f"Every row of {data.table.name} is also in {test.table.name}, by its text or its "
            "group. Give --test other rows, or leave it out."
        )
    left = {name: data.values[name] for name, count in data.counts().items() if count}
    return data if len(left) == len(data.values) else evolve(data, values=left)


def _test_labels(test: Dataset, data: Dataset) -> tuple[list[str], tuple[str, ...]]:
    """The test rows' labels as the main file spells them, and the classes of both files."""
    known = {label_key(name): name for name in data.classes}
    spelt = {name: known.get(label_key(name), name) for name in test.classes}
    new = tuple(name for name in spelt.values() if name not in data.values)
    if len(new) == len(spelt):
        raise DataError(
            f"{test.table.name} has the label {new[0]!r}, and none that a training row has "
            f"({', '.join(data.classes[:10])}). Rename it with --map '{new[0]}=CLASS'."
        )
    if test.tagged:
        tags = (filter(None, label.split("|")) for label in test.rows.labels)
        return ["|".join(spelt[tag] for tag in own) for own in tags], data.classes + new
    return [spelt[label] for label in test.rows.labels], data.classes + new


def _require_held_out(
    data: Dataset, sizes: Ints, fair_sizes: Ints, fair: int, tested: bool
) -> None:
    if data.chosen and fair < _FEWEST_FAIR_ROWS:
        raise DataError(
            f"All but {fair} labelled row(s) were picked by a model, so none would give a fair "
            "score. Also label the rows whose reason is 'random', or add your earlier rows."
        )
    if data.chosen and not tested and (fair_sizes > 0).sum() < 2 - data.tagged:
        raise DataError(
            f"Every {data.classes[fair_sizes.argmin()]!r} row was picked by a model, so no fair "
            "score is possible. Add the rows that you began with, label more of those whose reason "
            "is 'random', or score on other rows with --test."
        )
    if sizes.max() < MIN_CLASS_SIZE:
        listed = Counter(dict(zip(data.classes, sizes.tolist(), strict=True))).most_common(5)
        raise DataError(
            f"To be scored, a class needs at least {MIN_CLASS_SIZE} different texts, in different "
            f"groups; {', '.join(f'{name!r} has {size}' for name, size in listed)}. Add rows."
        )


def _require_folds(data: Dataset, count: int) -> None:
    if count < 3:
        what = "times" if data.times else "texts or groups"
        raise DataError(
            f"{data.table.name} has too few different {what} to train, tune and score on "
            f"separate rows. Add rows, or choose a finer --{'time' if data.times else 'group'}."
        )
