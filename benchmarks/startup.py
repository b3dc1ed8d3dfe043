"""How long `--help` and `plugins` take, against importing the libraries that they are built on."""

import argparse
import os
import resource
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

BASELINE = "import typer, rich, pluggy, attrs"
COMMANDS = {
    BASELINE: ["-c", BASELINE],
    "synthcore --help": ["-m", "synthcore", "--help"],
    "synthcore plugins": ["-m", "synthcore", "plugins"],
    "synthcore plugins --json": ["-m", "synthcore", "plugins", "--json"],
    "synthcore plugins linear": ["-m", "synthcore", "plugins", "linear"],
}


def seconds(arguments: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """On the clock and on the CPU, for a new interpreter."""

    def now() -> tuple[float, float]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), used.ru_utime + used.ru_stime

    clock, cpu = now()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return now()[0] - clock, now()[1] - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    rounds = parser.parse_args().rounds
    with TemporaryDirectory() as bytecode:
        # An installed package has its bytecode ready, so a first round compiles it, untimed.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        _, *timed = [
            {name: seconds(arguments, environment) for name, arguments in COMMANDS.items()}
            for _ in range(rounds + 1)
        ]
    for name in COMMANDS:
        figures = [
            f"{kind} {1000 * median(one[name][i] for one in timed):4.0f} ms, "
            f"{median(one[name][i] / one[BASELINE][i] for one in timed):.2f}x"
            for i, kind in enumerate(("clock", "CPU"))
        ]
        print(f"{name:36}", *figures, sep="    ")


if __name__ == "__main__":
    main()
