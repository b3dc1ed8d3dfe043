"""Peak memory of `synthcore predict` on a file, and on one ten times as long. Needs Linux."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

PAIRS = ["csv:csv", "jsonl.zip:parquet", "parquet:jsonl"]


def write_input(tweets: Path, rows: int, path: Path) -> None:
    """Tweets, each made different by its number. Parquet gets one group of rows, the worst case."""
    import pandas as pd

    from synthcore.data.io.writing import write_table

    texts = pd.read_csv(tweets).text.sample(rows, replace=True, random_state=0)
    frame = pd.DataFrame({"id": range(rows), "text": [f"{t} {i}" for i, t in enumerate(texts)]})
    if path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=rows)
    elif path.suffix == ".zip":
        write_table(frame, path.with_suffix(""))
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.write(path.with_suffix(""), path.stem)
    else:
        write_table(frame, path)


def measure(*arguments: object) -> tuple[float, float]:
    """A command's peak resident memory in MB, and its CPU seconds."""
    command = [sys.executable, "-m", "synthcore", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def predictions(
    tweets: Path, model: Path, pair: str, rows: int, folder: Path
) -> Iterator[tuple[float, float]]:
    source, target = (folder / f"{end}.{own}" for end, own in enumerate(pair.split(":")))
    for count in (rows, 10 * rows):
        # A child's peak starts from its parent's, so this process never holds the rows.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_input, tweets, count, source).result()
        yield measure("predict", model, source, "-o", target, "--overwrite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--formats", nargs="+", default=PAIRS, metavar="IN:OUT")
    parser.add_argument("--model", type=Path, help="a run's folder; by default one is trained")
    options = parser.parse_args()
    splits = options.data / "splits"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = options.model or folder / "run"
        if not options.model:
            measure("run", splits / "airline-scarce.train.csv", "--effort", "quick", "-o", model)
        for pair in options.formats:
            runs = predictions(splits / "airline.train.csv", model, pair, options.rows, folder)
            (small, _), (large, seconds) = runs
            print(
                f"{pair}: {small:.0f} MB for {options.rows:,} rows and {large:.0f} MB for ten "
                f"times as many, {large / small:.2f} times; {seconds:.0f} s of CPU",
                flush=True,
            )


if __name__ == "__main__":
    main()
