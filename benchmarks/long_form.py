"""The time and memory that it takes to read a long export: `python benchmarks/long_form.py [READINGS]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

TAGS, BLOCK_ROWS = 50, 10_000
READ = """
import resource, sys, time, robpca
print(robpca.read_table(sys.argv[1]), f"{time.process_time():.0f} s of CPU time")
print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB at the peak")
"""


def block(first, rng):
    size = TAGS * BLOCK_ROWS
    seconds = (
        1_772_323_200 + 60 * np.arange(first, first + BLOCK_ROWS).repeat(TAGS) + rng.integers(0, 5, size)
    )
    return pa.table(
        {
            "Time": pa.array(seconds, pa.timestamp("s")),
            "Tag": np.tile([f"TI{tag:03}.PV" for tag in range(TAGS)], BLOCK_ROWS),
            "Value": rng.normal(50, 3, size).round(3),
            "Quality": np.where(rng.random(size) < 0.001, "Bad", "Good"),
        }
    )


if __name__ == "__main__":
    readings, rng = int(sys.argv[1]) if sys.argv[1:] else 10_000_000, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path, plain = str(Path(folder, "long.csv")), csv.WriteOptions(quoting_style="none")
        with csv.CSVWriter(path, block(0, np.random.default_rng(0)).schema, write_options=plain) as writer:
            for first in range(0, readings // TAGS, BLOCK_ROWS):
                writer.write(block(first, rng))
        subprocess.run([sys.executable, "-c", READ, path], check=True)
