"""Readings such as <0.05 are entered by a rule, and are no fault."""

import io

import numpy as np
import pandas as pd
import pytest

import robpca


def plant(seed, rows=600):
    rng = np.random.default_rng(seed)
    causes = pd.DataFrame(rng.normal(size=(rows, 2))).ewm(alpha=0.05).mean().to_numpy()
    angle = np.linspace(0.2, 2.6, 5)
    values = 50 + 20 * causes @ [np.cos(angle), np.sin(angle)] + 0.2 * rng.normal(size=(rows, 5))
    stamps = pd.date_range("2026-03-01", periods=rows, freq="10min", name="Time")
    return pd.DataFrame(values, stamps, list("abcde")).round(2)


def with_a_run(frame, cell):
    rows = np.arange(len(frame))
    return frame.assign(c=frame.c.astype(str).mask((rows >= 200) & (rows < 260) | (rows == 400), cell))


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_in_a_few_rows_each_is_its_limit(sep, decimal):
    cells = ["1.5", "<0.05", "< 0.2", "≤4", ">100", ">=7.5", "<-40", "<LOD", "2.5"]
    text = "".join(f"{i}.25{sep}{cell}\n" for i, cell in enumerate(cells)).replace(".", decimal)
    table = robpca.read_table(io.StringIO(f"a{sep}b\n{text}"))
    np.testing.assert_array_equal(table.values[:, 1], [1.5, 0.05, 0.2, 4, 100, 7.5, -40, np.nan, 2.5])
    assert table.censored[1].row.tolist() == [1, 2, 3, 4, 5, 6]
    assert table.words[0].texts == ("<LOD",)


def test_limits_that_all_differ_are_no_row_labels_and_classes_are_no_readings():
    frame = plant(0, 30).assign(Hg=[f"<{i + 1}" for i in range(30)], age=["<5", "5-10", ">10"] * 10)
    assert robpca.read_table(frame).columns == (*"abcde", "Hg")


@pytest.mark.parametrize("cell", ["<48", ">52"])
def test_a_run_is_one_finding_and_no_frozen_sensor(cell):
    def told(frame):
        return {(f.code, f.severity, f.count) for f in robpca.diagnose(frame).findings if f.columns == ("c",)}

    assert "stuck" in {code for code, _, _ in told(with_a_run(plant(0), "52"))}
    found = told(with_a_run(plant(0), cell))
    assert ("censored", "info", 61) in found
    assert {severity for _, severity, _ in found} == {"info"}


def test_clean_never_rewrites_them():
    result = robpca.clean(frame := with_a_run(plant(0), "<48"), include="all")
    assert not result.log().old.eq("<48").any()
    assert result.flags().c[frame.c == "<48"].eq("left censored").all()


def test_the_gate_takes_a_run_for_no_frozen_sensor(cli, save):
    cli.json("fit", save(plant(1, 2000), "baseline.csv"), "-o", "m")
    frame = plant(2)
    limit = frame.c.quantile(0.85).round(1)
    clipped = frame.c.astype(str).mask(frame.c > limit, f">{limit}")
    assert robpca.check(frame.assign(c=clipped), model="m").passed
    assert not robpca.check(with_a_run(frame, "52"), model="m").passed


def below_limits(frame, share, columns):
    limits = frame.quantile(share).round(1)
    return frame.assign(
        **{c: frame[c].astype(str).mask(frame[c] < limits[c], f"<{limits[c]}") for c in columns}
    )


@pytest.mark.parametrize(("share", "columns"), [(0.03, "c"), (0.6, "c"), (0.4, "bcd")])
def test_many_make_no_modes_or_outliers_and_leave_the_components(share, columns):
    frame = plant(1, 1500)[50:]  # past its start-up
    analysis = robpca.Analysis.of(below_limits(frame, share, columns))
    assert not {"modes", "outlying_rows", "spikes"} & {finding.code for finding in analysis.findings}
    assert np.abs(analysis.table.values - frame.to_numpy()).max() < frame.c.std()


def test_an_estimate_keeps_within_its_limit_and_above_zero():
    frame = np.exp((plant(0) - 50) / 2).round(3)
    low, high = frame.c < 0.5, frame.d > 3
    told = frame.assign(c=frame.c.astype(str).mask(low, "<0.5"), d=frame.d.astype(str).mask(high, ">3"))
    told.iloc[::50, 0] = -9999
    table = robpca.read_table(told)
    read = table.to_frame()
    assert read.c[low].between(0.25, 0.5).all()
    assert (read.d[high] >= 3).all()
    assert read.c[~low].tolist() == frame.c[~low].tolist()
    assert (table.gaps[0], table.as_written().values[0, 0]) == (12, -9999)


def test_a_batch_is_estimated_by_its_baseline(cli, save):
    cli.json("fit", save(plant(1, 2000), "baseline.csv"), "-o", "m")
    batch = plant(2)[100:108]

    def alarms(sign):
        cells = (batch.c + 8).map(f"{sign}{{:.1f}}".format)
        return cli.json("monitor", save(batch.assign(c=cells)), "--model", "m")["monitor"]["alarms"]

    assert (alarms("<"), alarms(">")) == (0, 8)
