"""GAN and reverse GAN feature augmenters, and an MLP classifier."""

from synthcore.contracts import hookimpl
from synthcore_gan.options import GAN, MLP, ReverseGAN

__all__ = ["GAN", "MLP", "ReverseGAN"]

SYNTHCORE_API = 1


@hookimpl
def synthcore_feature_augmenters() -> dict[str, type]:
    return {"gan": GAN, "rgan": ReverseGAN}


@hookimpl
def synthcore_classifiers() -> dict[str, type]:
    return {"mlp": MLP}
