"""Generators and steps that prompt a language model, with any backend."""

from synthcore.builtin.prompted.annotate import Annotate
from synthcore.builtin.prompted.attempts import drafts_of
from synthcore.builtin.prompted.counterfactual import Counterfactual
from synthcore.builtin.prompted.few_shot import FewShot
from synthcore.builtin.prompted.paraphrase import Paraphrase, Preset, with_default
from synthcore.builtin.prompted.round_trip import RoundTrip

GENERATORS: dict[str, type] = {
    "paraphrase": Paraphrase,
    "round-trip": RoundTrip,
    "few-shot": FewShot,
    "counterfactual": Counterfactual,
}
STEPS: dict[str, type] = {"annotate": Annotate}

__all__ = [
    "GENERATORS",
    "STEPS",
    "Annotate",
    "Counterfactual",
    "FewShot",
    "Paraphrase",
    "Preset",
    "RoundTrip",
    "drafts_of",
    "with_default",
]
