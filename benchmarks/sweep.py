"""Time everything as a table grows tenfold: python -m benchmarks.sweep [ROWSxCOLUMNS] [NAME...]

Each cell is "ordered / unordered", in seconds, from one run. Commands run in this process, so they include
reading the CSV but not the start. Run nothing else meanwhile.
"""

import sys
import tempfile
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from click.testing import CliRunner
from pyarrow import csv
from robpca_commands.app import app
from scipy.signal import lfilter

import robpca
from benchmarks.common import seconds, show

COMMANDS = {
    "diagnose": "diagnose {table}",
    "diagnose --report": "diagnose {table} --report {out}/page.html",
    "diagnose, long form": "diagnose {out}/long.csv",
    **{n: n + " {table}" for n in ("check", "compare", "rank", "stability", "interpret", "outliers", "tags")},
    "clean": "clean {table} -o {out}/clean.csv",
    "decompose": "decompose {table} --out {out}/parts",
    "changes": "changes {out}/earlier.csv {table}",
    "fit": "fit {out}/earlier.csv -o {out}/model",
    "transform": "transform {table} --model {out}/model -o {out}/scores.csv",
    "monitor": "monitor {table} --model {out}/model",
    "check --model": "check {table} --model {out}/model",
    "check --split": "check {table} --model {out}/model --split 1000rows",
}
ESTIMATORS = {
    "StandardPCA": lambda X: robpca.StandardPCA().fit(X),
    "RobustPCA": lambda X: robpca.RobustPCA().fit(X),
    "RobustPCA.repair": lambda X: robpca.RobustPCA().fit(X).repair(X),
    "PursuitPCA": lambda X: robpca.PursuitPCA().fit(X),
    "StreamingPCA": lambda X: robpca.StreamingPCA().fit(X),
    "KNNImputer": lambda X: robpca.KNNImputer().fit_transform(X),
    "Monitor": lambda X: robpca.Monitor().fit(X).run(X),
}


@dataclass(frozen=True)
class Plant:
    rows: int
    columns: int
    gaps: float = 0.01  # share of the cells
    faults: float = 0.05  # share of the columns that stick or are offset; a twentieth of it are spikes

    def history(self, seed):
        """Slow causes, a second mode in a third of each day, and a stamp for each minute."""
        design, rng, (n, p) = (
            np.random.default_rng(77),
            np.random.default_rng(seed),
            (self.rows, self.columns),
        )
        causes = lfilter([0.3], [1, -0.95], rng.normal(size=(n, min(5, p // 3))), axis=0)
        causes[:, 0] += 6 * (np.arange(n) % 1440 < 480)
        mixing = design.normal(size=(causes.shape[1], p))
        X = causes @ (mixing / np.linalg.norm(mixing, axis=0)) + 0.2 * rng.normal(size=(n, p))
        for j in rng.permutation(p)[: round(self.faults * p)]:
            part = X[rng.integers(n - n // 10) :, j][: n // 10]
            part[:] = part[0] if j % 2 else part + 3
        X += (rng.random(X.shape) < self.faults / 20) * rng.choice([-8, 8], X.shape)
        X[rng.random(X.shape) < self.gaps] = np.nan
        stamps = pd.date_range("2026", periods=n, freq="min", name="time", unit="s")
        return pd.DataFrame((50 + X).round(3), stamps).add_prefix("t")


def write(frame, path):
    table = pa.Table.from_pandas(frame.reset_index(drop=not frame.index.name), preserve_index=False)
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


def run(line, **places):
    result = CliRunner().invoke(app, [word.format(**places) for word in line.split()], catch_exceptions=False)
    if result.exit_code > 1:
        raise RuntimeError(f"{line}: {result.output}")


def timings(plant, ordered, names):
    earlier, frame = plant.history(1), plant.history(2)
    if not ordered:
        earlier, frame = (own.sample(frac=1, random_state=0, ignore_index=True) for own in (earlier, frame))
    with tempfile.TemporaryDirectory() as out:
        write(earlier, Path(out, "earlier.csv"))
        write(frame, table := Path(out, "table.csv"))
        jobs = {"read_table": partial(robpca.read_table, table)}
        jobs |= {name: partial(run, line, table=table, out=out) for name, line in COMMANDS.items()}
        jobs |= {name: partial(work, frame) for name, work in ESTIMATORS.items()}
        if ordered:
            write(frame.melt(var_name="tag", ignore_index=False).dropna(), Path(out, "long.csv"))
        else:
            del jobs["diagnose, long form"]  # its rows are made by their times
        return {name: seconds(job, 1) for name, job in jobs.items() if not names or name in {*names, "fit"}}


def sweep(shape="10000x20", *names):
    first = Plant(*map(int, shape.split("x")))
    tenfold = {f"10 x {own}": replace(first, **{own: 10 * size}) for own, size in vars(first).items()}
    timings(Plant(500, 9), True, names)  # imports are no part of the times
    plants = {shape.replace("x", " x "): first, **tenfold}
    times = {title: [timings(own, order, names) for order in (True, False)] for title, own in plants.items()}
    usual, table = next(iter(times.values())), {}
    for name in usual[0]:
        orders = [i for i in (0, 1) if name in usual[i]]
        table[name] = {
            title: " / ".join(f"{float(f'{own[i][name]:.2g}'):g}" for i in orders)
            for title, own in times.items()
        }
        growth = max(own[i][name] / usual[i][name] for own in times.values() for i in orders)
        table[name]["Most growth"] = f"{growth:.1f}"
    show(table, "Seconds")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sweep(*sys.argv[1:])
