"""Running a component through every check of its kind."""

from collections.abc import Callable
from typing import Any, NamedTuple

from attrs import evolve

from synthcore.contracts import KINDS, PluginError, Request, Rows, suggest, traits
from synthcore.testing.declarations import check_declarations
from synthcore.testing.failures import Breach, ConformanceError, explain, require
from synthcore.testing.repeating import check_seeding, check_separate_fits
from synthcore.testing.sample import SAMPLE
from synthcore.testing.saving import check_saving
from synthcore.testing.stand_in import echo
from synthcore.testing.trials import TRIALS, Trial
from synthcore.testing.weights import check_weights

_LEAST_ROWS = 6


def _check_outputs(trial: Trial) -> None:
    trial.result  # noqa: B018


def _check_sparse_vectors(trial: Trial) -> str | None:
    declared = traits(trial.component)
    if declared.takes == "text":
        return 'takes = "text": it gets no vectors'
    if declared.needs_dense:
        return "needs_dense = True: it gets no sparse vectors"
    evolve(trial, sparse=True).check_alignment()
    return None


def _check_untouched_inputs(trial: Trial) -> None:
    require(
        not trial.changed,
        f"It changed what it was given: {'; '.join(sorted(trial.changed))}. Other components and "
        "arms may get the same objects, so work on a copy.",
    )


class _Check(NamedTuple):
    run: Callable[[Any], str | None]
    """It raises, or returns None, or returns the reason that the check does not apply."""
    kinds: tuple[str, ...] = tuple(KINDS)
    hint: str = ""
    """Added to an error that the component itself raised."""
    basic: bool = False
    """The later checks mean nothing unless this one passes."""


_LEARNERS = ("classifier", "encoder")
_CHECKS = {
    "declarations": _Check(check_declarations, basic=True),
    "outputs": _Check(
        _check_outputs,
        hint="The inputs include texts without words, rows without a parent, and refused prompts.",
        basic=True,
    ),
    "seeding": _Check(check_seeding, basic=True),
    "alignment": _Check(lambda trial: trial.check_alignment()),
    "separate-fits": _Check(check_separate_fits, ("generator", "scorer", "filter", *_LEARNERS)),
    "sparse-vectors": _Check(
        _check_sparse_vectors,
        ("classifier", "feature-augmenter", "query-strategy"),
        "The default encoder gives SciPy CSR matrices. Take them, or declare `needs_dense = True`.",
    ),
    "weights": _Check(check_weights, ("classifier",), "Here, validation is None, as it may be."),
    "saving": _Check(
        check_saving, _LEARNERS, "load gets the saved files in another folder, and nothing else."
    ),
    "untouched-inputs": _Check(_check_untouched_inputs),
}


def check_component(
    kind: str, component: object, *, rows: Rows = SAMPLE, reply: Callable[[Request], str] = echo
) -> dict[str, str]:
    """Raise a `ConformanceError` with each check that the component fails, and how to mend it.

    Otherwise, return each check's outcome: "passed", or the reason that it does not apply.
    `rows` replaces the sample, for a component that needs other texts; their classes must be easy
    to learn. `reply` answers the prompts of a component that asks a language model.
    """
    __tracebackhide__ = True
    if kind not in KINDS:
        raise PluginError(f"There is no kind {kind!r}. {suggest(kind, KINDS)}")
    if isinstance(component, type):
        raise PluginError(f"Pass an object, as in {component.__name__}(), and not its class.")
    if len(rows) < _LEAST_ROWS or len(set(rows.labels)) < 2:
        raise PluginError(f"The checks need at least {_LEAST_ROWS} rows, of two or more classes.")
    trial = TRIALS[kind](kind, component, rows, reply)
    outcomes, failures, cause = {}, {}, None
    for name, check in _CHECKS.items():
        if kind not in check.kinds:
            continue
        try:
            outcomes[name] = check.run(trial) or "passed"
        except Breach as breach:
            failures[name] = str(breach)
        except Exception as error:
            failures[name], cause = f"{explain(error)} {check.hint}".strip(), cause or error
        if check.basic and failures:
            break
    if failures:
        raise ConformanceError(f"The {kind} {type(component).__name__}", failures) from cause
    return outcomes
