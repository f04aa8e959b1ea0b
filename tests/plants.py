"""Simulated histories that behave as plants do."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def wander(rng, rows, columns, memory=0.97):
    shocks = rng.normal(size=(rows + 300, columns))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=0)[300:]


def stamped(X):
    index = pd.date_range("2026-03-01", periods=len(X), freq="10min", name="Time")
    return pd.DataFrame(np.asarray(X), index).add_prefix("T")


def steady(rows=3000, columns=8, seed=0, noise=0.1, memory=0.97):
    """Tags of unit deviation around 50 that share two slow causes."""
    rng, angle = np.random.default_rng(seed), np.linspace(0.2, 2.8, columns)
    X = wander(rng, rows, 2, memory) @ [np.cos(angle), np.sin(angle)]
    return stamped(50 + X + noise * rng.normal(size=X.shape))


def running(rows):
    """A quarter of every 144 rows."""
    return np.arange(rows) % 144 < 36


def cycling(rows=3000, seed=0):
    """A unit that runs for a quarter of each day and moves three tags, and a tag on a curve."""
    frame = steady(rows, seed=seed)
    frame["T7"] = (frame.T0 - 50) ** 2 + 0.1 * np.random.default_rng(seed + 1).normal(size=rows)
    frame.loc[running(rows), ["T1", "T4", "T5"]] += [7, -6, 8]
    return frame


def spiked(frame, count, seed=0, size=3.0):
    """The frame with isolated spikes of so many deviations, and where they are."""
    rng, planted = np.random.default_rng(seed), np.zeros(frame.shape, bool)
    rows = 10 * rng.choice(len(frame) // 10 - 1, count, replace=False) + 5
    planted[rows, rng.integers(frame.shape[1], size=count)] = True
    return frame + planted * size * frame.std().to_numpy() * rng.choice([-1, 1], frame.shape), planted


def f1(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def one_mode(seed=0, rows=2016, history=0):
    """16 tags that three causes move in straight lines, and a set point. version1.model was fitted on one."""
    design, rng = np.random.default_rng(seed), np.random.default_rng([seed, history + 1])
    mixing = 0.3 * design.normal(size=(3, 16))
    mixing += np.eye(3)[:, [0] * 8 + [1] * 5 + [2] * 3] * design.choice([-1, 1, 1], 16)
    level = np.tile([320.0, 12.0, 45.0, 60.0], 4) * design.uniform(0.8, 1.2, 16)
    shocks = rng.normal(size=(rows, 3))
    shocks[1:] *= np.sqrt(1 - 0.9**2)
    Z = lfilter([1], [1, -0.9], shocks, axis=0) @ (mixing / np.linalg.norm(mixing, axis=0))
    X = level * (1 + np.tile([0.01, 0.02, 0.04, 0.03], 4) * (Z + 0.15 * rng.normal(size=Z.shape)))
    names = [f"{kind}{101 + j}" for j, kind in enumerate(("TI", "PI", "FI", "LI") * 4)]
    frame = pd.DataFrame(X, pd.date_range("2026-03-01", periods=rows, freq="5min", name="Time"), names)
    return frame.round(3).assign(SP200=rng.choice([80.0, 82.5, 85.0], rows // 150 + 1).repeat(150)[:rows])
