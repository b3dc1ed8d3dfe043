"""The columns that say where rows came from: ours, and other tools' marks for synthetic rows."""

import re
from collections.abc import Collection, Hashable
from hashlib import blake2b

import pandas as pd
from attrs import frozen

from synthcore.data.cells import cell_text, column_texts
from synthcore.data.labels import label_key
from synthcore.data.names import LABEL_NAMES, name_parts, name_rank
from synthcore.data.tags import NO, YES
from synthcore.registry import components
from synthcore.text import exact_key
from synthcore.text.tokens import fingerprint_key

REAL = "real"
SYNTHETIC = "synthetic"
CONFIRMED = "confirmed"
"""The origin of a row that a model found, and whose label a person has checked."""
PREFIX = "synthcore_"
COLUMNS = ("origin", "parent", "parent_check")
SUGGESTION_COLUMNS = ("suggested", "reason")
RANDOM = "random"
"""The `reason` of a suggested row that no model chose."""
RECHECKED = PREFIX + "rechecked"
"""Filled in where a person has labelled the row twice."""

_FINGERPRINT = re.compile(r"p[0-9a-f]{12}")
_POSITION = re.compile(r"-?\d+(?:\.0)?")
_ENOUGH = 200

_REAL_WORDS = frozenset(
    {REAL, CONFIRMED, "human", "original", "orig", "gold", "authentic", "organic", "natural",
     "manual", "seed"}
)  # fmt: skip
_MADE = re.compile(
    r"(?<![a-z])(?:synth(?:etic|esi[sz]ed)?|augment(?:ed|ation)?|artificial|(?:chat)?gpt|llm"
    r"|(?:ai|machine|model).?(?:generated|written)|paraphrased?|back.?translat(?:ed|ion)|eda|smote"
    r"|nlpaug)(?![a-z])|^(?:generated|aug|syn)$"
)
_PERHAPS_MADE = re.compile(
    r"(?<![a-z])(?:ai|machine|model|gen|openai|anthropic|claude|gemini|gemma|llama|mi[sx]tral|qwen"
    r"|deepseek|rewrite|rewritten|oversampled)(?![a-z])"
)
"""These are also names and ordinary words, so they count only beside a word for real rows."""
_MODEL_LABELLED = re.compile(r"(?:model|pseudo|llm|machine).?labell?ed")
_ORIGIN_NAMES = frozenset({"origin", "source", "provenance", "generator"})
_FLAG_NAMES = frozenset({"synthetic", "synth", "generated", "augmented", "paraphrased"})
_PERHAPS_FLAG_NAMES = frozenset({"syn", "aug", "artificial", "llm", "gpt", "ai", "paraphrase"})
_REAL_FLAG_NAMES = frozenset({"real", "original"})
_FILLERS = frozenset({"is", "was", "by", "data", "row", "text", "flag", "sample", "machine"})
_PARENT_NAMES = ("parent", "parent_id", "parent_index", "parent_idx", "parent_row")
_PARENT_TEXT_NAMES = ("parent_text", "original_text", "source_text", "seed_text", "original")


def parent_check(text: str) -> str:
    """A fingerprint of a parent's text. The letter keeps spreadsheets from reading a number."""
    return "p" + blake2b(fingerprint_key(text).encode(), digest_size=6).hexdigest()


def free_prefix(frame: pd.DataFrame, names: Collection[str]) -> str:
    """What to put ahead of new columns' names so that they replace none of the user's."""
    present = {exact_key(str(column)) for column in frame.columns}
    prefix = ""
    while any(exact_key(prefix + name) in present for name in names):
        prefix += PREFIX
    return prefix


def with_columns(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's rows with our columns beside them, matched by position and replacing none."""
    ours = added.set_axis(frame.index).add_prefix(free_prefix(frame, list(added.columns)))
    return pd.concat([frame, ours], axis=1)


def is_model_labelled(origin: str) -> bool:
    """Whether rows of this origin are real texts that a model labelled, as mined rows are."""
    key = exact_key(origin)
    own = (entry for entry in components("generator") if entry.name == key)
    mined = any(getattr(entry.cls, "style", None) == "mined" for entry in own)
    return mined or bool(_MODEL_LABELLED.fullmatch(key))


@frozen
class Lineage:
    """The names of a table's lineage columns. Of the first three, the table may lack some."""

    origin: Hashable
    parent: Hashable
    check: Hashable
    parent_text: Hashable | None = None
    flag: Hashable | None = None
    """A column of yes and no, such as `is_synthetic`."""
    marks: frozenset[str] = frozenset()
    """The values of `origin` that mean a synthetic row, as `exact_key` gives them."""

    @classmethod
    def with_prefix(cls, prefix: str) -> "Lineage":
        origin, parent, check = (prefix + name for name in COLUMNS)
        return cls(origin, parent, check)

    def columns(self, frame: pd.DataFrame) -> list[Hashable]:
        """Those of the columns that the table has."""
        named = self.origin, self.flag, self.parent, self.check, self.parent_text
        return [column for column in named if column is not None and column in frame.columns]

    @property
    def flag_means_real(self) -> bool:
        return _flag_name(self.flag) <= _REAL_FLAG_NAMES

    def origins(self, frame: pd.DataFrame) -> list[str]:
        """Each row's origin: `REAL`, `CONFIRMED`, or the name of what made it."""
        raised = NO if self.flag_means_real else YES

        def origin(stated: str, flag: str, check: str) -> str:
            key = exact_key(stated)
            if key in self.marks:
                return stated
            if key == CONFIRMED:
                return CONFIRMED
            return SYNTHETIC if label_key(flag) in raised or (check and key != REAL) else REAL

        cells = (cells_of(frame, column) for column in (self.origin, self.flag, self.check))
        return [origin(*row) for row in zip(*cells, strict=True)]


def find_lineage(
    frame: pd.DataFrame, taken: Collection[Hashable] = (), origin: Hashable | None = None
) -> Lineage | None:
    """Find the columns that mark synthetic rows, if any do. Those `taken` have another use.

    People drop, rename and merge columns, so the contents count for more than the names. `origin`
    is a column that the user named: whatever it does not call real is then synthetic.
    """
    values: dict[Hashable, set[str]] = {
        column: _distinct(frame, column) for column in frame.columns if column not in taken
    }

    def named(word: str) -> list[Hashable]:
        found = [column for column in values if word in exact_key(str(column))]
        return sorted(found, key=lambda column: (PREFIX not in str(column), len(str(column))))

    renamed = (column for column, seen in values.items() if _are_fingerprints(frame, seen))
    check = next(iter(named(COLUMNS[2]) or renamed), None)
    positions = [c for c in named("parent") if all(map(_POSITION.fullmatch, values[c]))]
    parent = next((column for column in positions if column != check), None)
    flags = [c for c, seen in values.items() if seen and set(map(label_key, seen)) <= YES | NO]
    flag = next((c for c in flags if c == origin or _is_flag_name(c)), None)
    marks: set[str] = set()
    if origin is not None and origin != flag:
        marks = set(map(exact_key, cells_of(frame, origin))) - _REAL_WORDS - {""}
    else:
        for origin in dict.fromkeys([*named("origin"), *values]):
            if marks := _marks(origin, values[origin], check is not None):
                break
        else:
            origin = next(
                (c for c in named("origin") if values[c] and values[c] <= {REAL, CONFIRMED}), None
            )
    confirmed = origin is not None and CONFIRMED in values.get(origin, ())
    if not (marks or confirmed or flag is not None or check is not None):
        return None
    found = zip((origin, parent, check), COLUMNS, strict=True)
    origin, parent, check = (
        free_prefix(frame, [n]) + n if own is None else own for own, n in found
    )
    return Lineage(origin, parent, check, find_parent_text(frame, taken), flag, frozenset(marks))


def find_parent_text(frame: pd.DataFrame, taken: Collection[Hashable] = ()) -> Hashable | None:
    """The column that, by its name, holds the text that each row was made from."""
    by_name = {"_".join(name_parts(str(c))): c for c in frame.columns if c not in taken}
    return next((by_name[name] for name in _PARENT_TEXT_NAMES if name in by_name), None)


def find_parent_positions(frame: pd.DataFrame) -> Hashable | None:
    """The column that, by its name and its whole numbers, may hold each row's parent's position."""
    for column in frame.columns:
        if "_".join(name_parts(str(column))) in _PARENT_NAMES:
            seen = _distinct(frame, column)
            if seen and all(map(_POSITION.fullmatch, seen)):
                return column
    return None


def find_suggestions(frame: pd.DataFrame) -> list[Hashable]:
    """The `suggested` and `reason` columns of rows that a model chose, pair by pair."""
    by_key = {exact_key(str(column)): column for column in frame.columns}
    pairs = ([prefix + name for name in SUGGESTION_COLUMNS] for prefix in ("", PREFIX))
    return [by_key[name] for pair in pairs if by_key.keys() >= set(pair) for name in pair]


def suggestion_reasons(frame: pd.DataFrame) -> list[str]:
    """Why each row was suggested for labelling, or "" if it was not."""
    stated = [cells_of(frame, column) for column in find_suggestions(frame)[1::2] or [None]]
    return list(map(max, zip(*stated, strict=True)))


def is_from_sheet(reason: str) -> bool:
    """Whether a row with this `reason` went out to be labelled. A mined row's is its origin."""
    return bool(reason) and not is_model_labelled(reason)


def sheet_rows(frame: pd.DataFrame) -> list[bool]:
    """`is_from_sheet` for each row. Such a row's label is a class as it is after `--map`."""
    reasons = suggestion_reasons(frame)
    found = {reason: is_from_sheet(reason) for reason in set(reasons)}
    return [found[reason] for reason in reasons]


def cells_of(frame: pd.DataFrame, column: Hashable | None) -> list[str]:
    """A column's cells as text; empty ones if the table lacks it."""
    present = column is not None and column in frame.columns
    return column_texts(frame, column) if present else [""] * len(frame)


def _distinct(frame: pd.DataFrame, column: Hashable) -> set[str]:
    """A column's different values, or enough of them to rule it out."""
    seen: set[str] = set()
    for cell in frame[column]:
        if (text := cell_text(cell)) and len(seen) < _ENOUGH:
            seen.add(text.lower())
        elif text:
            break
    return seen


def _are_fingerprints(frame: pd.DataFrame, seen: set[str]) -> bool:
    """Whether these are fingerprints of the table's own cells. Policy numbers look the same."""
    if not seen or not all(map(_FINGERPRINT.fullmatch, seen)):
        return False
    return any(parent_check(cell) in seen for c in frame.columns for cell in column_texts(frame, c))


def _flag_name(column: Hashable) -> set[str]:
    return set(name_parts(str(column))) - _FILLERS


def _is_flag_name(column: Hashable) -> bool:
    """A 0/1 column called "ai" or "real" alone may be a tag, but not one called `is_ai`."""
    parts = _flag_name(column)
    fits = parts <= _FLAG_NAMES | _PERHAPS_FLAG_NAMES or parts <= _REAL_FLAG_NAMES
    return bool(parts) and fits and bool(parts & _FLAG_NAMES or "is" in name_parts(str(column)))


def _marks(column: Hashable, seen: set[str], ours: bool) -> set[str]:
    """The values that mark synthetic rows, if this is a column of origins.

    `ours` is whether the table has a fingerprint column, as what `balance` writes has.
    """
    if len(seen) >= _ENOUGH or name_rank(str(column), LABEL_NAMES) is not None:
        return set()
    keys, parts = set(map(exact_key, seen)), set(name_parts(str(column)))
    others = keys - _REAL_WORDS
    generators = others & {entry.name for entry in components("generator")}
    # A sentence may well mention GPT.
    short = {key for key in others if len(key) <= 40 and key.count(" ") < 3}
    made = {key for key in short if _MADE.search(key) or _MODEL_LABELLED.fullmatch(key)}
    if ours or keys & _REAL_WORDS:
        made |= generators | {key for key in short if _PERHAPS_MADE.search(key)}
    if parts & _ORIGIN_NAMES:
        # "Real" against "fake" alone is a fact about the texts, as in fake news.
        unknown_tool = "origin" in parts and others != {"fake"}
        return others if REAL in keys and (made or unknown_tool) else made
    if parts >= {"generated", "by"} or parts & {"augmentation", "augmenter"}:
        return others - {"none", "no", "-"}
    plain = keys & _REAL_WORDS and made == others
    return made if plain and (ours or any(map(_MADE.search, made))) else set()
