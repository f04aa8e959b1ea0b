"""Results for people: sentences, one HTML page, and a folder of plots and tables."""
