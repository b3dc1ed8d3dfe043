"""What this plugin adds to the default search, and what each addition costs."""

from collections.abc import Iterator

from synthcore.contracts import Advice, Effort, Profile, Proposal
from synthcore_huggingface.question import LONGEST_QUESTION, Question

_SMALL = "intfloat/e5-small-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_BASE_SECONDS, _SMALL_SECONDS = 2.2e-4, 0.7e-4
"""For each character that a base-sized or a small encoder reads."""
_MUCH_TEXT = 1_000_000
"""Characters. Beyond this a base-sized encoder would take over a few minutes on a laptop."""
_FEW_ROWS = 100
"""In a class. Below this, what a model knows of the classes' names adds the most."""
_QUESTION_SECONDS, _AFFORDABLE_QUESTIONS = 2.7e-4, 240
"""For each character, and the most in all under `standard`."""
_AFFORDABLE_TUNING = 6_000
"""Rows times classes."""
_AFFORDABLE_REWRITES = 300


def proposals(effort: Effort, profile: Profile) -> Iterator[Proposal | Advice]:
    """Pretrained encoders, and on few English rows, local generators."""
    yield Proposal("encoder", "sentence", seconds=_SMALL_SECONDS * profile.characters, role="dense")
    if effort == "quick":
        yield Advice("Pretrained encoders often do better: pass --effort standard.", rank=10)
    elif profile.english:
        yield from _encoders(effort, profile)
        yield from _generators(effort, profile)
    else:
        options = {"prefix": "", "model": _MULTILINGUAL}
        yield Proposal("encoder", "layers", options, seconds=_SMALL_SECONDS * profile.characters)


def _encoders(effort: Effort, profile: Profile) -> Iterator[Proposal]:
    base, small = _BASE_SECONDS * profile.characters, _SMALL_SECONDS * profile.characters
    if effort == "standard" and profile.characters > _MUCH_TEXT:
        yield Proposal("encoder", "layers", {"model": _SMALL}, seconds=small)
    else:
        yield Proposal("encoder", "layers", seconds=base)
    if profile.tagged:
        return
    few_rows, classes = min(profile.sizes) < _FEW_ROWS, len(profile.sizes)
    # Each text is followed by the question, in which ", " or " or " joins the classes.
    question = len(Question().ask) + profile.label_characters + 2 * classes
    seconds = _QUESTION_SECONDS * (profile.characters + profile.rows * question)
    worth_it = effort == "max" or (few_rows and seconds <= _AFFORDABLE_QUESTIONS)
    if profile.label_characters and question <= LONGEST_QUESTION and worth_it:
        yield Proposal("encoder", "question", seconds=seconds)
    if effort == "max" and few_rows and profile.rows * classes <= _AFFORDABLE_TUNING:
        yield Proposal("encoder", "contrastive", seconds=60 + base)


def _generators(effort: Effort, profile: Profile) -> Iterator[Proposal]:
    """Neural generators, where they could double the small classes in little time."""
    wanted = sum(min(size, max(profile.sizes) - size) for size in profile.sizes)
    if 0 < wanted <= _AFFORDABLE_REWRITES and min(profile.sizes) < _FEW_ROWS:
        yield Proposal("generator", "fill-mask", seconds=0.2 * wanted, quotas=("100%",))
        if effort == "max":
            yield Proposal("language-model", "local")
            yield Proposal("generator", "paraphrase", seconds=2.0 * wanted, quotas=("100%",))
