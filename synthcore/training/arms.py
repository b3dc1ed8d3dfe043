"""The arms of a comparison: each remedy and each source of synthetic data, under each learner."""

from typing import Any, Literal

from attrs import frozen

from synthcore.contracts import Classifier, Encoder, traits
from synthcore.data.names import numbered
from synthcore.registry import build
from synthcore.registry.options import name_of
from synthcore.registry.recipe import Recipe

ADDED_KINDS = ("synthetic", "mined")
"""Each is compared with the plain arms on its own."""

_KIND_OF_STYLE = {"copy": "plain", "mined": "mined"}


@frozen(eq=False)
class Learner:
    """A classifier, with the encoder in front of it if it takes vectors."""

    name: str
    encoder: Encoder | None
    classifier: Classifier


@frozen(eq=False)
class Treatment:
    """What is done to the training rows. `component` is the generator or the augmenter."""

    action: Literal["none", "weights", "undersample", "generate", "augment", "supplied"]
    component: Any = None


@frozen(eq=False)
class Arm:
    """One way to train. `kind` is "plain" or in `ADDED_KINDS`; `tuned` arms get offsets."""

    name: str
    learner: Learner
    treatment: Treatment
    kind: str = "plain"
    tuned: bool = True


def plan_arms(recipe: Recipe, supplied: set[str]) -> list[Arm]:
    """Every arm, the simpler first. `supplied` has the origins of the file's own synthetic rows."""
    plain = Treatment("none")
    generators = list(recipe.generators or ())
    wanted: set[str] = set(recipe.remedies)
    if recipe.objective.startswith("recall") and "untouched" in wanted:
        # Only an offset can set the threshold that this objective is about.
        wanted = wanted - {"untouched"} | {"offsets"}
    if supplied or recipe.augmenters or any(traits(one).style != "copy" for one in generators):
        # Synthetic arms get weights, offsets and more rows, so some rival must have them too.
        wanted |= {"weights", "duplicate"}
    if "duplicate" in wanted and (copier := build("generator", "duplicate")) not in generators:
        generators.append(copier)
    generators.sort(key=lambda generator: traits(generator).style != "copy")
    remedies = {
        "untouched": plain,
        "offsets": plain,
        "weights": Treatment("weights"),
        "undersample": Treatment("undersample"),
    }
    ways: list[tuple[str, Treatment, str]] = [
        (name, way, "plain") for name, way in remedies.items() if name in wanted
    ]
    ways += [
        (
            name_of("generator", one),
            Treatment("generate", one),
            _KIND_OF_STYLE.get(traits(one).style, "synthetic"),
        )
        for one in generators
    ]
    ways += [
        (name_of("feature-augmenter", one), Treatment("augment", one), "synthetic")
        for one in recipe.augmenters or ()
    ]
    if supplied:
        ways.append(
            (
                "supplied",
                Treatment("supplied"),
                "plain" if supplied == {"duplicate"} else "synthetic",
            )
        )
    names, learners = numbered([name for name, *_ in ways], "-"), _learners(recipe)
    return [
        Arm(
            f"{learner.name}/{name}" if len(learners) > 1 else name,
            learner,
            treatment,
            kind,
            tuned=name != "untouched",
        )
        for learner in learners
        for name, (_, treatment, kind) in zip(names, ways, strict=True)
        if learner.encoder is not None or treatment.action != "augment"
    ]


def _learners(recipe: Recipe) -> list[Learner]:
    pairs = [
        (encoder, classifier)
        for classifier in recipe.classifiers or ()
        for encoder in (
            (recipe.encoders or ()) if traits(classifier).takes == "vectors" else [None]
        )
    ]
    names = [
        ("" if encoder is None else f"{_encoder_name(encoder)}/")
        + name_of("classifier", classifier)
        for encoder, classifier in pairs
    ]
    return [Learner(name, *pair) for name, pair in zip(numbered(names, "-"), pairs, strict=True)]


def _encoder_name(encoder: Any) -> str:
    name = name_of("encoder", encoder)
    return "+".join(map(_encoder_name, encoder.encoders)) if name == "combined" else name
