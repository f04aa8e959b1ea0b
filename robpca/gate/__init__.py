"""The data-quality gate: rules, a baseline, and a verdict that scripts can trust."""
