"""Made-up scores for the tests of the reports."""

import numpy as np
import pandas as pd

from cofactbench_reports import MetricInfo, SystemInfo

FACTUALITY = ["qafacteval", "qags", "factcc", "ft-c", "ft-o"]
METRICS = [
    MetricInfo("rouge-l", "R-L"),
    MetricInfo("qafacteval", "QAFE", factuality=True, label="stand-in"),
    MetricInfo("qags", "QAGS", factuality=True, label="reimplementation"),
    MetricInfo("factcc", "FCC", factuality=True, label="stand-in"),
    MetricInfo("ft-c", "FT-C", factuality=True, label="stand-in"),
    MetricInfo("ft-o", "FT-O", factuality=True, label="stand-in"),
]
SYSTEMS = [
    SystemInfo("backbone", "Backbone"),
    SystemInfo("unl", "UNL"),
    SystemInfo("corr", "CORR"),
    SystemInfo("ccgs", "CCGS", label="stand-in"),
    SystemInfo("cliff", "CLIFF"),
    SystemInfo("rerank", "Rerank", dependent_on=("qags",)),
    SystemInfo("cofactsum", "CoFactSum"),
]


def tidy(values, metric="m", dataset="d", **columns):
    """Scores from a list of values per system, with ids 0, 1, ..."""
    rows = [(dataset, system, str(i), metric, v) for system, vs in values.items() for i, v in enumerate(vs)]
    return pd.DataFrame(rows, columns=["dataset", "system", "id", "metric", "value"]).assign(**columns)


def simulated(systems=None, metrics=None, datasets=("xsum",), n=200):
    """Correlated scores in which later systems are more factual, and triples often find nothing to check."""
    random = np.random.default_rng(0)
    parts = []
    for dataset in datasets:
        for metric in metrics or [info.name for info in METRICS]:
            base = random.beta(2, 3, n)
            for rank, system in enumerate(systems or [info.name for info in SYSTEMS]):
                gain = rank * (-0.004 if metric == "rouge-l" else 0.008)
                value = np.clip(base + gain + random.normal(0, 0.1, n), 0, 1)
                empty = random.random(n) < 0.3 * metric.startswith("ft-")
                columns = {"id": [f"e{i}" for i in range(n)], "metric": metric, "value": value * ~empty}
                extra = {"signature": f"{metric}|version:1", "flags": np.where(empty, "nothing-to-check", "")}
                parts.append(pd.DataFrame({"dataset": dataset, "system": system, **columns, **extra}))
    return pd.concat(parts, ignore_index=True)
