"""How well metrics agree with people, with intervals that resample documents.

Every statistic takes weights, [resamples, rows]: how often each row was drawn. Weights of 1 give the estimate itself.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cofactbench_reports.errors import ReportError

Floats: TypeAlias = NDArray[np.float64]
Statistic: TypeAlias = Callable[[Floats], Floats]

STATISTICS = (
    *("auc", "balanced_accuracy", "pearson", "spearman", "partial_pearson", "partial_spearman"),
    *("pair_accuracy", "original_spearman"),
)
RESAMPLES = 1_000
FOLDS = 5
_CELLS = 2**17  # weights in hand at once
_REQUIRED = ("dataset", "id", "document", "metric", "value")
_OPTIONAL: dict[str, Any] = {
    **{"label": np.nan, "score": np.nan, "original": np.nan},
    **{"system": "", "pair_with": "", "tuning": False, "published": False},
}


def agreement(scores: pd.DataFrame, resamples: int = RESAMPLES, seed: int = 0) -> pd.DataFrame:
    """One row per dataset and metric, with each of `STATISTICS` and its 95% interval, or NaN where it is undefined.

    `scores` has one row per summary and metric: `dataset`, `id`, `document` (any key), `metric` and `value`, where
    higher is better. People's verdict is `label` (1 = consistent), `score`, or both. Optional: `system`; `pair_with`,
    the id of the summary that this one is an edit of; `tuning`, for rows that only set the threshold; `published`,
    for values computed by others; and `original`, a published value of the same metric.
    """
    if missing := [name for name in _REQUIRED if name not in scores]:
        raise ReportError(f"The scores lack the columns {', '.join(missing)}.")
    scores = scores.assign(
        **{name: scores[name].fillna(empty) if name in scores else empty for name, empty in _OPTIONAL.items()}
    ).astype({"tuning": bool, "published": bool} | dict.fromkeys(("value", "label", "score", "original"), float))
    if not scores["label"].dropna().isin([0, 1]).all():
        raise ReportError("A label must be 1 (consistent) or 0.")
    if np.isinf(scores[["value", "score", "original"]].to_numpy()).any():
        raise ReportError("A score is infinite.")
    if (repeated := scores.duplicated(["dataset", "metric", "published", "tuning", "id"])).any():
        raise ReportError(f"The id {scores['id'][repeated].iloc[0]!r} is repeated for one metric.")
    keys = ["dataset", "metric", "published"]
    return pd.DataFrame(
        dict(zip(keys, key, strict=True)) | _measure(rows, resamples, seed)
        for key, rows in scores.groupby(keys, sort=False)
    )


def best_threshold(values: Floats, labels: Floats) -> float:
    """AggreFact's rule: of 500 percentiles, the highest with the best balanced accuracy. Above it is consistent."""
    good, bad = np.sort(values[labels == 1]), np.sort(values[labels == 0])
    if not len(good) or not len(bad):
        return np.nan
    candidates = np.percentile(values, np.arange(0, 100, 0.2))
    accepted, rejected = len(good) - good.searchsorted(candidates, "right"), bad.searchsorted(candidates, "right")
    merit = accepted * len(bad) + rejected * len(good)  # whole numbers, so that ties are exact
    return float(candidates[merit == merit.max()][-1])


def _measure(rows: pd.DataFrame, resamples: int, seed: int) -> dict[str, Any]:
    scored = rows[rows["value"].notna()].sort_values(["document", "id"])
    tuning, tested = scored[scored["tuning"]], scored[~scored["tuning"]]
    documents, distinct = pd.factorize(tested["document"])
    values, labels, original = (tested[name].to_numpy() for name in ("value", "label", "original"))
    people = tested["score"].to_numpy() if tested["score"].notna().any() else labels
    threshold = best_threshold(*tuning[["value", "label"]].dropna().to_numpy().T)
    thresholds = _cross_validated(values, labels, documents) if np.isnan(threshold) else np.full(len(values), threshold)
    right = np.where(np.isnan(thresholds), np.nan, (values > thresholds) == labels)
    wins, pairs = _pair_results(tested, np.where(np.isnan(people), labels, people))
    systems = pd.factorize(tested["system"])[0]

    statistics = {
        "auc": _on_known(_auc, values, labels),
        "balanced_accuracy": _on_known(_balanced_accuracy, right, labels),
        "pearson": _on_known(_pearson, values, people),
        "spearman": _on_known(_spearman, values, people),
        "partial_pearson": _on_known(_within_systems(_pearson), values, people, systems) if systems.any() else None,
        "partial_spearman": _on_known(_within_systems(_spearman), values, people, systems) if systems.any() else None,
        "pair_accuracy": (lambda weights: weights @ wins / (weights @ pairs)) if pairs.any() else None,
        "original_spearman": _on_known(_spearman, values, original),
    }
    result: dict[str, Any] = {
        "n": len(tested),
        "unscored": int((~rows["tuning"]).sum()) - len(tested),
        "documents": len(distinct),
        "pairs": int(pairs.sum()),
        "labelled": int(tested["label"].count()),
        "rated": int(tested["score"].count()),
    }
    for name, statistic in statistics.items():
        estimate = _estimate(statistic, documents, resamples, seed)
        result |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
    source = "cross-validation" if np.isnan(threshold) else "validation"
    return result | {
        "threshold": threshold,
        "threshold_from": None if np.isnan(result["balanced_accuracy"]) else source,
    }


def _estimate(statistic: Statistic | None, documents: NDArray[np.intp], resamples: int, seed: int) -> list[float]:
    """The statistic, and its percentile interval over the resamples in which it is defined."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(np.ones((1, len(documents))))[0]) if statistic else np.nan
        if statistic is None or np.isnan(value) or not documents.any() or resamples < 1:
            return [value, np.nan, np.nan]
        draws = np.concatenate([statistic(weights) for weights in resampled(documents, resamples, seed)])
    return [value, *np.nanquantile(draws, [0.025, 0.975]).tolist()]


def resampled(documents: NDArray[np.intp], resamples: int, seed: int) -> Iterator[Floats]:
    """Blocks of weights from drawing documents with replacement. `documents` numbers each row's, from 0."""
    random, count = np.random.default_rng(seed), int(documents.max()) + 1
    step = max(1, _CELLS // len(documents))
    for start in range(0, resamples, step):
        size = min(step, resamples - start)
        drawn = random.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        yield np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count).astype(float).take(documents, 1)


def _on_known(statistic: Callable[..., Floats], *columns: NDArray[Any]) -> Statistic | None:
    """`statistic(weights, *columns)` on the rows that have every column."""
    known = np.flatnonzero(~np.isnan(columns).any(axis=0))
    kept = [column[known] for column in columns]
    return (lambda weights: statistic(weights.take(known, 1), *kept)) if len(known) else None


def _cross_validated(values: Floats, labels: Floats, documents: NDArray[np.intp]) -> Floats:
    """Each row's threshold, chosen on the documents of the other folds."""
    folds, labelled = documents % FOLDS, ~np.isnan(labels)
    others = [labelled & (folds != fold) for fold in range(FOLDS)]
    return np.array([best_threshold(values[rows], labels[rows]) for rows in others])[folds]


def _pair_results(rows: pd.DataFrame, people: Floats) -> tuple[Floats, Floats]:
    """How many minimal pairs the metric orders as people do, and how many there are, by row. A tie is a miss."""
    partner = pd.Index(rows["id"]).get_indexer(pd.Index(rows["pair_with"]))
    named = np.flatnonzero(partner >= 0)
    first, second = np.unique(np.sort([named, partner[named]], axis=0), axis=1)  # a pair may name each other
    values = rows["value"].to_numpy()
    direction = np.nan_to_num(np.sign(people[first] - people[second]))
    wins = np.bincount(first, direction * (values[first] - values[second]) > 0, len(rows))
    return wins.astype(float), np.bincount(first, direction != 0, len(rows)).astype(float)


def _ranks(weights: Floats, values: Floats) -> Floats:
    """The weight below each value plus half the weight equal to it: its mean rank, less one half."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, -1)
    starts = np.diff(ordered, prepend=np.nan) != 0
    if values.ndim == 1:  # one order serves all resamples
        tied = np.add.reduceat(weights.take(order, 1), np.flatnonzero(starts), axis=1)
        ranks: Floats = (tied.cumsum(1) - tied / 2).take((starts.cumsum() - 1)[order.argsort()], 1)
        return ranks
    places = (order + values.shape[1] * np.arange(len(values))[:, None]).ravel()
    tied = np.add.reduceat(weights.take(places), np.flatnonzero(starts))
    ranks = np.empty(values.shape)
    ranks.put(places, (tied.cumsum() - tied / 2)[starts.cumsum() - 1])
    ranks -= (weights.sum(1).cumsum() - weights.sum(1))[:, None]
    return ranks


def _auc(weights: Floats, values: Floats, labels: Floats) -> Floats:
    """The chance that a consistent summary scores above an inconsistent one, ties counting half."""
    good, bad = weights @ labels, weights @ (1 - labels)
    area: Floats = ((weights * _ranks(weights, values)) @ labels - good**2 / 2) / (good * bad)
    return area


def _balanced_accuracy(weights: Floats, right: Floats, labels: Floats) -> Floats:
    recalls: Floats = np.mean([weights @ (right * side) / (weights @ side) for side in (labels, 1 - labels)], axis=0)
    return recalls


def _centred(weights: Floats, values: Floats) -> Floats:
    """Measured first from a value that was drawn, so that a constant gives exact zeros."""
    drawn = np.broadcast_to(values, weights.shape)[np.arange(len(weights)), weights.argmax(1)]
    shifted: Floats = values - drawn[:, None]
    shifted -= (np.vecdot(weights, shifted) / weights.sum(1))[:, None]
    return shifted


def _pearson(weights: Floats, x: Floats, y: Floats) -> Floats:
    x, y = _centred(weights, x), _centred(weights, y)
    wx = weights * x
    correlation: Floats = np.vecdot(wx, y) / np.sqrt(np.vecdot(wx, x) * np.vecdot(weights * y, y))
    return correlation.clip(-1, 1)


def _spearman(weights: Floats, x: Floats, y: Floats) -> Floats:
    return _pearson(weights, _ranks(weights, x), _ranks(weights, y))


def _within_systems(correlation: Callable[..., Floats]) -> Callable[..., Floats]:
    """FRANK's partial correlation: that of what is left once each system's mean is taken from both sides."""

    def statistic(weights: Floats, x: Floats, y: Floats, systems: NDArray[np.intp]) -> Floats:
        cells = systems + (systems.max() + 1) * np.arange(len(weights))[:, None]
        sizes = np.maximum(np.bincount(cells.ravel(), weights.ravel()), 1)

        def residuals(values: Floats) -> Floats:
            values = (values - values.min()) / (np.ptp(values) or 1)
            means = np.bincount(cells.ravel(), (weights * values).ravel()) / sizes
            left: Floats = np.round(values - means[cells], 12)  # so that rounding errors break no ties
            return left

        return correlation(weights, residuals(x), residuals(y))

    return statistic
