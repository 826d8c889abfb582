"""Figures for print. Markers and line styles carry the meaning, so they read in grey."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cofactbench_reports.errors import ReportError
from cofactbench_reports.info import MetricInfo, SystemInfo
from cofactbench_reports.names import dataset_title
from cofactbench_reports.results import Results
from cofactbench_reports.series import require
from cofactbench_reports.summary import summarize
from cofactbench_reports.table import nothing_to_check, number, sentences

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PAGE_WIDTH = 6.3  # inches, as on an ACL page
_COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7")
_MARKERS = "osD^vP<>Xp*h"
_LINES = ("-", "--", ":", "-.")
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Figure:
    """A finished figure, with the summary rows that it plots."""

    caption: str
    pdf: bytes = field(repr=False)
    png: bytes = field(repr=False)
    points: pd.DataFrame = field(repr=False)

    def save(self, stem: str | Path) -> list[Path]:
        """Write `STEM.pdf` and `STEM.png`."""
        files = {Path(f"{stem}.pdf"): self.pdf, Path(f"{stem}.png"): self.png}
        for path, content in files.items():
            path.write_bytes(content)
        return list(files)


def sweep_figure(
    scores: pd.DataFrame,
    metrics: Iterable[MetricInfo],
    sweeps: Mapping[str, Mapping[str, float]],
    avg: Sequence[str] | None = None,
    caption: str = "",
    *,
    systems: Iterable[SystemInfo] = (),
) -> Figure:
    """Figures 4 and 5: a panel per sweep and metric of `scores`, a line per dataset.

    `sweeps` maps an axis label to the systems on it and their x, as in `{"alpha": {"a0": 0, "a1": 0.15}, ...}`.
    """
    names = dict.fromkeys(system for sweep in sweeps.values() for system in sweep)
    if not sweeps or not all(sweeps.values()):
        raise ReportError("A sweep needs at least one system on each axis.")
    for system in names:
        require("system", system, scores["system"].unique())
    metrics = list(metrics)
    summary = summarize(scores[scores["system"].isin(names)], metrics, avg)
    results = Results(summary, metrics, systems, avg, None)
    with _canvas(len(sweeps), len(results.metric_names)) as axes:
        for ax, ((label, sweep), metric) in zip(axes, product(sweeps.items(), results.metric_names), strict=True):
            order = sorted(sweep, key=sweep.__getitem__)
            x = [sweep[system] for system in order]
            for dataset, colour, marker, line in zip(
                results.dataset_names, cycle(_COLOURS), cycle(_MARKERS), cycle(_LINES)
            ):
                y, low, high = _points(results, dataset, order, metric)
                ax.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
                ax.plot(x, y, color=colour, marker=marker, linestyle=line, label=dataset_title(dataset))
            ax.set(xlabel=label, title=_heading(results, metric))
        for above, ax in zip(axes, axes[len(results.metric_names) :], strict=False):
            ax.sharey(above)
        if len(results.dataset_names) > 1:
            _legend(axes, map(dataset_title, results.dataset_names), axes[0].get_lines())
        method = f"Means with 95% bootstrap intervals; {_size(results)}"
        return _finish(axes, sentences(caption, method, results.avg_sentence(), *_caveats(results)), summary)


def extractiveness_figure(
    scores: pd.DataFrame,
    metrics: Iterable[MetricInfo],
    systems: Iterable[SystemInfo] = (),
    extractiveness: str = "coverage",
    caption: str = "",
    *,
    backbone: str = "backbone",
    lead: str = "lead",
) -> Figure:
    """Each factuality metric against `extractiveness`, with what mixing the backbone's summaries with `lead` gives.

    Taking a random share of the summaries from `lead` moves both means in proportion, so that curve is a straight line.
    """
    metrics = list(metrics)
    require("metric", extractiveness, scores["metric"].unique())
    factual = [info.name for info in metrics if info.factuality and (scores["metric"] == info.name).any()]
    if not factual:
        raise ReportError("This figure needs scores from a factuality metric.")
    summary = summarize(scores[scores["metric"].isin([*factual, extractiveness])], metrics)
    results = Results(summary, metrics, systems, None, None)
    mixed = {backbone, lead} <= set(results.system_names)
    names = [name for name in results.system_names if not (mixed and name == lead)]
    with _canvas(len(results.dataset_names), len(factual), height=1.9, per_row=3) as axes:
        for ax, (dataset, metric) in zip(axes, product(results.dataset_names, factual), strict=True):
            (x, left, right), (y, low, high) = (_points(results, dataset, names, m) for m in (extractiveness, metric))
            ax.hlines(y, left, right, color="0.8", linewidth=0.6)
            ax.vlines(x, low, high, color="0.8", linewidth=0.6)
            for i, colour in zip(range(len(names)), cycle(_COLOURS)):
                face = colour if (i + i // len(_MARKERS)) % 2 == 0 else "none"
                ax.plot(x[i], y[i], _MARKERS[i % len(_MARKERS)], color=colour, markerfacecolor=face, markersize=5)
            title = f"{dataset_title(dataset)}: " * (len(results.dataset_names) > 1) + _heading(results, metric)
            if mixed:  # the frame stays on the other systems, which lead, far away, would squeeze into a corner
                x, y = (_points(results, dataset, [backbone, lead], m)[0] for m in (extractiveness, metric))
                ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
                ax.plot(x, y, "--", color="0.3", linewidth=0.8, zorder=1.9)
                title += f"\n{results.systems[lead].heading} is at ({number(x[1], 1)}, {number(y[1], 1)})"
            ax.set(xlabel=_heading(results, extractiveness), title=title)
        labels = [cell.text + cell.marks for cell in map(results.system_cell, names)]
        mixture = f"{results.systems[backbone].heading} mixed with {results.systems[lead].heading}"
        _legend(axes, labels + ["Mixture"] * mixed, axes[0].get_lines())
        method = (
            f"Factuality against extractiveness, with 95% bootstrap intervals; {_size(results)}",
            f"The dashed line is {mixture} at random: a system on or below it gains no more than copying would" * mixed,
        )
        return _finish(axes, sentences(caption, *method, *_caveats(results)), summary)


@contextmanager
def _canvas(groups: int, panels: int, height: float = 1.6, per_row: int = 5) -> Iterator[list["Axes"]]:
    """Axes for `groups` runs of `panels`, each run starting a row, in our style whatever the user's is."""
    from matplotlib import figure, style

    rows = -(-panels // per_row)
    columns = -(-panels // rows)
    if panels == 1:
        groups, panels, columns = 1, groups, groups
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        size = (min(_PAGE_WIDTH, 3.0 * columns), height * rows * groups + 0.3)
        canvas = figure.Figure(size)
        canvas.set_layout_engine("constrained", hspace=0.08)
        cells = [group * rows * columns + panel + 1 for group in range(groups) for panel in range(panels)]
        axes = [canvas.add_subplot(groups * rows, columns, cell) for cell in cells]
        for ax in axes:
            ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
        yield axes


def _points(results: Results, dataset: str, systems: Sequence[str], metric: str) -> list[np.ndarray[Any, Any]]:
    """Means and their bounds as printed; a missing one is NaN, so a gap."""
    records = [results.cells.get((dataset, system, metric), {}) for system in systems]
    scale = results.metrics[metric].scale
    return [np.array([r.get(key) for r in records], dtype=float) * scale for key in ("mean", "ci_low", "ci_high")]


def _heading(results: Results, metric: str) -> str:
    return results.metrics[metric].heading + results.metric_marks(metric)


def _caveats(results: Results) -> Iterator[str]:
    """What a table says in its signs and further rows."""
    shares: dict[str, list[float]] = {}
    for record in results.records:
        if record["n"]:
            shares.setdefault(results.metrics[record["metric"]].heading, []).append(record["nothing_to_check"] or 0)
    yield nothing_to_check(shares)
    for name, metric in product(results.system_names, results.metric_names):
        if metric in results.systems[name].dependent_on:
            yield f"{results.systems[name].heading} consulted {results.metrics[metric].heading}"
    yield results.stand_in_sentence()


def _size(results: Results) -> str:
    sizes = {results.size(dataset, system) for dataset, system, _ in results.cells} - {0} or {0}
    return f"n = {min(sizes):,}" + f" to {max(sizes):,}" * (len(sizes) > 1)


def _legend(axes: Sequence["Axes"], labels: Iterable[str], lines: Sequence[Any]) -> None:
    canvas: Any = axes[0].figure
    texts = list(labels)
    columns = max(1, int(canvas.get_figwidth() / (0.55 + 0.065 * max(map(len, texts)))))
    canvas.set_figheight(canvas.get_figheight() + 0.17 * -(-len(texts) // columns))
    canvas.legend(lines, texts, loc="outside lower center", ncols=columns, columnspacing=1.2)


def _finish(axes: Sequence["Axes"], caption: str, points: pd.DataFrame) -> Figure:
    canvas: Any = axes[0].figure
    for ax in axes:
        if not any(other.dataLim.intervaly.any() for other in ax.get_shared_y_axes().get_siblings(ax)):
            ax.set_ylim(-0.05, 1)  # a score that is always 0 would get an axis of negative values
    pdf, png = io.BytesIO(), io.BytesIO()
    canvas.savefig(png, format="png", dpi=200)
    canvas.set_layout_engine("none")  # laid out once is enough
    canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Figure(caption, pdf.getvalue(), png.getvalue(), points)
