"""A repaired copy of a table: what to change, what to put there, and the file with nothing else touched."""
