"""The generator `back-translate`."""

from synthcore.contracts import hookimpl
from synthcore_backtranslate.generator import BackTranslate

__all__ = ["BackTranslate"]

SYNTHCORE_API = 1


@hookimpl
def synthcore_generators() -> dict[str, type]:
    return {"back-translate": BackTranslate}
