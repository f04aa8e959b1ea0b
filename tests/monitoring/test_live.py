import io
import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robpca import Monitor
from robpca.io.options import ReadOptions
from robpca.models.saved.storage import load_model
from robpca.models.saved.tables import read_for
from robpca.monitoring.live import follow
from robpca.monitoring.result import monitor_table
from tests.plants import one_mode
from tests.shaped import long


class Trickle:
    """A pipe that hands over one piece at each read."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read1(self, _):
        return next(self.pieces, b"")


def answers(pieces, model, **options):
    return [
        row for batch in follow(Trickle(pieces), load_model(model), ReadOptions(**options)) for row in batch
    ]


def today(rows=60):
    frame = one_mode(rows=rows, history=2)
    frame.iloc[40:50, 2] += 10
    frame.iloc[[0, 10]] = frame.iloc[20, 3] = np.nan
    frame.iloc[30, 5] = -9999
    return frame


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "plant.model"
    Monitor(lags=1, smoothing=0.5, window=201).fit(one_mode(history=1)).save(path)
    return path


def with_title_and_units(frame):
    header, rest = frame.to_csv().split("\n", 1)
    return f"Plant 7\n\n{header}\n{',m3/h' * 17}\n{rest}\n"


DIALECTS = {
    "plain": lambda f: f.to_csv(),
    "semicolons and points": lambda f: f.to_csv(sep=";", lineterminator="\r\n"),
    "German": lambda f: f.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "tabs, reordered, words": lambda f: f.iloc[:, ::-1].to_csv(sep="\t", na_rep="Bad Input"),
    "title and units": with_title_and_units,
    "no time, no last newline": lambda f: f.to_csv(index=False, na_rep="NaN").rstrip(),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_stream_in_any_pieces_gives_the_alarms_of_the_file(model, dialect):
    data, saved = DIALECTS[dialect](today()).encode(), load_model(model)
    expected = monitor_table(read_for(io.BytesIO(data), saved), saved).to_frame()
    assert expected.alarm[40:50].all()
    for pieces in (data.splitlines(keepends=True), [data[i : i + 999] for i in range(0, len(data), 999)]):
        rows = answers(pieces, model)
        np.testing.assert_allclose(np.array([row["statistic"] for row in rows], float), expected.statistic)
        assert [bool(row["alarm"]) for row in rows] == expected.alarm.tolist()
        assert (rows[10]["alarm"], rows[45]["row"], rows[45]["columns"]) == (None, 46, ["FI103"])
        assert (rows[45]["time"] is None) == dialect.startswith("no time")


def test_a_real_pipe_answers_each_row_before_the_next_is_sent(model):
    header, *lines = today().to_csv().splitlines(keepends=True)
    command = [sys.executable, "-c", "from commands.app import app; app()", "monitor", "-", "--model", model]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with (
        subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process,
        ThreadPoolExecutor() as pool,
    ):
        try:
            process.stdin.write(header)
            for number, line in enumerate(lines[:5], 1):
                process.stdin.write(line)
                assert json.loads(pool.submit(process.stdout.readline).result(120))["row"] == number
        finally:
            process.stdin.close()
    assert process.returncode == 0


def test_memory_does_not_grow_with_the_stream(model):
    header, rows = today(200).to_csv().encode().split(b"\n", 1)
    batches = follow(Trickle([header + b"\n", *[rows] * 40]), load_model(model), ReadOptions())
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in batches]
    tracemalloc.stop()
    assert min(held[-10:]) - max(held[5:15]) < 100_000  # the numbers alone would take 700 kB


def test_a_sensor_alarm_is_announced_once(model):
    frame = one_mode(rows=1500, history=2)
    frame["FI107"] = np.random.default_rng(0).permutation(frame.FI107.to_numpy())
    rows = answers([frame.to_csv().encode()], model)
    assert [(row["row"], row["sensor_alarms"]) for row in rows if row["sensor_alarms"]] == [(1005, ["FI107"])]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", [], "no header line"),
        (today().drop(columns="TI105").to_csv(), [], "names TI105, which"),
        (today()[:0].to_csv(), [], "no rows"),
        (today().to_csv(), ["--encoding", "klingon"], "unknown"),
        (today().to_csv(), ["-o", "rows.csv"], "Redirect"),
    ],
    ids=["empty", "column gone", "header only", "encoding", "output"],
)
def test_refusals(cli, model, text, flags, message):
    assert message in cli.refusal("monitor", "-", "--model", model, *flags, input=text)


def test_a_code_of_the_baseline_is_a_gap_even_near_the_readings(cli, save):
    rng = np.random.default_rng(0)
    X = (300 + 80 * rng.normal(size=(400, 1)) + 5 * rng.normal(size=(400, 5))).round(1)
    X[::20, 2] = -200
    cli.json("fit", save(X), "-o", "m")
    rows = answers([save(X).read_bytes()], "m")
    assert sum(row["alarm"] for row in rows[::20]) <= 2


BAD_LINES = {
    "where the table has 18": [
        lambda line: line[:30] + line,
        lambda line: line[:40],
        lambda _: "no carrier",
    ],
    "carriage return": [lambda line: line[:30] + "\r" + line[30:]],
    "quotation mark": [lambda line: line.replace(",", ',"', 1)],
    "longer than the limit": [lambda _: "9" * 4_500_000],
}


@pytest.mark.parametrize("at", [0, 42])
@pytest.mark.parametrize("problem", BAD_LINES)
def test_a_bad_line_gets_an_error_and_the_stream_goes_on(model, problem, at):
    header, *lines = today()[1:].to_csv().splitlines()
    good = answers(["\n".join([header, *lines[:at], *lines[at + 1 :]]).encode()], model)
    for spoil in BAD_LINES[problem][: 3 if at else 2]:  # words under the header are a remark
        data = "\n".join(
            [header, *lines[:at], spoil(lines[at]), "# restarted", header, *lines[at + 1 :]]
        ).encode()
        rows = answers([data[i : i + 2**18] for i in range(0, len(data), 2**18)], model)
        assert [row["row"] for row in rows] == list(range(1, 60))
        bad = rows.pop(at)
        assert (bad["line"], bad["alarm"], problem in bad["error"]) == (at + 2, None, True)
        assert [row["statistic"] for row in rows] == pytest.approx([row["statistic"] for row in good])


def test_an_alarm_comes_with_the_measured_and_expected_value(model):
    frame = today()
    row = answers([frame.to_csv().encode()], model)[45]
    assert row["measured"] == pytest.approx([frame.FI103.iloc[45]])
    assert row["expected"] == pytest.approx([frame.FI103.iloc[45] - 10], abs=1.5)


def test_a_line_may_end_before_a_lab_value(tmp_path):
    frame = one_mode(history=1)
    frame["lab"] = frame.TI101[::12]
    Monitor().fit(frame).save(tmp_path / "m")
    rows = answers([frame[:24].to_csv().replace(",\n", "\n").encode()], tmp_path / "m")
    assert [row["statistic"] > 0 for row in rows] == [True] * 24


def with_limits(frame):
    header, rest = frame.to_csv().split("\n", 1)
    return f"{header}\nUnit{',bar' * 17}\nLow{',0' * 17}\nHigh{',500' * 17}\n{rest}"


def test_limits_under_the_header_are_no_rows(model):
    frame = today()[1:]
    lines = with_limits(frame).encode().splitlines(keepends=True)
    assert answers(lines, model) == answers(
        [line + b"\n" for line in frame.to_csv().encode().split(b"\n")], model
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_stream_is_decoded_as_a_file_is(tmp_path, encoding):
    frame = one_mode(rows=300, history=1).iloc[:, :4].add_suffix(" (°C)")
    Monitor().fit(frame).save(tmp_path / "m")
    data = ("Plant 7\n" * (encoding == "cp1252") + frame[:5].to_csv()).encode(encoding)
    rows = answers([data[i : i + 7] for i in range(0, len(data), 7)], tmp_path / "m")
    assert [row["statistic"] > 0 for row in rows] == [True] * 5


def test_a_limit_raises_an_alarm_only_where_the_row_contradicts_it(model):
    frame = one_mode(rows=30, history=2)
    cells = frame.FI103.astype(str)
    cells.iloc[[5, 20]] = f"<{frame.FI103.iloc[5] + 15:.2f}", f">{frame.FI103.iloc[20] + 15:.2f}"
    rows = answers([frame.assign(FI103=cells).to_csv().encode()], model)
    assert (rows[5]["alarm"], rows[20]["alarm"]) == (False, True)


def test_a_date_that_fits_both_orders_is_not_guessed(model):
    frame = one_mode(rows=48, history=2).set_axis(
        pd.date_range("2025-03-12", periods=48, freq="h", name="Time")
    )
    lines = frame.to_csv(date_format="%m/%d/%Y %H:%M").encode().splitlines(keepends=True)
    times = [row["time"] for row in answers(lines, model, every="12h")]
    assert times == ["00:00", "12:00", "2025-03-13", "2025-03-13 12:00"]


@pytest.mark.parametrize("shaped", [pd.DataFrame.reset_index, long])
def test_a_constant_that_moves_is_an_alarm_if_the_stream_has_it(tmp_path, shaped):
    Monitor().fit(one_mode(history=1).assign(fixed=3.0)).save(tmp_path / "m")
    frame = one_mode(rows=6, history=2).rename_axis("Time").assign(fixed=[3, 3, -9999, 3, 4, 3])
    rows = answers([shaped(frame).to_csv(index=False).encode()], tmp_path / "m")
    assert [row["columns"] for row in rows] == [[], [], [], [], ["fixed"], []]
    rows = answers([shaped(frame.drop(columns="fixed")).to_csv(index=False).encode()], tmp_path / "m")
    assert [row["alarm"] for row in rows] == [False] * 6


@pytest.mark.parametrize("under", ["", "---" + ",---" * 18 + "\n"])
def test_a_row_that_leads_with_a_word_is_answered_at_once(model, under):
    frame = today()[1:9].reset_index(drop=True)
    frame.insert(0, "Time", 1_773_360_000 + 600 * frame.index)
    header, *lines = frame.set_axis(["boiler"] * 8).rename_axis("name").to_csv().splitlines(keepends=True)
    pipe = Trickle(piece.encode() for piece in [header + under, *lines])
    assert next(follow(pipe, load_model(model), ReadOptions()))[0]["statistic"] > 0
    assert len(list(pipe.pieces)) == 7


def test_a_later_tag_in_another_encoding_is_an_error(model):
    text = long(today()[1:3].rename_axis("Time")).to_csv(index=False).replace("FI103", "Débit")
    rows = answers(text.encode("cp1252").splitlines(keepends=True), model)
    assert sum("--encoding" in row.get("error", "") for row in rows) == 2
