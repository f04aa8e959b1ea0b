"""The figures of docs/accuracy.md: python -m benchmarks.accuracy [GROUP...] [DATA]"""

import numpy as np
import pandas as pd

import robpca
from benchmarks.common import main, show
from benchmarks.historian import Plant
from benchmarks.scenarios import SCENARIOS, make, score, spoil
from robpca.models.pca_methods import METHODS

SEEDS = range(5)
REAL = {  # path, components, every n-th column, options of read_csv
    "Tennessee Eastman": ("tep/train.csv", 9, 1, {}),
    "distillation tower": ("messy/distillation-tower.csv", 4, 1, {}),
    "Kamyr digester": ("messy/kamyr-digester.csv", 5, 1, {}),
    "air quality": ("messy/AirQualityUCI.csv", 3, 1, {"sep": ";", "decimal": ",", "na_values": [-200]}),
    "tablet spectra": ("messy/tablet-spectra.csv", 3, 4, {"header": None}),
    "water treatment": ("messy/water-treatment.data", 8, 1, {"header": None, "na_values": "?"}),
}


def robust_scores(cases, k):
    fits = ((case, robpca.RobustPCA(k).fit(case.X)) for case in cases)
    scores = (score(c, m.components_ * m.scale_, m.cell_flags_, m.row_flags_, m.repair(c.X)) for c, m in fits)
    return pd.DataFrame(scores).mean()


def simulated():
    angles, flags = {}, {}
    for name, scenario in SCENARIOS.items():
        cases, each = [make(scenario, seed) for seed in SEEDS], []
        for case in cases:
            analysis = robpca.Analysis.of(case.X, n_components=scenario.k)
            unspoilt = robpca.StandardPCA(scenario.k).fit(case.clean[~case.bad_rows]).projection_.components
            fits = {"floor": unspoilt} | {m: analysis.fit(m).components.top(scenario.k) for m in METHODS}
            each.append({method: score(case, fit.axes * fit.scale)["angle"] for method, fit in fits.items()})
        angles[name] = pd.DataFrame(each).mean()
        right = np.mean([robpca.RobustPCA().fit(case.X).n_components_ == scenario.k for case in cases])
        flags[name] = robust_scores(cases, scenario.k).drop("angle").to_dict() | {"true k": right}
    show(angles, "Degrees")
    show(flags, "Robust")


def real(data):
    rows = {}
    for name, (path, k, step, options) in REAL.items():
        frame = pd.read_csv(data / path, **options).select_dtypes("number").dropna(how="all")
        X = frame.loc[:, frame.isna().mean() < 0.3].dropna().to_numpy(float)[:, ::step]
        X = X[:, X.std(axis=0) > 0]
        got, plain = robust_scores([spoil(X, k, seed) for seed in range(3)], k), robpca.RobustPCA(k).fit(X)
        rows[name] = {"cell F1": got.cell_f1, "repair error": got.fill_rmse}
        rows[name] |= {
            "% cells, untouched": 100 * plain.cell_flags_.mean(),
            "% rows": 100 * plain.row_flags_.mean(),
        }
    show(rows)


def sensors():
    rows = {}
    for tags, drivers in [(8, 2), (20, 3), (60, 6)]:
        right = dict.fromkeys(["stuck", "drift", "time_gap", "healthy is ok"], 0)
        for seed in range(30):
            plant = Plant(seed, tags, drivers)
            frame, truth = plant.faulty()
            findings = robpca.Analysis.of(frame).findings
            for code, slack in {"stuck": 2, "drift": 300, "time_gap": 1}.items():
                (tag, first, _), own = truth[code], [f for f in findings if f.code == code]
                right[code] += (
                    len(own) == 1
                    and abs(own[0].rows[0][0] - first) <= slack
                    and tag in (None, *own[0].columns)
                )
            right["healthy is ok"] += all(
                f.severity == "info" for f in robpca.Analysis.of(plant.healthy(2880)).findings
            )
        rows[f"{tags} tags"] = right
    show(rows, "Of 30")


def alarms(data):
    def read(name):
        return pd.read_csv(data / f"tep/{name}.csv")

    train, normal, faults = read("train"), read("normal"), [read(f"fault{i:02}") for i in range(1, 22)]
    dirty = train.copy()
    dirty.iloc[200:250] = faults[0].iloc[400:450].to_numpy()
    rows = {}
    for name, baseline, options in [
        ("default", train, {}),
        ("a tenth of the baseline faulty", dirty, {}),
        ("lags 2, smoothing 0.1", train, {"lags": 2, "smoothing": 0.1}),
    ]:
        monitor = robpca.Monitor(**options).fit(baseline)
        caught = np.mean([monitor.alarms(fault)[160:].mean() for fault in faults])
        rows[f"Tennessee Eastman, {name}"] = {
            "% false alarms": 100 * monitor.alarms(normal).mean(),
            "% caught": 100 * caught,
        }

    runs = [
        run for path in sorted(data.glob("skab/*/*.csv")) if "anomaly" in (run := pd.read_csv(path, sep=";"))
    ]
    monitor = robpca.Monitor(lags=2, smoothing=0.3)
    said = np.concatenate([monitor.fit(run.iloc[:400, 1:9]).alarms(run.iloc[:, 1:9])[400:] for run in runs])
    truth = np.concatenate([run.anomaly[400:] > 0 for run in runs])
    f1 = 2 * (said & truth).sum() / (said.sum() + truth.sum())
    rows["SKAB, lags 2, smoothing 0.3"] = {
        "% false alarms": 100 * said[~truth].mean(),
        "% caught": 100 * said[truth].mean(),
        "F1": f1,
    }
    show(rows)


def gate():
    from robpca.monitoring.baseline_fit import reference_of
    from robpca.monitoring.saved_fit import fit_saved

    failed = blamed = 0
    for seed in range(10):
        plant = Plant(seed)
        baseline = plant.healthy(2880)
        monitor = robpca.Monitor().fit(baseline)
        analysis = robpca.Analysis.of(baseline)
        fitted = analysis.subject, analysis.settings, reference_of(analysis.job, analysis.results)
        model, _ = fit_saved(*fitted, analysis.projection, alpha=0.01, lags=0, smoothing=1.0, window=None)
        for tag, spread in zip(plant.tags, plant.spread, strict=True):
            night = plant.healthy(288)
            failed += not robpca.check(night, model=model)
            night.iloc[100:, night.columns.get_loc(tag)] += spread
            blamed += monitor.run(night).longest(1)[0].columns == (tag,)
    show({"Of 200": {"healthy nights failed": failed, "shifts blamed on the right tag alone": blamed}})


if __name__ == "__main__":
    main(simulated, real, sensors, alarms, gate)
