"""Test macro-F1 and peak memory of the lora classifier with its defaults."""

import resource
import sys
import time

import numpy as np
from lora_rows import macro_f1, parser_for, read_splits
from synthcore_lora import Lora

from synthcore.contracts import Context


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    train, validation, test = read_splits(arguments)
    context = Context(rng=np.random.default_rng(arguments.seed), record=print)
    start = time.process_time()
    fitted = Lora(precision=arguments.precision).fit(train, validation, context)
    seconds = time.process_time() - start
    found = fitted.predict_proba(test.inputs, context)
    score = macro_f1(test, found > 0.5 if test.multilabel else found.argmax(axis=1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(
        f"{arguments.name}: macro-F1 {score:.4f} on {len(test)} test rows; trained on "
        f"{len(train)} rows in {seconds:.0f} s of CPU time; peak memory {peak / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    main()
