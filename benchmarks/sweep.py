"""Time every command and estimator, clean and dirty: python -m benchmarks.sweep [ROWSxCOLUMNS...]

Each cell is "clean / dirty", in seconds, from one run. Run nothing else meanwhile.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import robpca
from benchmarks.common import ROBPCA, process, seconds, show, write_table

SHAPES = ["120x4", "1000x20", "200x2000", "100000x50", "1000000x50"]
COMMANDS = {
    "diagnose": "diagnose {table}",
    "diagnose --report": "diagnose {table} --report {out}/page.html",
    **{
        name: name + " {table}" for name in ("check", "compare", "rank", "stability", "interpret", "outliers")
    },
    "clean": "clean {table} -o {out}/clean.csv",
    "decompose": "decompose {table} --out {out}/parts",
    "fit": "fit {table} -o {out}/model",
    "transform": "transform {table} --model {out}/model -o {out}/scores.csv",
    "monitor": "monitor {table} --model {out}/model",
    "check --model": "check {table} --model {out}/model",
}
ESTIMATORS = {
    "StandardPCA": lambda X: robpca.StandardPCA().fit(X),
    "RobustPCA": lambda X: robpca.RobustPCA().fit(X),
    "PursuitPCA": lambda X: robpca.PursuitPCA().fit(X),
    "StreamingPCA": lambda X: robpca.StreamingPCA().fit(X),
    "KNNImputer": lambda X: robpca.KNNImputer().fit_transform(X),
    "Monitor": lambda X: robpca.Monitor().fit(X).alarms(X),
}


def timings(rows, columns, dirty):
    with tempfile.TemporaryDirectory() as out:
        table = write_table(Path(out, "table.csv"), rows, columns, dirty, seed=77)
        times = {"read_table": seconds(lambda: robpca.read_table(table), 1)}
        for name, line in COMMANDS.items():
            times[name] = process(
                ROBPCA, *(word.format(table=table, out=out) for word in line.split()), repeats=1
            )[0]
        X = robpca.read_table(table).values
        return times | {name: seconds(lambda work=work: work(X), 1) for name, work in ESTIMATORS.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    robpca.read_table, robpca.RobustPCA, robpca.Monitor  # noqa: B018  # imports are not part of an estimator's time
    table = {}
    for shape in sys.argv[1:] or SHAPES:
        clean, dirty = (timings(*map(int, shape.split("x")), dirty) for dirty in (False, True))
        for name in clean:
            table.setdefault(name, {})[shape] = " / ".join(
                f"{float(f'{t[name]:.2g}'):g}" for t in (clean, dirty)
            )
    show(table, "Seconds")
