"""Ways of prompting, each written once for any language model."""

from synthcore.builtin.prompted.annotate import Annotate
from synthcore.builtin.prompted.attempts import Attempt, drafts_of, pick_attempts
from synthcore.builtin.prompted.counterfactual import Counterfactual
from synthcore.builtin.prompted.few_shot import FewShot
from synthcore.builtin.prompted.paraphrase import Paraphrase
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
    "Attempt",
    "Counterfactual",
    "FewShot",
    "Paraphrase",
    "RoundTrip",
    "drafts_of",
    "pick_attempts",
]
