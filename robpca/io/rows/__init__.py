"""Choosing, resampling and preprocessing the rows of a table that has been read."""
