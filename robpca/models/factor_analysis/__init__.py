"""Factor analysis that stands up to bad cells and bad rows."""
