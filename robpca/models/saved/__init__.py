"""A fitted model as users keep it: its parts, its file, and the tables that it takes."""
