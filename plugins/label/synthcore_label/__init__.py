"""`synthcore label`: the labelling loop as a local web page."""

from collections.abc import Callable

from synthcore.contracts import hookimpl

SYNTHCORE_API = 1


@hookimpl
def synthcore_commands() -> dict[str, Callable[..., object]]:
    from synthcore_label.command import label

    return {"label": label}
