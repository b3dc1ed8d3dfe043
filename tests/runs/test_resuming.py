import pytest

import synthcore
from synthcore.builtin import logistic
from synthcore.cache import cache_folder


@pytest.fixture
def attempt(monkeypatch):
    """Run, perhaps interrupted at some fit; gives the results and the number of fits made."""
    monkeypatch.setattr("synthcore.experiment.checkpoints.WORTH_KEEPING_SECONDS", 0)
    real_fit = logistic.fit_logistic

    def run(frame, stop_at=None):
        made = []

        def counted(*arguments):
            if len(made) == stop_at:
                raise KeyboardInterrupt
            made.append(1)
            return real_fit(*arguments)

        monkeypatch.setattr(logistic, "fit_logistic", counted)
        try:
            finished = synthcore.run(frame, effort="quick", workers=1, evaluation={"folds": 3})
        except KeyboardInterrupt:
            return None, len(made)
        return finished.results, len(made)

    return run


def test_an_interrupted_run_resumes_to_the_same_results_and_cleans_up(attempt, make_rows):
    frame = make_rows({"a": 40, "b": 15})
    expected, total = attempt(frame)
    attempt(frame, stop_at=17)
    next((cache_folder() / "runs").glob("*/*.npz")).write_bytes(b"damaged")
    assert attempt(frame) == (expected, total - 16)
    assert not any((cache_folder() / "runs").iterdir())


def test_fits_on_other_labels_are_not_reused(attempt, make_rows):
    frame = make_rows({"a": 40, "b": 15})
    changed = frame.assign(label=frame.label.replace("b", "c"))
    expected = attempt(changed)
    attempt(frame, stop_at=17)
    assert attempt(changed) == expected
