"""Writing a command's result, to stdout or to a file that appears whole."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cofactbench.data import write_atomic
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError

if TYPE_CHECKING:
    import pandas as pd

    from cofactbench.results import Results
    from cofactbench.study_results import StudyResults
    from cofactbench_reports import Table


def check_writable(*paths: Path | None) -> None:
    """Refuse, before any long work, a file that could not be written."""
    for path in map(expanded, filter(None, paths)):
        if path.is_dir():
            raise CofactError(f"{path} is a folder. Name a file to write.")
        path.parent.mkdir(parents=True, exist_ok=True)


def show(render: Callable[..., str], format: str, output: Path | None) -> None:
    """`render` takes the format and a `width`."""
    text = render(format, width=100 if output else shutil.get_terminal_size((100, 24)).columns)
    if output:
        write_atomic(output, text)
    else:
        sys.stdout.write(text)


def show_table(table: Table, format: str, output: Path | None) -> None:
    from cofactbench_reports import render

    show(partial(render, table), format, output)


def show_frame(frame: pd.DataFrame, format: str, output: Path | None, caption: str = "") -> None:
    from cofactbench_reports import frame_table

    show_table(frame_table(frame, caption), format, output)


def show_results(results: Results | StudyResults, format: str, output: Path | None, samples: Path | None) -> None:
    show(results.render, format, output)
    if samples:
        write_atomic(samples, (json.dumps(item) + "\n" for item in results.items()))
