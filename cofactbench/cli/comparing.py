"""The `compare` command."""

from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show
from cofactbench.cli.sources import FromFlag, RunFlag


@f.with_flags(*f.DATA, *f.METRICS, *f.MODELS)
def compare(
    flags: dict[str, Any],
    a: Annotated[str, typer.Argument(metavar="A", help="The baseline: a stored system, SYSTEM@RUN, or a file.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The other system or file. Differences are B minus A.")],
    by: Annotated[
        str | None, typer.Option(metavar="METRIC", help="Picks the examples. Default: the first factuality metric.")
    ] = None,
    examples: Annotated[int, typer.Option(metavar="N", min=0, help="How many examples that differ most to show.")] = 5,
    run: RunFlag = None,
    source: FromFlag = None,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
) -> None:
    """Test the differences between two systems, and show the examples that differ most."""
    from cofactbench import comparing

    check_writable(output)
    show(comparing.compare(a, b, run, source, by, examples, **flags).render, format, output)
