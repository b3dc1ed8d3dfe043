"""Filling in the components that a recipe does not name, from the plugins' proposals."""

from typing import Any, Literal, TypeAlias

from synthcore.contracts import Effort, Profile, Proposal, traits
from synthcore.recipe.efforts import proposals, table_of
from synthcore.recipe.overrides import as_table
from synthcore.registry.catalog import catalog
from synthcore.registry.options import component, convert

Command: TypeAlias = Literal["run", "balance", "audit", "predict", "inspect", "suggest"]

_LITTLE_DATA = 2_000


def fill_defaults(table: dict[str, Any], job: Command, profile: Profile) -> None:
    """Complete a recipe's table with the default components for a job on such data."""
    effort = convert(table.get("effort", "standard"), Effort, "recipe.effort")
    offered = proposals(effort, profile)
    word_edits = table.get("filters", _tables(offered, "filter", "word-edits"))
    table.setdefault("word_edit_filters", word_edits)
    table.setdefault("filters", _tables(offered, "filter", "default"))
    extra = _tables(offered, "scorer", "audit") if job == "audit" else []
    table.setdefault("scorers", _tables(offered, "scorer", "default") + extra)
    if job == "balance":
        table.setdefault("generators", _tables(offered, "generator", "balance")[:1])
    if job == "run":
        _fill_comparison(table, offered, profile)
    encoders = _tables(offered, "encoder", "default") + _tables(offered, "encoder", "trial")
    if job == "suggest":
        table.setdefault("encoders", encoders[:2][-1:])
        table.setdefault("classifiers", _tables(offered, "classifier", "default")[:1])
        table.setdefault("strategy", _tables(offered, "query-strategy", "default")[-1])
    _complete_generators(table, offered, table.get("encoders") or encoders)
    for part in ("generators", "augmenters", "encoders", "classifiers"):
        table.setdefault(part, [])


def _complete_generators(
    table: dict[str, Any], offered: list[Proposal], encoders: list[Any]
) -> None:
    """Give each generator that the user named the proposed options that they left out."""
    named = {one.name: one for one in offered if one.role == "named"}

    def completed(item: Any) -> Any:
        given = as_table(item, "generator")
        proposal = named.get(str(given.get("name")))
        return item if proposal is None else _beside(proposal, encoders) | given

    if isinstance(held := table.get("generators"), list | tuple):
        # An unchanged list stays the same object, so that it is not built again.
        changed = list(map(completed, held))
        table["generators"] = held if changed == list(held) else changed


def _fill_comparison(table: dict[str, Any], offered: list[Proposal], profile: Profile) -> None:
    names_sources = "generators" in table or "augmenters" in table or bool(table.get("arms"))
    users = _classes(table, "classifier") + _classes(table, "feature-augmenter")
    if any(getattr(cls, "needs_dense", False) is True for cls in users):
        table.setdefault("encoders", [_dense_encoder(offered)])
    if "encoders" not in table and "classifiers" not in table:
        _add_trials(table, offered, profile, with_sources=not names_sources)
    table.setdefault("classifiers", _tables(offered, "classifier", "default"))
    vectors = any(getattr(cls, "takes", None) != "text" for cls in _classes(table, "classifier"))
    table.setdefault("encoders", _tables(offered, "encoder", "default") if vectors else [])
    if not names_sources:
        table["generators"] = [
            _beside(one, table["encoders"])
            for one in offered
            if (one.kind, one.role) == ("generator", "default")
        ]
        table["augmenters"] = _tables(offered, "feature-augmenter", "default") if vectors else []


def _add_trials(
    table: dict[str, Any], offered: list[Proposal], profile: Profile, with_sources: bool
) -> None:
    """Widen the search of a recipe that names no learner."""
    models = _tables(offered, "language-model", "trial")
    kinds = ["encoder", "classifier", *["generator", "feature-augmenter"] * with_sources]
    trials = [one for kind in kinds for one in offered if (one.kind, one.role) == (kind, "trial")]
    tried = set()
    for trial in trials:
        declared = traits(component(trial.kind, table_of(trial)))
        if declared.needs_llm and not table.get("llm"):
            if not models:
                continue
            table["llm"] = models[0]
        tried.add(trial.kind)
        part = trial.kind.removeprefix("feature-")
        if part in ("encoder", "classifier") and not declared.needs_dense:
            defaults = _tables(offered, part, "default")
            table.setdefault(f"{part}s", defaults).append(table_of(trial))
            continue
        encoders = table.get("encoders", _tables(offered, "encoder", "default"))
        arm: dict[str, Any] = {part: _beside(trial, encoders)}
        arm |= {"remedy": "weights"} if part == "classifier" else {"quotas": trial.quotas}
        arm |= {"encoder": _dense_encoder(offered)} if declared.needs_dense else {}
        table["arms"] = [*table.get("arms", ()), arm]
    if with_sources and "encoder" in tried and profile.rows > _LITTLE_DATA:
        # Every new text must be embedded, and class weights make up the rest of the gap.
        table.setdefault("quota", {"grow": 1.0})
    if tried:
        given = as_table(table.get("evaluation"))
        stages = {name: given.get(name) is not False for name in ("screen", "blend", "doses")}
        table["evaluation"] = given | stages


def _tables(offered: list[Proposal], kind: str, role: str) -> list[dict[str, Any]]:
    return [table_of(one) for one in offered if (one.kind, one.role) == (kind, role)]


def _dense_encoder(offered: list[Proposal]) -> dict[str, Any]:
    # Reversed, so that a plugin wins a tie with the bundled encoder.
    dense = [one for one in reversed(offered) if one.role == "dense"]
    return table_of(max(dense, key=lambda one: one.seconds))


def _beside(proposal: Proposal, encoders: list[Any]) -> dict[str, Any]:
    """The proposal's table, with the options that depend on the recipe's encoders."""
    return table_of(proposal) | dict(
        proposal.from_encoders(encoders) if proposal.from_encoders else {}
    )


def _classes(table: dict[str, Any], kind: str) -> list[type]:
    held = table.get(kind.removeprefix("feature-") + "s", [])
    listed = held if isinstance(held, list | tuple) else [held]
    return [catalog().find(kind, str(as_table(item, kind).get("name"))).cls for item in listed]
