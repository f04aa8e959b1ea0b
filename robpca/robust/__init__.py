"""The robust model: low rank + sparse cells + stray rows + noise. docs/method.md derives it."""
