"""Speed beside each peer, in one run: python -m benchmarks.peers [GROUP...]

Needs pyrpca, and R with rrcov. Run nothing else meanwhile.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import robpca
from benchmarks.common import ROBPCA, main, process, seconds, show, write_table
from benchmarks.scenarios import SCENARIOS, make

HUBERT = (
    "suppressMessages(library(rrcov)); a <- commandArgs(TRUE); X <- as.matrix(read.csv(a[1]));"
    "run <- function() system.time(PcaHubert(X, k=as.integer(a[2]), scale=TRUE))[['elapsed']];"
    "cat(min(replicate(3, run())))"
)
BY_HAND = """
import sys, pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
X = pd.read_csv(sys.argv[1]); Z = (X - X.mean()) / X.std()
Z = Z.mask(Z.abs() > 3).fillna(0).to_numpy()
PCA(5).fit(Z[IsolationForest(random_state=0).fit_predict(Z) == 1])
"""
scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(scratch.name)


def beside(own, peer):
    return {"robpca, s": own, "peer, s": peer, "times faster": peer / own}


def commands():
    rows = {}
    for n, p in [(1000, 20), (100_000, 50), (1_000_000, 50)]:
        path = write_table(SCRATCH / "table.csv", n, p)
        (own, own_peak), (peer, peer_peak) = (
            process(ROBPCA, "diagnose", path),
            process(sys.executable, "-c", BY_HAND, path),
        )
        rows[f"{n:,} x {p}"] = beside(own, peer) | {"robpca, MB": own_peak, "peer, MB": peer_peak}
    show(rows, "diagnose")


def parquet():
    rows, part = {}, write_table(SCRATCH / "part.parquet", 1_000_000, 50)
    for copies in (1, 10):
        (folder := SCRATCH / f"set{copies}").mkdir()
        for number in range(copies):  # each a little different, so that no row is a duplicate
            code = (
                "import sys, pandas as pd; (pd.read_parquet(sys.argv[1]) * (1 + "
                "int(sys.argv[3]) * 1e-9)).to_parquet(sys.argv[2])"
            )
            subprocess.run(
                [sys.executable, "-c", code, part, folder / f"{number}.parquet", str(number)], check=True
            )
        rows[f"{copies * 1_000_000:,} x 50"] = dict(
            zip(["s", "MB"], process(ROBPCA, "diagnose", folder, repeats=1), strict=True)
        )
    show(rows, "diagnose, Parquet set")


def live():
    path, model = write_table(SCRATCH / "stream.csv", 100_000, 20, dirty=False), SCRATCH / "model"
    subprocess.run([ROBPCA, "fit", path, "-o", model], check=True, stdout=subprocess.DEVNULL)
    header, *lines = path.read_bytes().splitlines(keepends=True)
    with subprocess.Popen(
        [ROBPCA, "monitor", "-", "--model", model], stdin=-1, stdout=-1, bufsize=0
    ) as child:
        answers, delays = open(child.stdout.fileno(), "rb", closefd=False), []  # noqa: SIM115
        child.stdin.write(header)
        for line in lines[:500]:
            start = time.perf_counter()
            child.stdin.write(line)
            answers.readline()
            delays.append(time.perf_counter() - start)
    text = header + b"".join(lines)
    whole = seconds(
        lambda: subprocess.run(
            [ROBPCA, "monitor", "-", "--model", model], input=text, stdout=subprocess.DEVNULL, check=True
        ),
        2,
    )
    show(
        {
            "20 columns": {
                "rows a second, start included": len(lines) / whole,
                "median delay of one row, ms": 1e3 * np.median(delays),
            }
        },
        "monitor -",
    )


def hubert_seconds(X, k):
    filled = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)  # the peer takes no gaps
    pd.DataFrame(filled).to_csv(path := SCRATCH / "filled.csv", index=False)
    return float(subprocess.check_output(["Rscript", "-e", HUBERT, path, str(k)]))


def fit():
    rows = {}
    for name, scenario in SCENARIOS.items():
        X, k = make(scenario, 0).X, scenario.k
        rows[name] = beside(seconds(lambda X=X, k=k: robpca.RobustPCA(k).fit(X)), hubert_seconds(X, k))
    show(rows, "RobustPCA against PcaHubert")


def pursuit():
    from pyrpca import rpca_pcp_ialm

    rng, rows = np.random.default_rng(0), {}
    for n, p, rank, share in [
        (500, 500, 25, 0.05),
        (1000, 1000, 50, 0.1),
        (5000, 300, 10, 0.1),
        (20000, 50, 3, 0.05),
    ]:
        L = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, p)) / np.sqrt(rank)
        M, found = L + (rng.random(L.shape) < share) * rng.uniform(-10, 10, L.shape), {}
        peer = seconds(
            lambda M=M, found=found: found.update(
                peer=rpca_pcp_ialm(M, max(M.shape) ** -0.5, verbose=False)[0]
            ),
            1,
        )
        own = seconds(lambda M=M, found=found: found.update(robpca=robpca.low_rank_plus_sparse(M).low_rank))
        errors = {
            f"{who}, error": f"{np.linalg.norm(found[who] - L) / np.linalg.norm(L):.0e}"
            for who in ("robpca", "peer")
        }
        rows[f"{n:,} x {p:,}"] = beside(own, peer) | errors
    show(rows, "Pursuit against pyrpca")


def neighbours():
    from sklearn.impute import KNNImputer

    rng, rows = np.random.default_rng(0), {}
    for n, p, share in [(300, 8, 0.05), (5000, 20, 0.05), (20000, 30, 0.05), (4000, 100, 0.3)]:
        X = rng.normal(size=(n, 4)) @ rng.normal(size=(4, p)) + 0.3 * rng.normal(size=(n, p))
        X[rng.random(X.shape) < share] = np.nan
        peer = seconds(lambda X=X: KNNImputer().fit_transform(X), 1)
        rows[f"{n:,} x {p}, {share:.0%} gaps"] = beside(
            seconds(lambda X=X: robpca.KNNImputer(scale=False).fit_transform(X)), peer
        )
    show(rows, "KNN against scikit-learn")


if __name__ == "__main__":
    main(commands, parquet, live, fit, pursuit, neighbours)
