"""The page of `check`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import islice
from pathlib import PurePath

from robpca.gate.outcome import GateResult
from robpca.plots.gate import against_baseline
from robpca.report.pages import render
from robpca.report.picture import Picture

MOST_PLOTTED = 20  # each plot adds to the page's size and time


def gate_page(results: Mapping[str, GateResult | str]) -> str:
    """A string in place of a result is the reason why that table could not be checked."""
    checked = {name: result for name, result in results.items() if not isinstance(result, str)}
    traced = ((name, fault) for name, result in checked.items() for fault in result.faults if fault.trace)
    pictures: dict[str, list[Picture]] = {name: [] for name in results}
    for name, fault in islice(traced, MOST_PLOTTED):
        assert fault.trace is not None
        pictures[name].append(
            Picture(fault.code, f"{fault.message}.", partial(against_baseline, fault.trace))
        )
    # Without their folders, since a page may be forwarded.
    titles = {name: PurePath(name).name or name for name in results}
    reasons = {name: why.removeprefix(f"{name}: ") for name, why in results.items() if isinstance(why, str)}
    passed = sum(map(bool, checked.values()))
    return render(
        "gate.html", titles=titles, checked=checked, reasons=reasons, pictures=pictures, passed=passed
    )
