"""The tables of docs/results.md, from the committed exports."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

import cofactbench_reports as reports
from cofactbench import Results, StudyResults, read_export
from results.contrasts import FACTUALITY, above_copying, at_equal_style, difference, printed

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
_BLOCK = re.compile(r"(<!-- (\w+): (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_GAINS = {"rouge-l": "ROUGE-L", FACTUALITY: "Factuality†", "judge": "Judge"}


@cache
def _studies() -> dict[str, StudyResults]:
    """The export that holds each part."""
    exports = map(read_export, sorted(Path(__file__).parent.glob("*.json.gz")))
    return {name: export for export in exports for name in export.views}


def rebuilt(page: str) -> str:
    """The page with each `<!-- KIND: ... -->` block made again."""

    def block(found: re.Match[str]) -> str:
        table = {"table": _table, "differences": _differences, "copying": _copying}[found[2]](found[3])
        return f"{found[1]}\n{reports.render(table, 'markdown')}\n{found[4]}"

    return _BLOCK.sub(block, page)


def _table(part: str) -> reports.Table:
    return replace(_studies()[part].tables[part], signatures=())


def _pairs(listed: str) -> Iterator[tuple[dict[str, str], Results, pd.DataFrame, str]]:
    """For each `PART SYSTEM OTHER`: the row's first cells, the run, the differences, and the other system."""
    for part, system, other in map(str.split, listed.split(",")):
        run = _studies()[part][part]
        titles, own = {each.name: each.heading for each in run.systems}, difference(run, system, other)
        yield {"System": titles[system], "Minus": titles[other], "n": str(len(own))}, run, own, other


def _differences(listed: str) -> reports.Table:
    rows = [head | printed({title: own[m] for m, title in _GAINS.items()}) for head, _, own, _ in _pairs(listed)]
    return reports.frame_table(pd.DataFrame(rows))


def _copying(listed: str) -> reports.Table:
    rows = []
    for head, run, own, other in _pairs(listed):
        lead, estimates = difference(run, "lead", other), {"Coverage": own["coverage"], "Words": own["length"]}
        for metric in (FACTUALITY, "judge"):
            estimates[f"{_GAINS[metric]} above the line"] = above_copying(own, lead, metric)
            estimates[f"{_GAINS[metric]} at equal style"] = at_equal_style(own, metric)
        rows.append({"System": head["System"], "n": head["n"]} | printed(estimates))
    return reports.frame_table(pd.DataFrame(rows))
