"""The parts of a recipe that are not components."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from attrs import evolve, field, frozen
from attrs.validators import deep_mapping, ge, gt, instance_of, le, lt, optional

from synthcore.contracts import RecipeError


def _text_keys(table: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key): value for key, value in table.items()}


def _one_or_several(names: str | Sequence[str] | None) -> str | tuple[str, ...] | None:
    if names is None or isinstance(names, str):
        return names
    return tuple(names) if len(names) > 1 else next(iter(names), None)


@frozen(kw_only=True)
class Data:
    """How to read the input table. An option left as None is detected from the table."""

    text: str | tuple[str, ...] | None = field(default=None, converter=_one_or_several)
    """The text column, or several that are joined in this order."""
    label: str | None = None
    """The label column."""
    tags: tuple[str, ...] = ()
    """In place of `label`: one column of joined or listed tags, or several 0/1 columns."""
    votes: tuple[str, ...] = ()
    """In place of `label`: a column for each annotator. Repeating `--label` sets it."""
    counts: tuple[str, ...] = ()
    """In place of `label`: a column for each class, with its number or share of the votes."""
    annotator: str | None = None
    """The column that names each row's annotator. With "", rows are never merged by vote."""
    cut: float | None = field(default=None, validator=optional([gt(0.0), le(1.0)]))
    """The share of yes votes that a label needs. By default, it needs more than half."""
    tag_separator: str | None = None
    """The separator between the tags in a cell. With "", labels are never split."""
    group: str | None = None
    """Rows that share a value in this column stay on one side of every split."""
    time: str | None = None
    """A column of dates. The latest rows become the test set."""
    slice: str | None = None
    """A column, such as language or channel. Scores are also reported for each of its values."""
    day_first: bool | None = None
    """Whether 03/04 means 3 April. Needed only if the dates are ambiguous."""
    time_format: str | None = None
    """The format of the dates, such as "%y/%m/%d". Needed only if they are ambiguous."""
    extras: tuple[str, ...] = ()
    """Extra columns to pass to components. They are given for training rows only."""
    label_map: dict[str, str | bool | int] = field(factory=dict, converter=_text_keys)
    """Renames labels, from old to new. Mapping a label to "" leaves its rows out."""
    missing: tuple[str, ...] = ("NA", "N/A", "<NA>", "NULL", "nan", "\\N", "inf", "-inf")
    """The label spellings that mean "no label", in any letter case."""
    origin: str | None = None
    """The column that marks synthetic rows. With "", every row is real."""
    independent: bool = False
    """Declares that synthetic rows with no parent were not made from this data, so cannot leak."""
    confirmed: bool = False
    """Declares that a person has checked the labels of the model-labelled rows."""
    classes: dict[str, str] = field(factory=dict, converter=_text_keys)
    """Classes that the model must have even without rows, each with a description or ""."""
    other: str | None = None
    """The name of the class for texts that fit no other class. It needs no labelled rows."""
    descriptions: dict[str, str] = field(factory=dict, converter=_text_keys)
    """What each class means, for components that read class names."""
    encoding: str | None = None
    """The file's text encoding, such as cp1252."""
    separator: str | None = None
    """The character between the columns of a delimited file."""
    header: bool | None = None
    """Whether the first row holds the column names."""
    sheet: str | None = None
    """The sheet of a workbook, or the split of a JSON file or a folder."""
    format: str | None = None
    """The reader to use, or "plain" for none."""

    @property
    def meanings(self) -> dict[str, str]:
        """The description of each class, merged from `descriptions` and `classes`."""
        return self.descriptions | {name: text for name, text in self.classes.items() if text}

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The text columns that were named: none, one or several."""
        return (self.text,) if isinstance(self.text, str) else self.text or ()

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that these options name."""
        names = *self.text_columns, self.label, *self.tags, *self.votes, *self.counts, self.slice
        return tuple(name for name in (*names, self.annotator, self.group, self.time) if name)


@frozen(kw_only=True)
class Quota:
    """How many rows to add. By default, enough to bring each class up to the largest."""

    grow: float | None = field(default=None, validator=[optional(gt(0.0)), optional(le(1e6))])
    """Grow each class by this share of its size, but not past the size of the largest class."""
    counts: dict[str, int] = field(
        factory=dict, converter=_text_keys, validator=deep_mapping(instance_of(str), ge(0))
    )
    """Add exactly this many rows to each named class."""
    rewrites: int | None = field(default=None, validator=optional([ge(1), le(100)]))
    """Write this many rewrites of every row, in every class, instead of balancing the classes."""
    most: int | None = field(default=None, validator=optional(ge(1)))
    """The most rows to add in all. A larger quota is scaled down to this."""
    most_word_edits: int | None = field(default=None, validator=optional(ge(1)))
    """A lower limit for word edits, such as `eda`'s, and for copies, which are their baseline."""
    labels: tuple[str, ...] = ()
    """Add to these classes only."""
    smallest: bool = False
    """Where no `labels` are named, add to the smallest class only."""
    overshoot: bool = False
    """Let `grow` take a class past the size of the largest."""
    aim: Literal["even", "sparse", "boundary"] = "even"
    """Which rows to rewrite most: all equally, isolated ones, or those near another class."""
    attempts: float = field(default=4.0, validator=[ge(1), le(100)])
    """Stop replacing rejected rows after generating this many times the number wanted."""

    def __attrs_post_init__(self) -> None:
        if self.counts and (self.grow is not None or self.labels):
            raise RecipeError("quota.counts cannot be combined with quota.grow or quota.labels.")

    def resized(self, short: str) -> "Quota":
        """Return a copy of this quota with its size replaced by a short form, such as "30%"."""
        limits = "grow", "rewrites", "most", "most_word_edits"
        size: dict[str, Any] = dict.fromkeys(limits) | {"counts": {}}
        size |= quota_table(short)
        return evolve(self, labels=() if size["counts"] else self.labels, **size)


def quota_table(short: str | float | Mapping[Any, int]) -> dict[str, Any]:
    """Read the short forms: "balance", 0.3 or "30%", "5x", and "spam=500,fraud=200" or a dict."""
    if isinstance(short, Mapping):
        return {"counts": _text_keys(short)}
    text = str(short).strip()
    try:
        if "=" in text:
            pairs = [pair.rpartition("=") for pair in text.split(",")]
            return {"counts": {label.strip(): int(count) for label, _, count in pairs}}
        if text.endswith("x"):
            return {"rewrites": int(text[:-1])}
        if text != "balance":
            return {"grow": float(text[:-1]) / 100 if text.endswith("%") else float(text)}
    except ValueError:
        raise RecipeError(
            f"Cannot read the quota {text!r}. Write balance, a growth such as 30%, "
            "rewrites of each row, such as 5x, or rows to add, such as spam=500,fraud=200."
        ) from None
    return {}


def read_objective(text: str) -> tuple[str, str | None, float | None]:
    """An objective's metric, and the class and the precision or accuracy that it names, if any."""
    if text in ("macro-f1", "balanced-accuracy", "accuracy"):
        return text, None, None
    if (accuracy := re.fullmatch(r"accuracy@(0?\.\d+)", text)) and float(accuracy[1]):
        return "accuracy", None, float(accuracy[1])
    if one_class := re.fullmatch(r"f1:(.+)", text):
        return "f1", one_class[1], None
    if recall := re.fullmatch(r"recall:(.+)@(0?\.\d+|1)", text):
        return "recall", recall[1], float(recall[2])
    raise RecipeError(
        f"Cannot read the objective {text!r}. Write macro-f1, balanced-accuracy, accuracy, "
        "f1:CLASS, recall:CLASS@0.9 for the recall at that precision, or accuracy@0.95 to answer "
        "as many texts as possible at that accuracy."
    )


@frozen(kw_only=True)
class Evaluation:
    """How arms are chosen and scored. An option left as None is set to suit the data."""

    method: Literal["auto", "holdout", "kfold"] = "auto"
    """Score on one test set (holdout), or by cross-validation (kfold)."""
    folds: int = field(default=5, validator=[ge(3), le(20)])
    """The number of cross-validation folds."""
    test_share: float = field(default=0.2, validator=[gt(0), lt(1)])
    """The share of rows in the test set, under holdout."""
    inner_folds: int | None = field(default=None, validator=optional(ge(1)))
    """How many of the training folds are used in turn as the validation set."""
    seeds: int | None = field(default=None, validator=optional([ge(1), le(20)]))
    """How many seeds to train an arm and its baseline with. Default: 1, or 3 to confirm a gain."""
    screen: bool | None = None
    """Compare the learners with class weights first, and try the other arms on the best only."""
    blend: bool | None = None
    """Also try an ensemble of the learners, weighted by their validation predictions."""
    doses: bool | None = None
    """Also try rewrites, supplied rows and model-labelled rows at other sample weights."""
    curve: bool = True
    """Refit on subsets of the training rows, to draw a learning curve."""
    check_pool: bool = True
    """Ignore unlabelled texts that seem to come from another domain than the labelled rows."""
    mix: Literal["unlabelled", "labelled"] = "unlabelled"
    """Whether to expect the class proportions of the unlabelled or the labelled texts in use."""
    other_share: float | None = field(default=None, validator=optional([gt(0), lt(1)]))
    """The share of new texts that will have the class `data.other`, if you know it."""
