"""How closely each GAN imitates a known mixture of Gaussians, and a real minority class.

It compares the standard GAN, both readings of the reverse GAN, and a GAN without stabilisers.
The real class needs the huggingface plugin, for DistilBERT vectors of the training file.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from synthcore_gan import GAN, ReverseGAN

from synthcore.contracts import Context, Floats, Rows
from synthcore.registry import build

VARIANTS = {
    "gan": GAN(),
    "rgan, swap both": ReverseGAN(),
    "rgan, swap discriminator": ReverseGAN(swap="discriminator"),
    "gan, no stabilisers": GAN(clusters=1, shortcut=False, instance_noise=0, averaging=0),
}
CENTRES = np.random.default_rng(0).normal(size=(8, 64))
SIZES = np.repeat([240, 120, 60, 30], 2)
DEVIATION = 0.25
GENERATED = 4000


def modes_found(made: Floats) -> int:
    """Modes that got at least half of their share of the generated vectors."""
    gaps = np.linalg.norm(made[:, None] - CENTRES, axis=2) / DEVIATION
    near = gaps < np.sqrt(CENTRES.shape[1]) + 2
    return int((near.mean(axis=0) >= SIZES / SIZES.sum() / 2).sum())


def minority_vectors(path: Path) -> Floats:
    frame = pd.read_csv(path, dtype=str, na_filter=False)
    frame = frame[frame["label"] == frame["label"].value_counts().idxmin()]
    rows = Rows(tuple(frame["text"]), tuple(frame["label"]))
    return build("encoder", "transformer").fit(rows, Context()).encode(rows.texts, Context())


def imitate(augmenter: GAN, real: Floats, seed: int) -> tuple[Floats, dict[str, float]]:
    records = {}
    context = Context(rng=np.random.default_rng(seed), record=records.__setitem__)
    made, _ = augmenter.augment(real, np.zeros(len(real), int), {0: GENERATED}, context)
    (report,) = records["gan_by_class"]
    figures = {name: report[name] for name in ("coverage", "spread", "distance")}
    for network in ("discriminator", "generator"):
        curve = report[f"{network}_loss"]
        figures |= {f"{network} first": curve[0], f"{network} last": curve[-1]}
    return made, figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds splits/")
    parser.add_argument("--name", default="isarcasm")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    mixture = np.random.default_rng(1).normal(np.repeat(CENTRES, SIZES, axis=0), DEVIATION)
    minority = minority_vectors(arguments.data / f"splits/{arguments.name}.train.csv")
    for title, real in (("mixture", mixture), (arguments.name, minority)):
        table = {}
        for name, augmenter in VARIANTS.items():
            runs = [imitate(augmenter, real, seed) for seed in range(arguments.seeds)]
            table[name] = pd.DataFrame([figures for _, figures in runs]).mean()
            if real is mixture:
                table[name]["fewest modes of 8"] = min(modes_found(made) for made, _ in runs)
        print(f"{title}, means of {arguments.seeds} seeds")
        print(pd.DataFrame(table).to_string(float_format="{:.2f}".format), flush=True)


if __name__ == "__main__":
    main()
