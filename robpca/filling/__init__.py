"""What to put into a cell that has no reading: from its neighbours in time and the other columns together."""
