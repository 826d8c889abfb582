"""From per-example scores to means, intervals and paired tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cofactbench_reports import resampling
from cofactbench_reports.errors import ReportError
from cofactbench_reports.info import AVG, MetricInfo, Metrics
from cofactbench_reports.series import NOTHING_TO_CHECK, Key, Scores, Series, mean, require, weighted_sum

ROUGE_L = "rouge-l"
_MEANS = ("dataset", "system", "metric", "mean", "ci_low", "ci_high", "n", "signature")
_SPREAD = ("mean_of_rest", "seeds", "seed_sd")
_TESTS = (
    "baseline",
    "difference",
    "difference_low",
    "difference_high",
    "n_paired",
    "p_value",
    "p_raw",
    "examples_needed",
)


def summarize(
    scores: pd.DataFrame,
    metrics: Iterable[MetricInfo] = (),
    avg: Sequence[str] | None = None,
    baseline: str | None = None,
) -> pd.DataFrame:
    """One row per dataset, system and metric, on the metric's own scale.

    Columns: `mean`, `ci_low`, `ci_high`, `n`, `signature`; the share of each flag (always `nothing_to_check`, with
    `mean_of_rest`); `seeds` and `seed_sd`. With a `baseline`, also `difference` (on the `n_paired` examples that both
    have), `difference_low`, `difference_high`, `p_raw`, `p_value` (Holm's correction over the dataset's tests) and,
    where that is not significant, `examples_needed`. `avg` names the factuality columns behind the metric `avg`.
    """
    data = Scores(scores)
    weights = avg_weights(avg, Metrics(metrics), data.metrics)
    series = _with_avg(data.series, weights)
    order = [{name: i for i, name in enumerate(names)} for names in (data.datasets, data.systems, data.metrics)]
    keys = sorted(series, key=lambda key: [o.get(name, len(o)) for o, name in zip(order, key, strict=True)])
    flags = dict.fromkeys([NOTHING_TO_CHECK, *sorted({flag for s in series.values() for flag in s.flag_shares})])
    bounds = resampling.intervals([series[key].values for key in keys])
    rows = {key: _describe(key, series[key], interval, flags) for key, interval in zip(keys, bounds, strict=True)}
    columns = [*_MEANS, *map(_flag_column, flags), *_SPREAD]
    if baseline is None:
        return pd.DataFrame(list(rows.values()), columns=columns)
    require("baseline", baseline, data.systems)
    for dataset in data.datasets:
        for key, test in _tests(data.series, dataset, baseline, weights).items():
            rows[key] |= test
    frame = pd.DataFrame(list(rows.values()), columns=[*columns, *_TESTS])
    return frame.astype({"n_paired": "Int64", "examples_needed": "Int64"})


def avg_weights(avg: Sequence[str] | None, metrics: Metrics, present: Sequence[str]) -> dict[str, float]:
    """AVG = (R-L + mean of the factuality columns) / 2, as a weight per metric; empty if a column is absent."""
    if isinstance(avg, str):
        raise ReportError(f"avg is a list of metrics, not the string {avg!r}.")
    names = list(dict.fromkeys(avg or ()))
    if not names or not {ROUGE_L, *names} <= set(present):
        return {}
    if AVG.name in present:
        raise ReportError(f"A metric is named {AVG.name!r}, which is the name of the average. Rename it.")
    if unfit := [name for name in names if name == ROUGE_L or metrics[name].higher_is_better is False]:
        raise ReportError(f"AVG takes factuality metrics where higher is better, so not {', '.join(unfit)}.")
    return {ROUGE_L: 0.5} | dict.fromkeys(names, 0.5 / len(names))


def flag_columns(summary: pd.DataFrame) -> list[str]:
    """The columns of a summary that hold shares of flags."""
    return [column for column in summary.columns if column not in (*_MEANS, *_SPREAD, *_TESTS)]


def _flag_column(flag: str) -> str:
    name = flag.replace("-", "_")
    return f"flag_{name}" if name in (*_MEANS, *_SPREAD, *_TESTS) else name


def _with_avg(series: Mapping[Key, Series], weights: Mapping[str, float]) -> dict[Key, Series]:
    result = dict(series)
    for dataset, system in dict.fromkeys(key[:2] for key in series):
        if weights and all((dataset, system, metric) in series for metric in weights):
            combined = weighted_sum([series[dataset, system, metric] for metric in weights], list(weights.values()))
            signature = f"{AVG.name}|quality:{ROUGE_L}|factuality:{','.join(list(weights)[1:])}"
            result[dataset, system, AVG.name] = replace(combined, signature=signature)
    return result


def _describe(key: Key, series: Series, interval: tuple[float, float], flags: Iterable[str]) -> dict[str, Any]:
    seed_means = list(series.seed_means.values())
    values = (*key, mean(series.values), *interval, len(series.values), series.signature)
    return {
        **dict(zip(_MEANS, values, strict=True)),
        **{_flag_column(flag): series.flag_shares.get(flag, 0.0) for flag in flags},
        "mean_of_rest": series.mean_of_rest,
        "seeds": len(seed_means),
        "seed_sd": float(np.std(seed_means, ddof=1)) if len(seed_means) > 1 else np.nan,
    }


def _tests(
    series: Mapping[Key, Series], dataset: str, baseline: str, weights: Mapping[str, float]
) -> dict[Key, dict[str, Any]]:
    paired = {
        key: own.minus(series[dataset, baseline, key[2]])
        for key, own in series.items()
        if key[0] == dataset and key[1] != baseline and (dataset, baseline, key[2]) in series
    }
    differences = {key: difference.values for key, difference in _with_avg(paired, weights).items()}
    samples = list(differences.values())
    raw = resampling.paired_p_values(samples)
    tests = sum(len(sample) > 0 for sample in samples)
    result = {}
    for key, sample, interval, p_raw, p_value in zip(
        differences, samples, resampling.intervals(samples), raw, resampling.holm(raw), strict=True
    ):
        needed = resampling.examples_needed(sample, tests) if p_value >= resampling.ALPHA else None
        values = (baseline, mean(sample), *interval, len(sample), p_value, p_raw, needed)
        result[key] = dict(zip(_TESTS, values, strict=True))
    return result
