"""Active learning: which unlabelled texts to label next, for a person or a language model."""

from synthcore.labelling.loop import RANDOM, RANDOM_SHARE, Loop, Round, Suggestion, is_random_turn
from synthcore.labelling.student import Example, Student, describe_classes, distinct_texts

__all__ = [
    "RANDOM",
    "RANDOM_SHARE",
    "Example",
    "Loop",
    "Round",
    "Student",
    "Suggestion",
    "describe_classes",
    "distinct_texts",
    "is_random_turn",
]
