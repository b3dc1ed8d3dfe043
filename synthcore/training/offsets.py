"""Decision offsets: how far to lean toward rare classes.

Only one number is tuned, a multiple of the log class prior, because free offsets for each class
overfit validation rows. It is chosen on held-out predictions, for a smoothed macro-F1 that no
single row can swing, with a small pull toward no offset.
"""

import numpy as np
from scipy.special import softmax

from synthcore.contracts import Floats, Ints

_MULTIPLES = np.arange(-20, 41) / 20
_TEMPERATURE = 0.15
_PULL = 0.001
_FLOOR = 1e-12


def tune_offsets(probabilities: Floats, labels: Ints) -> Floats:
    """The offsets to add to log probabilities, from predictions for rows not trained on."""
    classes = probabilities.shape[1]
    sizes = np.bincount(labels, minlength=classes)
    rarity = -np.log(np.maximum(sizes, 1) / sizes.max())
    sharp = softmax(np.log(np.maximum(probabilities, _FLOOR)) / _TEMPERATURE, axis=1)
    own = sharp[np.arange(len(labels)), labels]

    def smooth_f1(multiple: float) -> float:
        lean = np.exp(multiple * rarity / _TEMPERATURE)
        scale = 1 / (sharp @ lean)
        hits = lean * np.bincount(labels, own * scale, minlength=classes)
        return float(np.mean(2 * hits / np.maximum(lean * (scale @ sharp) + sizes, _FLOOR)))

    offsets: Floats = rarity * max(_MULTIPLES, key=lambda m: smooth_f1(m) - _PULL * m * m)
    return offsets


def apply_offsets(probabilities: Floats, offsets: Floats) -> Floats:
    """Probabilities whose largest is the prediction."""
    shifted: Floats = softmax(np.log(np.maximum(probabilities, _FLOOR)) + offsets, axis=1)
    return shifted
