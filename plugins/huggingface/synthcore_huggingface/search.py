"""What this plugin adds to the default search, and what each addition costs."""

from collections.abc import Iterator

from synthcore.contracts import Advice, Effort, Profile, Proposal

_SMALL = "intfloat/e5-small-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_BASE_SECONDS, _SMALL_SECONDS = 2.4e-4, 0.8e-4
"""For each character that a base-sized or a small encoder reads."""
_MUCH_TEXT = 1_000_000
"""Characters. Beyond this a base-sized encoder would take over a few minutes on a laptop."""
_FEW_ROWS = 100
_AFFORDABLE_CLAIMS = 6_000
"""`zero-shot` reads each text once for each class."""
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
    classes = len(profile.sizes)
    if min(profile.sizes) < _FEW_ROWS and profile.rows * classes <= _AFFORDABLE_CLAIMS:
        yield Proposal("encoder", "zero-shot", seconds=base * classes)
        if effort == "max":
            yield Proposal("encoder", "contrastive", seconds=60 + base)


def _generators(effort: Effort, profile: Profile) -> Iterator[Proposal]:
    """Neural generators, where they could double the small classes in little time."""
    wanted = sum(min(size, max(profile.sizes) - size) for size in profile.sizes)
    if 0 < wanted <= _AFFORDABLE_REWRITES:
        yield Proposal("generator", "fill-mask", seconds=0.2 * wanted, quotas=("100%",))
        if effort == "max":
            yield Proposal("language-model", "local")
            yield Proposal("generator", "paraphrase", seconds=2.0 * wanted, quotas=("100%",))
