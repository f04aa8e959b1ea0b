"""`rank`."""

from __future__ import annotations

from robpca import Analysis
from robpca.diagnosis.checks.columns import redundant_columns
from robpca.diagnosis.interpretation import largest_first
from robpca.report.sentences import error_sentence, rank_sentence
from robpca.wording import amount, percent

from .screen import Screen

FIRST_VALUES, LAST_VALUES = 8, 3  # singular values, to fit a line or two
MOST_FINDINGS, MOST_COLUMNS, BEFORE_K, AFTER_K = 20, 5, 8, 3  # lines, to fit a screen or two


def show(analysis: Analysis) -> None:
    screen, rank, rebuilt, table = Screen(), analysis.rank, analysis.reconstruction, analysis.fitted
    screen.title(analysis.summary)
    screen.heading("Rank", rank_sentence(rank, len(table.columns)))
    values = [f"{value:.3g}" for value in rank.singular_values]
    if len(values) > FIRST_VALUES + 1 + LAST_VALUES:
        values[FIRST_VALUES:-LAST_VALUES] = ["..."]
    screen.say(f"Singular values of {rank.basis}, scaled: {', '.join(values)}", indent=2)

    findings = list(redundant_columns(analysis.table, rank, analysis.spectra))
    screen.heading("Redundant columns", "" if findings else "none")
    for finding in findings[:MOST_FINDINGS]:
        screen.finding(finding)
    if rest := findings[MOST_FINDINGS:]:
        screen.say(f"and {len(rest):,} more; --json lists all.", indent=2)

    k, reason = analysis.choice
    screen.heading("Components", f"{k} ({reason})")
    curve = [
        (str(at.k), percent(at.fitted), _missed(at.held_out), amount(at.error), "<" if at.k == k else "")
        for at in rebuilt.curve[max(k - BEFORE_K, 0) : k + AFTER_K]
    ]
    screen.table(["k", "variance left", "on held-out cells", "RMS error", ""], curve)
    screen.say(error_sentence(rebuilt), indent=2)

    screen.heading("Least explained columns")
    errors, unexplained = rebuilt.column_errors, rebuilt.column_unexplained
    worst = [
        (table.columns[j], amount(errors[j], table.units[j]), _missed(unexplained[j]))
        for j in largest_first(unexplained)[:MOST_COLUMNS]
    ]
    screen.table(["", "RMS error", "missed on held-out cells"], worst, "w")
    screen.footer(analysis.summary)


def _missed(share: float) -> str:
    """A prediction can be worse than the mean without bound, which is as good as none."""
    return percent(min(share, 1))
