"""`decompose`."""

from __future__ import annotations

from pathlib import Path

from robpca import Analysis
from robpca.diagnosis.decomposition import Split
from robpca.wording import count, percent

from .screen import Screen


def show(analysis: Analysis, split: Split, written: list[Path]) -> None:
    screen = Screen()
    screen.title(analysis.table.summary())
    screen.say(f"Low-rank part: rank {split.rank}, after centring.")
    screen.say(f"Sparse part: {count(split.sparse_cells, 'nonzero cell')} ({percent(split.sparse_share)}).")
    ending = "converged" if split.converged else "did not converge"
    screen.say(f"Pursuit {ending} in {count(split.steps, 'step')}.")
    screen.footer(analysis.table.summary(), *written)
