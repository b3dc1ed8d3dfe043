"""From a quota to checked rows: generate, score, filter and refill."""
