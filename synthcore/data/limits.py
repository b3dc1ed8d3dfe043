"""The sizes past which input is refused."""

MAX_BYTES = 2 * 1024**3
"""Of a file that is held in memory, after unpacking."""
MAX_ROWS = 5_000_000
"""Of a table that is held in memory."""
MAX_INFLATION = 100
"""How many times its own size an archive may hold. Real tables come to about 5, workbooks to 20."""
SMALL_ARCHIVE_BYTES = 32 * 1024**2
"""What any archive may hold, however small it is."""
MAX_FILES = 1_000_000
"""In a folder or an archive."""
MAX_FOLDER_DEPTH = 20
MAX_NESTING = 100
"""Of lists and objects in JSON."""
MAX_COLUMNS = 5_000
MAX_ROW_CHARACTERS = 5_000_000
"""In delimited text."""
MAX_TEXT_CHARACTERS = 1_000_000
MAX_CLASSES = 1_000
MIN_CLASS_SIZE = 3
"""Different texts: one to train on, one to tune on and one to score on."""
