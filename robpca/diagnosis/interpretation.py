"""What the numbers of each component say, in plain words and the table's units."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from robpca.diagnosis.subject import Subject
from robpca.io.table import TextColumn
from robpca.models.pca_methods import Fit
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats, Ints, spread_sample
from robpca.numerics.spans import lengths, spans_of
from robpca.wording import agreeing, amount, listing

DOMINANT = 0.7  # of the largest loading: such a column has half its weight in the component
TIE_DIGITS = 9  # loadings that agree so far are equal, so that rounding does not choose their order
MOST_CONTRIBUTIONS, MOST_EFFECTS = 5, 4  # columns, to fit a line or two
MOST_CLASSES = 30  # a label with more values is no set of classes
BAND_COLUMNS = 6  # neighbours on average, for columns to be named as bands
NUMERIC = 0.9  # share of a label's values; the rest may be words such as "n/a"
SILHOUETTE_ROWS = 2000  # since each is compared with every other


@dataclass(frozen=True)
class Meaning:
    relative_loadings: Floats  # divided by the largest
    dominant: tuple[str, ...]  # strongest first
    together: tuple[str, ...]  # the dominant columns that rise with the component
    against: tuple[str, ...]
    effects: Floats  # of one deviation of the score, in each column's units
    summary: str
    label_correlation: float | None  # with a numeric or two-class label
    class_separation: float | None  # share of the score's variance that lies between the classes


@dataclass(frozen=True)
class Contribution:
    column: str
    description: str
    share: float  # of the variance that the components explain


@dataclass(frozen=True)
class Distance:
    between: tuple[str, str]
    distance: float  # of the centres, in the space of the scores


@dataclass(frozen=True)
class Classes:
    label: str
    counts: dict[str, int]
    centre_distances: tuple[Distance, ...]
    silhouette: float | None  # 1 for classes far apart, 0 for classes that overlap


@dataclass(frozen=True)
class Interpretation:
    components: tuple[Meaning, ...]
    top_columns: tuple[Contribution, ...]
    classes: Classes | None


def largest_first(values: Floats) -> Ints:
    """Positions, by absolute value."""
    return np.argsort(-np.abs(values).round(TIE_DIGITS), kind="stable")


def dominant_columns(axis: Floats) -> Ints:
    """Largest loading first."""
    order = largest_first(axis)
    return order[np.abs(axis[order]) > DOMINANT * np.abs(axis).max()]


def interpret(subject: Subject, fit: Fit, k: int, sample_rows: Ints, empty: Bools) -> Interpretation:
    """`empty` marks the table's rows that have no value."""
    components, names = fit.components.top(k), subject.fitted.columns
    # Every row of the sample, outlying ones too: a label may be about just those.
    scores = components.scores(fit.sample)
    scores[empty[sample_rows]] = np.nan
    correlations, separations, classes = _against_label(subject.table.label, sample_rows, scores)
    meanings = []
    for i, axis in enumerate(components.axes):
        relative, dominant = axis / np.abs(axis).max(), dominant_columns(axis)
        effects = axis * np.sqrt(components.variances[i]) * components.scale
        up, down = (tuple(names[j] for j in dominant if sign * axis[j] > 0) for sign in (1, -1))
        summary = _summary(subject, dominant, effects)
        strongest = tuple(names[j] for j in dominant)
        meanings.append(
            Meaning(relative, strongest, up, down, effects, summary, correlations[i], separations[i])
        )
    shares = components.variances @ components.axes**2 / components.variances.sum()
    top = (
        Contribution(names[j], subject.tags.get(names[j], Tag()).description, float(shares[j]))
        for j in largest_first(shares)[:MOST_CONTRIBUTIONS]
    )
    return Interpretation(tuple(meanings), tuple(top), classes)


def _summary(subject: Subject, dominant: Ints, effects: Floats) -> str:
    names, units = subject.fitted.columns, subject.fitted.units
    up, down = dominant[effects[dominant] > 0], dominant[effects[dominant] < 0]

    def described(columns: Ints) -> str:
        bands = spans_of(np.sort(columns))
        if len(columns) >= BAND_COLUMNS * max(len(bands), 2):  # stretches of a spectrum
            bands = bands[np.argsort(-lengths(bands), kind="stable")]
            return listing([" to ".join(dict.fromkeys((names[a], names[b]))) for a, b in bands], 3)
        tags = ((names[j], subject.tags.get(names[j], Tag()).description) for j in columns)
        most = 3 if subject.tags else 4  # descriptions take room
        return listing([f"{name} ({text})" if text else name for name, text in tags], most)

    if len(down):
        rise, fall = agreeing(up, "rises", "rise"), agreeing(down, "falls", "fall")
        sentence = f"{described(up)} {rise} as {described(down)} {fall}"
    else:
        sentence = f"{described(up)} move together" if len(up) > 1 else f"Mostly {described(up)}"
    shown = [*up[: MOST_EFFECTS - min(len(down), MOST_EFFECTS // 2)], *down][:MOST_EFFECTS]
    sizes = ", ".join(f"{names[j]} {amount(effects[j], units[j], signed=True)}" for j in shown)
    return f"{sentence}. One deviation up: {sizes}."


def _against_label(
    label: TextColumn | None, rows: Ints, scores: Floats
) -> tuple[list[float | None], list[float | None], Classes | None]:
    """Each component's correlation with the label, its separation of the classes, and those classes."""
    nothing: list[float | None] = [None] * scores.shape[1]
    if label is None:
        return nothing, nothing, None
    labels = pd.Series(label.take(rows))
    numbers = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").to_numpy(float)
    numeric = np.isfinite(numbers).sum() > NUMERIC * (labels != "").sum()
    known = (np.isfinite(numbers) if numeric else (labels != "").to_numpy()) & ~np.isnan(scores[:, 0])
    codes, classes = pd.factorize(labels[known], sort=True)
    if len(classes) < 2:
        return nothing, nothing, None
    scores = scores[known] - scores[known].mean(axis=0)
    squares = np.maximum((scores**2).sum(axis=0), 1e-300)

    correlations = nothing
    if numeric or len(classes) == 2:
        y = numbers[known] if numeric else codes.astype(float)
        correlations = ((y - y.mean()) @ scores / np.sqrt(squares * max(y.var() * len(y), 1e-300))).tolist()
    if len(classes) > min(MOST_CLASSES, len(codes) / 2):
        return correlations, nothing, None
    counts = np.bincount(codes)
    centres = np.array([scores[codes == code].mean(axis=0) for code in range(len(classes))])
    pairs = combinations(range(len(classes)), 2)
    distances = (
        Distance((classes[a], classes[b]), float(np.linalg.norm(centres[a] - centres[b]))) for a, b in pairs
    )
    sizes = dict(zip(classes, counts.tolist(), strict=True))
    separations = (counts @ centres**2 / squares).tolist()
    return correlations, separations, Classes(label.name, sizes, tuple(distances), _silhouette(scores, codes))


def _silhouette(scores: Floats, codes: Ints) -> float | None:
    from sklearn.metrics import silhouette_score  # takes a second to import

    some = spread_sample(len(codes), SILHOUETTE_ROWS, 0)
    return float(silhouette_score(scores[some], codes[some])) if len(set(codes[some])) > 1 else None
