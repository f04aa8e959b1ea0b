"""`rank`."""

from __future__ import annotations

import numpy as np

from robpca import Analysis
from robpca.diagnosis.checks.columns import redundant_columns
from robpca.report.sentences import error_sentence, rank_sentence
from robpca.wording import amount, percent

from .screen import Screen

MOST_VALUES, MOST_COLUMNS = 12, 5  # to fit a line or two


def show(analysis: Analysis) -> None:
    screen, rank, rebuilt, table = Screen(), analysis.rank, analysis.reconstruction, analysis.fitted
    screen.title(analysis.summary)
    screen.heading("Rank", rank_sentence(rank, len(table.columns)))
    values = [f"{value:.3g}" for value in rank.singular_values]
    values = values if len(values) <= MOST_VALUES else [*values[: MOST_VALUES - 4], "...", *values[-3:]]
    screen.say(f"Singular values of {rank.basis}, scaled: {', '.join(values)}", indent=2)
    findings = list(redundant_columns(analysis.table, rank, analysis.spectra))
    screen.heading("Redundant columns", "" if findings else "none")
    for finding in findings[:20]:
        screen.findings([finding])
    if len(findings) > 20:
        screen.say(f"and {len(findings) - 20:,} more; --json lists all.", indent=2)

    screen.heading("Components", f"{analysis.k} ({analysis.choice[1]})")
    rows = [
        (str(at.k), percent(at.fitted), percent(at.held_out), amount(at.error), "<" * (at.k == analysis.k))
        for at in rebuilt.curve[max(analysis.k - 8, 0) : analysis.k + 3]
    ]
    screen.table(["k", "variance left", "on held-out cells", "RMS error", ""], rows)
    screen.say(error_sentence(rebuilt), indent=2)
    screen.heading("Least explained columns")
    worst = np.argsort(-rebuilt.column_unexplained, kind="stable")[:MOST_COLUMNS]
    rows_of_columns = [
        (
            table.columns[j],
            amount(rebuilt.column_errors[j], table.units[j]),
            percent(min(rebuilt.column_unexplained[j], 1)),
        )
        for j in worst
    ]
    screen.table(["", "RMS error", "missed on held-out cells"], rows_of_columns, "w")
    screen.footer(analysis.summary)
