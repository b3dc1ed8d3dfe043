"""Text handling that the core and plugins share."""

from synthcore.text.editing import Piece, join_pieces, match_case, split_pieces
from synthcore.text.tokens import count_negations, exact_key, split_key, tokens, words

__all__ = [
    "Piece",
    "count_negations",
    "exact_key",
    "join_pieces",
    "match_case",
    "split_key",
    "split_pieces",
    "tokens",
    "words",
]
