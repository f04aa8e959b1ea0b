"""What normal is, the ways to components, and a fitted PCA with its file."""
