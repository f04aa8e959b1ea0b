"""Where the names, the units and the data are in the first rows."""
