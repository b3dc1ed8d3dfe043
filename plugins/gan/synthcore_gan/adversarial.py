"""Training a generator against a discriminator."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from synthcore.neural import pick_device
from synthcore_gan.augmenters import GAN
from synthcore_gan.clusters import Clusters
from synthcore_gan.layers import dense_stack

_CURVE_POINTS = 50
_BETAS = (0.5, 0.999)


class Generator(nn.Module):
    """Draws an offset for each one-hot cluster that it is given."""

    def __init__(self, options: GAN, clusters: int, width: int) -> None:
        super().__init__()
        self.latent_dim = options.latent_dim
        self.layers = dense_stack(options.latent_dim + clusters, options.units, width)
        # ReLU layers alone soon squeeze the noise into two or three directions.
        self.shortcut = nn.Linear(self.latent_dim, width, bias=False) if options.shortcut else None

    def forward(self, members: Tensor) -> Tensor:
        latent = torch.randn(len(members), self.latent_dim, device=members.device)
        offsets: Tensor = self.layers(torch.cat([latent, members], dim=1))
        return offsets + self.shortcut(latent) if self.shortcut else offsets


def train_generator(
    options: GAN, clusters: Clusters, advance: Callable[[int], None]
) -> tuple[Generator, dict[str, list[float]]]:
    """Give the generator, on the CPU, and both networks' loss curves."""
    size, targets, device = options.batch_size, options.targets, pick_device(options.device)
    members, real = clusters.members.to(device), clusters.offsets.to(device)
    generator = Generator(options, members.shape[1], real.shape[1]).to(device)
    discriminator = dense_stack(real.shape[1] + members.shape[1], options.units, 1).to(device)
    generator_step, discriminator_step = (
        _stepper(network, options.learning_rate) for network in (generator, discriminator)
    )
    truth = torch.tensor([[targets.real]] * size + [[targets.generated]] * size, device=device)
    goal = torch.full((size, 1), targets.goal, device=device)
    means = [weight.detach().clone() for weight in generator.parameters()]
    losses = torch.empty(options.steps, 2, device=device)
    for step in range(options.steps):
        rows = torch.randint(len(real), (size,))
        given = members[rows]
        seen, made = (
            torch.cat([offsets + options.instance_noise * torch.randn_like(offsets), given], dim=1)
            for offsets in (real[rows], generator(given))
        )
        losses[step, 0] = discriminator_step(discriminator(torch.cat([seen, made.detach()])), truth)
        losses[step, 1] = generator_step(discriminator(made), goal)
        for mean, weight in zip(means, generator.parameters(), strict=True):
            mean.lerp_(weight.detach(), max(1 - options.averaging, 1 / (step + 1)))
        advance(1)
    for mean, weight in zip(means, generator.parameters(), strict=True):
        weight.data = mean
    curves = torch.stack([part.mean(dim=0) for part in losses.chunk(_CURVE_POINTS)]).T.tolist()
    return generator.cpu(), {"discriminator_loss": curves[0], "generator_loss": curves[1]}


def _stepper(network: nn.Module, rate: float) -> Callable[[Tensor, Tensor], Tensor]:
    weights = list(network.parameters())
    optimizer = torch.optim.Adam(weights, rate, betas=_BETAS, fused=True)

    def step(logits: Tensor, targets: Tensor) -> Tensor:
        loss = binary_cross_entropy_with_logits(logits, targets)
        optimizer.zero_grad()
        torch.autograd.backward(loss, inputs=weights)
        optimizer.step()
        return loss.detach()

    return step
