import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cofactbench_reports import MetricInfo, ReportError, SignatureError, reported_figures, resampling, summarize
from report_samples import FACTUALITY, METRICS, simulated, tidy

TRIALS = 1500
SLACK = 3.5 * math.sqrt(0.05 * 0.95 / TRIALS)
DRAWS = {
    "smooth": (lambda random, shape: random.beta(2, 3, shape), 0.4),
    "binary": (lambda random, shape: 1.0 * (random.random(shape) < 0.3), 0.3),
    "mostly zero": (lambda random, shape: random.random(shape) * (random.random(shape) < 0.15), 0.075),
}


def cell(summary, system, metric="m"):
    return summary.set_index(["system", "metric"]).loc[system, metric]


@pytest.mark.parametrize(("kind", "n"), [("smooth", 20), *((kind, 100) for kind in DRAWS)])
def test_intervals_cover(kind, n):
    draw, truth = DRAWS[kind]
    bounds = np.array(resampling.intervals(list(draw(np.random.default_rng(1), (TRIALS, n)))))
    assert np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) == pytest.approx(0.95, abs=SLACK)


@pytest.mark.parametrize("kind", DRAWS)
def test_tests_hold_their_level(kind):
    a, b = DRAWS[kind][0](np.random.default_rng(2), (2, TRIALS, 100))
    assert 0.02 < np.mean(np.array(resampling.paired_p_values(list(a - b))) < 0.05) < 0.05 + SLACK


def test_interval_is_close_to_scipys():
    values = np.random.default_rng(3).exponential(size=400)
    expected = stats.bootstrap((values,), np.mean, rng=0).confidence_interval
    assert resampling.intervals([values])[0] == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))


@pytest.mark.parametrize(("n", "tolerance"), [(9, 1e-12), (16, 0.015)])
def test_p_value_equals_scipys_exact_test_with_ties(n, tolerance):
    differences = np.random.default_rng(n).choice([-1 / 3, -0.1, 0.2, 1 / 3, 2 / 3, 1], n)
    expected = stats.permutation_test((differences,), np.mean, permutation_type="samples", n_resamples=np.inf).pvalue
    with_ties = np.concatenate([differences, np.zeros(50)])
    assert resampling.paired_p_values([with_ties, -with_ties]) == pytest.approx([expected] * 2, abs=tolerance)


def test_identical_systems_have_p_of_one():
    scores = simulated(["a"], n=50)
    nearly = scores.assign(system="c", value=scores["value"] * (1 + 2e-16))
    summary = summarize(pd.concat([scores, scores.assign(system="b"), nearly]), METRICS, FACTUALITY, "a")
    tested = summary[summary["system"] != "a"]
    assert len(tested) == 14
    assert set(tested["p_value"]) == set(tested["p_raw"]) == {1}
    assert set(tested["difference"]) == {0}
    assert tested["examples_needed"].isna().all()


def test_a_clear_difference_survives_a_thousand_tests():
    p = resampling.paired_p_values([np.linspace(0.1, 1, 200)])[0]
    assert resampling.holm([p] + [0.5] * 999)[0] < 0.001


def test_holm():
    assert resampling.holm([0.01, np.nan, 0.04, 0.03, 0.005]) == pytest.approx(
        [0.03, np.nan, 0.06, 0.06, 0.02], nan_ok=True
    )


def test_holm_counts_all_tests_of_one_dataset():
    summary = summarize(simulated(["a", "b", "c"], datasets=("x", "y"), n=60), METRICS, FACTUALITY, "a")
    for _, rows in summary.dropna(subset="p_raw").groupby("dataset"):
        assert rows["p_value"].min() == pytest.approx(min(1, 14 * rows["p_raw"].min()))


def test_examples_needed_give_the_stated_power():
    pilot = stats.zscore(np.random.default_rng(4).normal(size=30), ddof=1) + 0.2
    needed = resampling.examples_needed(pilot)
    p = resampling.paired_p_values(list(np.random.default_rng(5).normal(0.2, 1, (600, needed))))
    assert np.mean(np.array(p) < 0.05) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (0, 5), (7, 8), (243, 239), (30, 9)])
def test_sign_test_equals_scipys(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert resampling.sign_test(wins, losses) == pytest.approx(expected)


def test_results_ignore_row_order_and_other_rows():
    scores = simulated(["a", "b", "c"], n=300)
    part = scores[(scores["system"] != "b") & (scores["metric"] == "qags")].sample(frac=1, random_state=0)
    whole, alone = (cell(summarize(s, METRICS, baseline="a"), "c", "qags") for s in (scores, part))
    keys = ["mean", "ci_low", "ci_high", "difference", "difference_low", "difference_high", "p_raw"]
    assert whole[keys].tolist() == alone[keys].tolist()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(*[st.floats(-1e9, 1e9) | st.just(math.nan)] * 2), min_size=1, max_size=20))
def test_any_scores_give_ordered_intervals_and_a_p_value(pairs):
    a, b = zip(*pairs, strict=True)
    row = cell(summarize(tidy({"a": a, "b": b}), baseline="a"), "b")
    assert row["n"] == np.isfinite(b).sum()
    if row["n"] > 1:
        assert np.nanmin(b) <= row["ci_low"] <= row["mean"] <= row["ci_high"] <= np.nanmax(b)
    assert 0 < row["p_value"] <= 1 if row["n_paired"] else math.isnan(row["p_value"])


@pytest.mark.parametrize("table", [1, 4, 5, 6])
def test_avg_of_the_papers_cells_is_its_avg(table):
    printed = reported_figures(table).rename(columns={"mean": "value"}).assign(id="all")
    cells, expected = printed[printed["metric"] != "avg"], printed[printed["metric"] == "avg"]
    summary = summarize(cells, avg=[name for name in cells["metric"].unique() if name != "rouge-l"])
    assert summary[summary["metric"] == "avg"]["mean"].tolist() == pytest.approx(expected["value"].tolist(), abs=5.1e-5)


def test_avg_is_of_the_columns_means_when_a_metric_skips_examples():
    scores = pd.concat([tidy({"a": [0.2, 0.4, 0.9]}, "rouge-l"), tidy({"a": [1, np.nan, 0], "b": [1, 1, 1]}, "qags")])
    summary = summarize(scores, avg=["qags"])
    assert cell(summary, "a", "avg")["mean"] == pytest.approx(0.5)
    assert "avg" not in summary[summary["system"] == "b"]["metric"].tolist()
    assert "avg" not in summarize(scores, avg=["qags", "ft-o"])["metric"].tolist()


def test_avg_is_tested_on_its_per_example_values():
    scores = simulated(["a", "b"], n=80)
    wide = scores.pivot_table("value", ["dataset", "system", "id"], "metric")
    by_hand = ((wide["rouge-l"] + wide[FACTUALITY].mean(axis=1)) / 2).rename("value").reset_index().assign(metric="m")
    keys = ["mean", "ci_low", "ci_high", "difference", "p_raw"]
    assert cell(summarize(scores, METRICS, FACTUALITY, "a"), "b", "avg")[keys].tolist() == pytest.approx(
        cell(summarize(by_hand, baseline="a"), "b")[keys].tolist()
    )


def test_systems_are_paired_by_id():
    scores = tidy({"a": [0.1, 0.2, 0.9], "b": [0.5, 0.4]})
    scores["id"] = ["007", "7", "x", "7", "007"]
    row = cell(summarize(scores, baseline="a"), "b")
    assert (row["n"], row["n_paired"]) == (2, 2)
    assert [row["difference"], row["difference_low"], row["difference_high"]] == pytest.approx([0.3] * 3)


def test_flags_are_shared_out():
    flags = ["nothing-to-check,source-cut", "nothing-to-check", "", None, "mean"]
    row = cell(summarize(tidy({"a": [0, 0, 1, 0.5, 0]}, flags=flags)), "a")
    keys = ["mean", "nothing_to_check", "source_cut", "flag_mean", "mean_of_rest"]
    assert row[keys].tolist() == pytest.approx([0.3, 0.4, 0.2, 0.2, 0.5])


def test_seeds_are_averaged_and_are_no_further_examples():
    runs = [tidy({"b": values}, seed=seed) for seed, values in enumerate([[0.1, 0.3], [0.3, 0.5], [0.5, 0.7]])]
    row = cell(summarize(pd.concat([tidy({"a": [0, 0]}), *runs]), baseline="a"), "b")
    assert row[["mean", "n", "seeds", "seed_sd", "p_raw"]].tolist() == pytest.approx([0.4, 2, 3, 0.2, 0.5])


def test_different_signatures_never_share_a_column():
    first, second = (tidy({s: [1]}, signature=f"m|version:1|qa_model:org/{s}:main") for s in "ab")
    with pytest.raises(SignatureError, match="qa_model is org/a:main for a and org/b:main for b") as error:
        summarize(pd.concat([first, second]))
    assert error.value.keys == ("qa_model",)
    assert len(summarize(pd.concat([first, second.assign(dataset="other")]))) == 2


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda s: s.drop(columns="id"), {}, "lack the column id"),
        (lambda s: s.assign(id="same"), {}, "two m scores for the id 'same'"),
        (lambda s: s.assign(id=None), {}, "have no id"),
        (lambda s: s.assign(value=np.inf), {}, "infinite"),
        (lambda s: s.assign(value="high"), {}, "must be numbers"),
        (lambda s: s, {"baseline": "A"}, "baseline 'A'; there are for a"),
        (lambda s: s, {"avg": "m"}, "not the string"),
        (lambda s: pd.concat([s, s.assign(metric="rouge-l")]), {"avg": ["m"]}, "higher is better"),
    ],
)
def test_bad_scores_are_refused(change, arguments, message):
    with pytest.raises(ReportError, match=message):
        summarize(change(tidy({"a": [0.1, 0.2]})), [MetricInfo("m", higher_is_better=False)], **arguments)


def test_rows_keep_the_order_of_first_appearance():
    summary = summarize(simulated(["z", "a"], ["qags", "rouge-l"], ("y", "x"), n=3), avg=["qags"])
    keys = list(summary[["dataset", "system", "metric"]].itertuples(index=False, name=None))
    assert keys == list(itertools.product("yx", "za", ["qags", "rouge-l", "avg"]))
