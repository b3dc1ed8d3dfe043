"""The hooks for searches, files, commands and reports, as an author and then a user meet them."""

import json
import sys
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import synthcore
from synthcore import registry, testing
from synthcore.contracts import Profile
from synthcore.recipe.assembly import assemble
from synthcore.recipe.efforts import budget, next_step
from synthcore.registry.catalog import catalog
from synthcore.registry.options import name_of
from synthcore.scaffold import write_plugin

HEAD = """
import time
from attrs import frozen
from synthcore.contracts import Advice, Completion, Proposal, hookimpl
SYNTHCORE_API = 1

@frozen
class Thing:
    size: int = 1
    fit = load = generate = augment = complete = None
    takes = "vectors"

class Dense(Thing):
    needs_dense = True

class Asking(Thing):
    needs_llm = True

def hello(name: str = "you"):
    '''Greets.'''
    print("hello", name)
"""
BRIEF = [
    "--set=evaluation.method=holdout",
    "--set=evaluation.inner_folds=2",
    "--set=evaluation.seeds=1",
]


def hooks(**answers):
    signatures = {"search": "effort, profile"}
    return HEAD + "".join(
        f"\n@hookimpl\ndef synthcore_{hook}({signatures.get(hook, '')}):\n    return {answer}\n"
        for hook, answer in answers.items()
    )


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Installs modules beside the core alone, with the metadata that pip would write."""
    (folder := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(folder)
    visible = {"synthcore"}
    monkeypatch.setattr(
        sys.modules["synthcore.registry.catalog"],
        "entry_points",
        lambda group: [one for one in entry_points(group=group) if one.dist.name in visible],
    )

    def install(name, source=None, points=None):
        if source:
            (folder / f"{name}.py").write_text(source)
        points = points or {name: name}
        (info := folder / f"{name.replace('-', '_')}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        lines = "".join(f"{key} = {module}\n" for key, module in points.items())
        (info / "entry_points.txt").write_text(f"[synthcore]\n{lines}")
        for module in points.values():
            monkeypatch.delitem(sys.modules, module, raising=False)
        visible.add(name)
        catalog.cache_clear()

    catalog.cache_clear()
    yield install
    catalog.cache_clear()


@pytest.fixture
def scaffolded(site, tmp_path, monkeypatch):
    def install(name, kind):
        folder = write_plugin(name, kind, tmp_path)
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        monkeypatch.syspath_prepend(folder)
        site(project["name"], points=project["entry-points"]["synthcore"])

    return install


def names(kind, components):
    return [name_of(kind, one) for one in components]


@pytest.mark.parametrize("kind", ["encoder", "classifier", "generator", "feature-augmenter"])
def test_a_scaffolded_component_enters_a_plain_run(scaffolded, cli, make_rows, kind):
    scaffolded(name := f"new-{kind}", kind)
    make_rows({"a": 24, "b": 12}).to_csv("rows.csv", index=False)
    code, _, err = cli("run", "rows.csv", "-o", "out", *BRIEF)
    assert code == 0, err
    results = json.loads(Path("out/results.json").read_text())
    assert any(name in arm["name"] for arm in results["arms"])
    assert not results["failures"]
    assert name not in synthcore.recipe_toml(assemble("run", choices={"effort": "quick"}))


def test_a_scaffolded_reader_and_command_work_once_installed(scaffolded, cli, make_rows):
    scaffolded("arrows", "reader")
    scaffolded("rarest", "command")
    rows = make_rows({"a": 24, "b": 12})
    Path("rows.arrows").write_text("\n".join(rows.label + " => " + rows.text))
    assert cli("rarest", "rows.arrows", "--top", 1)[:2] == (0, "'b': 12\n")
    assert "Show the rarest classes" in cli("--help")[1]
    assert "reader, from synthcore-arrows" in cli("plugins", "arrows")[1]
    assert cli("run", "rows.arrows", "-o", "out", *BRIEF)[0] == 0
    assert "Read as lines of LABEL => TEXT." in Path("out/results.json").read_text()
    code, _, err = cli("rarest", "absent.csv")
    assert (code, err.count("\n")) == (2, 1)


def test_a_generator_with_the_name_of_one_of_our_encoders_breaks_nothing():
    pytest.importorskip("synthcore_huggingface")
    ours = names("encoder", assemble("run").encoders)
    registry.register(type("Layers", (), {"generate": None}), ours[1])
    assert names("encoder", assemble("run").encoders) == ours


def test_a_generator_called_layers_is_not_taken_for_an_encoder(site):
    site("theirs", hooks(generators='{"layers": Thing}'))
    assert names("encoder", assemble("run").encoders) == ["tfidf"]


def test_each_plugin_proposes_its_own_component_of_a_shared_name(site):
    source = hooks(encoders='{"twin": Thing}', search='[Proposal("encoder", "twin")]')
    site("one", source)
    site("two", source)
    recipe = assemble("run", settings={"two:twin.size": 5})
    assert names("encoder", recipe.encoders) == ["tfidf", "one:twin", "two:twin"]
    assert [one.size for one in recipe.encoders[1:]] == [1, 5]


def test_the_budget_pays_for_the_cheapest_trials_first(site):
    limit = budget("standard", Profile())
    costs = {3: 0.9 * limit, 2: 0.5 * limit, 1: 0.2 * limit}
    offers = f'[Proposal("encoder", "e", {{"size": n}}, seconds=s) for n, s in {costs}.items()]'
    site("theirs", hooks(encoders='{"e": Thing}', search=offers))
    for effort, sizes in {"quick": [], "standard": [2, 1], "max": [3, 2, 1]}.items():
        encoders = assemble("run", choices={"effort": effort}).encoders
        assert [one.size for one in encoders[1:]] == sizes


def test_a_trial_gets_the_dense_encoder_or_the_model_that_it_needs_or_is_left_out(site):
    offers = '[Proposal("classifier", "dense"), Proposal("generator", "asking")]'
    site(
        "theirs",
        hooks(classifiers='{"dense": Dense}', generators='{"asking": Asking}', search=offers),
    )
    [arm] = assemble("run").arms
    assert names("encoder", [arm.encoder]) == ["lsa"]


def test_a_trial_that_needs_a_language_model_gets_the_local_one_that_is_proposed(site):
    offers = '[Proposal("generator", "asking"), Proposal("language-model", "near")]'
    models = '{"near": type("Near", (Thing,), {"hosted": False})}'
    site("theirs", hooks(generators='{"asking": Asking}', language_models=models, search=offers))
    recipe = assemble("run")
    assert names("generator", [arm.generator for arm in recipe.arms]) == ["asking"]
    assert names("language-model", [recipe.llm]) == ["near"]


def test_advice_comes_from_the_plugins_by_rank(site):
    assert "plugins/huggingface" in next_step("standard")
    site("theirs", hooks(search='[Advice("Label more.", rank=1)]'))
    assert next_step("standard") == "Label more."


@pytest.mark.parametrize(
    ("answer", "finding"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ('["e"]', "must return proposals"),
        ('[Proposal("encoder", "e", {"sise": 2})]', "Did you mean 'size'"),
        ('[Proposal("step", "e")]', "cannot be proposed"),
        ('[Proposal("language-model", "far")]', "only the user may name a hosted model"),
        ('[Proposal("encoder", "e", quotas=("lots",))]', "Cannot read the quota"),
    ],
)
def test_a_faulty_search_hook_is_named_and_left_out(site, caplog, answer, finding):
    site("theirs", hooks(encoders='{"e": Thing}', language_models='{"far": Thing}', search=answer))
    recipe = assemble("run")
    assert (names("encoder", recipe.encoders), recipe.llm) == (["tfidf"], None)
    [warning] = caplog.messages
    assert "'theirs'" in warning and finding in warning
    with pytest.raises(testing.ConformanceError) as failure:
        testing.check_search("theirs")
    assert finding in failure.value.failures["search"]


@pytest.mark.parametrize(
    ("answer", "finding"),
    [
        ('[Proposal("encoder", "typo")]', "no plugin announces"),
        ('[Proposal("encoder", "e", seconds=time.perf_counter_ns())]', "no clock"),
        ('[Proposal("encoder", "e", seconds=1e12)]', "could ever pay"),
    ],
)
def test_a_search_hook_that_could_never_work_does_not_conform(site, answer, finding):
    site("theirs", hooks(encoders='{"e": Thing}', search=answer))
    with pytest.raises(testing.ConformanceError) as failure:
        testing.check_search("theirs")
    assert finding in failure.value.failures["search"]


@pytest.mark.parametrize(
    ("answer", "finding"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ('{"odd": 3}', "must be a function"),
        ('{"run": hello}', "synthcore has a command of that name"),
        ('{"odd": odd}', "'odd' of aaa was left out"),
    ],
)
def test_a_faulty_command_is_named_and_takes_nothing_else_down(site, cli, answer, finding):
    site("aaa", hooks(commands=answer) + "def odd(value: 'Missing'): ...")
    site("good", hooks(commands='{"hello": hello}'))
    code, out, err = cli("--help")
    assert (code, "Greets." in out, finding in err) == (0, True, True)
    assert finding in cli("plugins")[2]
    assert cli("hello", "--name", "Ada")[:2] == (0, "hello Ada\n")
    assert "--effort" in cli("run", "--help")[1]
    with pytest.raises(testing.ConformanceError):
        testing.check_commands("aaa")


def test_two_commands_of_one_name_are_both_usable(site, cli):
    site("one", hooks(commands='{"hello": hello}'))
    site("two", hooks(commands='{"hello": hello}').replace('"hello", name', '"hi", name'))
    assert (cli("hello")[1], cli("two:hello")[1]) == ("hello you\n", "hi you\n")
    assert "'two:hello'" in cli("plugins")[2]


class Lines:
    title = "lines"

    def recognises(self, file):
        return file.suffix == ".lines"

    def read(self, file):
        return ({"text": line, "label": "a"} for line in file.lines())


@pytest.mark.parametrize(
    ("check", "members"),
    [
        ("recognising", {"recognises": lambda self, file: True}),
        ("recognising", {"recognises": lambda self, file: False}),
        ("recognising", {"recognises": lambda self, file: file.first_lines[0] == "first"}),
        ("reading", {"read": lambda self, file: iter(["a text"])}),
        ("declarations", {"__init__": lambda self, needed: None}),
    ],
)
def test_a_faulty_reader_does_not_conform(tmp_path, check, members):
    (sample := tmp_path / "sample.lines").write_text("first\nsecond\n")
    assert len(testing.check_reader(Lines, sample)) == 2
    with pytest.raises(testing.ConformanceError) as failure:
        testing.check_reader(type("Faulty", (Lines,), members), sample)
    assert list(failure.value.failures) == [check]


def test_the_search_hooks_in_this_repository_conform():
    for plugin in catalog().plugins:
        if plugin.hooks["synthcore_search"]:
            testing.check_search(plugin.module.__name__)


EXTENSIONS = """
import pandas as pd
from synthcore.tables import scan_frame

class Stripes:
    suffixes = (".stripes",)

    def scan(self, file):
        if file.suffix != ".stripes":
            return None
        names, *rows = (line.rstrip("\\n").split(" ~ ") for line in file.lines())
        return scan_frame(pd.DataFrame(rows, columns=names))

    def write(self, frames, path):
        frame = pd.concat(frames)
        rows = [frame.columns, *frame.to_numpy()]
        path.write_text("".join(" ~ ".join(map(str, row)) + "\\n" for row in rows))

class HouseNames:
    def find_labels(self, table, taken, strict):
        return ("queue",) if "queue" in table.frame else None

class Sprints:
    def read_times(self, table, column, positions, options, notes):
        return [float(table.frame[column].iloc[i].removeprefix("sprint ")) for i in positions]

class Card:
    file_name = "card.md"

    def render(self, run):
        return f"Best: {run.best}"

    def show(self, run, detailed):
        print("See card.md.")

class Failing:
    file_name = "failing.md"

    def render(self, run):
        raise KeyError("oops")

class Escaping(Card):
    file_name = "../card.md"
"""


def test_a_table_format_is_read_and_written_by_every_command(site, cli, make_rows):
    site("stripes", EXTENSIONS + hooks(table_formats='{"stripes": Stripes}'))
    make_rows({"a": 12, "b": 5}).to_csv("rows.csv", index=False)
    assert cli("balance", "rows.csv", "-o", "more.stripes", "--generator", "duplicate")[0] == 0
    assert Path("more.stripes").read_text().startswith("text ~ label ~ ")
    assert synthcore.inspect("more.stripes")["classes"] == {"a": 12, "b": 12}


def test_a_column_finder_is_asked_first_and_may_pass(site, make_rows):
    rows = make_rows({"a": 12, "b": 5})
    site("house", EXTENSIONS + hooks(column_finders='{"house": HouseNames}'))
    assert synthcore.inspect(rows.assign(queue=rows.label))["label_column"] == "queue"
    assert synthcore.inspect(rows)["label_column"] == "label"


def test_a_cell_parser_reads_a_notation_that_the_core_refuses(site, make_rows):
    rows = make_rows({"a": 12, "b": 5}).assign(when=[f"sprint {i}" for i in range(17)])
    with pytest.raises(synthcore.SynthcoreError, match="sprint"):
        synthcore.inspect(rows, time="when")
    site("sprints", EXTENSIONS + hooks(cell_parsers='{"sprints": Sprints}'))
    assert synthcore.inspect(rows, time="when")["rows"] == 17


def test_reports_add_to_a_run_and_a_faulty_one_loses_nothing(site, cli, make_rows, caplog):
    reports = '{"card": Card, "failing": Failing, "escaping": Escaping}'
    site("cards", EXTENSIONS + hooks(reports=reports))
    make_rows({"a": 30, "b": 12}).to_csv("rows.csv", index=False)
    for again in ([], ["--overwrite"]):
        code, out, _ = cli("run", "rows.csv", "-o", "run", "--effort", "quick", *BRIEF, *again)
        assert (code, out.count("See card.md."), "How good is the model?" in out) == (0, 1, True)
    best = json.loads(Path("run/results.json").read_text())["best"]
    assert Path("run/card.md").read_text() == f"Best: {best}"
    assert Path("run/report.html").exists()
    assert not Path("run/failing.md").exists() and not Path("card.md").exists()
    assert "'failing' failed" in caplog.text
    assert "'escaping' must be" in caplog.text


def test_a_plugin_with_only_a_report_is_listed_and_loads(site, cli):
    site("cards", EXTENSIONS + hooks(reports='{"card": Card}'))
    listed = json.loads(cli("plugins", "--json")[1])
    assert [one["name"] for one in listed if one["kind"] == "report"] == ["card"]
    assert "card: report, from cards" in cli("plugins", "card")[1]
    assert testing.announced("cards") == []


def test_a_report_that_could_never_be_used_does_not_conform(site):
    site("escaping", EXTENSIONS + hooks(reports='{"card": Escaping}'))
    with pytest.raises(testing.ConformanceError, match="Its report 'card' must be"):
        testing.announced("escaping")
