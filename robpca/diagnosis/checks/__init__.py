"""The checks. Each yields findings from the results that it needs, and has its code in `codes.py`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from robpca.diagnosis.checks import cells, clock, columns, components, gaps, rows, sensors
from robpca.diagnosis.codes import FINDING_CODES
from robpca.diagnosis.findings import Finding, ranked
from robpca.diagnosis.modes import Mode
from robpca.diagnosis.rank import Rank
from robpca.diagnosis.reconstruction import Reconstruction
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.stability import Stability
from robpca.diagnosis.subject import Subject
from robpca.numerics.components import Components
from robpca.pipeline import Results


def run_checks(
    subject: Subject,
    settings: Settings,
    results: Results,
    *,
    standard: Components,
    chosen: Components,
    modes: tuple[Mode, ...],
    rank: Rank,
    reconstruction: Reconstruction,
    stability: Stability,
    spectra: bool,
) -> tuple[Finding, ...]:
    """`chosen` are the k components that are kept, and `standard` all those of standard PCA."""
    table, fitted, faults, shares = subject.table, subject.fitted, results.faults, settings.shares
    found: Iterable[Finding] = chain(
        rows.outlying_rows(fitted, results, shares),
        rows.modes(modes),
        rows.duplicate_rows(fitted, results, shares),
        clock.time_order(table, faults.direction),
        clock.time_gap(table, faults.direction),
        sensors.faulty_sensors(subject, faults, shares),
        sensors.out_of_range(subject, results.verdicts, shares),
        sensors.trend(subject, faults),
        cells.spikes(subject, results, shares),
        gaps.sentinel(table, shares),
        gaps.non_numeric(table, shares),
        gaps.censored(table),
        gaps.missing(subject, results, shares),
        columns.redundant_columns(table, rank, spectra),
        components.distorted_components(results, standard, len(chosen), settings.scale),
        components.pseudo_dominance(subject, chosen),
        components.unstable_loadings(stability, len(chosen)),
        components.poorly_explained(fitted, reconstruction),
    )
    if table.source_rows is not None:
        found = (replace(finding, rows=table.renumbered(finding.rows)) for finding in found)
    return ranked(sorted(found, key=lambda finding: FINDING_CODES.index(finding.code)))
