"""The components that a recipe gets where it names none. A plan depends on no clock."""

from typing import Any, Literal, TypeAlias

from synthcore.recipe.efforts import Situation, installed, widen_search
from synthcore.recipe.overrides import as_table
from synthcore.registry.catalog import catalog

Command: TypeAlias = Literal["run", "balance", "audit", "predict", "inspect"]

_GATE = ["exact-duplicate", "near-duplicate", "negation", "label-agreement"]
_MINED_TEXTS = 20_000
"""A pretrained encoder reads this many in minutes."""
_SCORERS = ["novelty", "diversity", "overlap"]


def fill_defaults(table: dict[str, Any], job: Command, situation: Situation) -> None:
    """Complete a recipe's table with the default components for a job."""
    table.setdefault("word_edit_filters", table.get("filters", ["exact-duplicate"]))
    table.setdefault("filters", _GATE)
    extra_scorers = ["coherence", "label-agreement"] if job == "audit" else []
    table.setdefault("scorers", _SCORERS + extra_scorers)
    if job == "balance":
        table.setdefault("generators", ["mine" if situation.unlabelled else "eda"])
    if job == "run":
        _fill_comparison(table, situation)
    for part in ("generators", "augmenters", "encoders", "classifiers"):
        table.setdefault(part, [])


def _fill_comparison(table: dict[str, Any], situation: Situation) -> None:
    named = "generators" in table or "augmenters" in table or bool(table.get("arms"))
    users = _classes(table, "classifier") + _classes(table, "feature-augmenter")
    if any(getattr(cls, "needs_dense", False) is True for cls in users):
        table.setdefault("encoders", ["sentence" if installed("sentence") else "lsa"])
    if "encoders" not in table and "classifiers" not in table:
        widen_search(table, situation, with_generators=not named)
    table.setdefault("classifiers", ["linear"])
    vectors = any(getattr(cls, "takes", None) != "text" for cls in _classes(table, "classifier"))
    table.setdefault("encoders", ["tfidf"] if vectors else [])
    if not named:
        table.setdefault("generators", ["eda"])
        table["augmenters"] = ["smote"] if vectors else []
        if situation.unlabelled:
            finder = {"encoder": table["encoders"][:2][-1]} if table["encoders"] else {}
            if len(table["encoders"]) > 1 and table.get("effort") != "max":
                finder["sample"] = _MINED_TEXTS
            table["generators"].append({"name": "mine", **finder})


def _classes(table: dict[str, Any], kind: str) -> list[type]:
    held = table.get(kind.removeprefix("feature-") + "s", [])
    listed = held if isinstance(held, list | tuple) else [held]
    return [catalog().find(kind, str(as_table(item, kind).get("name"))).cls for item in listed]
