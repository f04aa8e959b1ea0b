"""Real histories, beside the peers: python -m benchmarks.histories [GROUP...] DATA

Needs R with rrcov. Run nothing else during `speed`.
"""

import io
import subprocess

import numpy as np
import pandas as pd

import robpca
from benchmarks.common import main, seconds, show
from benchmarks.peers import SCRATCH, beside, hubert_seconds

SEEDS = range(3)
HUBERT_KEEPS = (
    "suppressMessages(library(rrcov)); a <- commandArgs(TRUE); set.seed(1);"
    "write(1 * PcaHubert(as.matrix(read.csv(a[1])), k=as.integer(a[2]), scale=TRUE)@flag, '', 1)"
)


def histories(data):
    """Each history without the rows of its known sensor faults."""
    for path in sorted((data / "field").glob("*.parquet")):
        table = pd.read_parquet(path)
        table = table.query("sound").drop(columns="sound")
        yield path.stem, table if table.index.name else table.reset_index(drop=True)


def summed_up(rows):
    return rows | {"mean": pd.DataFrame(rows).T.mean().to_dict()}


def loss(axes, table):
    """Percent of the variance of the table's own components that these axes miss."""
    Z = ((table - table.mean()) / table.std()).fillna(0).to_numpy()
    own = np.linalg.svd(Z, compute_uv=False)[: len(axes)]
    return 100 - 100 * np.square(Z @ np.linalg.qr(axes.T)[0]).sum() / np.square(own).sum()


def hubert_axes(table, k):
    """Standard PCA of the rows that PcaHubert keeps, which puts its axes on the scale of the others."""
    table.to_csv(path := SCRATCH / "history.csv", index=False)
    kept = np.loadtxt(io.BytesIO(subprocess.check_output(["Rscript", "-e", HUBERT_KEEPS, path, str(k)]))) > 0
    return np.linalg.eigh(table[kept].corr().fillna(0))[1].T[-k:]


def components(data):
    rows, rng = {}, np.random.default_rng(0)
    for name, table in histories(data):
        table = table.dropna()
        k, down = min(3, table.shape[1] // 2), np.arange(len(table)) * 25 // len(table) % 12 == 7
        spoilt, idle = table.copy(), table.min() - 4 * table.std()
        spoilt[down] = idle.to_numpy() + 0.05 * table.std().to_numpy() * rng.normal(size=table[down].shape)
        spoilt += (rng.random(table.shape) < 0.003) * rng.normal(0, 20, table.shape) * table.std().to_numpy()
        rows[name] = {
            "robpca": loss(robpca.RobustPCA(k).fit(table).components_, table),
            "PcaHubert": loss(hubert_axes(table, k), table),
            "spoilt: robpca": loss(robpca.RobustPCA(k).fit(spoilt).components_, table[~down]),
            "spoilt: PcaHubert": loss(hubert_axes(spoilt, k), table[~down]),
            "spoilt: standard": loss(robpca.StandardPCA(k).fit(spoilt).components_, table[~down]),
        }
    show(
        summed_up({name: {key: round(v, 2) for key, v in row.items()} for name, row in rows.items()}),
        "% lost",
    )


def with_spikes(table, rng):
    """Two cells in a thousand move by 1 to 6 deviations, in the columns that have many values."""
    planted = (rng.random(table.shape) < 0.002) & (table.notna() & (table.nunique() > 20)).to_numpy()
    size = rng.choice([-1, 1], table.shape) * 6 ** rng.random(table.shape)
    return table + planted * size * table.std().to_numpy(), planted


def hampel(table):
    """A window of 11 rows and 3 deviations, with a floor of one deviation of the column."""
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(table.interpolate(limit_direction="both"), [(5, 5), (0, 0)], "edge"), 11, axis=0
    )
    away = np.abs(windows - np.median(windows, axis=2, keepdims=True))
    limit = np.maximum(3 * 1.4826 * np.median(away, axis=2), table.std().to_numpy())
    return (away[:, :, 5] > limit) & table.notna().to_numpy()


def spikes(data):
    def flags(table):
        return np.asarray(robpca.RobustPCA().fit(table).cell_flags_)

    def f1(find, table):
        trials = (with_spikes(table, np.random.default_rng(seed)) for seed in SEEDS)
        found = [(find(spoilt), planted) for spoilt, planted in trials]
        return np.mean([2 * (said & true).sum() / (said.sum() + true.sum()) for said, true in found]).round(2)

    rows = {
        name: {
            "flagged in 10,000: robpca": round(1e4 * flags(table).mean(), 1),
            "Hampel": round(1e4 * hampel(table).mean(), 1),
            "F1: robpca": f1(flags, table),
            "F1: Hampel": f1(hampel, table),
            "F1, rows shuffled": f1(flags, table.dropna().sample(frac=1, random_state=0, ignore_index=True)),
        }
        for name, table in histories(data)
    }
    show(summed_up(rows), "Cells")


def with_fault(x, fault, rng):
    """The readings with a fault in a fifth of them, or dead for a twentieth; and its rows, from 1."""
    length = len(x) // (20 if fault == "stuck" else 5)
    rows = rng.integers(len(x) - length) + np.arange(length)
    own, spread = x.iloc[rows], x.std()
    error = {
        "offset": spread,
        "drift": spread * np.linspace(0, 2, length),
        "gain": 1.5 * (own - x.mean()),
        "noise": 0.7 * spread * rng.normal(size=length),
        "stuck": x.median() - own + 0.002 * spread * rng.integers(2, size=length),
    }[fault]
    x = x.copy()
    x.iloc[rows] = own + error
    return x, set(rows + 1)


def predictable(table):
    moving = table.loc[:, table.std() > 0]
    unexplained = 1 / np.diag(np.linalg.inv(moving.dropna().corr() + 1e-3 * np.eye(moving.shape[1])))
    return moving.columns[(unexplained < 0.1) & (moving.nunique() > 50)]


def sensors(data):
    faults, trials, rng = ("offset", "drift", "gain", "noise", "stuck"), [], np.random.default_rng(0)

    def blamed(table):
        rows = {}
        for finding in robpca.Analysis.of(table).findings:
            for column in finding.columns if finding.code in faults else ():
                rows.setdefault(column, set()).update(*(range(a, b + 1) for a, b in finding.rows))
        return rows

    for _, table in histories(data):
        known, before = predictable(table), set(blamed(table))
        for fault in faults * 5 * (len(known) >= 3):
            column = rng.choice(known)
            readings, true = with_fault(table[column], fault, rng)
            said = blamed(table.assign(**{column: readings}))
            own = said.get(column, set())
            named = len(own & true) > max(0.3 * len(true), 0.5 * len(own))
            trials.append((fault, 100 * named, len(set(said) - before - {column})))
    by_fault = pd.DataFrame(trials, columns=["fault", "% named", "other columns named"]).groupby("fault")
    show(by_fault.mean().assign(trials=by_fault.size()).loc[list(faults)].T.to_dict(), "Fault")


def alarms(data):
    rows = {}
    for name, table in histories(data):
        if len(table) < 4000:
            continue
        table = table.dropna()
        odd, half = np.arange(len(table)) * 40 // len(table) % 2 == 1, len(table) // 2
        monitor, later = robpca.Monitor().fit(table[~odd]), table[odd]
        shifted = [
            later.assign(**{column: later[column] + table[column].std()}) for column in predictable(table)
        ]
        rows[name] = {
            "% false alarms": 100 * monitor.alarms(later).mean(),
            "% caught": 100 * pd.Series([monitor.alarms(own).mean() for own in shifted], dtype=float).mean(),
            "% alarms in the second half": 100
            * robpca.Monitor().fit(table[:half]).alarms(table[half:]).mean(),
        }
    show(summed_up(rows), "History")


def speed(data):
    rows = {}
    for name, table in histories(data):
        X, k = table.dropna().to_numpy(), min(3, table.shape[1] // 2)
        rows[name] = beside(seconds(lambda X=X, k=k: robpca.RobustPCA(k).fit(X)), hubert_seconds(X, k))
    show(rows, "RobustPCA against PcaHubert")


if __name__ == "__main__":
    main(components, spikes, sensors, alarms, speed)
