"""Seeded sample tables. Each says what was planted in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from robpca.numerics.arrays import Floats


@dataclass(frozen=True)
class Planted:
    code: str  # the finding that it should cause
    columns: tuple[str, ...]
    rows: tuple[tuple[int, int], ...]  # inclusive, from 1
    description: str


@dataclass(frozen=True)
class Dataset:
    """A sample table.

    Attributes
    ----------
    frame : DataFrame
    description : str
    planted : tuple of Planted
        What a diagnosis should find.
    label : str or None
        A column that is no measurement.
    """

    frame: pd.DataFrame = field(repr=False)
    description: str
    planted: tuple[Planted, ...] = ()
    label: str | None = None


def _stamps(rows: int, step: str) -> pd.DatetimeIndex:
    return pd.date_range("2026-03-01", periods=rows, freq=step, name="Time")


def _autoregressive(rng: np.random.Generator, rows: int, columns: int, memory: float) -> Floats:
    """Series of unit variance in which each row keeps `memory` of the one before."""
    series = rng.normal(size=(rows, columns))
    for i in range(1, rows):
        series[i] = memory * series[i - 1] + np.sqrt(1 - memory**2) * series[i]
    return series


def reactor(seed: int = 0) -> Dataset:
    """120 readings of temperature, pressure, stirrer speed and pH, with little in common.

    Parameters
    ----------
    seed : int
        Each seed gives other readings.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> reactor().frame.shape
    (120, 4)
    """
    rng, n = np.random.default_rng(seed), 120
    heat, pressure, speed, acidity = rng.normal(size=(4, n))
    columns = {"T_in": 180 + 15 * heat, "P_out": 25 + 3 * pressure, "RPM": 1200 + 60 * heat + 55 * speed}
    columns["pH"] = 7.2 + 0.2 * acidity + np.linspace(0, 1, n)
    frame = pd.DataFrame(columns, _stamps(n, "10min")).round(2)
    frame.iloc[[33, 87], 1] = 48.0, 51.0
    pulses = Planted("spikes", ("P_out",), ((34, 34), (88, 88)), "two pressure pulses")
    trend = Planted("trend", ("pH",), ((1, n),), "pH creeps up by 1")
    return Dataset(frame, "A small reactor log", (pulses, trend))


def plant(seed: int = 0, rows: int = 2016, faults: bool = True, history: int = 0) -> Dataset:
    """A historian export of 16 tags and a set point, every five minutes.

    The plant is turned down each night, so it has two modes. The pressure drop PI106 goes with the square of
    the throughput, and FI107 is the storm drain: a rain gauge that reads 0 between showers.

    Parameters
    ----------
    seed : int
        Each seed is another plant.
    rows : int
        A day has 288.
    faults : bool
        Whether to plant a shutdown, a frozen and a drifting sensor, spikes and a code.
    history : int
        Each is another stretch of the same plant.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> [fault.code for fault in plant().planted]
    ['outlying_rows', 'stuck', 'drift', 'spikes', 'sentinel']
    """
    frame, spread = _healthy_plant(seed, rows, history)
    if not faults:
        return Dataset(frame.round(3), "A historian export")
    rng, planted = np.random.default_rng([seed, history, 1]), []

    def span(code: str, columns: tuple[str, ...], first: float, last: float, description: str) -> pd.Index:
        start, stop = int(first * rows), int(last * rows)
        planted.append(Planted(code, columns, ((start + 1, stop),), description))
        return frame.index[start:stop]

    down, tags = span("outlying_rows", (), 0.32, 0.40, "a shutdown"), spread.index.drop("FI107")
    idle = frame[tags].mean() * tags.str[0].map({"T": 0.08, "P": 0.1, "F": 0.01, "L": 0.2})
    noise = 0.05 * spread[tags].to_numpy() * rng.normal(size=(len(down), len(tags)))
    frame.loc[down, tags] = idle.to_numpy() + noise
    frozen = span("stuck", ("FI103",), 0.5, 0.6, "a transmitter that freezes and is replaced")
    frame.loc[frozen, "FI103"] = frame.FI103.iloc[rows // 2]
    drifting = span("drift", ("TI105",), 0.65, 0.93, "a sensor that drifts until it is calibrated")
    frame.loc[drifting, "TI105"] += np.linspace(0, 3 * spread.TI105, len(drifting))
    hit = np.sort(rng.choice(int(0.3 * rows), 4, replace=False))
    frame.loc[frame.index[hit], "PI102"] += 5 * spread.PI102
    planted.append(Planted("spikes", ("PI102",), tuple((i + 1, i + 1) for i in hit.tolist()), "four spikes"))
    frame.loc[span("sentinel", ("LI108",), 0.1, 0.104, "the code -9999"), "LI108"] = -9999
    return Dataset(frame.round(3), "A historian export", tuple(planted))


def _healthy_plant(seed: int, rows: int, history: int) -> tuple[pd.DataFrame, pd.Series]:
    """Its readings, and each tag's deviation within a mode. Three causes move them."""
    design, rng = np.random.default_rng(seed), np.random.default_rng([seed, history + 1])
    names = [f"{kind}{101 + j}" for j, kind in enumerate(("TI", "PI", "FI", "LI") * 4)]
    leading = np.eye(3)[:, [0] * 8 + [1] * 5 + [2] * 3]
    mixing = 0.3 * design.normal(size=(3, 16)) + leading * design.choice([-1, 1, 1], 16)
    level = np.tile([320.0, 12.0, 45.0, 60.0], 4) * design.uniform(0.8, 1.2, 16)
    spread = level * np.tile([0.01, 0.02, 0.04, 0.03], 4)
    stamps, causes = _stamps(rows, "5min"), _autoregressive(rng, rows, 3, 0.9)
    night = (stamps.hour < 6) | (stamps.hour >= 22)
    causes[:, 1] = 0.5 * causes[:, 1] - 4 * night  # the throughput
    Z = causes @ (mixing / np.linalg.norm(mixing, axis=0)) + 0.15 * rng.normal(size=(rows, 16))
    frame = pd.DataFrame(level + spread * Z, stamps, names)
    frame["PI106"] = level[5] * ((1 + causes[:, 1] / 6) ** 2 + 0.01 * rng.normal(size=rows))
    frame["FI107"] = np.maximum(_autoregressive(rng, rows, 1, 0.8)[:, 0] - 1.3, 0) ** 2 * 10
    frame["SP200"] = np.where(night, 80.0, 85.0)
    return frame, pd.Series(spread, names)


def iris(seed: int = 0) -> Dataset:
    """Anderson's iris measurements (Fisher, 1936), as scikit-learn ships them.

    Parameters
    ----------
    seed : int
        Not used, since these are real measurements.

    Returns
    -------
    Dataset

    References
    ----------
    Fisher, R. A. (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics 7.

    Examples
    --------
    >>> iris().label
    'species'
    """
    from sklearn.datasets import load_iris

    data = load_iris(as_frame=True)
    frame = data.data.assign(species=data.target_names[data.target])
    return Dataset(frame, "Three species of iris", label="species")


def wide(seed: int = 0) -> Dataset:
    """50 spectra of 100 channels: mixtures of three bands.

    Parameters
    ----------
    seed : int
        Each seed gives other readings.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> wide().frame.shape
    (50, 100)
    """
    rng, channel = np.random.default_rng(seed), np.linspace(0, 1, 100)
    centres, widths = np.array([[0.15], [0.45], [0.85]]), np.array([[0.25], [0.18], [0.12]])
    bands = np.exp(-(((channel - centres) / widths) ** 2))
    X = (1 + 0.2 * rng.normal(size=(50, 3))) @ bands + 0.02 * rng.normal(size=(50, 100))
    X[11, 40] += 1.5
    X[30] += 0.5 * np.sin(25 * channel)
    samples = pd.Index([f"S{i + 1:02}" for i in range(50)], name="sample")
    frame = pd.DataFrame(X.round(4), samples, [str(nm) for nm in range(1100, 1500, 4)])
    planted = (
        Planted("spikes", ("1260",), ((12, 12),), "one spike"),
        Planted("outlying_rows", (), ((31, 31),), "fringes"),
    )
    return Dataset(frame, "More columns than rows", planted)


def correlated(seed: int = 0) -> Dataset:
    """Columns that repeat each other.

    Parameters
    ----------
    seed : int
        Each seed gives other readings.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> correlated().frame.shape
    (300, 6)
    """
    rng = np.random.default_rng(seed)
    a, b, d, e = rng.normal(size=(4, 300))
    columns = {
        "A": 40 + 4 * a,
        "B": 25 + 3 * b,
        "C": 65 + 4 * a + 3 * b,
        "D": 80 + 5 * d,
        "E": 81 + 5 * d + 0.4 * e,
    }
    planted = (
        Planted("dependent_columns", ("A", "B", "C"), (), "C = A + B, each rounded to two decimals"),
        Planted("correlated_columns", ("D", "E"), (), "two sensors on one signal"),
        Planted("constant_column", ("F",), (), "a constant"),
    )
    return Dataset(pd.DataFrame(columns).round(2).assign(F=14.62), "Redundant columns", planted)


DEMOS: dict[str, Callable[[int], Dataset]] = {f.__name__: f for f in (reactor, plant, iris, wide, correlated)}
