"""What the benchmarks share: timing, and tables as Markdown."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

ROBPCA = str(Path(sys.executable).with_name("robpca"))


def seconds(work, repeats=3):
    """The least wall time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, repeats=2):
    """Wall seconds and peak MB of a command. A child's peak starts at its parent's, so stay small."""
    peaks = []

    def run():
        child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            raise RuntimeError(f"{command} failed")
        peaks.append(used.ru_maxrss / 1024)

    return seconds(run, repeats), max(peaks)


def write_table(path, rows, columns, dirty=True, seed=0):
    """A simulated table as CSV or Parquet, made by another process so that this one stays small."""
    code = (
        "import sys, pandas as pd; from benchmarks.scenarios import Scenario, make\n"
        f"s = Scenario({rows}, {columns}, {min(5, columns // 3)}, cells={0.01 * dirty}, spike=3.0, "
        f"rows={0.05 * dirty}, missing={0.01 * dirty})\n"
        f"f, path = pd.DataFrame(make(s, {seed}).X).add_prefix('t'), sys.argv[1]\n"
        "f.to_csv(path, index=False, float_format='%.6g') if path.endswith('csv') else f.to_parquet(path)"
    )
    subprocess.run([sys.executable, "-c", code, str(path)], check=True)
    return path


def show(rows, title=""):
    """Print {row name: {column name: value}} as a Markdown table."""
    frame = pd.DataFrame(rows).T
    lines = [[title, *frame.columns], ["---"] * (frame.shape[1] + 1)]
    for name, row in frame.iterrows():
        lines.append(
            [
                name,
                *(v if isinstance(v, str) else "" if pd.isna(v) else f"{float(f'{v:.3g}'):g}" for v in row),
            ]
        )
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)


def main(*groups):
    """Run the groups named on the command line, or all. Any other argument is the folder of public data."""
    known = {group.__name__: group for group in groups}
    data = next((Path(word) for word in sys.argv[1:] if word not in known), None)
    for name in [word for word in sys.argv[1:] if word in known] or known:
        if "data" not in known[name].__code__.co_varnames[: known[name].__code__.co_argcount]:
            known[name]()
        elif data is None:
            print(f"{name} needs the folder of public data as an argument\n")
        else:
            known[name](data)
