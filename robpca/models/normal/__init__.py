"""The model of normal: its fit, its two witnesses, and its verdicts on a chunk."""
