"""Arithmetic that every method shares, as plain functions on float64 arrays."""
