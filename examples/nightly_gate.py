"""Hold each night's export against a healthy baseline."""

import tempfile
from pathlib import Path

from robpca import Monitor, Rules, check, datasets

night = datasets.plant(rows=288, faults=False, history=2).frame
with tempfile.TemporaryDirectory() as folder:
    model = Path(folder, "plant.model")
    Monitor().fit(datasets.plant(faults=False, history=1).frame).save(model)
    for export in (night, night.assign(PI102=night.PI102 * 100)):  # the second has one tag in other units
        print(check(export, Rules(min_rows=280, max_missing=0.02), model=model))
