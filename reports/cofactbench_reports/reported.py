"""The figures printed in Dong, Xie, Li and Shen (2023), arXiv 2305.10736."""

import pandas as pd

from cofactbench_reports.errors import ReportError

_MAIN = ("rouge-l", "qafacteval", "qags", "factcc", "ft-c", "ft-o", "avg")
_ABLATION = ("rouge-l", "qags", "ft-c", "ft-o", "avg")
_FULL = (37.23, 23.44, 9.84, 8.96, 25.66)
_PRINTED: dict[int, dict[str, dict[str, tuple[float, ...]]]] = {
    1: {
        "cnndm": {
            "PEGASUS": (40.48, 89.25, 75.52, 39.43, 53.64, 67.86, 52.81),
            "UNL": (39.15, 86.71, 74.72, 36.76, 53.31, 67.86, 51.51),
            "CORR": (39.79, 82.30, 69.49, 22.68, 49.46, 58.87, 48.18),
            "CCGS": (40.40, 87.24, 73.35, 37.09, 54.71, 67.40, 52.18),
            "CLIFF": (39.47, 88.64, 76.59, 39.22, 54.57, 71.02, 52.74),
            "SC": (41.34, 82.45, 70.17, 30.15, 45.95, 52.12, 48.75),
            "CoFactSum": (39.94, 90.18, 75.94, 43.48, 57.45, 72.38, 53.91),
        },
        "xsum": {
            "PEGASUS": (39.06, 41.49, 21.47, 25.29, 6.17, 3.72, 29.34),
            "UNL": (34.03, 38.51, 18.87, 25.92, 4.45, 1.17, 25.91),
            "CORR": (38.95, 41.72, 21.73, 25.01, 6.10, 3.69, 29.30),
            "CCGS": (38.68, 41.08, 21.14, 25.11, 8.31, 3.67, 29.27),
            "CLIFF": (38.14, 43.34, 22.80, 24.73, 6.24, 3.15, 29.10),
            "SC": (38.34, 37.20, 19.87, 23.49, 4.76, 1.54, 27.86),
            "CoFactSum": (37.23, 43.15, 22.99, 24.43, 10.47, 9.27, 29.65),
        },
    },
    4: {
        "xsum": {
            "CoFactSum": _FULL,
            "w/o DDA": (37.64, 22.79, 8.00, 7.68, 25.23),
            "w/o ECM": (37.89, 22.95, 7.29, 7.70, 25.27),
            "w/o ICT": (38.50, 21.68, 5.97, 4.36, 24.59),
            "w/o All": (39.06, 21.29, 5.71, 3.77, 24.66),
        }
    },
    5: {
        "xsum": {
            "CoFactSum": _FULL,
            "w/o unlikelihood": (38.46, 22.24, 6.98, 6.87, 25.25),
            "w/o cross-entropy": (37.85, 22.45, 7.17, 6.27, 24.91),
            "w/o KL": (38.08, 21.93, 7.20, 5.67, 24.84),
        }
    },
    6: {
        "xsum": {
            "CoFactSum": _FULL,
            "Static (tok.)": (32.93, 21.51, 9.66, 8.54, 23.08),
            "Static (sent.)": (35.34, 20.51, 7.90, 5.30, 23.29),
            "Static (doc.)": (38.08, 20.95, 7.77, 4.80, 24.63),
        }
    },
}


def reported_figures(table: int = 1) -> pd.DataFrame:
    """The paper's Table 1, 4, 5 or 6 as `dataset, system, metric, mean` (0 to 1), for `results_table(reported=...)`."""
    if table not in _PRINTED:
        raise ReportError(f"The paper's tables of metrics are {', '.join(map(str, _PRINTED))}, not {table!r}.")
    rows = [
        (dataset, system, metric, round(value / 100, 4))
        for dataset, systems in _PRINTED[table].items()
        for system, values in systems.items()
        for metric, value in zip(_MAIN if table == 1 else _ABLATION, values, strict=True)
    ]
    return pd.DataFrame(rows, columns=["dataset", "system", "metric", "mean"])
