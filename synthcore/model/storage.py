"""Models on disk: JSON and arrays, never pickle."""

import json
from collections.abc import Iterable
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np

from synthcore.contracts import DataError, Floats, PluginError, RecipeError, SynthcoreError, traits
from synthcore.model.blend import Blend
from synthcore.model.calibration import Calibration
from synthcore.model.decision import ClassRule, Rule, TagRule
from synthcore.model.model import READING, Model
from synthcore.model.pipeline import Learner, Pipeline
from synthcore.model.targets import Target, target_of
from synthcore.model.training import TrainingRecord
from synthcore.recipe.assembly import assemble, state
from synthcore.recipe.overrides import split_path
from synthcore.recipe.recipe import Recipe
from synthcore.registry.options import OPAQUE, component, tree_traits
from synthcore.registry.tabulating import to_table

FORMAT = 2
MANIFEST = "model.json"
REMEMBERED = ("descriptions", "label_map", "missing", "tag_separator")
"""The options of `Data` that a model keeps, to read new labelled rows as its own were read."""


def save_model(model: Model, folder: Path) -> None:
    """Write a model into an empty folder."""
    pipeline: Pipeline | Blend = model.pipeline
    manifest: dict[str, Any] = {"format": FORMAT}
    if isinstance(pipeline, Blend):
        manifest["powers"] = pipeline.powers
        manifest["members"] = [
            _save_pipeline(member, folder / str(i)) for i, member in enumerate(pipeline.members)
        ]
    else:
        manifest |= _save_pipeline(pipeline, folder)
    recipe = to_table(model.recipe)
    needed = ("seed", "objective", "steps", *("llm", "limits") * _asks(model.recipe))
    data = model.recipe.data
    manifest |= {
        "classes": [{"name": name, "value": value} for name, value in model.values.items()],
        "tagged": pipeline.target.tagged,
        "calibration": {"scale": model.calibration.scale, "bias": model.calibration.bias.tolist()},
        "rule": _rule_table(model.rule),
        "text_columns": model.text_columns,
        "training": model.training and model.training.save(folder),
        "recipe": {key: recipe[key] for key in needed if key in recipe}
        | {key: getattr(data, key) for key in REMEMBERED},
        "files": {
            path.relative_to(folder).as_posix(): _checksum(path)
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        },
    }
    if OPAQUE in (written := json.dumps(manifest, indent=2)):
        raise PluginError(
            f"The model {pipeline.name} could not be loaded again. Each option of its components "
            "must be a plain value, kept in an attribute of the same name."
        )
    (folder / MANIFEST).write_text(written, encoding="utf-8")


def _save_pipeline(pipeline: Pipeline, folder: Path) -> dict[str, Any]:
    table = {"learner": pipeline.name, "columns": pipeline.columns is not None}
    table |= pipeline.save(folder)
    if pipeline.columns is not None:
        np.savez_compressed(folder / "columns.npz", columns=pipeline.columns)
    return table


def load_model(path: Path, choices: dict[str, Any], settings: dict[str, Any]) -> Model:
    """Read a model from its folder, or from its run's. `choices` may name its language model."""
    folder = path / "model" if (path / "model" / MANIFEST).is_file() else path
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{path} holds no model. Name the folder that `synthcore run` wrote.")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] not in range(1, FORMAT + 1):
            raise DataError(
                f"The model in {path} has format {manifest['format']!r}, and this synthcore reads "
                f"formats up to {FORMAT}. Upgrade synthcore."
            )
        for name, checksum in manifest["files"].items():
            if not (folder / name).is_file() or _checksum(folder / name) != checksum:
                raise ValueError(f"{name} is missing or has changed")
        return _build(folder, _migrated(manifest), choices, settings)
    except SynthcoreError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(
            f"The model in {path} is damaged ({error}). Copy it again, or repeat the run."
        ) from error


def _migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has offsets in place of a calibration and a rule. It keeps its exact outputs."""
    if manifest["format"] > 1:
        return manifest
    return manifest | {
        "tagged": False,
        "text_columns": [manifest["text_column"]],
        "training": None,
        "calibration": {"scale": 1.0, "bias": manifest["offsets"]},
        "rule": {"offsets": [0.0] * len(manifest["offsets"]), "thresholds": {}},
    }


def _rule_table(rule: Rule) -> dict[str, Any]:
    if isinstance(rule, TagRule):
        return {"thresholds": rule.thresholds.tolist()}
    return {"offsets": rule.offsets.tolist(), "thresholds": dict(rule.thresholds)}


def _read_rule(table: dict[str, Any], target: Target) -> Rule:
    if target.tagged:
        return TagRule(_by_class(table["thresholds"], target))
    thresholds = {int(code): float(own) for code, own in table["thresholds"].items()}
    return ClassRule(_by_class(table["offsets"], target), thresholds)


def _by_class(values: list[float], target: Target) -> Floats:
    return np.array(values, dtype=float).reshape(len(target.names))


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def _build(
    folder: Path, manifest: dict[str, Any], choices: dict[str, Any], settings: dict[str, Any]
) -> Model:
    saved, given = manifest["recipe"], {k: v for k, v in choices.items() if v is not None}
    # A model may come from anyone, so it cannot choose where the user's texts and key are sent.
    if (
        "llm" in saved
        and "llm" not in given
        and traits(component("language-model", saved["llm"])).hosted
    ):
        llm = saved["llm"]
        command = f"--llm {llm['name']}" + (f":{llm['model']}" if "model" in llm else "")
        command += f" --set llm.base_url={llm['base_url']}" if "base_url" in llm else ""
        raise RecipeError(
            f"This model sends each text to a hosted language model. To allow it: {command}"
        )
    _require_effect([*given, *settings], state("predict", None, saved | given).recipe)
    recipe = assemble("predict", None, saved | given, settings)
    values = {own["name"]: own["value"] for own in manifest["classes"]}
    target = target_of(list(values), manifest["tagged"])
    pipeline: Pipeline | Blend
    if "members" in manifest:
        tables = enumerate(manifest["members"])
        members = tuple(_load_pipeline(own, folder / str(i), target) for i, own in tables)
        pipeline = Blend(members, tuple(np.array(manifest["powers"], float).reshape(len(members))))
    else:
        pipeline = _load_pipeline(manifest, folder, target)
    table = manifest["calibration"]
    calibration = Calibration(float(table["scale"]), _by_class(table["bias"], target))
    return Model(
        recipe,
        pipeline,
        calibration,
        _read_rule(manifest["rule"], target),
        values,
        tuple(manifest["text_columns"]),
        manifest["training"] and TrainingRecord.load(manifest["training"], folder),
    )


def _require_effect(paths: Iterable[str], recipe: Recipe) -> None:
    """Raise for a setting that would change nothing in a trained model's predictions."""
    asks = _asks(recipe)
    for path in paths:
        part, _, rest = split_path(path)
        if part in ("llm", "limits") and not asks:
            raise RecipeError(f"This model asks no language model, so {path} would change nothing.")
        of_steps = recipe.steps and (part == "seed" or path.startswith("data.descriptions"))
        if part in (None, "steps", "llm", "limits") or of_steps:
            continue
        if part != "data" or rest not in READING:
            remedy = "move a class's threshold with --threshold CLASS=P, or " * (
                part == "objective"
            )
            raise RecipeError(
                f"--set {path} would change nothing in a trained model. Leave it out, or "
                f"{remedy}give it to `synthcore run`."
            )


def _asks(recipe: Recipe) -> bool:
    return any(tree_traits("step", step).needs_llm for step in recipe.steps)


def _load_pipeline(table: dict[str, Any], folder: Path, target: Target) -> Pipeline:
    options = {k: component(k, table[k]) for k in ("encoder", "classifier") if k in table}
    columns = None
    if table["columns"]:
        with np.load(folder / "columns.npz") as arrays:
            columns = arrays["columns"]
    learner = Learner(table["learner"], options.get("encoder"), options["classifier"])
    return Pipeline.load(learner, columns, target, folder)
