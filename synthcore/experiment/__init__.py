"""A comparison: split, arms, fits, selection, scores and verdict."""
