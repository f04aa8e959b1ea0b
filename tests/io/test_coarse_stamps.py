"""Stamps that name only a minute, a week, a month or a quarter."""

import io

import numpy as np
import pandas as pd
import pytest

from robpca import read_table

VALUES = np.random.default_rng(0).normal(20, 2, (120, 6)).round(2)
MONTHS = pd.date_range("1998-03-01", periods=120, freq="MS")
WEEKS = pd.date_range("2015-01-05", periods=120, freq="7D")
QUARTERS = pd.period_range("1990Q1", periods=120, freq="Q")
GERMAN = ["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"]


def read(frame, **how):
    return read_table(io.StringIO(frame.to_csv(index=False, **how)))


def dated(stamps):
    return pd.DataFrame({"When": stamps, "a": VALUES[:, 0], "b": VALUES[:, 1]})


@pytest.mark.parametrize(
    ("stamps", "starts"),
    [
        *(
            (MONTHS.strftime(f), MONTHS)
            for f in ("%m.%Y", "%Y.%m", "%m/%Y", "%m-%Y", "%Y/%m", "%YM%m", "%B %Y")
        ),
        (MONTHS.strftime("%m.%Y").astype(float), MONTHS),
        (MONTHS.strftime("%Y.%m").astype(float)[::-1], MONTHS[::-1]),
        ([f"{GERMAN[own.month - 1]} {own.year}" for own in MONTHS], MONTHS),
        *((WEEKS.strftime(f), WEEKS) for f in ("%G-W%V", "%GW%V", "%G-W%V-%u", "KW %V/%G", "%V.%G")),
        *((QUARTERS.strftime(f), QUARTERS.start_time) for f in ("%YQ%q", "Q%q %Y")),
    ],
)
def test_periods_are_read_by_their_start(stamps, starts):
    frame = dated(stamps)
    for table in (
        read(frame),
        read(frame, sep=";", decimal=","),
        read(frame, header=False),
        read_table(frame),
    ):
        np.testing.assert_array_equal(table.values, VALUES[:, :2])
        np.testing.assert_array_equal(table.clock.seconds, starts.as_unit("s").astype(int))


@pytest.mark.parametrize(
    "cells",
    [
        (3.19 + np.arange(120) / 1e4).round(4),
        (1990.01 + np.arange(120) / 100).round(2),
        np.arange(120) % 12 + 1.2,
        np.arange(120) % 3 + 1.195,
        [f"{i + 1}/2024" for i in range(20)] * 6,
        [f"Set {1901 + i}" for i in range(120)],
    ],
)
def test_readings_and_numbered_samples_are_no_periods(cells):
    assert read(dated(cells)).clock is None


def test_three_months_in_order_are_enough():
    assert read(dated(MONTHS[:3].repeat(40).strftime("%m.%Y"))).time_column == "When"


def stacked(times, name="Turbine"):
    parts = (
        pd.DataFrame({"Time": times, name: asset, "P": VALUES[:, 2 * i], "v": VALUES[:, 2 * i + 1]})
        for i, asset in enumerate("ABC")
    )
    return pd.concat(parts)


@pytest.mark.parametrize("name", ["Turbine", "WEA"])
@pytest.mark.parametrize(("step", "kept"), [("10s", "min"), ("25s", "min"), ("200ms", "s")])
@pytest.mark.parametrize("by_time", [True, False])
def test_stacked_assets_may_have_lost_their_seconds(name, step, kept, by_time):
    rows = stacked(pd.date_range("2026-03-01 08:00:30", periods=120, freq=step).floor(kept), name)
    table = read(rows.sort_index(kind="stable") if by_time else rows)
    assert table.columns == ("A P", "A v", "B P", "B v", "C P", "C v")
    np.testing.assert_array_equal(table.values, VALUES)


def test_parts_that_come_at_random_and_daily_subgroups_stay_rows():
    waits = pd.to_timedelta(np.random.default_rng(0).exponential(15, 120).cumsum(), "s")
    for times in ((MONTHS[0] + waits).floor("min"), pd.date_range("2026-01-01", periods=24).repeat(5)):
        assert read(stacked(times, "Machine")).columns == ("P", "v")
