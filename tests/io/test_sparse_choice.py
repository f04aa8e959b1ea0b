"""Long form and stacked assets, of whose rows --where keeps few."""

import numpy as np
import pandas as pd
import pytest

from robpca import read_table
from tests.shaped import assert_same, history, long, stacked


@pytest.mark.parametrize("share", [0.2, 0.05, 0.01])
def test_every_chosen_reading_keeps_its_own_time(save, share):
    rng, time = np.random.default_rng(0), pd.date_range("2026", periods=2000, freq="10min", name="time")
    assets = (pd.DataFrame(rng.random((2000, 3)), time, list("PWu")).assign(turbine=name) for name in "ABCD")
    rows = pd.concat(assets).round(6).sort_index(kind="stable")
    table = read_table(save(rows), where=f"u < {share}").to_frame()
    for name, chosen in rows[rows.u < share].groupby("turbine"):
        assert table[f"{name} P"].dropna().to_dict() == chosen.P.to_dict()


@pytest.mark.parametrize("share", [0.3, 0.02])
@pytest.mark.parametrize("stamps", ["uneven", "late"])
@pytest.mark.parametrize("shape", ["stacked", "long"])
def test_chosen_readings_lie_where_they_do_among_all(save, shape, stamps, share):
    rng, wide = np.random.default_rng(1), history(1500)
    if stamps == "uneven":
        wide.index = (
            wide.index + pd.to_timedelta(rng.exponential(600, len(wide)).cumsum().round(), "s")
        ).rename("Time")
    rows = long(wide) if shape == "long" else stacked(wide)[0]
    if stamps == "late":
        rows["Time"] += pd.to_timedelta(rng.integers(0, 20, len(rows)), "s")
    path = save(
        rows.assign(Ok=(chosen := np.where(rng.random(len(rows)) < share, "yes", "no"))).set_index("Time")
    )
    whole, table = read_table(path).to_frame(), read_table(path, where="Ok == yes")
    frame = table.to_frame()
    assert frame.count().sum() == (chosen == "yes").sum() * (1 if shape == "long" else 2)
    assert not table.held
    pd.testing.assert_frame_equal(frame, whole.loc[frame.index, frame.columns].where(frame.notna()))
    assert frame.notna().any(axis=1).all()


def test_a_hold_ends_with_the_chosen_rows(save):
    wide = history()
    wide["T2"] = wide.T2.iloc[[0, 37, 100]]
    rows = long(wide).dropna()
    rows["Shift"] = np.where(rows.Time < wide.index[130], "first", "second")
    assert_same(read_table(save(rows.set_index("Time")), where="Shift == first"), wide[:130].ffill())


@pytest.mark.parametrize("options", [{}, {"by": "Site"}, {"series": "Tag"}])
def test_another_site_has_no_say_in_the_axis(save, options):
    rows = long(wide := history())
    other = rows.assign(Site="south", Time=rows.Time + pd.Timedelta("5s"))
    both = pd.concat([rows.assign(Site="north"), other]).set_index("Time")
    assert_same(read_table(save(both), where="Site == north", **options), wide)
