"""The command `check`."""

from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show_frame
from cofactbench.errors import CofactError


@f.with_flags("plugin", "backbone", "models", "settings", "device", "dtype", "batch_size")
def check(
    flags: dict[str, Any],
    targets: Annotated[
        list[str] | None, typer.Argument(help="Plugin files, or the names of metrics, systems and datasets.")
    ] = None,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
) -> None:
    """Try a plugin for alignment, range, determinism, empty input and independence of the batch.

    Models run in float32 unless --dtype is given. Nothing is stored.
    """
    from cofactbench import checking

    check_writable(output)
    findings = checking.check(*targets or (), **flags)
    show_frame(findings, format, output)
    if failed := list(dict.fromkeys(findings.loc[findings["result"] == "failed", "name"])):
        raise CofactError(f"Checks failed for {', '.join(failed)}.")
