"""From the text of a cell to a number, a time, a unit or a gap."""
