"""Finished fits, kept in the cache until their run ends, so that an interrupted run resumes.

Nothing depends on the store: whatever it cannot write or read is fitted again.
"""

import json
import os
import shutil
import sys
import zipfile
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Protocol

import numpy as np
from attrs import asdict, evolve, frozen

from synthcore.cache import cache_folder
from synthcore.contracts import Floats, SynthcoreError
from synthcore.experiment.logs import FitLog
from synthcore.experiment.split import Design
from synthcore.recipe.recipe import Recipe
from synthcore.registry.catalog import LOCAL, catalog
from synthcore.registry.options import OPAQUE
from synthcore.registry.tabulating import named_paths, to_table

WORTH_KEEPING_SECONDS = 1.0


@frozen(eq=False)
class Fit:
    """One arm's probabilities, by held-out fold, and what it was trained on."""

    probabilities: dict[int, Floats]
    log: FitLog


class Fits(Protocol):
    """Where a task looks for finished fits, and leaves new ones."""

    def get(self, key: object) -> Fit | None: ...

    def put(self, key: object, fit: Fit, seconds: float) -> None: ...


class FitStore:
    """The fits of one run: the same rows, recipe, installed code and local files."""

    def __init__(self, design: Design, recipe: Recipe, unlabelled: tuple[str, ...]) -> None:
        self._folder: Path | None = None
        table = json.dumps(to_table(recipe))
        used = {type(one) for _, one in recipe.components()}
        own = {entry.cls for entry in catalog().entries if entry.distribution == LOCAL}
        # There is no telling whether a class of the user's own, or an object, has changed since.
        if OPAQUE not in table and not used & own:
            data = design.data
            rows = design.texts, design.folds.tolist(), data.rows, data.groups, data.supplied
            digest = _digest(table, rows, unlabelled, _stamps(to_table(recipe)))
            with suppress(OSError, SynthcoreError):
                self._folder = cache_folder() / "runs" / digest

    def get(self, key: object) -> Fit | None:
        """A fit that an earlier attempt finished."""
        if self._folder is None:
            return None
        try:
            with np.load(self._folder / f"{_digest(key)}.npz") as saved:
                folds = {int(name): saved[name] for name in saved if name != "log"}
                return Fit(folds, FitLog(**json.loads(saved["log"].item())))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, key: object, fit: Fit, seconds: float) -> None:
        """Keep a fit, unless it was quick, or a cap on requests left it short of rows."""
        capped = any("not-sent" in own["rejected"] for own in fit.log.funnel.values())
        if self._folder is None or seconds < WORTH_KEEPING_SECONDS or capped:
            return
        with suppress(OSError, TypeError):
            log = json.dumps(asdict(evolve(fit.log, sample=None)))
            arrays = {str(fold): found for fold, found in fit.probabilities.items()}
            self._folder.mkdir(parents=True, exist_ok=True)
            partial = self._folder / f"{_digest(key)}.{os.getpid()}.npz"
            np.savez(partial, allow_pickle=False, log=log, **arrays)
            partial.replace(self._folder / f"{_digest(key)}.npz")

    def discard(self) -> None:
        """Forget a run that has ended."""
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def _stamps(table: object) -> list[tuple[str, int]]:
    """When the components' code last changed, and any file or folder that an option names."""
    packages = {entry.cls.__module__.partition(".")[0] for entry in catalog().entries}
    paths: list[Path] = []
    for file in filter(None, (getattr(sys.modules.get(p), "__file__", None) for p in packages)):
        paths += Path(file).parent.rglob("*.py") if Path(file).stem == "__init__" else [Path(file)]
    for path in named_paths(table):
        paths += path.glob("*") if path.is_dir() else [path]
    return sorted((str(path), path.lstat().st_mtime_ns) for path in paths)
