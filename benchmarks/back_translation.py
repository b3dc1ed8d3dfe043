"""Back-translation's speed against the published loop, which translates one row at a time.

Both sides get the same models and the same distinct rows, and are timed after loading. The loop
decodes greedily, which is faster than the four beams that the published T5 pipeline used.
"""

import argparse
import csv
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from synthcore_backtranslate import BackTranslate
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, logging

from synthcore.contracts import Context, Rows

FORWARD, BACKWARD = "google-t5/t5-small", "google/flan-t5-base"


def published_step(name: str, prefix: str) -> Callable[[str], str]:
    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name)

    def translate(text: str) -> str:
        inputs = tokenizer(prefix + text, return_tensors="pt")
        # The cap spares the loop the cost of a translation that never ends.
        output = model.generate(**inputs, max_new_tokens=2 * inputs.input_ids.shape[1] + 10)
        return str(tokenizer.decode(output[0], skip_special_tokens=True))

    return translate


def timed(work: Callable[[], Any]) -> tuple[Any, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds splits/NAME.train.csv")
    parser.add_argument("--name", default="airline")
    parser.add_argument("--rows", type=int, default=32)
    arguments = parser.parse_args()
    path = arguments.data / "splits" / f"{arguments.name}.train.csv"
    with path.open(encoding="utf-8", newline="") as file:
        distinct = sorted({row["text"] for row in csv.DictReader(file)})
    warm_up, *texts = Random(0).sample(distinct, arguments.rows + 1)

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    out = published_step(FORWARD, "translate English to German: ")
    home = published_step(BACKWARD, "translate German to English: ")
    generator = BackTranslate(forward=FORWARD, backward=BACKWARD)

    def generate(batch: list[str]) -> int:
        rows = Rows(tuple(batch), ("any",) * len(batch))
        drafts = generator.generate(rows, {"any": len(batch)}, Context())
        return sum(draft.rejected is None for draft in drafts)

    home(out(warm_up))
    generate([warm_up, "Thank you for the quick answer."])
    _, loop_wall, loop_cpu = timed(lambda: [home(out(text)) for text in texts])
    kept, wall, cpu = timed(lambda: generate(texts))
    print(f"{len(texts)} rows of {arguments.name}; {kept} passed back-translate's checks")
    print(f"one row at a time: {loop_wall:6.1f} s wall, {loop_cpu:6.1f} s CPU")
    print(f"back-translate:    {wall:6.1f} s wall, {cpu:6.1f} s CPU")
    print(f"ratio:             {loop_wall / wall:6.1f} x wall, {loop_cpu / cpu:6.1f} x CPU")


if __name__ == "__main__":
    main()
