"""Describing a class as clusters and offsets from their centres.

A GAN left to find the modes by itself settles on a few. Told the cluster, it has only to learn
the offsets, and every cluster is drawn as often as it occurs.
"""

from typing import Self

import torch
from attrs import frozen
from sklearn.cluster import KMeans
from torch import Tensor

_LEAST_MEAN_SIZE = 10


@frozen(eq=False)
class Clusters:
    members: Tensor
    """Each real vector's cluster, one-hot."""
    offsets: Tensor
    """Standardised, so that the same settings suit any encoder, and constant features stay so."""
    centres: Tensor
    deviation: Tensor

    @classmethod
    def find(cls, real: Tensor, most: int) -> Self:
        count = max(1, min(most, len(torch.unique(real, dim=0)) // _LEAST_MEAN_SIZE))
        search = KMeans(count, n_init=3, random_state=int(torch.randint(2**31, ())))
        members = torch.eye(count)[search.fit_predict(real.numpy()).tolist()]
        centres = members.T @ real / members.sum(dim=0).clamp(min=1)[:, None]
        offsets = real - members @ centres
        deviation = offsets.std(dim=0)
        return cls(members, offsets / deviation.where(deviation > 0, 1.0), centres, deviation)

    def place(self, members: Tensor, offsets: Tensor) -> Tensor:
        """Back from clusters and offsets to the encoder's vectors."""
        return members @ self.centres + offsets * self.deviation
