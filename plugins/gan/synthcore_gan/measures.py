"""How well generated vectors match real ones, judged by nearest neighbours."""

import torch
from torch import Tensor

_NEIGHBOURS = 5


def compare(real: Tensor, generated: Tensor) -> dict[str, float]:
    """Measure two sets of the same size. The real vectors are distinct, and at least two.

    - `coverage`: the share of real vectors with a generated one as near as their fifth real
      neighbour. A second real sample gives about 0.97, and each missed mode lowers it.
    - `spread`: the gap between neighbouring generated vectors, over that between real ones.
      A second real sample gives 1, and collapse gives 0.
    - `distance`: the gap from a generated vector to the nearest real one, over that between real
      ones. A second real sample gives 1, copies give 0, and stray vectors give more.
    """
    real, generated = real.double(), generated.double()
    among_real, across = _distances_to_others(real), torch.cdist(real, generated)
    radii = among_real.kthvalue(min(_NEIGHBOURS, len(real) - 1)).values
    gap = among_real.amin(dim=1).median()
    return {
        "coverage": float((across.amin(dim=1) <= radii).double().mean()),
        "spread": float(_distances_to_others(generated).amin(dim=1).median() / gap),
        "distance": float(across.amin(dim=0).median() / gap),
    }


def _distances_to_others(vectors: Tensor) -> Tensor:
    return torch.cdist(vectors, vectors).fill_diagonal_(torch.inf)
