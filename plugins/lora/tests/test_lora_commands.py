"""The plugin as the command line finds and uses it."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

import synthcore


def test_a_run_with_an_extra_target_gives_a_model_that_needs_only_text(
    checkpoint, reviews, tmp_path, monkeypatch
):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "cache"))
    rows = reviews(300)
    table = pd.DataFrame({"text": rows.inputs, "label": [rows.classes[y] for y in rows.labels]})
    table["reason"] = [text.split()[1] for text in rows.inputs]
    table.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "recipe.toml").write_text(f"""
        generators = []
        augmenters = []
        remedies = ["weights"]
        data = {{ text = "text", label = "label", extras = ["reason"] }}
        evaluation.method = "holdout"

        [[classifiers]]
        name = "lora"
        model = '{checkpoint()}'
        extra_target = "reason"
        epochs = 4
        learning_rate = 3e-3
        alpha = 64
    """)
    command = [Path(sys.executable).with_name("synthcore"), "run", "rows.csv"]
    subprocess.run([*command, "--recipe", "recipe.toml", "-o", "run"], cwd=tmp_path, check=True)

    results = json.loads((tmp_path / "run" / "results.json").read_text())
    assert "extra_loss" in json.dumps(results["arms"])
    predicted = synthcore.load(tmp_path / "run").predict(["awful meal", "lovely crew today"])
    assert predicted["prediction"].tolist() == ["bad", "good"]
