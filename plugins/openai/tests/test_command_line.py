"""The commands as a user runs them, against the scripted server."""

import csv
import subprocess
import sys
import threading

COMMAND = [sys.executable, "-c", "from synthcore.cli import main; main()"]
SECRET = "sk-made-up-0123456789"
DISHES = ["soup", "pie", "tea", "fish", "rice", "cake", "stew", "bread", "salad", "curry"]


def test_a_balance_killed_after_five_of_ten_requests_carries_on(
    scripted_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_SERVER_KEY", SECRET)
    monkeypatch.setenv("OPENAI_LOG", "debug")
    data, output = tmp_path / "meals.csv", tmp_path / "balanced.csv"
    lines = [f"{verb} the {dish},good" for dish in DISHES for verb in ("Loved", "Do try")]
    data.write_text("\n".join(["text,label", *lines, *(f"Cold {d} again,bad" for d in DISHES)]))
    command = [*COMMAND, "balance", data, "-o", output, "--generator", "paraphrase"]
    command += ["--llm", "openai:m", "--filter", "exact-duplicate", "--set", "limits.concurrency=1"]
    sixth = threading.Event()

    def script(call):
        if len(scripted_server.calls) == 6:
            sixth.set()
            return "hang"
        dish = next(dish for dish in DISHES if f"Cold {dish}" in call.prompt)
        return f'Sure! Here is a paraphrase:\n\n"My {dish} came chilly"'

    scripted_server.script = script
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not sixth.wait(0.1):
            pass
        process.kill()
    assert sixth.is_set()
    assert not output.exists()

    again = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [call.attempt for call in scripted_server.calls] == [1] * 6 + [2] + [1] * 4
    rows = csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines())
    new = {row["text"] for row in rows if row["origin"] == "paraphrase"}
    assert new == {f"My {dish} came chilly" for dish in DISHES}
    assert "HTTP" in again.stderr
    assert SECRET not in again.stdout + again.stderr
