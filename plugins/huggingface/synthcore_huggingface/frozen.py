"""A model whose weights never change: choosing its runtime, running it, and caching its output."""

from __future__ import annotations

import hashlib
import json
import platform
import shutil
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from attrs import asdict, astuple, evolve, frozen

from synthcore.cache import Cache, cache_folder
from synthcore.contracts import Context, Floats, ResourceError
from synthcore.neural import pick_device
from synthcore.onnx import conversion
from synthcore.onnx.exported import ExportedEncoder, export_checkpoint
from synthcore.onnx.reading import Batches, Reading, Readout, Runner, in_order
from synthcore_huggingface.checkpoints import Checkpoint, opening

Input = TypeVar("Input", str, tuple[str, str])

_DISK_BYTES = 4 * 10**9
"""The size limit of the disk cache of vectors, and of the one of converted models."""
_LARGEST_ENTRY = 999 * 10**6
"""SQLite refuses a row of a billion bytes, so a larger model is converted on each use."""
_MEMORY_BYTES = 300 * 10**6
_VECTORS_PER_COMMIT = 128
"""Each commit has a fixed cost, and an interruption loses the vectors since the last one."""
_LOCK = RLock()
"""Folds share one model. This lock makes them take turns, so each text is encoded once."""
_recent: dict[tuple[Path, str], dict[Any, Floats]] = {}
"""An in-memory LRU cache of vectors, keyed by (cache folder, settings) and then by input."""


@frozen
class FrozenModel:
    """A pretrained encoder that is never trained. `readout` says which vector it gives a text."""

    checkpoint: Checkpoint
    readout: Readout
    reading: Reading

    def encode(self, texts: Sequence[str], context: Context) -> Floats:
        if not len(texts):
            # With no texts, encode a dummy one to learn the width of the empty result.
            return self.encode(["text"], context)[:0]
        settings = (*astuple(self.readout), *astuple(self.reading))
        activity = "Classifying texts" if self.readout.kind == "logits" else "Embedding texts"
        return cached_vectors(texts, self._compute, self.checkpoint, settings, activity, context)

    def save(self, folder: Path, **details: object) -> None:
        """Record each setting that a later release or another machine might resolve otherwise."""
        self.checkpoint.save(
            folder,
            int8=self.checkpoint.precision == "int8",
            readout=asdict(self.readout),
            reading=asdict(self.reading),
            **details,
        )

    def export(self, folder: Path, **head: object) -> object:
        """Write the model as an ONNX file, and return the encoder that reads it."""
        _convertible(self.checkpoint, self.readout)  # This downloads the files.
        with opening(self.checkpoint.name):
            source = self.checkpoint.require("config.json").parent
            export_checkpoint(source, self.readout, self.reading, folder, **head)
        return ExportedEncoder()

    def _compute(self, texts: list[str]) -> Batches:
        if self.checkpoint.precision == "int8":
            return self.reading.read(_network(self.checkpoint, self.readout), texts)
        from synthcore_huggingface.inference import runner_for

        return self.reading.read(runner_for(self.checkpoint, self.readout), texts)


@lru_cache(maxsize=32)
def settle_runtime(checkpoint: Checkpoint, readout: Readout) -> Checkpoint:
    """Return the checkpoint set to int8 if that was asked for, or if "auto" can use it on a CPU."""
    if checkpoint.precision == "int8":
        if checkpoint.device not in ("auto", "cpu") or not _convertible(checkpoint, readout):
            raise ResourceError(
                f"{checkpoint.name!r} cannot run in int8 on the device {checkpoint.device!r}. That "
                f"takes a CPU, and {conversion.REQUIREMENT}. Set precision to auto."
            )
    elif not (
        checkpoint.precision == "auto"
        and _on_cpu(checkpoint.device)
        and _convertible(checkpoint, readout)
    ):
        return checkpoint
    return evolve(checkpoint, device="cpu", precision="int8")


def _on_cpu(device: str) -> bool:
    """Whether the device is the CPU. It avoids the slow import of torch if no GPU seems present."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if device == "auto" and (apple or shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return pick_device(device).type == "cpu"
    return device in ("auto", "cpu")


def _convertible(checkpoint: Checkpoint, readout: Readout) -> bool:
    return conversion.convertible(checkpoint.json("config.json"), readout) and all(
        map(checkpoint.file, ("tokenizer.json", "model.safetensors"))
    )


def _converted(checkpoint: Checkpoint, readout: Readout) -> bytes:
    """The model's ONNX file, from the cache if it has been converted before."""
    key = json.dumps([checkpoint.version, conversion.VERSION, *astuple(readout)])
    with Cache("networks", 1, max_bytes=_DISK_BYTES, optional=True) as cache:
        if found := cache.get([key]):
            return found[key]
        config, weights = checkpoint.json("config.json"), checkpoint.require("model.safetensors")
        with opening(checkpoint.name):
            graph = conversion.convert(config, weights, readout)
        return cache.put({key: graph})[key] if len(graph) <= _LARGEST_ENTRY else graph


@lru_cache(maxsize=3)
def _network(checkpoint: Checkpoint, readout: Readout) -> Runner:
    from synthcore.onnx.network import Network

    graph, tokenizer = _converted(checkpoint, readout), checkpoint.require("tokenizer.json")
    with opening(checkpoint.name):
        return Network(graph, tokenizer, conversion.window(checkpoint.json("config.json")))


def cached_vectors(
    inputs: Sequence[Input],
    compute: Callable[[list[Input]], Batches],
    checkpoint: Checkpoint,
    settings: Sequence[object],
    activity: str,
    context: Context,
) -> Floats:
    """One vector for each of at least one input. `compute` gets only those not in the cache.

    `settings` names everything besides the checkpoint that changes a vector. A saved model's
    predictions neither read the cache nor add to it.
    """
    name = json.dumps([checkpoint.version, checkpoint.device, checkpoint.precision, *settings])
    return context.per_row(name, inputs, partial(_vectors, compute, checkpoint, settings, activity))


def _vectors(
    compute: Callable[[list[Any]], Batches],
    checkpoint: Checkpoint,
    settings: Sequence[object],
    activity: str,
    inputs: Sequence[Any],
    context: Context,
) -> Floats:
    import numpy as np

    with _LOCK:
        if context.predicting:
            with context.progress(activity, len(inputs)) as advance:
                return in_order(compute(list(inputs)), advance)
        scope = json.dumps([checkpoint.version, *_arithmetic(checkpoint), *settings])
        place = cache_folder(), scope
        known = _recent[place] = _recent.pop(place, {})
        if wanted := [item for item in dict.fromkeys(inputs) if item not in known]:
            known |= _from_disk(compute, scope, activity, wanted, context)
        vectors = np.stack([known[item] for item in inputs])
        while sum(map(_bytes, _recent.values())) > _MEMORY_BYTES:
            del _recent[next(iter(_recent))]
        return vectors


def _bytes(vectors: dict[Any, Floats]) -> int:
    return len(vectors) * next((vector.nbytes for vector in vectors.values()), 0)


def _arithmetic(checkpoint: Checkpoint) -> tuple[object, ...]:
    """Return the device type and dtype that the checkpoint resolves to on this machine."""
    if checkpoint.precision == "int8":
        return "int8", conversion.VERSION
    return pick_device(checkpoint.device).type, str(checkpoint.dtype())


def _from_disk(
    compute: Callable[[list[Any]], Batches],
    scope: str,
    activity: str,
    inputs: list[Any],
    context: Context,
) -> dict[Any, Floats]:
    """Return vectors from the disk cache, computing and storing those that are missing."""
    import numpy as np

    keys = {one: hashlib.sha256(json.dumps([scope, one]).encode()).hexdigest() for one in inputs}
    with Cache("vectors", 1, max_bytes=_DISK_BYTES, optional=True) as cache:
        stored = cache.get(keys.values())
        if unseen := [one for one in inputs if keys[one] not in stored]:
            with context.progress(activity, len(unseen)) as advance:
                pending: dict[str, bytes] = {}
                for positions, vectors in compute(unseen):
                    found = zip(positions, vectors.astype("<f4"), strict=True)
                    pending |= {keys[unseen[i]]: row.tobytes() for i, row in found}
                    if len(pending) >= _VECTORS_PER_COMMIT:
                        stored |= cache.put(pending)
                        pending = {}
                    advance(len(positions))
                stored |= cache.put(pending)
    return {one: np.frombuffer(stored[keys[one]], "<f4") for one in inputs}
