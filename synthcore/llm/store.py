"""Replies on disk, shared by threads, processes and runs."""

import json
from collections.abc import Collection

from attrs import asdict

from synthcore.cache import Cache
from synthcore.contracts import Completion, Failure, Reply
from synthcore.llm.requests import is_answer


class ReplyStore:
    """Maps keys to answers, which are never evicted. Prompts are in it only as part of a hash.

    `too-long` depends on how the server was started, so it is remembered for one command only.
    """

    def __init__(self) -> None:
        self._cache = Cache("replies", 1, valid=lambda entry: not _is_too_long(_decode(entry)))
        self._too_long: dict[str, Reply] = {}

    def get(self, keys: Collection[str]) -> dict[str, Reply]:
        """Return the answers that are stored under any of these keys."""
        stored = {key: _decode(content) for key, content in self._cache.get(keys).items()}
        return stored | {key: self._too_long[key] for key in keys if key in self._too_long}

    def keep(self, key: str, reply: Reply) -> Reply:
        """Commit an answer. If another process was first, return its answer, as a rerun would."""
        if _is_too_long(reply):
            self._too_long[key] = reply
        if _is_too_long(reply) or not is_answer(reply):
            return reply
        return _decode(self._cache.put({key: json.dumps(asdict(reply)).encode()})[key])

    def close(self) -> None:
        self._cache.close()


def _is_too_long(reply: Reply) -> bool:
    return isinstance(reply, Failure) and reply.kind == "too-long"


def _decode(content: bytes) -> Reply:
    fields = json.loads(content)
    return Failure(**fields) if "kind" in fields else Completion(**fields)
