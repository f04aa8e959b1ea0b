import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.metrics import silhouette_score

from benchmarks.historian import Plant
from benchmarks.scenarios import SCENARIOS, Scenario, make, score
from robpca import Analysis, InputError, RobustPCA, StandardPCA, datasets, diagnose
from tests.awkward import awkward_tables


def independent(rows=300, columns="ABDE", seed=0):
    values = np.random.default_rng(seed).normal(50, 5, size=(rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def two_drivers(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    heat, flow = rng.normal(size=(2, rows))
    drivers = {"T1": 12 * heat, "T2": heat, "T3": heat, "T4": heat, "pH": -0.2 * heat, "F1": flow, "F2": flow}
    return pd.DataFrame({name: d + 0.2 * d.std() * rng.normal(size=rows) for name, d in drivers.items()})


def assert_same(a, b):
    if isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, list):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert a == (pytest.approx(b, rel=1e-5, abs=1e-6) if isinstance(a, float) else b)


class TestWhole:
    @settings(max_examples=5)
    @given(st.integers(0, 50), st.integers(7, 400))
    def test_the_chunk_size_changes_nothing(self, seed, chunk_rows):
        frame = Plant(seed, tags=8).faulty(600)[0]
        assert_same(diagnose(frame).to_dict(), diagnose(frame, chunk_rows=chunk_rows).to_dict())

    def test_the_components_are_the_estimators(self):
        X = make(SCENARIOS["mixed"], 0).X
        components = diagnose(X).components
        robust, standard = RobustPCA().fit(X).components_, StandardPCA(3).fit(X).components_
        np.testing.assert_allclose(components.robust.loadings, robust, atol=1e-9)
        np.testing.assert_allclose(components.standard.loadings, standard, atol=1e-9)
        assert components.angle_degrees == pytest.approx(
            np.degrees(subspace_angles(robust.T, standard.T).max())
        )

    @pytest.mark.parametrize("name", [name for name in awkward_tables() if name != "two rows"])
    def test_awkward_tables_give_strict_json(self, name):
        X = awkward_tables()[name]
        result = json.loads(json.dumps(diagnose(X).to_dict(), allow_nan=False))
        assert result["table"]["rows"] == len(X)
        assert 1 <= result["components"]["count"] <= result["rank"]["numerical"]

    @pytest.mark.parametrize("method", ["robust", "pcp", "zscore-knn", "isolation-forest", "standard"])
    def test_every_method_finds_the_subspace_of_a_clean_table(self, method):
        case = make(Scenario(400, 10, 2, missing=0.02), 0)
        result = diagnose(case.X, method=method)
        loadings = getattr(result.components, "standard" if method == "standard" else "robust")
        assert (loadings.method, result.stability.method) == (method, method)
        assert score(case, loadings.loadings * case.clean.std(axis=0))["angle"] < 4

    def test_detectors_disagree_on_spikes_that_a_shutdown_hides(self):
        frame, truth = Plant(0).faulty()
        opinions = {opinion.method: opinion for opinion in diagnose(frame, detectors=True).detectors.opinions}
        assert opinions["zscore"].missed >= 0.9 * len({row for _, row in truth["spikes"]})
        assert opinions["mad"].missed < opinions["zscore"].missed


class TestRank:
    def test_singular_values_are_those_of_the_scaled_table(self):
        X = make(Scenario(25_000, 6, 2), 0).X
        expected = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0), compute_uv=False)
        rank = Analysis.of(X, chunk_rows=999).rank
        np.testing.assert_allclose(rank.singular_values, expected, rtol=1e-9)
        assert rank.condition_number == pytest.approx(expected[0] / expected[-1])

    def test_keeps_all_the_digits_and_takes_a_tolerance(self):
        frame = independent()
        frame["C"] = frame.A + 1e-9 * independent(seed=1).A
        assert Analysis.of(frame).rank.numerical == 5
        assert Analysis.of(frame, tolerance=1e-6).rank.numerical == 4

    @pytest.mark.parametrize(
        ("formula", "equation"),
        [
            ("A + B", "C = A + B"),
            ("A - B", "A = B + C"),
            ("1.8 * A + 32", "C = 1.8 * A + 32"),
            ("200 - A - B - D", "C = -A - B - D + 200"),
        ],
    )
    @pytest.mark.parametrize("digits", [None, 3])
    def test_spells_out_a_relation(self, formula, equation, digits):
        frame = independent().eval(f"C = {formula}")
        rank = Analysis.of(frame if digits is None else frame.round(digits)).rank
        assert [(relation.equation, relation.exact) for relation in rank.relations] == [
            (equation, digits is None)
        ]
        assert (rank.numerical, rank.largest_safe_k) == (4 if digits is None else 5, 4)

    def test_a_relation_shows_through_significant_digits_gaps_and_spikes(self, save):
        frame = pd.DataFrame(make(Scenario(500, 40, 3), 0).X).add_prefix("t")
        frame = frame / frame.std() + 5
        frame["total"] = frame.t1 + frame.t2
        frame.loc[[7, 99], "total"] += 20
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
        relations = Analysis.of(save(frame.to_csv(index=False, float_format="%.6g"))).rank.relations
        assert [relation.equation for relation in relations] == ["total = t1 + t2"]

    def test_noise_above_the_rounding_is_no_relation_but_a_group(self):
        frame = independent()
        frame["C"] = frame.A + 0.01 * independent(seed=1).A
        rank = Analysis.of(frame.round(3)).rank
        assert (rank.relations, rank.correlated_groups) == ((), (("A", "C"),))


class TestChoice:
    def test_held_out_error_turns_up_where_fitted_error_cannot(self):
        curve = Analysis.of(make(Scenario(60, 30, 3), 0).X).reconstruction.curve
        assert (np.diff([point.fitted for point in curve]) < 0).all()
        assert np.argmin([point.held_out for point in curve]) + 1 == 3

    def test_errors_are_in_the_tables_units(self):
        X = make(SCENARIOS["clean"], 0).X
        pca = StandardPCA(2).fit(X)
        miss = X - pca.inverse_transform(pca.transform(X))
        rebuilt = Analysis.of(X, method="standard", n_components=2).reconstruction
        np.testing.assert_allclose(rebuilt.column_errors, np.sqrt((miss**2).mean(axis=0)))
        error = np.sqrt((miss**2).mean())
        assert [Analysis.of(X, method="standard", max_error=error * f).k for f in (1.01, 0.99)] == [2, 3]

    def test_advises_more_components_only_when_structure_is_left(self):
        X = make(SCENARIOS["clean"], 0).X
        few, enough = (Analysis.of(X, n_components=k).reconstruction for k in (1, 3))
        assert "-k 3" in few.advice
        assert (enough.advice, enough.noise > 0.9) == ("", True)

    def test_each_segment_gets_its_own_k(self):
        parts = [
            pd.DataFrame(make(Scenario(300, 12, k), k).X).assign(mode=name)
            for name, k in (("idle", 1), ("run", 3))
        ]
        segments = Analysis.of(pd.concat(parts, ignore_index=True), by="mode").segments
        assert [(s.name, s.rows, s.count) for s in segments.segments] == [("idle", 300, 1), ("run", 300, 3)]
        assert segments.angles_degrees[0, 1] > 20


class TestStability:
    @pytest.mark.parametrize("shape", [(300, 6, 2), (60, 80, 2)])
    def test_noise_changes_match_plain_refits(self, shape):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(shape[0], 2)) * [3, 1] @ rng.normal(size=(2, shape[1])) + 0.3 * rng.normal(
            size=shape[:2]
        )
        axes = StandardPCA(2).fit(X).components_
        refits = [
            StandardPCA(2).fit(X + 0.1 * X.std(axis=0) * rng.normal(size=X.shape)).components_
            for _ in range(100)
        ]
        moves = np.sqrt(2 - 2 * np.abs((np.array(refits) * axes).sum(axis=2)))
        components = Analysis.of(X, n_components=2, method="standard", repeats=100).stability.components
        np.testing.assert_allclose(
            [c.noise[2].median for c in components], np.median(moves, axis=0), rtol=0.2
        )

    def test_separate_components_are_stable_and_only_standard_pca_minds_spikes(self):
        stability = Analysis.of(two_drivers(), n_components=2).stability
        assert [c.stable for c in stability.components] == [True, True]
        assert stability.components[1].spikes.median < stability.standard[1].spikes.median / 3

    def test_intervals_cover_the_true_loadings(self):
        truth = StandardPCA(2).fit(two_drivers(200_000, 99)).components_
        components = [
            Analysis.of(two_drivers(300, seed), n_components=2).stability.components for seed in range(12)
        ]
        covered = [
            (c.lower <= axis) & (axis <= c.upper)
            for own in components
            for c, axis in zip(own, truth, strict=True)
        ]
        assert 0.85 < np.mean(covered) < 1

    def test_a_tie_is_a_stable_subspace_that_k_must_not_cut(self):
        rng = np.random.default_rng(0)
        X = np.linalg.qr(rng.normal(size=(2000, 2)))[0].repeat(3, axis=1) * 45 + 0.02 * rng.normal(
            size=(2000, 6)
        )
        (cut,), whole = (Analysis.of(X, n_components=k).stability.components for k in (1, 2))
        assert (cut.stable, cut.cut) == (False, True)
        assert [(c.stable, c.subspace) for c in whole] == [(True, (1, 2))] * 2

    def test_rows_in_time_order_are_resampled_in_blocks(self):
        frame = Plant(0).healthy(2880, odd_tags=False)
        ordered, shuffled = (
            Analysis.of(f).stability for f in (frame, frame.sample(frac=1, random_state=0).to_numpy())
        )
        assert (ordered.block_rows > 20, shuffled.block_rows) == (True, 1)
        assert ordered.components[0].resampling_change > 2 * shuffled.components[0].resampling_change

    def test_the_limits_are_options(self):
        (component,) = Analysis.of(two_drivers(100), n_components=1, noise_limit=0.005).stability.components
        assert (component.noise_stable, component.breaks_at) == (False, 0.05)
        with pytest.raises(InputError, match="noise levels"):
            Analysis.of(two_drivers(100), noise_levels=[-1])


class TestMeaning:
    def test_says_who_moves_with_whom_in_the_tables_units(self, save):
        tags = save("name,description,unit\nT1,inlet,°C\npH,,\n", "tags.csv")
        first, second = Analysis.of(two_drivers(), n_components=2, tags=tags).interpretation.components
        assert (set(first.together), first.against, set(second.dominant)) == (
            {"T1", "T2", "T3", "T4"},
            ("pH",),
            {"F1", "F2"},
        )
        assert np.abs(first.relative_loadings).max() == 1
        assert first.effects[[0, 4]] == pytest.approx([12, -0.2], rel=0.05)
        assert "as pH falls" in first.summary

    def test_scores_against_a_fault_label(self):
        frame = two_drivers()
        frame["fault"] = np.where(frame.F1 > 0.5, "yes", "no")
        first, second = Analysis.of(frame, n_components=2, label="fault").interpretation.components
        assert (abs(first.label_correlation) < 0.1, second.label_correlation > 0.7) == (True, True)

    def test_how_well_classes_separate(self):
        frame = datasets.iris().frame
        classes = Analysis.of(
            frame, label="species", method="standard", n_components=2
        ).interpretation.classes
        scores = StandardPCA(2).fit_transform(frame.drop(columns="species"))
        assert classes.silhouette == pytest.approx(silhouette_score(scores, frame.species))
        assert min(classes.centre_distances, key=lambda pair: pair.distance).between == (
            "versicolor",
            "virginica",
        )

    def test_a_tag_list_of_other_columns_is_refused(self, save):
        with pytest.raises(InputError, match=r"tags\.csv: none of its names"):
            Analysis.of(two_drivers(50), tags=save("name,unit\nx,m\n", "tags.csv"))


class TestComparison:
    def test_matches_and_sign_aligns_and_names_the_cause(self):
        frame, truth = Plant(0).faulty()
        comparison = Analysis.of(frame).compare("pcp", "zscore-knn")
        assert [other.method for other in comparison.others] == ["pcp", "zscore-knn"]
        for method in (comparison.standard, *comparison.others):
            assert all(
                match.loadings @ axis >= 0
                for match, axis in zip(method.matches, comparison.robust.loadings, strict=True)
            )
            assert len({match.component for match in method.matches}) == comparison.count
        assert (comparison.causes[0].rows, comparison.causes[0].share > 0.8) == (
            (truth["outlying_rows"][1:],),
            True,
        )
