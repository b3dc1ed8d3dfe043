"""What this plugin adds to the default search, and what each addition costs."""

from collections.abc import Iterator

from attrs import evolve

from synthcore.contracts import Advice, Effort, Profile, Proposal
from synthcore_huggingface.encoders import Layers, Sentence
from synthcore_huggingface.question import LONGEST_QUESTION, Question

_SMALL = "intfloat/e5-small-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_XLM_R = "FacebookAI/xlm-roberta-base"
_LARGE_QUESTION = "google/flan-t5-large"
_LARGE_SENTENCE = "sentence-transformers/all-mpnet-base-v2"

_SECONDS = {"standard": 240, "max": 1_000}
"""The most CPU seconds for a pass of a model that the effort can do without."""
_FEW_ROWS = 300
"""With fewer rows than this in a class, a second pretrained model is worth its time."""
_FEWEST_FOR_XLM_R = 100
_FEW_CLASSES = 10
"""With more classes, the question is longer than most texts, and no better than `sentence`."""


def proposals(effort: Effort, profile: Profile) -> Iterator[Proposal | Advice]:
    """Pretrained encoders. Where a class is small, there are more of them."""
    yield Proposal("encoder", "sentence", seconds=Sentence().cost(profile), role="dense")
    if effort == "quick":
        yield Advice("Pretrained encoders often do better: pass --effort standard.", rank=10)
        return
    layers, few_rows = _layers(effort, profile), min(profile.sizes) < _FEW_ROWS
    yield Proposal("encoder", "layers", {"model": layers.model}, seconds=layers.cost(profile))
    if few_rows and not profile.tagged:
        # This shares its forward pass with the other `layers` learner, so it costs nothing.
        last_layer = {"model": layers.model, "last_only": True}
        yield Proposal("encoder", "layers", last_layer, classifier="centroid")
    if profile.partly_english:
        # The multilingual model alone would cost the English rows much.
        english = _layers(effort, evolve(profile, english=True))
        yield Proposal("encoder", "layers", {"model": english.model}, seconds=english.cost(profile))
    if profile.english and (few_rows or effort == "max"):
        yield _question(effort, profile) or _sentence(effort, profile)
    largest = _question("max", profile) if effort == "standard" and profile.english else None
    if largest and largest.options["model"] == _LARGE_QUESTION:
        yield Advice("With few rows, a larger model often does better: pass --effort max.", rank=15)


def _layers(effort: Effort, profile: Profile) -> Layers:
    if profile.english:
        affordable = effort == "max" or Layers().cost(profile) <= _SECONDS[effort]
        return Layers() if affordable else Layers(model=_SMALL)
    # XLM-RoBERTa costs nearly three times as much, leads by little, and trails on few rows.
    ample = effort == "max" and min(profile.sizes) >= _FEWEST_FOR_XLM_R
    return Layers(model=_XLM_R if ample else _MULTILINGUAL)


def _question(effort: Effort, profile: Profile) -> Proposal | None:
    """The `question` encoder, if the classes can be listed in a question and there is time."""
    question, large = Question(), Question(model=_LARGE_QUESTION)
    named = profile.label_characters and question.length(profile) <= LONGEST_QUESTION
    many = len(profile.sizes) > _FEW_CLASSES and any(profile.sizes)
    if profile.tagged or many or not named:
        return None
    if effort == "standard" and question.cost(profile) > _SECONDS[effort]:
        return None
    few_rows = min(profile.sizes) < _FEW_ROWS
    if effort == "max" and few_rows and large.cost(profile) <= _SECONDS[effort]:
        question = large
    options = {"model": question.model, "zero_shot": True}
    return Proposal("encoder", "question", options, seconds=question.cost(profile))


def _sentence(effort: Effort, profile: Profile) -> Proposal:
    large = Sentence(model=_LARGE_SENTENCE)
    sentence = large if large.cost(profile) <= _SECONDS[effort] else Sentence()
    options, seconds = {"model": sentence.model}, sentence.cost(profile)
    return Proposal("encoder", "sentence", options, seconds=seconds, classifier="linear")
