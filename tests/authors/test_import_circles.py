from graphlib import CycleError, TopologicalSorter
from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ["synthcore", *sorted(path.name for path in ROOT.glob("plugins/*/synthcore_*/"))]


def circle(package):
    """Imports inside functions count, and those for type checkers alone do not."""
    graph = grimp.build_graph(package, exclude_type_checking_imports=True, cache_dir=None)
    imports = {one: graph.find_modules_directly_imported_by(one) - {one} for one in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1]
    return []


@pytest.mark.parametrize("package", [one for one in PACKAGES if one.isidentifier()])
def test_no_module_imports_itself_by_way_of_others(package):
    if not find_spec(package):
        pytest.skip("not installed")
    assert circle(package) == []


@pytest.mark.parametrize(("guard", "found"), [("def late():", True), ("if TYPE_CHECKING:", False)])
def test_a_circle_through_a_function_is_found(tmp_path, monkeypatch, guard, found):
    (package := tmp_path / "ring").mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("import ring.b\n")
    (package / "b.py").write_text(f"from typing import TYPE_CHECKING\n{guard}\n    import ring.a\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert bool(circle("ring")) == found
