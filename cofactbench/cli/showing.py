"""The commands that only read: `table` and `list`."""

from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show_frame, show_results
from cofactbench.options import parse_options


@f.with_flags("store")
def table(
    flags: dict[str, Any],
    run: Annotated[
        int | None, typer.Option(metavar="N", help="A number from `list runs`. Default: the latest.")
    ] = None,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
    samples: f.SamplesFlag = None,
) -> None:
    """Print a stored run's table. Loads no model."""
    from cofactbench.results import Results

    check_writable(output, samples)
    show_results(Results.load(parse_options(**flags).store.expanduser(), run), format, output, samples)


@f.with_flags("models", "plugin", "store")
def list_(
    flags: dict[str, Any],
    what: Annotated[
        str | None, typer.Argument(help="systems, metrics, datasets, runs, or a system or metric for its settings.")
    ] = None,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
) -> None:
    """List the systems, metrics and datasets, the settings of one, or the stored runs."""
    import pandas as pd

    from cofactbench.listing import KINDS, catalog

    if what:
        show_frame(catalog(what, **flags), format, output)
    elif format == "text" and not output:
        for kind in KINDS:
            show_frame(catalog(kind, **flags), format, None, f"The {kind}")
    else:
        frames = [catalog(kind, **flags).assign(kind=kind.removesuffix("s")) for kind in KINDS]
        show_frame(pd.concat(frames, ignore_index=True).fillna(""), format, output)
