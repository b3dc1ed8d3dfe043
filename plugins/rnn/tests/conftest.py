import numpy as np
import pytest
from synthcore_rnn import synthcore_classifiers

from synthcore.contracts import Examples

NETWORKS = synthcore_classifiers()
CUES = (("awful", "dreadful"), ("average", "middling"), ("great", "superb"))
FILLER = ("the", "flight", "crew", "seat", "was", "and", "today")


@pytest.fixture
def examples():
    """Makes `Examples` from texts and label codes."""

    def make(texts, labels, weights=None):
        weights = np.ones(len(texts)) if weights is None else np.array(weights) / np.mean(weights)
        return Examples(tuple(texts), np.array(labels), weights, ("bad", "fair", "good"))

    return make


@pytest.fixture
def reviews(examples):
    """Makes rows, sorted by label, in which one word anywhere among others decides the class."""

    def make(seed, synonym=0):
        rng = np.random.default_rng(seed)
        labels = np.repeat([0, 1, 2], [60, 30, 30])
        texts = [
            " ".join(rng.permutation([CUES[label][synonym], *rng.choice(FILLER, rng.integers(5))]))
            for label in labels
        ]
        return examples(texts, labels)

    return make


@pytest.fixture
def vector_file(tmp_path):
    """Word vectors in which the two cues of a class are the same."""
    axes = {word: axis for axis, pair in enumerate(CUES) for word in pair}
    axes |= dict.fromkeys(FILLER, 3)
    path = tmp_path / "vectors.txt"
    path.write_text(
        "".join(f"{word} {' '.join(map(str, np.eye(4)[axis]))}\n" for word, axis in axes.items())
    )
    return path


@pytest.fixture
def tiny():
    """Makes a small, quick network of the named kind."""

    def make(name, **options):
        layers = {"filters" if name == "cnn" else "units": (16, 16)}
        quick = {"epochs": 12, "learning_rate": 0.01, "dropout": 0.1, "batch_size": 16}
        return NETWORKS[name](output_dim=8, dense_units=16, **(layers | quick | options))

    return make


@pytest.fixture(params=list(NETWORKS))
def name(request):
    return request.param
