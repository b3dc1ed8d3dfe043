import dataclasses
import json
import subprocess
import sys

import pytest

import synthcore
from synthcore import registry
from synthcore.contracts import Draft, PluginError, RecipeError
from synthcore.registry.catalog import catalog

GOOD = """
from synthcore.contracts import Draft, hookimpl
SYNTHCORE_API = 1

class Shout:
    '''Adds a shout.'''
    def generate(self, rows, quota, context):
        for label, count in quota.items():
            for i in range(count):
                yield Draft(f"shout {label} {context.rng.integers(10**9)}", label)

@hookimpl
def synthcore_generators():
    return {"shout": Shout}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with an entry point on the path, as pip would."""

    def put(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[synthcore]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop(name, None)
        catalog.cache_clear()

    yield put
    catalog.cache_clear()


def test_a_plugin_with_only_the_first_releases_hooks_is_listed_and_used(install, cli, example):
    install("loud", GOOD)
    listed = json.loads(cli("plugins", "--json")[1])
    found = {(one["kind"], one["name"], one["distribution"]) for one in listed}
    assert {("generator", "shout", "loud"), ("classifier", "linear", "synthcore")} <= found
    code, out, _ = cli(
        "balance",
        example,
        "-o",
        "b.csv",
        "--generator",
        "shout",
        "--quota",
        "neutral=3",
        "--filter",
        "exact-duplicate",
    )
    assert (code, "Wrote 503 rows" in out) == (0, True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "no_such_library"),
        ("raise SystemExit(3)", "SystemExit"),
        (GOOD.replace("_generators", "_generater"), "Did you mean 'synthcore_generators'"),
        (GOOD.replace("@hookimpl", ""), "lacks the @hookimpl"),
        (GOOD.replace("API = 1", "API = 99"), "API 99"),
        (GOOD.replace("SYNTHCORE_API = 1", ""), "SYNTHCORE_API"),
        (GOOD.replace("def generate", "def make"), "lacks generate"),
        (GOOD.replace(": Shout}", ": Shout()}"), "as a class"),
        (GOOD.replace('{"shout": Shout}', "1 / 0"), "ZeroDivisionError"),
    ],
    ids=range(9),
)
def test_a_broken_plugin_is_named_and_disables_nothing_else(install, cli, source, cause):
    install("aaa_broken", source)
    install("loud", GOOD)
    code, out, err = cli("plugins")
    assert (code, "aaa_broken" in err, cause in err, "shout" in out) == (0, True, True, True)
    assert registry.build("generator", "shout")
    with pytest.raises(RecipeError, match="aaa_broken"):
        registry.build("generator", "something-of-theirs")


def test_two_plugins_with_one_name_are_both_named(install):
    install("loud", GOOD)
    install("louder", GOOD)
    with pytest.raises(PluginError, match="by loud and by louder"):
        registry.build("generator", "shout")
    assert type(registry.build("generator", "louder:shout")).__module__ == "louder"
    assert registry.build("generator", "eda")


def test_a_missing_plugin_is_given_as_a_possible_cause():
    catalog().entries[:] = [entry for entry in catalog().entries if entry.name != "lora"]
    with pytest.raises(RecipeError, match=r"comes with a plugin, install"):
        registry.build("classifier", "lora")
    catalog().entries[:] = [one for one in catalog().entries if one.distribution == "synthcore"]
    with pytest.raises(RecipeError, match=r"needs: pip install \. \./plugins/gan"):
        synthcore.run("no-such-file.csv", "reverse-gan")


def test_a_class_of_ones_own_needs_no_packaging(reviews):
    @dataclasses.dataclass
    class Suffix:
        ending: str = "!"

        def generate(self, rows, quota, context):
            for label, count in quota.items():
                yield from (
                    Draft(rows.texts[i] + self.ending, label, i)
                    for i in rows.positions(label)[:count]
                )

    def added(**choices):
        return synthcore.balance(reviews, quota={"neutral": 2}, filters=[], **choices).iloc[500:]

    assert added(generator=Suffix("?")).text.str.endswith("?").all()
    assert set(added(generator=Suffix).origin) == {"suffix"}
    registry.register(Suffix, "ender")
    assert added(generator="ender", settings={"ender.ending": "#"}).text.str.endswith("#").all()
    with pytest.raises(PluginError, match="synthcore registers that name"):
        registry.register(Suffix, "eda")


def test_listing_plugins_imports_no_heavy_library():
    script = (
        "import sys, synthcore.cli, synthcore.registry as r; r.describe(); print(r.problems(), "
        "{'torch', 'sklearn', 'pandas', 'numpy', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] set()"
