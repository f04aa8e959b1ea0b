"""One table of readings, in each of the shapes that exports have."""

import numpy as np
import pandas as pd


def history(rows=300, tags=4, seed=0, step="10min"):
    rng = np.random.default_rng(seed)
    causes = pd.DataFrame(rng.normal(size=(rows, 2))).ewm(alpha=0.1).mean().to_numpy()
    values = 50 + 10 * causes @ rng.normal(size=(2, tags)) + 0.1 * rng.normal(size=(rows, tags))
    stamps = pd.date_range("2026-03-13", periods=rows, freq=step, name="Time")
    return pd.DataFrame(values, stamps, [f"T{j + 1}" for j in range(tags)]).round(3)


def long(wide):
    return wide.rename_axis(columns="Tag").stack().rename("Value").reset_index()


def stacked(wide, key="Turbine"):
    """Half of the columns for each of two assets, and the names that they come back under."""
    half = wide.shape[1] // 2
    names = list(wide.columns[:half])
    parts = {"A": wide.iloc[:, :half], "B": wide.iloc[:, half : 2 * half].set_axis(names, axis=1)}
    renamed = wide.iloc[:, : 2 * half].set_axis([f"{a} {name}" for a in parts for name in names], axis=1)
    return pd.concat(parts, names=[key]).reset_index(), renamed


def pairs(wide):
    return pd.concat([wide[[tag]].dropna().reset_index() for tag in wide], axis=1)


def write_sheets(wide, path):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        for tag in wide:
            wide[tag].dropna().rename("Value").to_excel(book, sheet_name=tag)
    return path


def on_change(column, digits=0):
    rounded = column.round(digits)
    return rounded.where(rounded.diff() != 0)


def assert_same(table, wide):
    frame = table.to_frame()
    assert sorted(frame.columns) == sorted(wide.columns)
    assert frame.index.tolist() == wide.index.tolist()
    np.testing.assert_allclose(frame[wide.columns], wide, rtol=1e-12)
