import json

import numpy as np
import pytest
import torch
from synthcore_gan import GAN, ReverseGAN
from synthcore_gan.sampling import compare

from synthcore.contracts import Context, RecipeError

GRID = np.array([(x, y) for x in range(5) for y in range(5)], dtype=float)
SCATTERED = np.random.default_rng(0).normal(size=(8, 64))
MIXTURES = {
    "25 equal modes in a plane": (GRID, np.full(25, 1 / 25), 0.025),
    "8 unequal modes in 64 dimensions": (SCATTERED, np.repeat([8, 4, 2, 1], 2) / 30, 0.25),
}


def imitate(augmenter, real, count=1000, seed=0):
    records = {}
    context = Context(rng=np.random.default_rng(seed), record=records.__setitem__)
    made, _ = augmenter.augment(real, np.zeros(len(real), int), {0: count}, context)
    return made, records["gan_by_class"][0]


@pytest.fixture
def cloud():
    return np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)


@pytest.mark.parametrize("augmenter", [GAN(), ReverseGAN()], ids=["gan", "rgan"])
@pytest.mark.parametrize("mixture", MIXTURES)
def test_defaults_cover_every_mode(augmenter, mixture):
    centres, shares, deviation = MIXTURES[mixture]
    rng, width = np.random.default_rng(1), centres.shape[1]
    real = np.repeat(centres, np.round(shares * 900).astype(int), axis=0)
    made, report = imitate(augmenter, real + rng.normal(0, deviation, real.shape), 4000)
    gaps = np.linalg.norm(made[:, None] - centres, axis=2) / deviation
    on_a_mode = gaps.min(axis=1) < np.sqrt(width) + 2
    found = np.bincount(gaps.argmin(axis=1)[on_a_mode], minlength=len(centres)) / len(made)
    assert on_a_mode.mean() > 0.9
    assert (found > 0.6 * shares).all()
    # Not just the centres: each mode has about its real width.
    assert np.sqrt(np.mean(gaps.min(axis=1) ** 2) / width) == pytest.approx(1, abs=0.25)
    assert report["coverage"] > 0.85


@pytest.mark.parametrize("kind", [GAN, ReverseGAN])
def test_the_contest_itself_learns_a_shape(kind, cloud):
    cloud[:, 1] = cloud[:, 0] + 0.3 * cloud[:, 1]
    cloud[:, 2] = -cloud[:, 0] + 0.3 * cloud[:, 2]
    made, report = imitate(kind(clusters=1, steps=800), cloud)
    np.testing.assert_allclose(np.corrcoef(made.T)[0, 1:3], [0.96, -0.96], atol=0.1)
    assert report["discriminator_loss"][-1] == pytest.approx(np.log(2), abs=0.1)


def test_swapping_only_the_discriminator_lowers_both_losses_and_leaves_the_data(cloud):
    _, report = imitate(ReverseGAN(swap="discriminator", steps=300), cloud)
    assert max(report["discriminator_loss"][-1], report["generator_loss"][-1]) < 0.01
    assert report["coverage"] == 0
    assert report["distance"] > 5


def test_each_class_gets_its_quota_from_its_own_rows(cloud):
    labels = np.repeat([0, 1, 2, 3, 4], [100, 94, 2, 3, 1])
    vectors = cloud + 100 * labels[:, None].astype(np.float32)
    vectors[labels == 3] = 300
    vectors[:, 5] = 0
    before, records = vectors.copy(), {}
    made, codes = GAN(steps=20).augment(
        vectors, labels, {2: 7, 1: 30, 0: 0, 3: 5, 4: 5, 5: 5}, Context(record=records.__setitem__)
    )
    assert codes.tolist() == [1] * 30 + [2] * 7
    assert np.array_equal(np.round(made[:, 0] / 100), codes)
    assert made.dtype == np.float32
    assert not made[:, 5].any()
    assert np.array_equal(vectors, before)
    assert [report["class"] for report in records["gan_by_class"] if "skipped" in report] == [
        3,
        4,
        5,
    ]
    assert json.loads(json.dumps(records, allow_nan=False)) == records


def test_an_empty_quota_gives_empty_arrays(cloud):
    made, codes = GAN().augment(cloud, np.zeros(len(cloud), int), {}, Context())
    assert (made.shape, codes.shape) == ((0, 6), (0,))


def test_the_seed_alone_decides_the_vectors(cloud):
    first, again, other = (imitate(GAN(steps=10), cloud, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_divergence_is_reported(cloud):
    with pytest.raises(RecipeError, match="Lower learning_rate"):
        imitate(GAN(steps=10, learning_rate=1e20), cloud)


def test_the_measures_tell_each_failure_apart():
    real, fresh = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 500, 4)))
    assert compare(real, fresh) == pytest.approx(
        {"coverage": 0.97, "spread": 1, "distance": 1}, abs=0.1
    )
    assert compare(real, real)["distance"] == pytest.approx(0, abs=1e-6)
    assert compare(real, fresh[:1].expand(500, 4))["spread"] == pytest.approx(0, abs=1e-6)
    assert compare(real, fresh + 10)["distance"] > 10
    one_side = torch.cat([fresh[:, :1].abs(), fresh[:, 1:]], dim=1)
    assert 0.5 < compare(real, one_side)["coverage"] < 0.7
