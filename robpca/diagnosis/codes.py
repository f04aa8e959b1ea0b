"""The codes of findings: their order, their names for people, and the families that they fall into."""

from typing import NamedTuple


class Wording(NamedTuple):
    title: str  # of the finding
    state: str  # of a column that it names


# Among findings of one severity, this is the order in which they are shown: causes before effects.
WORDING = {
    "outlying_rows": Wording("rows that do not belong", "outlying rows"),
    "stuck": Wording("a frozen sensor", "dead"),
    "drift": Wording("a drifting sensor", "drifting"),
    "offset": Wording("a sensor that is off", "offset"),
    "gain": Wording("a mis-scaled sensor", "mis-scaled"),
    "noise": Wording("a noisy sensor", "noisy"),
    "out_of_range": Wording("readings outside their limits", "out of range"),
    "empty_column": Wording("an empty column", "no readings"),
    "spikes": Wording("bad readings", "spikes"),
    "sentinel": Wording("codes in place of readings", "fault codes"),
    "non_numeric": Wording("words in place of readings", "words"),
    "censored": Wording("readings past a limit of measurement", "past a limit"),
    "missing": Wording("missing readings", "gaps"),
    "duplicate_rows": Wording("repeated rows", "duplicate rows"),
    "time_order": Wording("time stamps out of order", "time order"),
    "time_gap": Wording("a hole in the record", "time gap"),
    "distorted_components": Wording("outliers that mislead standard PCA", "distorted components"),
    "dependent_columns": Wording("a column computed from others", "redundant"),
    "constant_column": Wording("a column that never changes", "constant"),
    "modes": Wording("several operating modes", "modes"),
    "trend": Wording("a slow trend", "trend"),
    "pseudo_dominance": Wording("a component made of one column", "makes a component"),
    "correlated_columns": Wording("columns that are nearly one signal", "correlated"),
    "unstable_loadings": Wording("unstable loadings", "unstable loadings"),
    "poorly_explained": Wording("poorly explained columns", "poorly explained"),
}
FINDING_CODES = tuple(WORDING)

FAULTS = ("stuck", "drift", "offset", "gain", "noise", "out_of_range", "empty_column")  # of an instrument
GAPS = ("sentinel", "non_numeric", "missing")  # cells with no reading
LOSSES = ("spikes", *GAPS)  # single readings that are lost, and so are counted in cells
OF_CELLS = ("spikes", "out_of_range")  # readings that the scan flags
OF_TIME = ("time_gap", "time_order")
# These name columns without saying that anything is wrong with their instruments.
OF_THE_TABLE = ("outlying_rows", "modes", "dependent_columns", "correlated_columns", "poorly_explained")
