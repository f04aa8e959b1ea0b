"""Arithmetic on float arrays that knows nothing of tables or plants."""
