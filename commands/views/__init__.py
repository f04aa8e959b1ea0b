"""Terminal views. They format results, and compute nothing."""
