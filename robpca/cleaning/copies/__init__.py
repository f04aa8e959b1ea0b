"""A table's cells as they were saved, and a copy of them in each format."""
