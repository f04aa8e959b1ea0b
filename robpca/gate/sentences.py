"""A break as the gate tells it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from robpca.diagnosis.places import place
from robpca.gate.batch import Batch
from robpca.gate.breaks import Break
from robpca.gate.outcome import Fault, Trace
from robpca.io.table import Table
from robpca.numerics.arrays import Ints
from robpca.wording import amount, count, listing

THROUGHOUT = 0.9  # share of the rows from which a fault needs no place
_HOLDS = {"frozen": "stays at", "flicker": "only flickers around", "line": "runs straight from"}
_CODES = dict.fromkeys((*_HOLDS, "still"), "frozen") | {
    "offset": "shifted",
    "astray": "shifted",
    "factor": "rescaled",
    "gain": "rescaled",
}


def faults_of(breaks: Sequence[Break], table: Table, batch: Batch, rows: Ints) -> Iterator[Fault]:
    """`batch` has these `rows` of the table. The plot of each shows what the sound columns expect."""
    if not breaks:
        return
    profile, numbers = batch.profile, table.numbers(rows) - 1
    faulty = sorted({j for found in breaks for j in found.columns})
    expected = dict(zip(faulty, batch.expected(faulty).T, strict=True))
    for found in breaks:
        j, names = found.columns[0], tuple(table.columns[j] for j in found.columns)
        by_step = profile.kinds.are("counter")[j] and found.form not in _HOLDS
        name = f"the step of {names[0]}" if by_step else names[0]
        own = expected[j] if profile.related[j] else None
        trace = Trace(name, numbers, batch.S[:, j].copy(), own, profile.ends[:, j])
        yield Fault(_CODES.get(found.form, found.form), names, _message(found, table, name), trace)


def _message(found: Break, table: Table, name: str) -> str:
    others = [table.columns[j] for j in found.columns[1:]]
    size, rows = found.size, found.last - found.first + 1
    if found.form in _HOLDS:
        first = np.array([found.first])
        start = f"row {table.numbers(first)[0]}" + f" ({table.row_names(first)[0]})" * bool(table.clock)
        return f"{name} {_HOLDS[found.form]} {size:.10g} for {count(rows, 'row')} from {start}"
    if found.form in ("offset", "astray"):
        error = amount(size, table.units[found.columns[0]], signed=found.form == "offset")
        error += " from" if found.form == "offset" else " to either side of"
        where = f" in {place(table, np.array([[found.first, found.last]]))}" * (
            rows < THROUGHOUT * table.rows
        )
        rivals = f", unless it is {listing(others).replace(' and ', ' or ')} that is off" * bool(others)
        return f"{name} is {error} what the baseline predicts{where}{rivals}"
    if found.form == "factor" and size == -1:
        return f"{name} has the opposite sign to what the baseline predicts"
    if found.form == "still" and size == 0:
        return f"{name} does not move, and in the baseline never stood still for so long"
    return {
        "still": f"{name} moves {amount(size)} times as much as at its stillest in the baseline",
        "noisy": f"{name} jumps {amount(size)} times as much from row to row as it ever did in the baseline",
        "shuffled": f"{name} jumps about as if its rows were shuffled, and in the baseline was smooth",
        "swapped": f"{listing([name, *others])} fit only when exchanged",
        "factor": f"{name} is about {amount(size)} times what the baseline predicts",
        "gain": f"{name} moves about {amount(size)} times as much as the baseline predicts",
    }[found.form]
