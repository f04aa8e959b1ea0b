from pathlib import Path

import numpy as np
import pytest

from robpca import Monitor
from robpca.plots.alarms import episode_signals
from tests.plants import one_mode

BASELINE = one_mode(history=1)
DEVIATION = BASELINE.std()


def with_offsets(*faults, rows=1000):
    frame = one_mode(rows=rows, history=2)
    for column, first, last, size in faults:
        frame.loc[frame.index[first - 1 : last], column] += size * DEVIATION[column]
    return frame


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(BASELINE)


def lasting(result):
    return [episode for episode in result.episodes if episode.alarms > 5]


def test_a_fault_that_hovers_at_the_limit_is_one_episode(monitor):
    result = monitor.run(with_offsets(("TI101", 201, 800, 0.6)))
    assert 0.2 < result.statistics.alarm[200:800].mean() < 0.7
    (episode,) = lasting(result)
    assert episode.columns == ("TI101",)
    np.testing.assert_allclose(episode.rows, (201, 800), atol=15)


@pytest.mark.parametrize(("resumes", "rows"), [(321, [(201, 500)]), (401, [(201, 300), (401, 500)])])
def test_a_long_lull_parts_two_episodes_and_a_brief_one_does_not(monitor, resumes, rows):
    result = monitor.run(with_offsets(("TI101", 201, 300, 3), ("TI101", resumes, 500, 3)))
    np.testing.assert_allclose([episode.rows for episode in lasting(result)], rows, atol=4)


def test_an_episode_tells_what_left_when_and_by_how_much(cli, save):
    frame, healthy = with_offsets(("PI110", 101, 150, 2), ("FI103", 131, 700, -4)), with_offsets()
    cli.json("fit", save(BASELINE), "-o", "m")
    found = cli.json("monitor", save(frame), "--model", "m", "--report", "page.html", "--out", "out")[
        "monitor"
    ]
    episode = max(found["episodes"], key=lambda e: e["alarms"])
    assert episode["columns"] == ["FI103", "PI110"]
    assert [(blame["column"], blame["left"]) for blame in episode["blame"]] == [
        ("PI110", 101),
        ("FI103", 131),
    ]
    for blame in episode["blame"]:
        column, row = blame["column"], blame["row"] - 1
        assert blame["measured"] == pytest.approx(frame[column].iloc[row])
        assert abs(blame["expected"] - healthy[column].iloc[row]) < 0.4 * DEVIATION[column]
        assert blame["left_at"] == f"{frame.index[blame['left'] - 1]:%Y-%m-%d %H:%M}"
    assert "Rows 101-700: the readings of the columns to blame" in Path("page.html").read_text("utf-8")
    assert "measured" in cli("monitor", "table.csv", "--model", "m").stdout


def test_the_plot_of_an_episode_has_the_measured_and_expected_signal(monitor):
    from matplotlib.figure import Figure

    frame, healthy = with_offsets(("TI101", 201, 300, 3)), with_offsets()
    result = monitor.run(frame)
    (ax,) = episode_signals(result, result.longest(1)[0], Figure().subplots())
    (rows, expected), (_, measured) = (line.get_data() for line in ax.lines)
    assert rows[0] < 180 < 320 < rows[-1]
    np.testing.assert_allclose(measured, frame.TI101.iloc[rows - 1])
    assert np.abs(expected - healthy.TI101.iloc[rows - 1]).mean() < 0.2 * DEVIATION.TI101


def test_predict_answers_as_an_outlier_detector(monitor):
    said = monitor.predict(with_offsets(("TI101", 11, 20, 3), rows=20))
    assert said.tolist() == [1] * 10 + [-1] * 10
