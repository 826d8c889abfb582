"""The commands that write finished work to a file: `report` and `export`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable
from cofactbench.cli.sources import FromFlag, OnlyFlag, RunFlag, finished

logger = logging.getLogger(__name__)


@f.with_flags("store")
def report(
    flags: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page.")] = Path(
        "cofactbench-report.html"
    ),
    run: RunFlag = None,
    source: FromFlag = None,
    only: OnlyFlag = None,
) -> None:
    """Write one HTML page with the tables, the figures and a browser of the examples."""
    from cofactbench import reporting

    check_writable(output)
    logger.info("Wrote %s", reporting.report(finished(flags, run, source, only), output))


@f.with_flags("store")
def export(
    flags: dict[str, Any],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A JSON file; compressed if it ends in .gz.")
    ] = Path("cofactbench-export.json"),
    no_text: Annotated[
        bool, typer.Option("--no-text", help="Leave out summaries and evidence, which quote the articles.")
    ] = False,
    articles: Annotated[bool, typer.Option("--articles", help="Add the articles and references.")] = False,
    run: RunFlag = None,
    source: FromFlag = None,
    only: OnlyFlag = None,
) -> None:
    """Write scores, summaries, settings and versions, from which `--from` rebuilds the tables with no model."""
    from cofactbench import exporting

    check_writable(output)
    logger.info("Wrote %s", exporting.export(finished(flags, run, source, only), output, not no_text, articles))
