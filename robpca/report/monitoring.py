"""The page of `monitor`, and its pictures."""

from __future__ import annotations

from functools import partial

from robpca import plots
from robpca.monitoring.result import Alarm, Monitoring
from robpca.plots.alarms import episode_signals, signals_shown
from robpca.report.pages import render
from robpca.report.picture import Picture

MOST_EPISODES = 4  # that get a plot each
CAPTIONS = {
    "control_chart": "How far each row is from the baseline. Points over the limit are alarms.",
    "contributions": "The columns whose absence brings the alarmed rows back to normal.",
    "t2": "T² rises when the process is in an unusual state of its usual pattern.",
    "q": "Q rises when the columns no longer agree with each other.",
}


def monitoring_page(result: Monitoring) -> str:
    assert result.table is not None
    options = {name: getattr(result.baseline, name) for name in ("alpha", "lags", "smoothing")}
    table, pictures = result.table.summary(), monitoring_pictures(result)
    return render("monitoring.html", result=result, table=table, pictures=pictures, options=options)


def monitoring_pictures(result: Monitoring) -> list[Picture]:
    chart, blame = partial(plots.control_chart, result), partial(plots.contributions, result)
    episodes = [episode for episode in result.longest(MOST_EPISODES) if episode.blame]
    return [
        Picture("control_chart", CAPTIONS["control_chart"], chart),
        Picture("contributions", CAPTIONS["contributions"], blame),
        *(_episode_picture(result, episode, number) for number, episode in enumerate(episodes, 1)),
        *(Picture(name, CAPTIONS[name], partial(chart, statistic=name)) for name in ("t2", "q")),
    ]


def _episode_picture(result: Monitoring, episode: Alarm, number: int) -> Picture:
    rows = "Row" if episode.rows[0] == episode.rows[1] else "Rows"
    caption = f"{rows} {episode.span}: the readings of the columns to blame, and what the others predict."
    draw = partial(episode_signals, result, episode)
    return Picture(f"episode_{number}", caption, draw, panels=len(signals_shown(episode)))
