"""From the bytes of each format to a grid of cells."""
