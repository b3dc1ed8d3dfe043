"""Imbalanced text classification, with an honest verdict on synthetic data."""
