"""The command line: argument parsing and printing, and no logic."""

import atexit
import gc
import io
import os
import signal
import sys

from synthcore.cli.terminal import complain
from synthcore.contracts import SynthcoreError


def main() -> None:
    """Run a command. A user's mistake exits with 2 and one message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwinding, as for Ctrl-C, removes whatever is half-written.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The last collection would walk every class that was imported, only for the process to end.
    atexit.register(gc.freeze)
    try:
        from synthcore.cli.app import app

        app(prog_name="synthcore")
    except SynthcoreError as error:
        if os.environ.get("SYNTHCORE_DEBUG"):
            raise
        complain(f"Error: {error}")
        sys.exit(2)
