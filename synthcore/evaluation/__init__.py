"""Splitting, comparing arms, metrics, the verdict and the report."""
