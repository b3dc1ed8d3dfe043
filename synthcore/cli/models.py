"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import synthcore
from synthcore.cli import options as opt
from synthcore.cli.options import read_settings
from synthcore.cli.terminal import progress_bars, say
from synthcore.cli.views import show_notes, show_usage
from synthcore.contracts import RecipeError

Folder = Annotated[Path, Argument(metavar="MODEL", help="A run's folder, or its model folder.")]
Thresholds = Annotated[
    list[str] | None,
    Option(metavar="CLASS=P", help="Predict a class from this probability upward. Repeatable."),
]


def predict(
    folder: Folder,
    data: opt.Data,
    output: Annotated[Path, opt.OUTPUT_FILE],
    threshold: Thresholds = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that most drove each prediction.")
    ] = False,
    text: opt.Texts = None,
    encoding: opt.Encoding = None,
    sheet: opt.Sheet = None,
    header: opt.Header = None,
    llm: opt.Llm = None,
    settings: opt.Set = None,
    ray: opt.Ray = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Write every input row with its prediction and probabilities."""
    model = synthcore.load(folder, llm=llm, settings=read_settings(settings))
    reading: dict[str, Any] = {"text": text, "encoding": encoding, "sheet": sheet, "header": header}
    with progress_bars() as progress:
        facts = model.predict_file(
            data,
            output,
            thresholds=_read_thresholds(threshold),
            explain=explain,
            overwrite=overwrite,
            ray=ray,
            progress=progress,
            **reading,
        )
    say(f"Text column: {facts['text_column']}.")
    show_notes(facts)
    show_usage(facts["usage"])
    say(f"Wrote {facts['rows']:,} rows to {output}.")


def _read_thresholds(pairs: list[str] | None) -> dict[str, float]:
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
