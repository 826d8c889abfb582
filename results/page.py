"""The tables and figures of the manual's results pages."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

import cofactbench_reports as reports
from cofactbench import Results
from results.contrasts import FACTUALITY, above_copying, at_equal_style, difference, printed
from results.exports import FOLDER, parts

DOCS = FOLDER.parent / "docs"
PAGES = (DOCS / "results.md", DOCS / "result-tables.md")
_BLOCK = re.compile(r"(<!-- (\w+): (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_GAINS = {"rouge-l": "ROUGE-L", FACTUALITY: "Factuality†", "judge": "Judge"}


def rebuilt(page: str) -> str:
    """The page with each `<!-- KIND: ... -->` block made again."""

    def block(found: re.Match[str]) -> str:
        table = {"table": _table, "differences": _differences, "copying": _copying}[found[2]](found[3])
        return f"{found[1]}\n{reports.render(table, 'markdown')}\n{found[4]}"

    return _BLOCK.sub(block, page)


def pictures() -> Iterator[tuple[Path, bytes]]:
    for name, export in parts().items():
        if isinstance(figure := export.parts[name], reports.Figure):
            yield DOCS / "images" / f"{name}.png", figure.png


def _table(part: str) -> reports.Table:
    return replace(parts()[part].tables[part], signatures=())


def _pairs(listed: str) -> Iterator[tuple[dict[str, str], pd.DataFrame, list[Results], str]]:
    """For each `PART SYSTEM OTHER`: the first cells, the differences, the runs and OTHER. `A+B` pools parts."""
    for names, system, other in map(shlex.split, listed.split(",")):
        runs = [parts()[name][name] for name in names.split("+")]
        titles, own = {each.name: each.heading for each in runs[0].systems}, difference(runs, system, other)
        yield {"System": titles[system], "Minus": titles[other], "n": str(len(own))}, own, runs, other


def _differences(listed: str) -> reports.Table:
    rows = [
        head | printed({title: own[metric] for metric, title in _GAINS.items() if metric in own})
        for head, own, *_ in _pairs(listed)
    ]
    return reports.frame_table(pd.DataFrame(rows))


def _copying(listed: str) -> reports.Table:
    rows = []
    for head, own, runs, other in _pairs(listed):
        lead, estimates = difference(runs, "lead", other), {"Coverage": own["coverage"], "Words": own["length"]}
        for metric in (FACTUALITY, "judge"):
            estimates[f"{_GAINS[metric]} above the line"] = above_copying(own, lead, metric)
            estimates[f"{_GAINS[metric]} at equal style"] = at_equal_style(own, metric)
        rows.append({"System": head["System"], "n": head["n"]} | printed(estimates))
    return reports.frame_table(pd.DataFrame(rows))
