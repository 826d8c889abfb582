"""Paired differences between two rows of a study, in points, with the benchmark's own intervals.

Each estimate is given as one value per example: their mean is the estimate, and their spread is its error.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

import cofactbench_reports as reports
from cofactbench import Results

FACTUALITY = "factuality"
_PAPERS = ["qafacteval", "qags", "factcc", "ft-c", "ft-o"]


def difference(runs: Sequence[Results], system: str, other: str) -> pd.DataFrame:
    """Examples by metrics. `factuality` is the mean of those of the paper's five that the runs have."""
    scores = pd.concat(run.scores for run in runs)
    wide = scores.pivot(index=["system", "id"], columns="metric", values="value")  # refuses an example counted twice
    wide *= pd.Series({metric.name: metric.scale for metric in runs[0].metrics})
    wide[FACTUALITY] = wide.filter(_PAPERS).mean(axis=1)
    return wide.xs(system) - wide.xs(other)  # type: ignore[return-value]


def above_copying(own: pd.DataFrame, lead: pd.DataFrame, metric: str) -> pd.Series:
    """The gain, less that of mixing in as many of `lead`'s summaries as raise coverage equally.

    The last term has the mean 0, and carries the error of the line's slope (the delta method).
    """
    slope, share = lead[metric].mean() / lead["coverage"].mean(), own["coverage"].mean() / lead["coverage"].mean()
    values: pd.Series = own[metric] - slope * own["coverage"] - share * (lead[metric] - slope * lead["coverage"])
    return values


def at_equal_style(own: pd.DataFrame, metric: str) -> pd.Series:
    """The intercept of the gain, regressed on the changes in coverage, density and length.

    A few quotations have most of the leverage, so each residual is that of a fit without its example (HC3).
    """
    design = np.column_stack([np.ones(len(own)), own[["coverage", "density", "length"]]])
    weights = np.linalg.pinv(design)
    coefficients = weights @ own[metric].to_numpy()
    residuals = (own[metric] - design @ coefficients) / (1 - (design * weights.T).sum(1))
    errors = len(own) * weights[0] * residuals
    values: pd.Series = coefficients[0] + errors - errors.mean()
    return values


def printed(estimates: Mapping[str, pd.Series]) -> dict[str, str]:
    """Each estimate with its 95% interval."""
    tidy = pd.DataFrame(estimates).rename_axis(index="id").reset_index().melt("id", var_name="metric")
    summary = reports.summarize(tidy.assign(dataset="", system=""))
    columns = (summary[name] for name in ("metric", "mean", "ci_low", "ci_high"))
    return {
        name: f"{mean:+z.1f} ({low:z.1f} to {high:z.1f})".replace("-", "−")
        for name, mean, low, high in zip(*columns, strict=True)
    }
