"""Replies on disk, shared by threads, processes and runs."""

import json
from collections.abc import Iterable

from attrs import asdict

from synthcore.cache import Cache
from synthcore.contracts import Completion, Failure, Reply
from synthcore.llm.requests import is_answer


class ReplyStore:
    """Maps keys to answers, which are never evicted. Prompts are in it only as part of a hash."""

    def __init__(self) -> None:
        self._cache = Cache("replies", 1)

    def get(self, keys: Iterable[str]) -> dict[str, Reply]:
        """Return the answers that are stored under any of these keys."""
        return {key: _decode(content) for key, content in self._cache.get(keys).items()}

    def keep(self, key: str, reply: Reply) -> Reply:
        """Commit an answer. If another process was first, return its answer, as a rerun would."""
        if not is_answer(reply):
            return reply
        return _decode(self._cache.put({key: json.dumps(asdict(reply)).encode()})[key])

    def close(self) -> None:
        self._cache.close()


def _decode(content: bytes) -> Reply:
    fields = json.loads(content)
    return Failure(**fields) if "kind" in fields else Completion(**fields)
