"""A table as terminal text, JSON, CSV, Markdown or LaTeX."""

from collections.abc import Mapping
from dataclasses import replace

from cofactbench_reports.errors import ReportError
from cofactbench_reports.formats.data import to_csv, to_json
from cofactbench_reports.formats.latex import to_latex
from cofactbench_reports.formats.markdown import to_markdown
from cofactbench_reports.formats.text import to_text
from cofactbench_reports.names import file_stem, heading
from cofactbench_reports.table import Table

_RENDERERS = {"json": to_json, "csv": to_csv, "markdown": to_markdown, "latex": to_latex}
FORMATS = ("text", *_RENDERERS)


def render(table: Table, format: str = "text", *, width: int = 100) -> str:
    """The table in one of `FORMATS`, ending in a newline. Text has no colour codes, and is folded to `width`."""
    if format not in FORMATS:
        raise ReportError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    return to_text(table, width) if format == "text" else _RENDERERS[format](table)


def render_all(tables: Mapping[str, Table], format: str = "text", *, width: int = 100) -> str:
    """Tables one after another, under their names. In JSON and CSV they are one list of rows, each with its `table`."""
    if len(tables) == 1:
        return render(next(iter(tables.values())), format, width=width)
    if format in ("json", "csv"):
        records = tuple({"table": name, **record} for name, table in tables.items() for record in table.records)
        about = {name: {"caption": table.caption, "notes": table.notes} for name, table in tables.items()}
        return render(Table((), (), records=records, extras={"tables": about}), format)
    if format == "latex":
        return "\n".join(to_latex(table, file_stem(name)) for name, table in tables.items())
    named = (replace(table, caption=f"{heading(name)}: {table.caption}") for name, table in tables.items())
    return "\n".join(render(table, format, width=width) for table in named)
