import pandas as pd

import synthcore


def test_a_run_trains_saves_and_predicts(tiny, reviews, tmp_path):
    parts = [reviews(seed) for seed in range(3)]
    frame = pd.DataFrame(
        [
            (text, p.classes[code])
            for p in parts
            for text, code in zip(p.inputs, p.labels, strict=True)
        ],
        columns=["text", "label"],
    )
    recipe = synthcore.Recipe(
        classifiers=[tiny("bilstm", epochs=6)],
        generators=[],
        remedies=["weights"],
        evaluation={"method": "holdout"},
    )
    run = synthcore.run(frame, recipe)
    assert "val_macro_f1" in run.results["arms"][0]["records"]
    run.save(tmp_path / "run")
    predicted = synthcore.load(tmp_path / "run").predict(["the seat was awful", "great crew"])
    assert list(predicted["prediction"]) == ["bad", "good"]
