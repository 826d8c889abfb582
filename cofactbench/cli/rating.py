"""The `human` commands."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show
from cofactbench.cli.sources import FromFlag, OnlyFlag, RunFlag, finished

logger = logging.getLogger(__name__)

human = typer.Typer(help="Make a blinded pack for raters, and read their answers back.", no_args_is_help=True)


@human.command()
@f.with_flags("store")
def pack(
    flags: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder for the pack.")],
    system: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Default: all of the run's.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the run's, or its first.")] = None,
    raters: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Each rates every pair.")] = 3,
    examples: Annotated[int, typer.Option(metavar="N", min=1, help="Random articles per system and dataset.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="For the choice of articles and the shuffling.")] = 0,
    run: RunFlag = None,
    source: FromFlag = None,
    only: OnlyFlag = None,
) -> None:
    """Write each rater a page and a spreadsheet of blinded, shuffled pairs."""
    from cofactbench.rating import rating_pack

    results = finished(flags, run, source, only)
    key, sheet, *_ = rating_pack(results, output, system or (), baseline, raters, examples, seed)
    logger.info("Send each rater their own page or spreadsheet from %s, and keep %s.", sheet.parent, key)
    logger.info("Put what they return into %s, and run: cofactbench human read %s", output, output)


@human.command()
@f.with_flags("encoding", "column")
def read(
    flags: dict[str, Any],
    paths: Annotated[list[Path], typer.Argument(help="A pack's folder and the answers, or ratings made elsewhere.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="For ratings made elsewhere. Default: the first system_b.")
    ] = None,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
) -> None:
    """Print win, tie and lose for each criterion, with a sign test and Krippendorff's alpha."""
    from cofactbench.rating import human_tables
    from cofactbench_reports import render_all

    check_writable(output)
    tables = human_tables(*paths, baseline=baseline, **{key: value for key, value in flags.items() if value})
    show(partial(render_all, tables), format, output)
