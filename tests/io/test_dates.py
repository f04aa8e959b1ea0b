"""Stamps in several spellings and languages, and the order of day and month."""

import io

import numpy as np
import pandas as pd
import pytest

from robpca import read_table
from robpca.errors import InputError

STAMPS = pd.date_range("2024-03-01 06:00", periods=400, freq="19h")


def read(stamps, **options):
    frame = pd.DataFrame({"Time": list(stamps), "a": np.random.default_rng(0).normal(size=len(stamps))})
    return read_table(io.StringIO(frame.to_csv(index=False)), **options)


def times(stamps, **options):
    return read(stamps, **options).to_frame().index.tolist()


@pytest.mark.parametrize("share", ["alternating", "late"])
@pytest.mark.parametrize(
    "forms",
    [
        ("%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"),
        ("%m/%d/%Y %H:%M", "%Y-%m-%d %H:%M:%S"),
        ("%d.%m.%Y %H:%M", "%d.%m.%y %H:%M:%S"),
        ("%m/%d/%y %I:%M %p", "%m-%d-%Y %H:%M"),
        ("%d/%m/%Y %H:%M", "%d-%b-%Y %H:%M"),
    ],
)
def test_two_spellings_in_one_column(forms, share):
    second = np.arange(400) % 2 if share == "alternating" else np.arange(400) > 350
    assert times([s.strftime(forms[int(i)]) for s, i in zip(STAMPS, second, strict=True)]) == list(STAMPS)


@pytest.mark.parametrize("every", [4, -4])
def test_serial_numbers_among_stamps(every):
    serial = ((STAMPS - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).astype(str)
    is_serial = (np.arange(400) % 4 == 0) == (every > 0)
    assert times(np.where(is_serial, serial, STAMPS.strftime("%d/%m/%Y %H:%M"))) == list(STAMPS)


@pytest.mark.parametrize(
    ("form", "months"),
    [
        (
            "%d. {} %Y %H:%M",
            "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        ),
        ("%d-{}-%y %H:%M", "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez"),
        ("%d {} %Y %H:%M", "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."),
        ("%d de {} de %Y %H:%M", "ene feb mar abr may jun jul ago sep oct nov dic"),
    ],
)
def test_months_in_other_languages(form, months):
    assert times([s.strftime(form).format(months.split()[s.month - 1]) for s in STAMPS]) == list(STAMPS)


@pytest.mark.parametrize("zone", ["+01", "-03", " GMT+1", " UTC+05:30"])
def test_short_offsets(zone):
    assert times(STAMPS.strftime(f"%Y-%m-%d %H:%M:%S{zone}")) == list(STAMPS)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y"])
@pytest.mark.parametrize(("start", "step", "rows"), [("2025-01-01", "MS", 12), ("2025-02-01", "D", 10)])
def test_dates_that_the_calendar_does_not_settle_are_refused(form, start, step, rows):
    stamps = pd.date_range(start, periods=rows, freq=step)
    with pytest.raises(InputError, match="--day-first or --month-first"):
        read(stamps.strftime(form))
    assert times(stamps.strftime(form), day_first=form.startswith("%d")) == list(stamps)
    assert times(stamps.strftime("%d.%m.%Y")) == list(stamps)


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_one_midnight_settles_the_order_and_one_day_claims_no_date(form):
    night = pd.date_range("2025-04-03 20:00", periods=60, freq="10min")
    assert times(night.strftime(form)) == list(night)
    evening = read(night[:20].strftime(form))
    assert evening.row_names(np.array([1])) == ["20:10"]
    assert "--day-first" in " ".join(evening.notes)


def test_a_date_in_the_other_order_is_not_turned_round():
    stamps = STAMPS.strftime("%d/%m/%Y %H:%M").tolist()
    stamps[30] = "03/25/2024 00:00"
    assert "1 row without a readable time" in " ".join(read(stamps).notes)


def test_stamps_at_ten_kilohertz_stay_apart():
    fast = pd.date_range("2024-03-01", periods=50, freq="100us")
    assert times(fast.strftime("%Y-%m-%d %H:%M:%S.%f")) == list(fast)
