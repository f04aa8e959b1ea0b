"""Exports that are not a row for each time and a column for each tag, read as if they were."""
