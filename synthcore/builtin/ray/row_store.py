"""What depends on a single row: computed in shards across the cluster, and once for all folds."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import ray
from attrs import frozen
from ray.exceptions import ObjectLostError, RayActorError
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from synthcore.contracts import Context, Floats
from synthcore.contracts.context import RowFunction

_SHARD_ROWS = 512


@frozen
class RowStore:
    """Stands behind `Context.per_row`."""

    _index: Any

    @classmethod
    def new(cls) -> Self:
        return cls(ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Index).remote())

    # If the index's node is lost, its shards go too. It restarts empty, and computes them again.
    @retry(
        retry=retry_if_exception_type((ObjectLostError, RayActorError)),
        stop=stop_after_attempt(4),
        reraise=True,
    )
    def __call__(self, name: str, inputs: Sequence[Hashable], compute: RowFunction) -> Floats:
        shards, places = ray.get(self._index.find.remote(name, inputs, compute))
        found = dict(zip(shards, ray.get(list(shards.values())), strict=True))
        return np.stack([found[shard][row] for shard, row in places])


class _Index:
    def __init__(self) -> None:
        self._shards: list[Any] = []
        self._places: dict[tuple[str, Hashable], tuple[int, int]] = {}
        self._call = ray.remote(_compute)

    def find(
        self, name: str, inputs: Sequence[Hashable], compute: RowFunction
    ) -> tuple[dict[int, Any], list[tuple[int, int]]]:
        """The shards that hold these inputs, started if need be, and each input's place."""
        new = [item for item in dict.fromkeys(inputs) if (name, item) not in self._places]
        # Texts of one length batch well.
        new.sort(key=lambda item: len(str(item)))
        for start in range(0, len(new), _SHARD_ROWS):
            shard, number = new[start : start + _SHARD_ROWS], len(self._shards)
            self._places |= {(name, item): (number, row) for row, item in enumerate(shard)}
            self._shards.append(self._call.remote(compute, shard))
        places = [self._places[name, item] for item in inputs]
        return {number: self._shards[number] for number, _ in places}, places


def _compute(compute: RowFunction, inputs: Sequence[Hashable]) -> Floats:
    return compute(inputs, Context())
