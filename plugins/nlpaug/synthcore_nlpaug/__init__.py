"""The generator `nlpaug`."""

from synthcore.contracts import hookimpl
from synthcore_nlpaug.generator import NLPAug

__all__ = ["NLPAug"]

SYNTHCORE_API = 1


@hookimpl
def synthcore_generators() -> dict[str, type]:
    return {"nlpaug": NLPAug}
