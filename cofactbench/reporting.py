"""The HTML report of a run or a study."""

from os import PathLike
from pathlib import Path

from cofactbench.data import write_atomic
from cofactbench.data.paths import expanded
from cofactbench.results import Results
from cofactbench.study_results import StudyResults


def report(results: Results | StudyResults, output: str | PathLike[str] = "cofactbench-report.html") -> Path:
    """Write one page that needs no network: the tables, the figures and a browser of the examples."""
    write_atomic(path := expanded(output), StudyResults.of(results).html())
    return path
