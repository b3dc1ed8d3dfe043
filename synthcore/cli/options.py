"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from synthcore.contracts import RecipeError

Model = Annotated[Path, Argument(metavar="MODEL", help="A run's folder, or its model folder.")]
Thresholds = Annotated[
    list[str] | None,
    Option(metavar="CLASS=P", help="Predict a class from this probability upward. Repeatable."),
]
MinConfidence = Annotated[
    float | None,
    Option(metavar="P", help="Abstain below this confidence. Default: the cut that the run set."),
]


def _one(help: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A table, a labelling tool's export or a folder; may be zipped."),
]
Labelled = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="The labelled rows, and then any filled-in sheets."),
]
MaybeLabelled = Annotated[
    list[Path] | None,
    Argument(
        metavar="DATA",
        help="The labelled rows, and then any filled-in sheets. Or give --class or --synthetic.",
        show_default=False,
    ),
]
OUTPUT_FILE = _one("A .csv, .tsv, .jsonl, .parquet or .xlsx file.", "FILE", "--output", "-o")
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show prompts and costs; send and write nothing.")
]

Text = Annotated[str | None, _one("The text column, by name or number.", "COLUMN", "--text")]
Texts = Annotated[
    list[str] | None,
    _one("The text column, by name or number. Repeat it to join several.", "COLUMN", "--text"),
]
Tags = Annotated[
    list[str] | None,
    _one("A column of joined or listed tags, or each 0/1 column. Repeatable.", "COLUMN", "--tags"),
]
Time = Annotated[
    str | None, _one("A column of dates: score on the latest rows.", "COLUMN", "--time")
]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="How to read 03/04/2025.", show_default=False),
]
Synthetic = Annotated[
    list[Path] | None,
    _one("Synthetic rows from any tool, to be judged. Repeatable.", "FILE", "--synthetic"),
]
Independent = Annotated[
    bool | None,
    Option("--independent", help="Synthetic rows without a parent were written without DATA."),
]
Confirmed = Annotated[
    bool | None, Option("--confirmed", help="A person has checked the model-labelled rows.")
]
Label = Annotated[
    list[str] | None,
    _one("The label column, by name or number. Repeat it for each annotator.", "COLUMN", "--label"),
]
Group = Annotated[
    str | None, _one("Keep rows with one value in this column together.", "COLUMN", "--group")
]
ScoredGroup = Annotated[
    str | None, _one("Rows that share a value are not independent.", "COLUMN", "--group")
]
Slice = Annotated[
    str | None,
    _one("Also score each value of this column, such as a language.", "COLUMN", "--slice"),
]
Map = Annotated[
    list[str] | None, _one("Rename labels, as in 4,5=positive. Repeatable.", "OLD=NEW", "--map")
]
Encoding = Annotated[
    str | None, _one("The file's encoding, if detected wrongly.", "NAME", "--encoding")
]
Sheet = Annotated[
    str | None,
    _one("The sheet or split to read; or write FILE#NAME.", "NAME", "--sheet", "--split"),
]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row has names.", show_default=False),
]
Unlabelled = Annotated[
    Path | None,
    _one(
        "Texts like those to come: mined for rare classes. Thresholds follow their mix.",
        "FILE",
        "--unlabelled",
    ),
]
DataAndPool = Annotated[
    list[Path],
    Argument(
        metavar="[DATA]... POOL",
        help="Any files of labelled rows, the latest last, and then the unlabelled texts.",
    ),
]
Classes = Annotated[
    list[str] | None,
    _one("A class that DATA may lack, or what one means. Repeatable.", "NAME[=MEANING]", "--class"),
]
Queries = Annotated[
    list[Path] | None,
    _one("Synthetic rows, to search the pool with. Repeatable.", "FILE", "--synthetic"),
]
LoopEffort = Annotated[
    str | None, _one("quick needs no pretrained encoder.", "quick|standard|max", "--effort")
]
RandomShare = Annotated[
    float | None,
    _one("The share of rows drawn at random, to score on. Default: 0.15.", "P", "--random-share"),
]
PoolSample = Annotated[
    int | None, _one("Consider at most N texts of the pool. Default: 100000.", "N", "--sample")
]
Strategy = Annotated[str | None, _one("The query strategy that picks rows.", "NAME", "--strategy")]

Recipe = Annotated[
    str | None,
    _one(
        "A name that `synthcore recipes` lists, or a file. Other options override it.",
        "NAME|FILE",
        "--recipe",
    ),
]
Seed = Annotated[int | None, _one("The same seed repeats a run. Default: 0.", "N", "--seed")]
Objective = Annotated[
    str | None,
    _one(
        "macro-f1 (default), balanced-accuracy, accuracy, f1:CLASS, recall:CLASS@0.9, or "
        "accuracy@0.95, which abstains where it is unsure.",
        "METRIC",
        "--objective",
    ),
]
Quota = Annotated[
    str | None,
    _one(
        "balance, growth (30%), rewrites of each row (5x), or rows to add (spam=500). By default, "
        "`balance` fills the gaps, and `run` picks an amount for each generator.",
        "QUOTA",
        "--quota",
    ),
]
Generator = Annotated[list[str] | None, _one("What writes new rows.", "NAME", "--generator")]
Augmenter = Annotated[list[str] | None, _one("What makes new vectors.", "NAME", "--augmenter")]
Encoder = Annotated[
    list[str] | None, _one("What turns text into vectors; A+B combines two.", "NAME", "--encoder")
]
Classifier = Annotated[list[str] | None, _one("What learns the labels.", "NAME", "--classifier")]
Filter = Annotated[
    list[str] | None,
    _one("A filter, in place of the default gate. Repeatable.", "NAME", "--filter"),
]
Scorer = Annotated[
    list[str] | None,
    _one("A scorer, in place of the default ones. Repeatable.", "NAME", "--scorer"),
]
Step = Annotated[
    list[str] | None, _one("A cleaning or annotation step. Repeatable.", "NAME", "--step")
]
Llm = Annotated[str | None, _one("The language model to ask.", "BACKEND:MODEL", "--llm")]
Ray = Annotated[str | None, _one("Work on the Ray cluster at HOST:PORT.", "ADDRESS", "--ray")]
Set = Annotated[
    list[str] | None, _one("Set any option, as in linear.c=2. Repeatable.", "PATH=VALUE", "--set")
]


def read_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Parse the values of `--set` into a dict by path."""
    from synthcore.recipe.overrides import parse_setting

    return dict(map(parse_setting, pairs or ()))


def read_map(rules: list[str] | None) -> dict[str, str] | None:
    """Parse the `--map` rules into a dict from old labels to new."""
    mapping: dict[str, str] = {}
    for rule in rules or ():
        if rule.count("=") != 1 or rule.startswith("="):
            raise RecipeError(
                f"--map takes one OLD=NEW at a time, not {rule!r}. "
                "Write, for example, --map 4,5=positive --map 1,2,3=negative."
            )
        old, _, new = rule.partition("=")
        mapping |= {label.strip(): new.strip() for label in old.split(",")}
    return mapping or None


def read_classes(pairs: list[str] | None) -> dict[str, str]:
    """Parse the values of `--class` into a dict from names to descriptions."""
    parts = (pair.partition("=") for pair in pairs or ())
    return {name.strip(): meaning.strip() for name, _, meaning in parts}


def read_choices(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """Turn a command's arguments into its Python function's keywords, without `others` or files."""
    left_out = {"data", "output", "overwrite", "recipe", "as_json", "dry_run", *others}
    choices = {name: value for name, value in arguments.items() if name not in left_out}
    return choices | {
        "label_map": read_map(choices["label_map"]),
        "settings": read_settings(choices["settings"]),
    }


def read_thresholds(pairs: list[str] | None) -> dict[str, float]:
    """Parse the values of `--threshold`."""
    thresholds = {}
    for pair in pairs or ():
        name, _, value = pair.rpartition("=")
        try:
            thresholds[name.strip()] = float(value if name else "")
        except ValueError:
            raise RecipeError(
                f"--threshold takes CLASS=P, such as spam=0.8, not {pair!r}."
            ) from None
    return thresholds
