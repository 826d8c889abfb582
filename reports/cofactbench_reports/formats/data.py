"""A table's unrounded records, for programs and spreadsheets."""

import csv
import io
import json
from typing import Any

from cofactbench_reports.table import Table


def to_json(table: Table) -> str:
    """Strict JSON: what is missing is `null`."""
    document = {"rows": table.records, "caption": table.caption, "notes": table.notes, **table.extras}
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def to_csv(table: Table) -> str:
    """One line per record; what is missing is empty."""
    keys = list(dict.fromkeys(key for record in table.records for key in record))
    rows: list[list[Any]] = [keys or [column.title for column in table.columns]]
    rows += [[record.get(key) for key in keys] for record in table.records]
    return "".join(_line([_as_text(value) for value in row]) for row in rows)


def _line(values: list[Any]) -> str:
    """The writer quotes only the line breaks that are in its terminator, so it gets both and we keep one."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\r\n").writerow(values)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _as_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
