"""Text handling that the core and plugins share."""

from synthcore.text.editing import Piece, join_pieces, match_case, split_pieces
from synthcore.text.tokens import (
    count_negations,
    exact_key,
    is_negation,
    plain_words,
    split_key,
    to_ascii,
    tokens,
    word_set,
    words,
)

__all__ = [
    "Piece",
    "count_negations",
    "exact_key",
    "is_negation",
    "join_pieces",
    "match_case",
    "plain_words",
    "split_key",
    "split_pieces",
    "to_ascii",
    "tokens",
    "word_set",
    "words",
]
