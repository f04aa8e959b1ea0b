"""The records of a model file. docs/models.md says what each entry means.

Each keyword below is a name in the file, and may change only with a new version and a migration. Its value
is the Python field that holds the entry, which may be renamed freely. An entry that a file lacks takes its
field's default, so an optional one needs only a field with a default and a keyword here.
"""

from __future__ import annotations

from typing import Any

from robpca.models.baseline.envelope import Envelope, ScoreModes
from robpca.models.baseline.loading_limits import LoadingLimits
from robpca.models.baseline.model import Baseline, ColumnStatistics
from robpca.models.baseline.profile import Profile
from robpca.models.baseline.signals import Signals
from robpca.models.constraints import Constraints
from robpca.models.factor_analysis.curves import CurveEnds
from robpca.models.factor_analysis.factors import Factors
from robpca.models.factor_analysis.model import FactorModel, Scaling
from robpca.models.factor_analysis.regime import Regime
from robpca.models.factor_analysis.rows import RowLimits
from robpca.models.factor_analysis.tails import Tails
from robpca.models.fitted_pca import FittedPCA
from robpca.models.kinds import Kinds
from robpca.models.mixture.clouds import Mixture
from robpca.models.normal.dynamics import Dynamics
from robpca.models.normal.model import Clouds, Normal
from robpca.models.saved.model import Recipe, Saved
from robpca.models.saved.period import Period
from robpca.models.scale import Scale
from robpca.numerics.components import Components
from robpca.numerics.gaussian import Gaussian

VERSION = 2  # of the file format


class Record:
    """A class as named entries. Each is a field, or a field and the record of what it holds,
    which may be a list of them.
    """

    def __init__(self, kind: type, /, **entries: str | tuple[str, Record]) -> None:
        self.kind = kind
        self.entries = {name: (e, None) if isinstance(e, str) else e for name, e in entries.items()}

    def encode(self, instance: Any) -> dict[str, Any]:
        content = {}
        for name, (field, record) in self.entries.items():
            value = getattr(instance, field)
            if record is not None and isinstance(value, list | tuple):
                value = [record.encode(item) for item in value]
            elif record is not None:  # of entries that share a field, the one of its class holds it
                value = record.encode(value) if isinstance(value, record.kind) else None
            content[name] = value
        return content

    def decode(self, content: dict[str, Any]) -> Any:
        # To skip an entry would be to score with a part of the model.
        if unknown := content.keys() - self.entries.keys():
            raise ValueError(f"it has an unknown entry, {min(unknown)!r}")
        fields: dict[str, Any] = {}
        for name, value in content.items():
            field, record = self.entries[name]
            if record and isinstance(value, list):
                fields[field] = tuple(map(record.decode, value))
            elif value is not None or field not in fields:
                fields[field] = record.decode(value) if record and value is not None else value
        return self.kind(**fields)


COMPONENTS = Record(
    Components,
    mean="mean",
    scale="scale",
    axes="axes",
    variances="variances",
    column_variances="column_variances",
    rows="rows",
)

SCALING = Record(Scaling, centre="centre", scale="spread", ordinary_range="ordinary")
FACTORS = Record(Factors, mean="mean", loadings="loadings", noise_variance="noise", rows="rows")
RESIDUALS = Record(Tails, cutoff="limit", degrees_of_freedom="freedom", scale="scale", contamination="rate")
ROW_CUTOFFS = Record(RowLimits, score_distance="score", orthogonal_distance="residual")
SECOND_REGIME = Record(Regime, shift="shift", share="share")
CURVES = Record(
    CurveEnds,
    column="column",
    direction="direction",
    sign="sign",
    knee="knee",
    error="error",
    index_quantiles="index",
    reading_quantiles="reading",
    slack="slack",
    fence="fence",
)
FACTOR_MODEL = Record(
    FactorModel,
    scaling=("scaling", SCALING),
    factors=("factors", FACTORS),
    residuals=("tails", RESIDUALS),
    row_cutoffs=("limits", ROW_CUTOFFS),
    second_regime=("regime", SECOND_REGIME),
    iterations="steps",
    converged="converged",
    curves=("curves", CURVES),
)

KINDS = Record(
    Kinds,
    kind="kind",
    levels="levels",
    resolution="resolution",
    least_angle="least_angle",
    bearing="bearing",
    direction="direction",
    valid_range="limits",
)
SCALE = Record(
    Scale,
    centre="centre",
    deviation="spread",
    asinh_deviation="bend",
    period="turn",
    usual_range="usual",
    tail_width="tail",
    fences="fences",
)
MIXTURE = Record(Mixture, weights="weights", means="means", covariances="covariances")
CLOUDS = Record(
    Clouds,
    mixture=("mixture", MIXTURE),
    mode="mode",
    axes="axes",
    foreign="foreign",
    habitual="habitual",
    cutoff="limits",
)
DYNAMICS = Record(
    Dynamics,
    unit="unit",
    regression="regression",
    innovation_deviation="deviation",
    prominence="prominence",
    habit="habit",
    contamination="rate",
)
NORMAL = Record(
    Normal,
    kinds=("kinds", KINDS),
    scale=("scale", SCALE),
    unexplained="unexplained",
    factor_model=("factors", FACTOR_MODEL),
    clouds=("clouds", CLOUDS),
    twins="twins",
    usual_step="usual_step",
    dynamics=("dynamics", DYNAMICS),
)

CONSTRAINTS = Record(Constraints, range="ends", relation_weights="weights", relation_totals="totals")

PROJECTION = Record(
    FittedPCA,
    live="live",
    level="level",
    components=("components", COMPONENTS),
    normal=("model", NORMAL),
    factor_model=("model", FACTOR_MODEL),
    constraints=("constraints", CONSTRAINTS),
)

GAUSSIAN = Record(
    Gaussian, mean="mean", scale="scale", axes="axes", axis_precision="weights", isotropic_precision="rest"
)
COLUMN_STATISTICS = Record(
    ColumnStatistics,
    missing_share="blank",
    mean_run="mean_run",
    longest_run="longest_run",
    largest_bias="wander",
    bias_rows="stretch",
    stepped="stepped",
)
PROFILE = Record(
    Profile,
    kinds=("kinds", KINDS),
    joint=("joint", GAUSSIAN),
    range="ends",
    stretch_rows="lengths",
    largest_bias="wander",
    step_range="steps",
    least_deviation="least_spread",
    largest_roughness="roughness",
    missing_share="blank",
    mean_run="mean_run",
    rests="rests",
    idle_range="idle",
    pace="pace",
    high_missing_share="high_blank",
)
LOADING_LIMITS = Record(LoadingLimits, window="window", lower="lower", upper="upper")
SIGNALS = Record(
    Signals,
    centre="centre",
    deviation="spread",
    least_angle="least_angle",
    direction="direction",
    step_limits="steps",
    held_range="held",
    allowed_range="allowed",
)
SCORE_MODES = Record(ScoreModes, weights="weights", mixture=("mixture", MIXTURE))
ENVELOPE = Record(
    Envelope,
    joint=("joint", GAUSSIAN),
    past=("past", GAUSSIAN),
    signals=("signals", SIGNALS),
    mixture=("mixture", MIXTURE),
    score_modes=("score_modes", SCORE_MODES),
)
BASELINE = Record(
    Baseline,
    lags="lags",
    smoothing="smoothing",
    alpha="alpha",
    envelope=("envelope", ENVELOPE),
    statistic_mean="usual",
    statistic_limit="limit",
    t2_limit="t2_limit",
    q_limit="q_limit",
    held_out_alarms="held_out_alarms",
    profile=("behaviour", PROFILE),
    column_statistics=("behaviour", COLUMN_STATISTICS),
    loading_limits=("loadings", LOADING_LIMITS),
    valid_range="valid_range",
    sensor_limits="sensor_limits",
    instrument="instrument",
)
READING = Record(
    Recipe, step="step", held="held", seldom="seldom", every="every", kinds="kinds", preprocess="preprocess"
)
PERIOD = Record(Period, source="source", rows="rows", start="start", end="end")

MODEL = Record(
    Saved,
    estimator="estimator",
    parameters="parameters",
    columns="columns",
    projection=("projection", PROJECTION),
    baselines=("baselines", BASELINE),
    sentinels="sentinels",
    tags="tags",
    constant_range="constants",
    reading=("reading", READING),
    periods=("periods", PERIOD),
)
