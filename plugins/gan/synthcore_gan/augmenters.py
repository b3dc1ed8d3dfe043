"""The options of `gan` and `rgan`, which differ only in the labels that they train toward."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from attrs import field, frozen
from attrs.validators import ge, gt, in_, lt

from synthcore.contracts import Context, Ints, Vectors
from synthcore_gan.options import DenseOptions


class Targets(NamedTuple):
    """The discriminator's labels for real and generated vectors, and the generator's goal."""

    real: float
    generated: float
    goal: float


@frozen(kw_only=True)
class GAN(DenseOptions):
    """New vectors from a standard GAN, trained on each class alone."""

    steps: int = field(
        default=1500, validator=ge(1), metadata={"help": "Updates of each network, for each class."}
    )
    learning_rate: float = field(
        default=1e-3, validator=gt(0), metadata={"help": "Adam's rate, for both networks."}
    )
    latent_dim: int = field(
        default=100, validator=ge(1), metadata={"help": "Length of the generator's random input."}
    )
    clusters: int = field(
        default=32,
        validator=ge(1),
        metadata={"help": "Most k-means clusters that both networks are told of; 1 is none."},
    )
    shortcut: bool = field(
        default=True,
        metadata={"help": "Add a linear path from the generator's input to its output."},
    )
    instance_noise: float = field(
        default=0.5,
        validator=ge(0),
        metadata={"help": "Noise on all that the discriminator sees, in standard deviations."},
    )
    averaging: float = field(
        default=0.99,
        validator=[ge(0), lt(1)],
        metadata={"help": "Decay of the running mean of the generator's weights; 0 uses the last."},
    )

    @property
    def targets(self) -> Targets:
        return Targets(real=1.0, generated=0.0, goal=1.0)

    def augment(
        self, vectors: Vectors, labels: Ints, quota: Mapping[int, int], context: Context
    ) -> tuple[Vectors, Ints]:
        from synthcore_gan.sampling import fill_quota

        return fill_quota(self, vectors, labels, quota, context)


@frozen(kw_only=True)
class ReverseGAN(GAN):
    """New vectors from a reverse GAN, which labels real vectors fake and generated ones real."""

    swap: Literal["both", "discriminator"] = field(
        default="both",
        validator=in_(("both", "discriminator")),
        metadata={
            "help": "Whose targets are reversed. With discriminator alone there is no contest, "
            "and the vectors end far from the real ones."
        },
    )

    @property
    def targets(self) -> Targets:
        return Targets(real=0.0, generated=1.0, goal=0.0 if self.swap == "both" else 1.0)
