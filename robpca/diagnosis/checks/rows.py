"""Checks of whole rows: those that do not belong, and those that repeat."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from robpca.diagnosis.findings import Finding, Shares
from robpca.diagnosis.modes import Mode
from robpca.diagnosis.places import numbered, place
from robpca.diagnosis.spectra import are_spectra
from robpca.io.table import Table, TextColumn
from robpca.models.normal.modes import VISIT_BRIDGE
from robpca.numerics.arrays import Floats, Ints, quantiles, spread_sample, zero_gaps
from robpca.numerics.spans import lengths, spans_of, within
from robpca.pipeline import Results
from robpca.wording import amount, count, listing, percent

CHANCE_RATE = 3e-4  # of good rows that the model rejects
SEQUENCE = 5  # rows that come again in their order, which chance does not do
EVENT_ROWS = 5  # fewer may agree by chance
LEAST_BRIDGE = 2  # ordinary rows that do not end an event; a third of its own, up to those of a visit
DESCRIBED_ROWS = 500  # enough for their medians
APART = 2.5  # deviations from which a column is named
PLAINLY_OUT = 6.0  # column spreads, which chance never reaches
AS_FAR = 0.7  # as the furthest column, for another to be named with it
UNLIKELY, UNLIKELY_REPEATS = 1e-3, 0.01  # chances of so many outlying rows, and of so many repeated ones
OWN_STAMPS = 0.75  # distinct stamps for each row; with fewer, they are too coarse to tell rows apart
CHANCE_MARGIN = 3  # times the repeats that chance gives, which is a rough figure
NEARLY_ALL, COMMON_LABEL = 0.9, 0.8  # shares of the rows: a label that the whole table has tells nothing


def outlying_rows(table: Table, results: Results, shares: Shares) -> Iterator[Finding]:
    """Stretches of outlying rows are one finding, and scattered ones another."""
    verdicts = results.verdicts
    rows = np.flatnonzero(verdicts.row_flags)
    spans = spans_of(rows, bridge=int(np.clip(len(rows) // 3, LEAST_BRIDGE, VISIT_BRIDGE)))
    sizes = np.searchsorted(rows, spans[:, 1], "right") - np.searchsorted(rows, spans[:, 0])
    events = within(rows, spans[sizes >= EVENT_ROWS]) & bool(results.faults.direction)
    for group in (rows[events], rows[~events]) if events.sum() > len(rows) / 2 else (rows,):
        if len(group):
            yield _outlying(
                table, results, shares, group, verdicts.has_majority or len(group) < len(rows) / 2
            )


def _outlying(table: Table, results: Results, shares: Shares, rows: Ints, majority: bool) -> Finding:
    usual, spread = results.robust.components.mean, results.model.scale.spread
    some, spans, share = (
        rows[spread_sample(len(rows), DESCRIBED_ROWS, 0)],
        spans_of(rows),
        len(rows) / table.rows,
    )
    Z = np.clip((table.take(some) - usual) / spread, -1e100, 1e100)
    shift = zero_gaps(quantiles(Z, 0.5))
    scatter = zero_gaps(quantiles(np.abs(Z - shift), 0.75))
    apart = [j for j in np.argsort(-np.abs(shift)) if abs(shift[j]) > max(APART, 2 * scatter[j])]
    agree = len(rows) >= EVENT_ROWS and len(apart) >= 2
    if not apart:
        size = zero_gaps(quantiles(np.abs(Z), 0.75))
        apart = [j for j in np.argsort(-size)[:3] if size[j] >= AS_FAR * size.max()]
    names = tuple(table.columns[j] for j in apart)

    verb = "does" if len(rows) == 1 else "do"
    sentences = [f"{count(len(rows), 'row')} ({percent(share)}) {verb} not belong: {place(table, spans)}."]
    advice = "Left out of the robust components. Check what happened there."
    if agree:
        sentences.append(f"They agree with each other: {_levels(table, apart, usual, shift * spread)}.")
        timed = table.clock or (results.faults.direction and not are_spectra(results.robust.cleaned))
        cause = "This may be a shutdown or an upset" if timed else "They may be samples of another kind"
        advice = f"{cause}. The robust components leave those rows out."
    elif len(rows) == 1:
        sentences.append(f"{_levels(table, apart, usual, shift * spread)}.")
    else:
        sentences.append(f"They are furthest out in {listing(names)}.")
    sentences += _common_label(table.label, results.sample.rows, some)
    if not majority:
        sentences.append("There is no clear majority, so which rows count as outlying is close to arbitrary.")

    too_many = special.gammainc(len(rows), CHANCE_RATE * table.rows) < UNLIKELY
    beyond_chance = too_many or np.nanmax(np.abs(Z)) > PLAINLY_OUT
    severity = shares.severity(share, least="warning") if beyond_chance else "info"
    return Finding("outlying_rows", severity, names, numbered(spans), len(rows), " ".join(sentences), advice)


def _levels(table: Table, columns: list[int], usual: Floats, shift: Floats) -> str:
    texts = []
    for j in columns[:3]:
        level = amount(usual[j] + shift[j], table.units[j], step=shift[j])
        texts.append(f"{table.columns[j]} {level} (usually {amount(usual[j], step=shift[j])})")
    return listing([*texts, count(len(columns) - 3, "more column")] if len(columns) > 3 else texts)


def _common_label(column: TextColumn | None, sample_rows: Ints, rows: Ints) -> Iterator[str]:
    """A label that nearly all of these rows have, and that the table as a whole does not."""
    if column and len(rows) >= EVENT_ROWS:
        label, times = Counter(column.take(rows)).most_common(1)[0]
        overall = column.take(sample_rows).count(label) / len(sample_rows)
        if times > NEARLY_ALL * len(rows) and overall < COMMON_LABEL:
            yield f"{'All' if times == len(rows) else 'Nearly all'} have {column.name} = {label}."


def modes(found: Sequence[Mode]) -> Iterator[Finding]:
    if len(found) > 1:
        names = tuple(dict.fromkeys(name for mode in found for name in mode.columns))
        message = f"The rows fall into {len(found)} modes. {' '.join(map(str, found))}"
        advice = "All stay in the components. `robpca diagnose --by mode` gives components for each."
        yield Finding("modes", "info", names, (), len(found), message, advice)


def duplicate_rows(table: Table, results: Results, shares: Shares) -> Iterator[Finding]:
    """Equal readings at different times are no duplicates: a plant at rest gives those."""
    hashes = results.census.hashes
    if not len(_repeated(hashes)):
        return
    judged = results.verdicts.kept  # a shutdown or a frozen logger has its own finding
    if table.clock:
        hashes = hashes ^ table.clock.seconds.view(np.uint64)
    elif results.model.in_order:
        # Without stamps, an export that overlaps another shows as a sequence of rows that comes again.
        judged[1:] &= hashes[1:] != hashes[:-1]
    rows = np.flatnonzero(judged)
    repeats = _repeats(hashes[rows])
    stamped = table.clock and len(np.unique(table.clock.seconds)) > OWN_STAMPS * table.rows
    if (
        len(repeats)
        and not stamped
        and special.gammainc(len(repeats), CHANCE_MARGIN * _chance_repeats(results, hashes))
        > UNLIKELY_REPEATS
    ):
        return
    if results.model.in_order and not table.clock:
        runs = spans_of(repeats)
        repeats = repeats[within(repeats, runs[lengths(runs) >= SEQUENCE])]
    if len(repeats):
        spans, share = spans_of(rows[repeats]), len(repeats) / table.rows
        message = (
            f"{count(len(repeats), 'row')} ({percent(share)}) repeat{'s' * (len(repeats) == 1)} "
            f"an earlier row exactly: {place(table, spans)}."
        )
        advice = "Repeats weigh twice in any statistic. Check for overlapping exports."
        yield Finding(
            "duplicate_rows",
            shares.severity(share),
            (),
            numbered(spans),
            len(repeats),
            message,
            advice,
        )


def _repeated(hashes: np.ndarray) -> np.ndarray:
    ordered = np.sort(hashes)
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


def _repeats(hashes: np.ndarray) -> Ints:
    """Positions of the hashes that came before."""
    suspects = np.flatnonzero(np.isin(hashes, _repeated(hashes)))
    return np.delete(suspects, np.unique(hashes[suspects], return_index=True)[1])


def _chance_repeats(results: Results, hashes: np.ndarray) -> float:
    """How many pairs of rows would be equal by chance, given how coarse and how related the columns are."""
    X = results.sample.values
    X = X[np.unique(hashes[results.sample.rows], return_index=True)[1]]
    ordered = np.sort(np.where(np.isnan(X), np.inf, X), axis=0)
    position = np.arange(len(X))[:, None]
    new = np.vstack([np.ones((1, X.shape[1]), bool), ordered[1:] != ordered[:-1]])
    pairs = (position - np.maximum.accumulate(position * new)).sum(axis=0)
    equal = pairs / max(len(X) * (len(X) - 1) / 2, 1) / np.sqrt(np.maximum(results.model.unexplained, 1e-3))
    return float(np.prod(np.minimum(equal, 1)) * len(hashes) ** 2 / 2)
