"""The components that a recipe gets where it names none."""

from typing import Any, Literal, TypeAlias

from synthcore.registry.catalog import catalog
from synthcore.registry.overrides import as_table

Job: TypeAlias = Literal["run", "balance", "audit", "predict", "inspect"]

_GATE = ["exact-duplicate", "near-duplicate", "negation", "label-agreement"]
_SCORERS = ["novelty", "diversity", "overlap"]


def fill_defaults(table: dict[str, Any], job: Job) -> None:
    """Complete a recipe's table with the names of the default components for a job."""
    table.setdefault("word_edit_filters", table.get("filters", ["exact-duplicate"]))
    table.setdefault("filters", _GATE)
    extra_scorers = ["coherence", "label-agreement"] if job == "audit" else []
    table.setdefault("scorers", _SCORERS + extra_scorers)
    if job == "balance":
        table.setdefault("generators", ["eda"])
    if job == "run":
        table.setdefault("classifiers", ["linear"])
        vectors = _any_takes_vectors(table["classifiers"])
        table.setdefault("encoders", ["tfidf"] if vectors else [])
        if "generators" not in table and "augmenters" not in table:
            table.update(generators=["eda"], augmenters=["smote"] if vectors else [])
    for part in ("generators", "augmenters", "encoders", "classifiers"):
        table.setdefault(part, [])


def _any_takes_vectors(classifiers: Any) -> bool:
    listed = classifiers if isinstance(classifiers, list | tuple) else [classifiers]
    classes = [
        catalog().find("classifier", str(as_table(item, "classifier").get("name"))).cls
        for item in listed
    ]
    return any(getattr(cls, "takes", None) != "text" for cls in classes)
