"""Files of one export whose columns differ."""

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import InputError, read_table

TIMES = pd.date_range("2026-01-01", periods=120, freq="h", name="Time")
FRAME = pd.DataFrame(np.random.default_rng(0).normal(20, 2, (120, 5)).round(2), TIMES, list("abcde"))
MONTHS = [FRAME[:40][list("abcd")], FRAME[40:80][list("eabcd")], FRAME[80:][list("acde")]]


def saved(folder, frames, suffix="csv", **how):
    folder.mkdir(exist_ok=True)
    for i, frame in enumerate(frames):
        getattr(frame, "to_" + suffix.replace("xlsx", "excel"))(folder / f"{i}.{suffix}", **how)
    return folder


@pytest.mark.parametrize(
    ("suffix", "how"), [("csv", {}), ("csv", {"sep": ";", "decimal": ","}), ("parquet", {}), ("xlsx", {})]
)
def test_tags_that_were_added_or_dropped_have_gaps(tmp_path, suffix, how):
    whole, table = pd.concat(MONTHS), read_table(saved(tmp_path, MONTHS, suffix, **how))
    assert table.columns == tuple("abcde")
    assert table.time_column == "Time"
    np.testing.assert_array_equal(table.values, whole)
    assert "only some files have b and e, so the others have gaps there" in table.notes
    chosen = read_table(sorted(tmp_path.iterdir()), columns=["e"], where="e > 20.5")
    np.testing.assert_array_equal(chosen.values[:, 0], whole.e[whole.e > 20.5])


def test_a_new_tag_brings_its_quality_and_a_repeated_header_is_still_left_out(tmp_path):
    later = FRAME[40:].assign(**{"e Quality": [0] + [192] * 79})
    saved(tmp_path, [MONTHS[0], later])
    (tmp_path / "0.csv").write_text(MONTHS[0][:20].to_csv() + MONTHS[0][20:].to_csv())
    table = read_table(tmp_path)
    assert table.columns == tuple("abcde")
    assert table.gaps.tolist() == [0, 0, 0, 0, 41]


def test_long_form_may_gain_a_column_but_not_rename_its_values(tmp_path):
    rows = FRAME.rename_axis(columns="Tag").stack().rename("Value").reset_index("Tag")
    later = rows[300:].assign(Quality=["Bad"] + ["Good"] * 299)
    assert read_table(saved(tmp_path, [rows[:300], later])).gaps.tolist() == [1, 0, 0, 0, 0]
    with pytest.raises(InputError, match="columns differ"):
        robpca.clean(tmp_path)
    with pytest.raises(InputError, match="columns differ"):
        read_table(saved(tmp_path, [rows[:300], rows[300:].rename(columns={"Value": "Reading"})]))


@pytest.mark.parametrize(
    "frames",
    [
        [MONTHS[0], FRAME[40:].set_axis(list("awxyz"), axis=1)],
        [MONTHS[0], MONTHS[1].rename_axis("Sampled")],
        [own.reset_index(drop=True) for own in MONTHS],
        [FRAME[:40].set_axis(list("abcTT"), axis=1), FRAME[40:][list("abce")].rename(columns={"e": "T"})],
    ],
)
def test_unrelated_or_unclear_files_are_refused(tmp_path, frames):
    with pytest.raises(InputError, match=r"1\.csv: the files' columns differ"):
        read_table(saved(tmp_path, frames))


@pytest.mark.parametrize("frames", [MONTHS, MONTHS[1:]])
def test_clean_writes_no_copy_that_lacks_a_column(tmp_path, frames):
    with pytest.raises(InputError, match="cleaned as one only if they share all"):
        robpca.clean(saved(tmp_path / "in", frames), tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
