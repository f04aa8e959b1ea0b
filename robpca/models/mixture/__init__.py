"""A mixture of local models, which follows a plant's modes and curved relations."""
