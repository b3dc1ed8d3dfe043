"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import synthcore
from synthcore.cli import options as opt
from synthcore.cli.options import read_settings
from synthcore.cli.terminal import progress_bars, say
from synthcore.cli.views import Facts, show_notes, show_usage


def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder, or its model folder.")],
    data: opt.Data,
    output: Annotated[Path, opt.OUTPUT_FILE],
    text: opt.Text = None,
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
            data, output, overwrite=overwrite, ray=ray, progress=progress, **reading
        )
    _show_prediction(facts)
    say(f"Wrote {facts['rows']:,} rows to {output}.")


def _show_prediction(facts: Facts) -> None:
    """The column that was read."""
    say(f"Text column: {facts['text_column']}.")
    show_notes(facts)
    if empty := facts["empty_texts"]:
        say(f"Note: {empty:,} row(s) have no text, so their predictions mean nothing.")
    show_usage(facts["usage"])
