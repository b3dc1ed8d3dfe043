"""Encoding, weighting, fitting, decision offsets, and saved models."""
