"""`changes` on real plants: python -m benchmarks.changes [GROUP...] DATA"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import robpca
from benchmarks.common import ROBPCA, main, process, show, write_table
from benchmarks.histories import histories

# Rows in a week. Where a history is short or has no clock, a day or an eighth of it.
PERIODS = {
    "air_handler": 1440,
    "city_air": 168,
    "debutanizer": 300,
    "dryer": 1150,
    "gas_turbine": 168,
    "office": 1440,
    "pump": 1175,
    "river": 672,
    "solar_week": 96,
    "transformer": 168,
    "weather": 1008,
    "wind_farm": 1008,
}
FAULTS = {
    "offset": lambda x, spread, rng: x + rng.choice([-1, 1]) * spread,
    "gain": lambda x, spread, rng: x + 1.5 * (x - np.nanmean(x)),
    "noise": lambda x, spread, rng: x + 0.7 * spread * rng.normal(size=len(x)),
    "frozen": lambda x, spread, rng: np.nanmean(x),
    "reversed": lambda x, spread, rng: x[::-1].copy(),  # the same readings, at the wrong times
}
SEEDS = range(3)


def neighbours(name, table, most):
    rows = PERIODS[name]
    for i in np.unique(np.linspace(0, len(table) // rows - 2, most).astype(int)):
        yield table.iloc[i * rows : (i + 1) * rows], table.iloc[(i + 1) * rows : (i + 2) * rows]


def tennessee(data):
    rows = {}
    for path in [data / "tep/normal.csv", *sorted((data / "tep").glob("fault*.csv"))]:
        found = robpca.changes(data / "tep/train.csv", path).changes
        rows[path.stem] = {
            "listed": len(found),
            "first three": ", ".join(f"{c.column} {c.kind}{'!' * bool(c.unexpected)}" for c in found[:3]),
            "onset of the first": found[0].onset.row if found else np.nan,
        }
    show(rows)


def ordinary(data):
    rows = {}
    for name, table in histories(data):
        counts = [len(robpca.changes(*pair).changes) for pair in neighbours(name, table, 16)]
        rows[name] = {"columns": table.shape[1], "pairs": len(counts), "median": np.median(counts)}
        rows[name] |= {"mean": np.mean(counts), "most": max(counts)}
    show(rows)


def planted(data):
    """From a row in the first half of the later period, in a column that varies and was not listed."""
    trials = []
    for seed in SEEDS:
        for name, table in histories(data):
            rng, pairs = np.random.default_rng(seed), list(neighbours(name, table, 16))
            for before, after in (pairs[i] for i in rng.choice(len(pairs), 2, replace=False)):
                listed = {change.column for change in robpca.changes(before, after).changes}
                varied = (before.nunique() > 20) & (after[len(after) // 2 :].nunique() > 20)
                free = [c for c in table if varied[c] and c not in listed]
                for fault, spoil in FAULTS.items() if free else ():
                    column, start = rng.choice(free), rng.integers(len(after) // 2)
                    x = after[column].to_numpy(float, copy=True)
                    x[start:] = spoil(x[start:], table[column].std(), rng)
                    found = {c.column: c for c in robpca.changes(before, after.assign(**{column: x})).changes}
                    hit, predicted = found.get(column), unexplained(before, column) < 0.35
                    onset = abs(hit.onset.row - 1 - start) <= len(x) / 20 if hit else np.nan
                    others = len(set(found) - listed - {column})
                    trials.append((seed, fault, predicted, bool(hit), onset, others))
    trials = pd.DataFrame(trials, columns=["seed", "fault", "predicted", "listed", "onset", "others"])
    trials = trials.astype({"onset": float})
    for by in (["predicted", "fault"], ["predicted", "seed"]):
        groups = trials.groupby(by)
        show(
            groups[["listed", "onset", "others"]]
            .mean()
            .assign(trials=groups.size())
            .rename(str)
            .to_dict("index")
        )


def unexplained(table, column):
    """What a regression on the other columns leaves of a column's deviation."""
    Z = ((table - table.mean()) / table.std()).fillna(0)
    others = Z.drop(columns=column).to_numpy()
    return (Z[column] - others @ np.linalg.lstsq(others, Z[column])[0]).std()


def simulated():
    """The share of columns listed with nothing changed, in 40 pairs of 600 rows and 10 columns."""
    rows = {}
    for memory in (0, 0.9, 0.99, 1):
        noise = np.random.default_rng(0).normal(size=(40, 2200, 10))
        tables = lfilter([1], [1, -memory], noise, axis=1)[:, 1000:]
        rows[str(memory)] = {"listed": np.mean([len(robpca.changes(X, at=601).changes) / 10 for X in tables])}
    show(rows, "autocorrelation")


def speed():
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for n, p in ((1000, 20), (200, 5000), (1_000_000, 50)):
            path = write_table(Path(folder) / "table.parquet", n, p)
            seconds, peak = process(ROBPCA, "changes", path, "--at", n // 2, "--json")
            rows[f"{n:,} x {p:,}"] = {"seconds": seconds, "MB": peak}
    show(rows)


if __name__ == "__main__":
    main(tennessee, ordinary, planted, simulated, speed)
