"""Filling in the components that a recipe does not name, from the plugins' proposals."""

from typing import Any, Literal, TypeAlias

from synthcore.contracts import Profile, Proposal, traits
from synthcore.contracts.search import SEARCHED_KINDS
from synthcore.recipe.efforts import proposals, table_of
from synthcore.recipe.overrides import as_table
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Quota
from synthcore.registry.catalog import catalog
from synthcore.registry.options import component

Command: TypeAlias = Literal["run", "balance", "audit", "predict", "inspect", "suggest"]

_DEFAULT_ADDED_ROWS, _DEFAULT_MINED_ROWS = 400, 2_000
"""Default caps on added rows, without and with a pool."""
_ROWS_PER_WORD_EDIT = 4
"""Word edits show no gain, so they may add only about a quarter to the texts that are embedded."""
_REWRITES_PER_ROW = 8
_REWRITES, _SLOW_REWRITES = 4_000, 1_000
"""Default caps on rewrites: for a hosted or fast generator, and for a slow local one."""


def fill_defaults(table: dict[str, Any], stated: Recipe, job: Command, profile: Profile) -> None:
    """Complete a recipe's table with the default components for a job on such data.

    `stated` has the table's own components as built, with the options that settings gave them.
    """
    offered = proposals(stated.effort, profile)
    word_edits = table.get("filters", _tables(offered, "filter", "word-edits"))
    table.setdefault("word_edit_filters", word_edits)
    table.setdefault("filters", _tables(offered, "filter", "default"))
    extra = _tables(offered, "scorer", "audit") if job == "audit" else []
    table.setdefault("scorers", _tables(offered, "scorer", "default") + extra)
    if job == "balance":
        table.setdefault("generators", _tables(offered, "generator", "balance")[:1])
    if job == "run":
        _fill_comparison(table, stated, offered, profile)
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


def _fill_comparison(
    table: dict[str, Any], stated: Recipe, offered: list[Proposal], profile: Profile
) -> None:
    names_sources = "generators" in table or "augmenters" in table or bool(table.get("arms"))
    users = _classes(table, "classifier") + _classes(table, "feature-augmenter")
    if any(getattr(cls, "needs_dense", False) is True for cls in users):
        table.setdefault("encoders", [_dense_encoder(offered)])
    if "encoders" not in table and "classifiers" not in table:
        _add_trials(table, offered, profile, with_sources=not (names_sources or profile.supplied))
    table.setdefault("classifiers", _tables(offered, "classifier", "default"))
    vectors = any(getattr(cls, "takes", None) != "text" for cls in _classes(table, "classifier"))
    table.setdefault("encoders", _tables(offered, "encoder", "default") if vectors else [])
    learners = [stated.classifiers, stated.encoders]
    slow = any(named and all(traits(one).slow for one in named) for named in learners)
    if slow and not table.get("arms"):
        # Each arm of a slow learner takes minutes, and the others seldom beat class weights.
        table.setdefault("remedies", ["weights"])
    if names_sources:
        _default_rewrites(table, stated, profile)
    else:
        table["generators"] = [
            _beside(one, table["encoders"])
            for one in offered
            if (one.kind, one.role) == ("generator", "default")
        ]
        table["augmenters"] = _tables(offered, "feature-augmenter", "default") if vectors else []
        if profile.rows and (slow or profile.supplied):
            made = zip(table["generators"], _classes(table, "generator"), strict=True)
            table["generators"] = [
                item for item, cls in made if getattr(cls, "style", "") == "mined"
            ]
            table["augmenters"] = []
        limits = {"most": _DEFAULT_MINED_ROWS if profile.pool else _DEFAULT_ADDED_ROWS}
        if stated.quota == Quota():
            edits = profile.rows // _ROWS_PER_WORD_EDIT + 1
            limits["most_word_edits"] = min(edits, _DEFAULT_ADDED_ROWS)
        table.setdefault("quota", limits)


def _default_rewrites(table: dict[str, Any], stated: Recipe, profile: Profile) -> None:
    """Rewrite every class by default, or the model could learn the rewriter's style as a label."""
    declared = list(map(traits, stated.generators or ()))
    rewriters = [one for one in declared if one.style != "mined"]
    if rewriters and all(one.style == "rewrite" for one in rewriters) and not table.get("arms"):
        local = stated.llm is not None and not traits(stated.llm).hosted
        slow = any(local if one.needs_llm else one.slow for one in rewriters)
        most = _SLOW_REWRITES if slow else _REWRITES
        each = min(max(most // profile.rows, 1), _REWRITES_PER_ROW)
        table.setdefault("quota", {"rewrites": each, "most": most})


def _add_trials(
    table: dict[str, Any], offered: list[Proposal], profile: Profile, with_sources: bool
) -> None:
    """Add the plugins' "trial" proposals to a recipe that names no encoder or classifier."""
    models = _tables(offered, "language-model", "trial")
    kinds = SEARCHED_KINDS if with_sources else ("encoder", "classifier")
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
        if trial.classifier:
            learner = {"encoder": table_of(trial), "classifier": trial.classifier}
            table["arms"] = [*table.get("arms", ()), learner]
            continue
        if part in ("encoder", "classifier") and not declared.needs_dense:
            defaults = _tables(offered, part, "default")
            table.setdefault(f"{part}s", defaults).append(table_of(trial))
            continue
        encoders = table.get("encoders", _tables(offered, "encoder", "default"))
        arm: dict[str, Any] = {part: _beside(trial, encoders)}
        arm |= {"remedy": "weights"} if part == "classifier" else {"quotas": trial.quotas}
        arm |= {"encoder": _dense_encoder(offered)} if declared.needs_dense else {}
        table["arms"] = [*table.get("arms", ()), arm]
    if tried:
        # With an ensemble in the search, remedies other than class weights add nothing.
        table.setdefault("remedies", ["weights"])
        given = as_table(table.get("evaluation"))
        stages = {name: given.get(name) is not False for name in ("screen", "blend")}
        table["evaluation"] = given | stages


def _tables(offered: list[Proposal], kind: str, role: str) -> list[dict[str, Any]]:
    return [table_of(one) for one in offered if (one.kind, one.role) == (kind, role)]


def _dense_encoder(offered: list[Proposal]) -> dict[str, Any]:
    # Reversed, so that a plugin wins a tie with the bundled encoder.
    dense = [one for one in reversed(offered) if one.role == "dense"]
    return table_of(max(dense, key=lambda one: one.seconds))


def _beside(proposal: Proposal, encoders: list[Any]) -> dict[str, Any]:
    """Return the proposal's table, with the options that depend on the recipe's encoders."""
    return table_of(proposal) | dict(
        proposal.from_encoders(encoders) if proposal.from_encoders else {}
    )


def _classes(table: dict[str, Any], kind: str) -> list[type]:
    held = table.get(kind.removeprefix("feature-") + "s", [])
    listed = held if isinstance(held, list | tuple) else [held]
    return [catalog().find(kind, str(as_table(item, kind).get("name"))).cls for item in listed]
