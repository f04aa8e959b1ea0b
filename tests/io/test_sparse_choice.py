"""Stacked assets, of whose rows --where keeps few."""

import numpy as np
import pandas as pd
import pytest

from robpca import read_table


@pytest.mark.parametrize("share", [0.2, 0.05, 0.01])
def test_every_chosen_reading_keeps_its_own_time(save, share):
    rng, time = np.random.default_rng(0), pd.date_range("2026", periods=2000, freq="10min", name="time")
    assets = (pd.DataFrame(rng.random((2000, 3)), time, list("PWu")).assign(turbine=name) for name in "ABCD")
    rows = pd.concat(assets).round(6).sort_index(kind="stable")
    table = read_table(save(rows), where=f"u < {share}").to_frame()
    for name, chosen in rows[rows.u < share].groupby("turbine"):
        assert table[f"{name} P"].dropna().to_dict() == chosen.P.to_dict()
