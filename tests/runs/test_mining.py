import pandas as pd
import pytest

import synthcore
from synthcore.contracts import RecipeError


def test_mined_rows_come_from_the_pool_and_are_mostly_right(make_rows):
    pool = make_rows({"a": 300, "b": 100}, 0.6, seed=1)
    new = synthcore.balance(
        make_rows({"a": 100, "b": 20}, 0.6), unlabelled=pool[["text"]], quota="b=60"
    )[120:]
    assert (len(new), set(new.origin), new.parent.count()) == (60, {"mine"}, 0)
    assert (pool.set_index("text").label[new.text] == "b").mean() > 0.95


def test_mined_rows_get_a_verdict_of_their_own_and_never_include_a_scored_text(make_rows):
    train, test, pool = (
        make_rows({"a": 120, "b": size}, 0.5, seed) for seed, size in enumerate((20, 40, 60))
    )
    disguised = test.assign(text=test.text.str.upper() + "!")
    run = synthcore.run(
        train, test=test, unlabelled=pd.concat([pool, disguised])[["text"]], effort="quick"
    )
    assert not run.arms.synthetic["mine"]
    assert run.results["mining"]["comparison"]["mined"] == {"mine": 1}
    assert "mine" not in {
        *run.results["comparison"]["baseline"],
        *run.results["comparison"]["synthetic"],
    }
    mined = set(run.synthetic.text[run.synthetic.origin == "mine"])
    assert mined
    assert mined <= set(pool.text)


def test_mining_without_a_pool_names_the_option(make_rows):
    with pytest.raises(RecipeError, match="--unlabelled"):
        synthcore.balance(make_rows({"a": 9, "b": 4}), generator="mine")
