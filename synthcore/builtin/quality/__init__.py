"""Scorers and filters for generated rows."""
