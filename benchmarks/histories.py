"""Real histories, beside the peers: python -m benchmarks.histories [GROUP...] DATA

Needs R with rrcov. Run nothing else during `speed` and `years`.
"""

import io
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd

import robpca
from benchmarks.common import ROBPCA, main, process, seconds, show
from benchmarks.peers import BY_HAND, SCRATCH, beside, hubert_seconds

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


def fills(data):
    """Mean absolute error over that of the best peer, with 3% of the cells hidden in gaps of each length."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    ratios, covered = {}, {}
    for (name, table), length, seed in product(histories(data), (1, 12, 100), SEEDS):
        rng, hidden, run = (
            np.random.default_rng(seed),
            np.zeros(table.shape, bool),
            min(length, len(table) // 20),
        )
        for _ in range(max(int(0.03 * table.size / run), table.shape[1])):
            hidden[
                (first := rng.integers(1, len(table) - run - 1)) : first + run, rng.integers(table.shape[1])
            ] = True
        hidden &= table.notna().to_numpy()
        result = robpca.clean(table.mask(hidden), only_gaps=True, include="outages")
        truth, ours = (
            (own - table.mean()) / table.std() for own in (table, result.to_frame().set_axis(table.index))
        )
        Z, iterative = truth.mask(hidden), IterativeImputer(max_iter=5, tol=0.1, random_state=0)
        peers = (
            Z.interpolate(limit_direction="both"),
            robpca.KNNImputer(scale=False).fit_transform(Z),
            iterative.fit_transform(Z),
        )
        own, *others = (
            np.nan_to_num(np.abs(np.asarray(f) - truth.to_numpy())[hidden], nan=1).mean()
            for f in (ours, *peers)
        )
        log = result.log()
        miss = np.abs(log.new - table.to_numpy()[log.row - 1, table.columns.get_indexer(log.column)])
        ratios[name, length, seed], covered[name, length, seed] = (
            own / min(others),
            (miss <= log.uncertainty)[miss.notna()].mean(),
        )
    logs = np.log(pd.Series(ratios)).groupby(level=[0, 1]).mean().unstack()
    logs.loc["geometric mean"] = logs.mean()
    show(np.exp(logs).round(2).rename(columns=str).T.to_dict(), "Gaps of")
    show(
        pd.Series(covered)
        .groupby(level=[0, 1])
        .mean()
        .unstack()
        .agg(["mean", "min"])
        .round(3)
        .rename(columns=str)
        .T.to_dict(),
        "Covered",
    )


SPOILERS = {
    "units": lambda x, spread, rng: x * rng.choice([0.1, 10, 1000]),
    "frozen": lambda x, spread, rng: x.median(),
    "zeroed": lambda x, spread, rng: x * (np.arange(len(x)) < len(x) / 2),
    "shuffled": lambda x, spread, rng: rng.permutation(x),
    "2 deviations off": lambda x, spread, rng: x + 2 * spread,
}


def gate(data):
    """The first half is the baseline, and the second twelve batches. Faults go into columns that move."""
    rows, trials, rng, rules = {}, [], np.random.default_rng(0), robpca.Rules(ignore=["time_gap"])
    for name, table in ((name, table.dropna()) for name, table in histories(data) if len(table) >= 4000):
        baseline, model = table[: len(table) // 2], SCRATCH / "gate.model"
        robpca.Monitor().fit(baseline).save(model)
        batches = [table.iloc[own] for own in np.array_split(np.arange(len(baseline), len(table)), 12)]
        results = [robpca.check(batch, rules, model=model) for batch in batches]
        rows[name] = {"failed": sum(not r for r in results), "novel": sum(r.novel for r in results)}
        for batch, (fault, spoil) in product(batches[::2], SPOILERS.items()):
            moves = (batch.nunique() > 20) & (batch.std() > 0.1 * baseline.std())
            if not moves.any():
                continue
            column = rng.choice(batch.columns[moves])
            spoilt = batch.assign(**{column: spoil(batch[column], baseline[column].std(), rng)})
            named = {
                own for found in robpca.check(spoilt, rules, model=model).faults for own in found.columns
            }
            trials.append((fault, 100 * (column in named)))
    show(rows | {"all": pd.DataFrame(rows).T.sum().to_dict()}, "Of 12 ordinary batches")
    show(
        pd.DataFrame(trials, columns=["fault", "% named"])
        .groupby("fault", sort=False)
        .mean()
        .round()
        .T.to_dict(),
        "Fault",
    )


def speed(data):
    rows = {}
    for name, table in histories(data):
        X, k = table.dropna().to_numpy(), min(3, table.shape[1] // 2)
        rows[name] = beside(seconds(lambda X=X, k=k: robpca.RobustPCA(k).fit(X)), hubert_seconds(X, k))
    show(rows, "RobustPCA against PcaHubert")


def write_years(table, path, rows=1_000_000):
    """The history over and over with fresh noise, spikes in 0.1% of the cells and gaps in 1%."""
    rng, long = np.random.default_rng(0), table.iloc[np.arange(rows) % len(table)]
    long = long + table.std().to_numpy() * (
        rng.normal(0, 0.01, long.shape) + rng.binomial(1, 0.001, long.shape) * 5
    )
    long.index = pd.date_range("2000", periods=rows, freq="10min", name="time")
    long.mask(rng.random(long.shape) < 0.01).to_csv(path, float_format="%.5g")


def years(data):
    rows, path, tables = {}, SCRATCH / "years.csv", dict(histories(data))
    script = BY_HAND.replace("argv[1]", "argv[1], index_col=0, parse_dates=True")
    for name in ("wind_farm", "weather", "gas_turbine"):
        with ProcessPoolExecutor(1) as pool:  # so that this process stays small
            pool.submit(write_years, tables[name], path).result()
        peer, peer_peak = process(sys.executable, "-c", script, path)
        for command, *more in (["diagnose"], ["clean", "-o", SCRATCH / "clean.csv"]):
            own, own_peak = process(ROBPCA, command, path, *more)
            peaks = {"robpca, MB": own_peak, "peer, MB": peer_peak}
            rows[f"{command}, {name} ({tables[name].shape[1]} columns)"] = beside(own, peer) | peaks
    show(rows, "A million rows")


if __name__ == "__main__":
    main(years, components, spikes, sensors, alarms, fills, gate, speed)
