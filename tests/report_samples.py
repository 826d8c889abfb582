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


ARTICLE = (
    "🌉 The Ossen bridge closed on Monday after engineers found cracks in two of its piers. About 4,000 cars cross it "
    "each day.\nThe council said that repairs would take six weeks, and that a ferry would run meanwhile."
)


def records(n=30, systems=("backbone", "cofactsum")):
    """Model-written outputs with evidence and a trace. The last system gains most on the last example."""
    found = []
    for i in range(n):
        for system in systems:
            right = system == systems[-1]
            day = "Monday" if right else "Friday"
            question = {"question": "When?", "summary_span": day, "source_span": "Monday", "score": float(right)}
            trace = [
                {"token": "The", "strength": 0.1, "masked": "1", "instead_of": None},
                {"token": " Monday", "strength": 0.9, "masked": "6", "instead_of": " Friday"},
            ]
            found.append(
                {
                    "dataset": "xsum",
                    "id": f"e{i}",
                    "system": system,
                    "document": ARTICLE,
                    "reference": "Cracks have shut a bridge for six weeks.",
                    "summary": f"The bridge closed on {day} ({system} {i}).",
                    "scores": {"rouge-l": 0.4, "qags": (i + 1) / n if right else 0.25},
                    "evidence": {"qags": {"questions": [question]}},
                    "details": {"trace": trace, "spans": [[2, 5], [6, 11], [29, 35]]} if right else {},
                }
            )
    return found


def scores_of(found):
    rows = [(r["dataset"], r["system"], r["id"], *score) for r in found for score in r["scores"].items()]
    return pd.DataFrame(rows, columns=["dataset", "system", "id", "metric", "value"])
