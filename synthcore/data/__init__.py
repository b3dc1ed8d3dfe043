"""From a table to a dataset: columns, labels, lineage and copies."""
