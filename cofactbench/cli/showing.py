"""The commands that only read: `table` and `list`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show_frame, show_results
from cofactbench.cli.sources import FromFlag, OnlyFlag, RunFlag, finished


@f.with_flags("store")
def table(
    flags: dict[str, Any],
    run: RunFlag = None,
    source: FromFlag = None,
    only: OnlyFlag = None,
    reported: Annotated[
        int | None, typer.Option(metavar="N", help="Add the figures of the paper's Table 1, 4, 5 or 6, as reported.")
    ] = None,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
    samples: f.SamplesFlag = None,
) -> None:
    """Print the table of a stored run, or the tables of a study. Loads no model."""
    check_writable(output, samples)
    results = finished(flags, run, source, only)
    if reported is not None:
        views = {name: view.model_copy(update={"reported": reported}) for name, view in results.views.items()}
        results = replace(results, views=views)
    show_results(results, format, output, samples)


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
