"""Keeping a spreadsheet from running a CSV cell, in a way that reading undoes."""

import re

# A sign counts only ahead of a function call or a DDE link, so "@united thanks" stays as it is.
# Apostrophes already in front count too, or taking ours off would take the user's.
_FORMULA = re.compile(
    r"""(?:=|[+\-@](?:
        [\w.+\-*/^&=<>@$:!"(]*?[A-Za-z][\w.]*\(
      | [\d\s.+\-*/^&(]*[+\-*/^&(]\s*[A-Za-z][\w.]*\(
      | [^|\n]{0,200}\|\s*(?:'[^'\n]*'|[^\s!']*)\s*!\s*['\w]
    ))""",
    re.VERBOSE,
)
_LOOKED_AT = 500


def guard(cell: str) -> str:
    """Put an apostrophe ahead of a cell that a spreadsheet would execute."""
    return f"'{cell}" if _FORMULA.match(cell.lstrip("'").lstrip()[:_LOOKED_AT]) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and guard(cell) != cell else cell
