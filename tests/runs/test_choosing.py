import numpy as np
import pytest
from scipy.special import softmax
from synthcore.experiment.logs import FitLog

from synthcore import Data, Recipe
from synthcore.contracts import Context
from synthcore.data.loading import load_dataset
from synthcore.experiment.arms import Arm, Blend
from synthcore.experiment.selection import choose
from synthcore.experiment.split import make_design
from synthcore.experiment.tasks import Outcome
from synthcore.session import Session


def contest(make_rows, rare, skill, seed):
    """Two learners and their blend, against a third arm with this skill."""
    data = load_dataset(make_rows({"a": 2 * rare, "b": rare}), Data())
    design = make_design(data, None, Recipe(evaluation={"method": "holdout"}))
    arms = {Arm(name, None, None): own for name, own in {"a": 1, "b": 1, "third": skill}.items()}
    rng, inner = np.random.default_rng(seed), {}
    for fold in design.inner[0]:
        truth = np.eye(2)[design.labels[design.rows_in([fold])]]
        found = {
            (arm, fold): softmax(own * truth + rng.normal(size=truth.shape), axis=1)
            for arm, own in arms.items()
        }
        inner[frozenset((0, fold))] = Outcome(found, dict.fromkeys(arms, FitLog({}, 0, 0)))
    *members, third = arms
    entrants = [*arms, blend := Blend(tuple(members))]
    choice = choose(entrants, entrants, design, 0, inner, None, Session(0, Context().llm))
    return choice.best.name, choice.scores[third] - choice.scores[blend]


@pytest.mark.parametrize(("rare", "winner"), [(60, "blend"), (150, "third")])
def test_a_slight_lead_displaces_the_blend_only_where_rows_are_many(make_rows, rare, winner):
    outcomes = [contest(make_rows, rare, 1.45, seed) for seed in range(20)]
    assert {best for best, lead in outcomes if 0.002 < lead < 0.02} == {winner}


def test_a_clear_lead_wins_however_few_the_rows(make_rows):
    assert contest(make_rows, 60, 4, 0)[0] == "third"
