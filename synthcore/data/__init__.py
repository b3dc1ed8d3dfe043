"""Reading, labelling, splitting and writing tables."""
