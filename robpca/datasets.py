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
    frame: pd.DataFrame = field(repr=False)
    description: str
    planted: tuple[Planted, ...] = ()
    label: str | None = None  # a column that is no measurement


def _stamps(rows: int, step: str) -> pd.DatetimeIndex:
    return pd.date_range("2026-03-01", periods=rows, freq=step, name="Time")


def _wander(rng: np.random.Generator, rows: int, columns: int, memory: float) -> Floats:
    """Series of unit variance in which each row keeps `memory` of the one before."""
    series = rng.normal(size=(rows, columns))
    for i in range(1, rows):
        series[i] = memory * series[i - 1] + np.sqrt(1 - memory**2) * series[i]
    return series


def reactor(seed: int = 0) -> Dataset:
    """120 readings of temperature, pressure, stirrer speed and pH, with little in common."""
    rng, n = np.random.default_rng(seed), 120
    heat, pressure, speed, acidity = rng.normal(size=(4, n))
    columns = {"T_in": 180 + 15 * heat, "P_out": 25 + 3 * pressure, "RPM": 1200 + 60 * heat + 55 * speed}
    frame = pd.DataFrame(
        columns | {"pH": 7.2 + 0.2 * acidity + np.linspace(0, 1, n)}, _stamps(n, "10min")
    ).round(2)
    frame.iloc[[33, 87], 1] = 48.0, 51.0
    pulses = Planted("spikes", ("P_out",), ((34, 34), (88, 88)), "two pressure pulses")
    return Dataset(
        frame, "A small reactor log", (pulses, Planted("trend", ("pH",), ((1, n),), "pH creeps up by 1"))
    )


def plant(seed: int = 0, rows: int = 2016, faults: bool = True, history: int = 0) -> Dataset:
    """A historian export of 16 tags and a set point. Each `history` is another stretch of the same plant."""
    design, rng = np.random.default_rng(seed), np.random.default_rng([seed, history + 1])
    names = [f"{kind}{101 + j}" for j, kind in enumerate(("TI", "PI", "FI", "LI") * 4)]
    mixing = 0.3 * design.normal(size=(3, 16)) + np.eye(3)[:, [0] * 8 + [1] * 5 + [2] * 3] * design.choice(
        [-1, 1, 1], 16
    )
    level = np.tile([320.0, 12.0, 45.0, 60.0], 4) * design.uniform(0.8, 1.2, 16)
    spread = level * np.tile([0.01, 0.02, 0.04, 0.03], 4)
    Z = _wander(rng, rows, 3, 0.9) @ (mixing / np.linalg.norm(mixing, axis=0)) + 0.15 * rng.normal(
        size=(rows, 16)
    )
    planted: list[Planted] = []

    def span(code: str, column: int | None, first: float, last: float, description: str) -> slice:
        part = slice(int(first * rows), int(last * rows))
        planted.append(
            Planted(
                code, () if column is None else (names[column],), ((part.start + 1, part.stop),), description
            )
        )
        return part

    if faults:
        part = span("outlying_rows", None, 0.32, 0.40, "a shutdown")
        Z[part] = (np.tile([0.08, 0.1, 0.01, 0.2], 4) - 1) * level / spread + 0.05 * rng.normal(
            size=Z[part].shape
        )
        part = span("stuck", 2, 0.5, 0.6, "a frozen transmitter")
        Z[part, 2] = Z[part.start, 2]
        part = span("drift", 4, 0.65, 1.0, "a sensor that drifts by three deviations")
        Z[part, 4] += np.linspace(0, 3, part.stop - part.start)
        hit = np.sort(rng.choice(int(0.3 * rows), 4, replace=False))
        Z[hit, 9] += 5
        planted.append(
            Planted("spikes", (names[9],), tuple((i + 1, i + 1) for i in hit.tolist()), "four spikes")
        )
    frame = pd.DataFrame(level + spread * Z, _stamps(rows, "5min"), names).round(3)
    frame["SP200"] = rng.choice([80.0, 82.5, 85.0], rows // 150 + 1).repeat(150)[:rows]
    if faults:
        frame.iloc[span("sentinel", 7, 0.1, 0.104, "the code -9999"), 7] = -9999
    return Dataset(frame, "A historian export", tuple(planted))


def iris(seed: int = 0) -> Dataset:
    """Anderson's iris measurements (Fisher, 1936), as scikit-learn ships them."""
    from sklearn.datasets import load_iris

    data = load_iris(as_frame=True)
    return Dataset(
        data.data.assign(species=data.target_names[data.target]), "Three species of iris", label="species"
    )


def wide(seed: int = 0) -> Dataset:
    """50 spectra of 100 channels: mixtures of three bands."""
    rng, channel = np.random.default_rng(seed), np.linspace(0, 1, 100)
    bands = np.exp(
        -(((channel - np.array([[0.15], [0.45], [0.85]])) / np.array([[0.25], [0.18], [0.12]])) ** 2)
    )
    X = (1 + 0.2 * rng.normal(size=(50, 3))) @ bands + 0.02 * rng.normal(size=(50, 100))
    X[11, 40] += 1.5
    X[30] += 0.5 * np.sin(25 * channel)
    frame = pd.DataFrame(
        X.round(4),
        pd.Index([f"S{i + 1:02}" for i in range(50)], name="sample"),
        [str(1100 + 4 * j) for j in range(100)],
    )
    planted = (
        Planted("spikes", ("1260",), ((12, 12),), "one spike"),
        Planted("outlying_rows", (), ((31, 31),), "fringes"),
    )
    return Dataset(frame, "More columns than rows", planted)


def correlated(seed: int = 0) -> Dataset:
    """Columns that repeat each other."""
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
