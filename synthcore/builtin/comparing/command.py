"""The `compare` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from synthcore.builtin.summary.terminal import show_answers
from synthcore.cli import options as opt
from synthcore.cli.terminal import complain, progress_bars, say, say_json, say_table
from synthcore.cli.views import show_columns, show_notes, show_usage

_CLASSES_SHOWN, _CHANGES_SHOWN, _TEXT_WIDTH = 10, 5, 60
_VERDICTS = {
    "better": "Yes, the new model is better",
    "worse": "No, the new model is worse",
    "no-detectable-difference": "There is no detectable difference",
}


class Failure(StrEnum):
    """What makes the command exit with 1."""

    WORSE = "worse"
    NOT_BETTER = "not-better"


def compare(
    old: Annotated[Path, Argument(metavar="OLD", help="The folder of the model in use.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The folder of the model to replace it.")],
    data: opt.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the changed predictions here."),
    ] = None,
    as_json: opt.Json = False,
    fail_if: Annotated[
        Failure | None, Option(help="Exit with 1 if the new model is so, to fail a CI job.")
    ] = None,
    objective: Annotated[
        str | None, Option(metavar="METRIC", help="Score by this. Default: NEW's objective.")
    ] = None,
    training_luck: Annotated[
        bool, Option(help="Allow for the difference that retraining alone would make.")
    ] = True,
    text: opt.Texts = None,
    label: opt.Label = None,
    tags: opt.Tags = None,
    label_map: opt.Map = None,
    group: opt.ScoredGroup = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    header: opt.Header = None,
    llm: opt.Llm = None,
    settings: opt.Set = None,
    ray: opt.Ray = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Score two saved models on the same new rows, and say whether NEW is better."""
    choices = opt.read_choices(locals(), "old", "new", "fail_if")
    from synthcore.builtin.comparing import comparison

    with progress_bars() as progress:
        found = comparison.compare(
            old, new, data, output=output, overwrite=overwrite, progress=progress, **choices
        )
    (say_json if as_json else _show)(found)
    if output:
        wrote = f"Wrote {found['changes']['rows']:,} changed prediction(s) to {output}."
        (complain if as_json else say)(wrote)
    if (
        fail_if
        and found["verdict"] != "better"
        and fail_if in (Failure.NOT_BETTER, found["verdict"])
    ):
        complain(f"Failed: the verdict is {found['verdict']!r}, and --fail-if is {fail_if}.")
        raise Exit(1)


def _show(found: dict[str, Any]) -> None:
    from synthcore.builtin.evaluating.wording import LEFT_OUT

    low, high = found["gain_interval"]
    verdict = [
        f"{_VERDICTS[found['verdict']]}: {found['gain']:+z.3f} {found['objective']} "
        f"(95% interval {low:+z.3f} to {high:+z.3f}).",
        f"On the same {found['rows']:,} rows, the old model scores {found['old']:.3f} and the new "
        f"one {found['new']:.3f}.",
    ]
    alike = found["models"]["old"]["left_out"] == found["models"]["new"]["left_out"]
    for side, model in found["models"].items():
        gone = [f"{n:,} {LEFT_OUT[key]}" for key, n in model["left_out"].items() if n]
        if gone and not alike:
            verdict.append(f"Rows left out for the {side} model, so for both: {', '.join(gone)}.")
        elif gone and side == "new":
            verdict.append(f"Rows left out for both models: {', '.join(gone)}.")
        if count := model["abstained"]:
            verdict.append(f"The {side} model abstains on {count:,} row(s).")
    show_answers({"Is the new model better?": verdict})
    _show_classes(found)
    _show_changes(found["changes"])
    for side, model in found["models"].items():
        show_answers({f"The {side} model is {model['name']}.": model["history"]})
        show_usage(model["usage"])
    show_columns(found["data"])
    show_notes(found)


def _show_classes(found: dict[str, Any]) -> None:
    worse = found["worse_classes"]
    answer = f"F1 fell for {len(worse):,} of {len(found['per_class']):,}." if worse else "None."
    if len(worse) > _CLASSES_SHOWN:
        answer += " These fell most; --json lists all."
    show_answers({"Which labels got worse?": [answer]})
    rows = []
    for name in worse[:_CLASSES_SHOWN]:
        scores = found["per_class"][name]
        interval = "{:+z.3f} to {:+z.3f}".format(*scores["gain_interval"])
        rows.append([name, *(scores[key] for key in ("rows", "old", "new", "gain")), interval])
    if rows:
        say_table(["label", "rows", "old F1", "new F1", "gain", "95% interval"], rows)


def _show_changes(changes: dict[str, Any]) -> None:
    answer = (
        f"{changes['rows']:,} changed: {changes['fixed']:,} are now right, {changes['broken']:,} "
        f"are no longer right, and {changes['still_wrong']:,} are right in neither."
    )
    broken = [row for row in changes["examples"] if row["change"] == "broken"][:_CHANGES_SHOWN]
    lines = [answer if changes["rows"] else "None."]
    if broken:
        lines.append("Some that are no longer right (rows count from 0; -o FILE writes all):")
    show_answers({"Which predictions changed?": lines})
    if broken:
        cells = [
            [row["row"], row["label"], row["new"] or "-", _start(row["text"])] for row in broken
        ]
        say_table(["row", "label", "new", "text"], cells)


def _start(text: str) -> str:
    return text if len(text) <= _TEXT_WIDTH else text[: _TEXT_WIDTH - 3] + "..."
