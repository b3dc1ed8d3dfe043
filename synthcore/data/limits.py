"""The sizes past which input is refused."""

MAX_BYTES = 2 * 1024**3
"""Of a file, after unpacking."""
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_CLASSES = 1_000
MIN_CLASS_SIZE = 3
"""Different texts: one to train on, one to tune on and one to score on."""
