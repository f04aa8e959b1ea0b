"""scikit-learn estimators: they check input, call the arithmetic, and store what it gives."""
