"""What `standard` and `max` add to a search, given the installed plugins and the data's size."""

from typing import Any

from attrs import frozen

from synthcore.recipe.overrides import as_table
from synthcore.registry.catalog import catalog

_MUCH_TEXT = 1_000_000
"""Characters. Beyond this a base-sized encoder would take over a few minutes on a laptop."""
_SMALL = {"model": "intfloat/e5-small-v2"}
_MULTILINGUAL = {"model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
_TUNED, _TUNED_MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_LITTLE_DATA = 2_000
_FEW_ROWS = 100
_AFFORDABLE_CLAIMS = 6_000
"""`zero-shot` reads each text once for each class."""
_AFFORDABLE_REWRITES = 300


@frozen
class Situation:
    """What the defaults depend on, besides the recipe and the installed plugins.

    Until the rows are read, the widest search is assumed.
    """

    unlabelled: bool = False
    english: bool = True
    sizes: tuple[int, ...] = (2, 1)
    """Of the classes."""
    characters: int = 0

    @property
    def few_rows(self) -> bool:
        """Whether knowledge from outside the rows is both needed and affordable."""
        claims = sum(self.sizes) * len(self.sizes)
        return self.english and min(self.sizes) < _FEW_ROWS and claims <= _AFFORDABLE_CLAIMS

    @property
    def few_rewrites(self) -> bool:
        """Whether a neural generator could double the small classes in little time."""
        wanted = sum(min(size, max(self.sizes) - size) for size in self.sizes)
        return self.english and 0 < wanted <= _AFFORDABLE_REWRITES


def installed(name: str) -> bool:
    """Whether some component has this name."""
    return any(entry.name == name for entry in catalog().entries)


def widen_search(table: dict[str, Any], situation: Situation, with_generators: bool) -> None:
    """Add the effort's learners to a recipe's table that names none, and perhaps its generators."""
    effort = table.get("effort", "standard")
    if effort != "quick" and installed("layers"):
        table["encoders"] = ["tfidf", *_encoders(effort, situation)]
        if with_generators:
            _add_generators(table, effort, situation)
    if effort == "max" and installed("lora"):
        model = _TUNED if situation.english else _TUNED_MULTILINGUAL
        table["classifiers"] = ["linear", {"name": "lora", "model": model}]
    if "encoders" in table or "classifiers" in table:
        given = as_table(table.get("evaluation"))
        stages = {name: given.get(name) is not False for name in ("screen", "blend", "doses")}
        table["evaluation"] = given | stages


def next_step(effort: str) -> str | None:
    """What to install or pass for a wider search."""
    if not installed("layers"):
        return "Pretrained encoders often do better: `pip install . ./plugins/huggingface`."
    if effort == "quick":
        return "Pretrained encoders often do better: pass --effort standard."
    if not installed("lora"):
        return "Fine-tuning often does better: `pip install . ./plugins/lora`, and --effort max."
    return None if effort == "max" else "Fine-tuning often does better: pass --effort max."


def _encoders(effort: str, situation: Situation) -> list[Any]:
    if not situation.english:
        return [{"name": "layers", "prefix": "", **_MULTILINGUAL}]
    small = effort == "standard" and situation.characters > _MUCH_TEXT
    informed = ["zero-shot", *["contrastive"] * (effort == "max")] * situation.few_rows
    return [{"name": "layers", **(_SMALL if small else {})}, *filter(installed, informed)]


def _add_generators(table: dict[str, Any], effort: str, situation: Situation) -> None:
    if sum(situation.sizes) > _LITTLE_DATA:
        # Every new text must be embedded, and class weights make up the rest of the gap.
        table.setdefault("quota", {"grow": 1.0})
    if situation.few_rewrites and installed("fill-mask"):
        table["arms"] = [{"generator": "fill-mask", "quotas": ["100%"]}]
        if effort == "max":
            table.setdefault("llm", {"name": "local"})
            table["arms"].append({"generator": "paraphrase", "quotas": ["100%"]})
