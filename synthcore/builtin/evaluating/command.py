"""The `evaluate` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from synthcore.builtin.summary.terminal import (
    show_answers,
    show_classes,
    show_coverage,
    show_slices,
)
from synthcore.cli import options as opt
from synthcore.cli.saving import save_anywhere
from synthcore.cli.terminal import complain, progress_bars, say, say_table
from synthcore.cli.views import show_columns, show_notes, show_usage

if TYPE_CHECKING:
    from synthcore.builtin.evaluating.results import Assessment

_MISTAKES = 5


def evaluate(
    folder: opt.Model,
    data: opt.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Write report.html and evaluation.json here."),
    ] = None,
    as_json: opt.Json = False,
    threshold: opt.Thresholds = None,
    min_confidence: opt.MinConfidence = None,
    objective: Annotated[
        str | None, Option(metavar="METRIC", help="Score by this. Default: the run's objective.")
    ] = None,
    text: opt.Texts = None,
    label: opt.Label = None,
    tags: opt.Tags = None,
    label_map: opt.Map = None,
    group: opt.ScoredGroup = None,
    slice: opt.Slice = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    header: opt.Header = None,
    llm: opt.Llm = None,
    settings: opt.Set = None,
    ray: opt.Ray = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Score a saved model on new labelled rows, and check them for drift."""
    reading = opt.read_choices(
        locals(), "folder", "threshold", "min_confidence", "objective", "llm", "ray"
    )
    from synthcore.builtin.evaluating.evaluation import CONTENTS, assess, save_assessment
    from synthcore.data.io.outputs import Output
    from synthcore.report.results import json_text

    if output:
        Output(output, overwrite, CONTENTS).check([folder, data])
    given, thresholds = reading.pop("settings"), opt.read_thresholds(threshold)
    with progress_bars() as progress:
        found = assess(
            folder, data, reading, thresholds, min_confidence, objective, llm, given, ray, progress
        )
    if as_json:
        print(json_text(found.to_json()))
    else:
        _show_assessment(found)
    if output:
        output = save_anywhere(
            lambda path: save_assessment(found, Output(path, overwrite, CONTENTS)), [output]
        )
        (complain if as_json else say)(f"Wrote {output}; start with report.html.")


def _show_assessment(found: "Assessment") -> None:
    from synthcore.builtin.evaluating.wording import assessment_answers
    from synthcore.builtin.summary.wording import describe_calibration, mistakes_table
    from synthcore.model.provenance import Provenance

    show_answers(assessment_answers(found))
    show_classes(found, found.tagged)
    show_slices(found)
    show_coverage(found, always=True)
    say(*describe_calibration(found))
    if found.mistakes:
        say("", "The mistakes that it was surest of (rows count from 0):")
        say_table(*mistakes_table(found.mistakes[:_MISTAKES], found.tagged))
    if found.provenance:
        say(*Provenance.from_json(found.provenance).describe())
    show_columns(found.data)
    show_notes({"notes": found.notes})
    show_usage(found.usage)
