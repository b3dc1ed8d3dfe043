"""The one kind of network that this plugin uses."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn


def dense_stack(inputs: int, units: Sequence[int], outputs: int) -> nn.Sequential:
    """Linear layers with a ReLU between each pair."""
    layers: list[nn.Module] = []
    for widths in pairwise([inputs, *units, outputs]):
        layers += [nn.Linear(*widths), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
