import os
import re
import shutil
import subprocess

import pytest
from attrs import frozen

import synthcore
from synthcore.builtin.linear import Linear

MEASURE = """<script>
const page = document.documentElement, drawn = [...document.querySelectorAll("figure svg")];
document.title = [page.scrollWidth > page.clientWidth, drawn.length,
                  drawn.every(svg => svg.getBBox().width > 0 && svg.clientWidth > 100)].join();
</script>"""


@frozen
class Recording(Linear):
    def fit(self, train, validation, context):
        context.record("loss", [3.0, 2.0, float("nan"), 1.0])
        return super().fit(train, validation, context)


@pytest.fixture(scope="module", params=[2, 77])
def finished(request, make_rows, tmp_path_factory):
    sizes = {f"a_rather_long_class_name_{i}": 12 if i else 40 for i in range(request.param)}
    evaluation = {"method": "holdout", "inner_folds": 1, "seeds": 1}
    run = synthcore.run(
        make_rows(sizes, 0.6),
        generator="eda",
        classifier=Recording,
        quota="100%",
        evaluation=evaluation,
    )
    folder = tmp_path_factory.mktemp("report") / "run"
    run.save(folder)
    return run, (folder / "report.html").read_text("utf-8")


def test_the_page_leads_with_the_verdict_and_needs_nothing_else(finished):
    run, page = finished
    headings = re.findall(r"<h[12]>(.*?)</h", page)
    assert headings[0].startswith(f"Expect about {run.findings.estimate.score:.2f} macro-F1.")
    assert "ynthetic data" in headings[0]
    assert {"Thresholds", "Calibration", "Learning curve"} <= set(headings)
    assert {"Arms", "Classes", "Confusion", "Added rows", "Training", "Cost"} <= set(headings)
    assert not re.search(r"<script|src=|href=|url\(|nan\b", page.split("<pre>")[0])
    assert headings[0] in run._repr_html_()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("width", [500, 1300])
def test_in_a_browser_charts_are_drawn_and_nothing_overflows(finished, tmp_path, width):
    page = re.sub(r"<meta http-equiv.*", "", finished[1]) + MEASURE
    (tmp_path / "page.html").write_text(page, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += f" disable-component-update disable-sync dump-dom window-size={width},900"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/p",
    ]
    shown = subprocess.run(
        [*command, (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    overflows, charts, drawn = re.search(r"<title>(.*?)</title>", shown.stdout)[1].split(",")
    assert (overflows, drawn) == ("false", "true")
    assert int(charts) == page.count("<figure>") >= 7


def test_a_wrong_label_is_put_up_for_a_second_look(make_rows):
    frame = make_rows({"a": 100, "b": 60}, signal=1)
    frame.loc[7, "label"] = {"a": "b", "b": "a"}[frame.label[7]]
    run = synthcore.run(frame, effort="quick", generators=[], remedies=["weights"])
    assert [row["row"] for row in run.results["doubtful_labels"]] == [7]
