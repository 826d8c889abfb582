"""A table as terminal text, JSON, CSV, Markdown or LaTeX."""

from cofactbench_reports.errors import ReportError
from cofactbench_reports.formats.data import to_csv, to_json
from cofactbench_reports.formats.latex import to_latex
from cofactbench_reports.formats.markdown import to_markdown
from cofactbench_reports.formats.text import to_text
from cofactbench_reports.table import Table

_RENDERERS = {"json": to_json, "csv": to_csv, "markdown": to_markdown, "latex": to_latex}
FORMATS = ("text", *_RENDERERS)


def render(table: Table, format: str = "text", *, width: int = 100) -> str:
    """The table in one of `FORMATS`, ending in a newline. Text has no colour codes, and is folded to `width`."""
    if format not in FORMATS:
        raise ReportError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    return to_text(table, width) if format == "text" else _RENDERERS[format](table)
