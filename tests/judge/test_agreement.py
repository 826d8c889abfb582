"""The agreement statistics against scipy, scikit-learn and their definitions written out."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from cofactbench_reports import ReportError
from cofactbench_reports.agreement import STATISTICS, agreement, best_threshold, resampled


def labelled(documents=30, systems=4, seed=0):
    """Scores with ties, an effect of the system and one of the document."""
    random = np.random.default_rng(seed)
    document, system = np.divmod(np.arange(documents * systems), systems)
    truth = random.normal(size=len(system)) + 0.5 * system + random.normal(size=documents)[document]
    return pd.DataFrame(
        {
            "dataset": "d",
            "metric": "m",
            "id": [f"{i:04}" for i in range(len(system))],
            "document": document,
            "system": [f"s{s}" for s in system],
            "value": (truth + random.normal(size=len(system))).round(1),
            "original": truth + random.normal(size=len(system)),
            "score": truth.round(),
            "label": (truth > 0.5).astype(int),
        }
    )


def measured(frame, **options):
    [row] = agreement(frame, **options).to_dict("records")
    return row


def reference(frame):
    left = (frame[["value", "score"]] - frame.groupby("system")[["value", "score"]].transform("mean")).round(9)
    return {
        "auc": roc_auc_score(frame.label, frame.value),
        "pearson": pearsonr(frame.value, frame.score).statistic,
        "spearman": spearmanr(frame.value, frame.score).statistic,
        "partial_pearson": pearsonr(left.value, left.score).statistic,
        "partial_spearman": spearmanr(left.value, left.score).statistic,
        "original_spearman": spearmanr(frame.value, frame.original).statistic,
    }


def aggrefact(values, labels):
    best, chosen = -1, None
    for threshold in [np.percentile(values, p) for p in np.arange(0, 100, 0.2)]:
        above = values > threshold
        merit = round((above[labels == 1].mean() + (~above)[labels == 0].mean()) / 2, 12)
        if merit >= best:
            best, chosen = merit, threshold
    return chosen


@pytest.mark.parametrize("seed", range(3))
def test_estimates_equal_scipy_and_scikit_learn(seed):
    frame = labelled(seed=seed)
    row = measured(frame, resamples=0)
    assert {name: row[name] for name in reference(frame)} == pytest.approx(reference(frame))
    assert (row["n"], row["documents"], row["unscored"]) == (120, 30, 0)


def test_intervals_equal_those_of_resampled_documents_copied_out():
    frame = labelled()
    weights = np.concatenate(list(resampled(frame.document.to_numpy(), 40, 7)))
    assert (weights.reshape(40, 30, 4) == weights[:, ::4, None]).all()
    assert (weights.sum(1) == 120).all()
    draws = pd.DataFrame(reference(frame.loc[frame.index.repeat(w.astype(int))].reset_index()) for w in weights)
    row = measured(frame, resamples=40, seed=7)
    for name in draws:
        assert [row[f"{name}_low"], row[f"{name}_high"]] == pytest.approx(draws[name].quantile([0.025, 0.975]).tolist())


def test_copies_of_a_document_do_not_narrow_the_interval():
    once = labelled()
    copied = pd.concat([once.assign(id=once.id + str(copy)) for copy in range(5)])
    assert measured(copied)["auc_low"] == pytest.approx(measured(once)["auc_low"])


def test_the_order_of_rows_changes_nothing():
    frame = labelled()
    pd.testing.assert_frame_equal(agreement(frame, 50), agreement(frame.sample(frac=1, random_state=0), 50))


def test_the_threshold_comes_from_the_tuning_rows():
    frame = labelled(60)
    frame["tuning"] = frame.document < 20
    tuning, tested = frame[frame.tuning], frame[~frame.tuning]
    threshold = aggrefact(tuning.value.to_numpy(), tuning.label.to_numpy())
    row = measured(frame, resamples=0)
    assert (row["threshold"], row["threshold_from"], row["n"]) == (pytest.approx(threshold), "validation", 160)
    assert row["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(tested.label, tested.value > threshold))
    assert row["auc"] == pytest.approx(roc_auc_score(tested.label, tested.value))


def test_without_tuning_rows_no_document_sets_its_own_threshold():
    frame = labelled()
    fold = frame.document % 5
    thresholds = [aggrefact(frame.value[fold != k].to_numpy(), frame.label[fold != k].to_numpy()) for k in range(5)]
    row = measured(frame, resamples=0)
    assert row["threshold_from"] == "cross-validation"
    expected = balanced_accuracy_score(frame.label, frame.value > np.array(thresholds)[fold])
    assert row["balanced_accuracy"] == pytest.approx(expected)


def test_the_highest_of_equally_good_thresholds_wins():
    assert best_threshold(np.array([0.0, 1.0]), np.array([0.0, 1.0])) == pytest.approx(0.998)


def test_minimal_pairs_count_once_and_a_tie_is_a_miss():
    frame = pd.DataFrame(
        {
            "id": ["a", "a1", "a2", "a3", "b", "b1", "c1"],
            "pair_with": [None, "a", "a", "a", "b1", "b", "gone"],
            "label": [1, 0, 0, 0, 1, 0, 0],
            "value": [0.5, 0.1, 0.5, 0.9, 0.3, 0.2, 0.0],
            "document": list("aaaabbc"),
        }
    ).assign(dataset="d", metric="m")
    row = measured(frame)
    assert (row["pair_accuracy"], row["pairs"]) == (0.5, 4)
    assert (row["pair_accuracy_low"], row["pair_accuracy_high"]) == pytest.approx((1 / 3, 1))


def test_missing_values_are_left_out_and_counted():
    frame = labelled()
    holed = frame.assign(value=frame.value.where(frame.index % 7 > 0))
    row = measured(holed, resamples=0)
    assert row["unscored"] == 18
    assert row["spearman"] == pytest.approx(reference(holed.dropna())["spearman"])


def test_correlations_use_the_label_where_there_is_no_score():
    frame = labelled()
    row = measured(frame.drop(columns="score"), resamples=0)
    assert row["pearson"] == pytest.approx(pearsonr(frame.value, frame.label).statistic)


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_nan():
    frame = labelled()
    constant = measured(frame.assign(value=0.1))
    assert (constant["auc"], constant["balanced_accuracy"]) == (0.5, 0.5)
    assert np.isnan([constant[name] for name in STATISTICS[2:]]).all()
    assert np.isnan([measured(frame.assign(label=1))[name] for name in ("auc", "balanced_accuracy")]).all()
    assert np.isnan([measured(frame.assign(value=None))[name] for name in STATISTICS]).all()
    assert np.isnan(measured(frame.assign(system=frame.score.astype(str)))["partial_spearman"])
    assert np.isnan(measured(frame.assign(document=0))["auc_low"])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"label": 2}, "label must be"), ({"id": "x"}, "'x' is repeated"), ({"value": np.inf}, "inf")],
)
def test_bad_frames_are_refused(change, message):
    with pytest.raises(ReportError, match=message):
        agreement(labelled().assign(**change))
