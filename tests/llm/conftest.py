from collections.abc import Callable

import pytest
from attrs import field, frozen


@frozen
class Scripted:
    """A backend whose replies come from a function, and which remembers what it was asked."""

    script: Callable = field(eq=False)
    name: str = "scripted"
    hosted: bool = True
    calls: list = field(factory=list, eq=False)

    def identity(self):
        return self.name

    def complete(self, request):
        self.calls.append(request)
        return self.script(request)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def scripted():
    return Scripted
