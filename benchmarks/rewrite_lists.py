"""`paraphrase` with several rewrites in a request, beside one in each, on the same rows."""

import argparse
import csv
import os
import random
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from statistics import mean

from synthcore_huggingface import Local

from synthcore.builtin.prompted import Paraphrase
from synthcore.contracts import Context, Request, Rows
from synthcore.llm import Limits, Runtime
from synthcore.text import split_key, words


def overlap(one: str, other: str) -> float:
    first, second = set(words(one)), set(words(other))
    return len(first & second) / len(first | second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--rows", type=int, default=12)
    parser.add_argument("--show", action="store_true", help="print the rewrites")
    options = parser.parse_args()
    with (options.data / "splits/airline.train.csv").open(encoding="utf-8", newline="") as file:
        texts = random.Random(0).sample([row["text"] for row in csv.DictReader(file)], options.rows)
    rows, model = Rows(tuple(texts), ("any",) * len(texts)), Local()
    model.complete(Request("Hello", max_tokens=2))
    for size in (1, 5):
        with tempfile.TemporaryDirectory() as cache, Runtime(model, Limits()) as llm:
            os.environ["SYNTHCORE_CACHE"] = cache
            start = time.process_time()
            quota = {"any": 5 * len(texts)}
            drafts = Paraphrase(per_request=size).generate(rows, quota, Context(llm=llm))
            seconds, usage = time.process_time() - start, llm.usage()
        new = {
            split_key(draft.text): draft
            for draft in drafts
            if not draft.rejected and split_key(draft.text) not in map(split_key, texts)
        }.values()
        siblings = [(a.text, b.text) for a, b in combinations(new, 2) if a.parent == b.parent]
        print(
            f"per_request={size}: {len(new)} of {len(drafts)} new and distinct; "
            f"{usage['requests']} requests, {usage['input_tokens']} tokens in, "
            f"{usage['output_tokens']} out, {seconds:.0f} CPU seconds; word overlap with the "
            f"source {mean(overlap(d.text, texts[d.parent or 0]) for d in new):.2f}, among "
            f"siblings {mean(overlap(*pair) for pair in siblings):.2f}; "
            f"rejected {dict(Counter(draft.rejected for draft in drafts if draft.rejected))}"
        )
        for draft in sorted(new, key=lambda d: d.parent or 0) if options.show else ():
            print(f"  {texts[draft.parent or 0][:50]!r} -> {draft.text!r}")


if __name__ == "__main__":
    main()
