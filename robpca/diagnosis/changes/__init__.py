"""What differs between two periods: each column by itself, each given the others, and the components."""
