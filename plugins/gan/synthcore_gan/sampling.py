"""Filling a quota with one GAN for each class, and recording how each did."""

from collections.abc import Callable, Mapping

import numpy as np
import torch

from synthcore.contracts import Context, Floats, Ints, RecipeError
from synthcore.neural import seeded
from synthcore_gan.adversarial import train_generator
from synthcore_gan.augmenters import GAN
from synthcore_gan.clusters import Clusters
from synthcore_gan.measures import compare

# The measures hold every pairwise distance in memory.
_MOST_MEASURED = 1000


def fill_quota(
    options: GAN, vectors: Floats, labels: Ints, quota: Mapping[int, int], context: Context
) -> tuple[Floats, Ints]:
    wanted = {label: count for label, count in sorted(quota.items()) if count > 0}
    made = {}
    reports: list[dict[str, object]] = []
    with (
        seeded(context.rng),
        context.progress("Training GANs", len(wanted) * options.steps) as advance,
    ):
        for label, count in wanted.items():
            real = torch.tensor(vectors[labels == label], dtype=torch.float32)
            if (real == real[:1]).all():
                reports.append({"class": int(label), "skipped": "fewer than two distinct vectors"})
                advance(options.steps)
                continue
            made[label], report = _imitate(options, real, count, advance)
            reports.append({"class": int(label), **report})
    context.record("gan_by_class", reports)
    return (
        np.concatenate([vectors[:0], *made.values()], dtype=np.result_type(vectors, np.float32)),
        np.repeat(np.array(list(made), labels.dtype), [wanted[label] for label in made]),
    )


def _imitate(
    options: GAN, real: torch.Tensor, count: int, advance: Callable[[int], None]
) -> tuple[Floats, dict[str, object]]:
    clusters = Clusters.find(real, options.clusters)
    generator, curves = train_generator(options, clusters, advance)
    distinct = torch.unique(real, dim=0)
    measured = distinct[torch.randperm(len(distinct))[:_MOST_MEASURED]]
    members = clusters.members[torch.randint(len(real), (max(count, len(measured)),))]
    with torch.no_grad():
        generated = clusters.place(members, generator(members))
    if not generated.isfinite().all():
        raise RecipeError(f"The GAN diverged. Lower learning_rate from {options.learning_rate}.")
    return generated[:count].numpy(), {**compare(measured, generated[: len(measured)]), **curves}
