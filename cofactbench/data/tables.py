"""Rows under a header: separated text and Excel workbooks."""

import csv
import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, redirect_stdout
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import ZipFile

from cofactbench.data.columns import Columns, RowError, listing
from cofactbench.data.limits import (
    HEADER_ROWS,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_SHEET_ROWS,
    MAX_TEXT,
    MAX_WHOLE,
    TOO_LONG,
    TOO_WIDE,
)

Rows: TypeAlias = Iterator[tuple[int, dict[str, Any]]]

_EXCEL_CELL = 32_767

logger = logging.getLogger(__name__)


def find_separator(head: Sequence[str], columns: Columns, usual: str) -> tuple[int, str]:
    """The most column names that a separator reveals in one of the first lines, and that separator."""

    def names(separator: str) -> int:
        return max((columns.count(line[:100_000].split(separator)) for line in head), default=0)

    return max(((names(separator), separator) for separator in (usual, *",;\t|")), key=lambda pair: pair[0])


def separated_rows(lines: Iterable[str], separator: str, columns: Columns) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT))
    if separator != "\t":
        return _under_header(_cells(lines, separator), columns)
    # Spreadsheets quote tab-separated cells, and scripts seldom do. Where every line is a whole row, quotes that break
    # CSV's rules or run from one line into the next are text.
    lines = list(_within_limits(lines))
    tabs = {line.count("\t") for line in lines if line.strip()}
    try:
        grid = list(_cells(lines, separator))
        if len(grid) == len(lines) or len(tabs) > 1 or tabs == {0}:
            return _under_header(iter(grid), columns)
    except RowError:
        if len(tabs) > 1:
            raise
    return _under_header((line.split("\t") for line in lines), columns)


def _within_limits(lines: Iterable[str]) -> Iterator[str]:
    """Tab-separated lines are all kept, so an oversized file must be refused before its end."""
    for row, line in enumerate(lines, 1):
        if line.count("\t") >= MAX_COLUMNS:
            raise RowError(row, TOO_WIDE)
        if len(line) > MAX_TEXT and max(map(len, line.rstrip("\n").split("\t"))) > MAX_TEXT:
            raise RowError(row, TOO_LONG)
        yield line


def _cells(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    row = 0
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            row += 1
            if len(cells) > MAX_COLUMNS:
                raise RowError(row, TOO_WIDE)
            yield cells
    except csv.Error as error:
        quotes = 'a quotation mark is out of place. Put the whole cell in quotes, and write each " within it as ""'
        cause = f"{TOO_LONG}, or a quotation mark is never closed" if "field limit" in str(error) else quotes
        raise RowError(row + 1, cause) from error


def _under_header(grid: Iterator[Sequence[Any]], columns: Columns) -> Rows:
    """The header is the row with the most wanted names. What stands above it is a title."""
    head = list(islice(grid, HEADER_ROWS))
    filled = [index for index, cells in enumerate(head) if any(_trimmed(cell) != "" for cell in cells)]
    if not filled:
        return
    start = max(filled, key=lambda index: _likeness(head[index], columns))
    header = [str(_trimmed(cell)) for cell in head[start]]
    names = [name for name in header if name]
    columns.match(names, start + 1)
    if repeated := [name for name, count in Counter(names).items() if count > 1 and columns.count([name])]:
        raise RowError(start + 1, f"several columns are named {listing(repeated)}. Rename all but one")
    last = max(index for index, name in enumerate(header) if name)
    for row, cells in enumerate(chain(head[start + 1 :], grid), start + 2):
        values = [_trimmed(cell) for cell in cells]
        lone_empty_value = len(header) == 1 and list(cells) == [""]  # how `""` is written in a one-column file
        if values == header or (all(value == "" for value in values) and not lone_empty_value):
            continue
        if isinstance(cells, tuple):  # a workbook's row ends at its last value, and its cells cannot slip
            values += [""] * (len(header) - len(values))
        elif any(values[len(header) :]) or len(values) <= last:
            raise RowError(
                row,
                f"the header has {len(header)} cells and this row has {len(values)} ({listing(values, 2)}). "
                "A cell that holds the separator or a line break must be in quotes",
            )
        yield row, {name: value for name, value in zip(header, values, strict=False) if name}


def _likeness(cells: Sequence[Any], columns: Columns) -> tuple[bool, int, bool]:
    """How much a row looks like the header. A title may be a column's name too, but stands alone in its row."""
    return columns.fits(cells), columns.count(cells), sum(_trimmed(cell) != "" for cell in cells) > 1


def _trimmed(cell: Any) -> Any:
    return "" if cell is None else cell.strip() if isinstance(cell, str) else cell


def workbook_rows(path: Path, columns: Columns) -> Rows:
    """The rows of the one sheet that has the wanted columns."""
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WHOLE:
            raise RowError(None, f"unpacked, it is over the limit of {MAX_WHOLE:,} bytes. Save it as CSV")
    sheets = _sheets(path, formulas=True)
    if any(_is_formula(cell) for grid in sheets.values() for cells in grid for cell in cells):
        # openpyxl and pandas save a text that begins with "=" as a formula. It has no result, and stays that text.
        for title, results in _sheets(path, formulas=False).items():
            sheets[title] = [
                tuple(cell if result is None else result for cell, result in zip(*pair, strict=True))
                for pair in zip(sheets[title], results, strict=True)
            ]
    names = {title: max(map(columns.count, grid[:HEADER_ROWS]), default=0) for title, grid in sheets.items()}
    fitting = [title for title, grid in sheets.items() if any(map(columns.fits, grid[:HEADER_ROWS]))]
    if len(fitting) > 1:
        raise RowError(None, f"the sheets {listing(fitting)} all have the columns. Save one as a file of its own")
    if not sheets:
        raise RowError(None, "it has no visible sheet")
    grid = sheets[fitting[0] if fitting else max(sheets, key=lambda title: names[title])]
    if cut := sum(isinstance(cell, str) and len(cell) == _EXCEL_CELL for cells in grid for cell in cells):
        logger.warning("%s: %d cells are at Excel's limit of 32,767 characters, and were probably cut.", path, cut)
    return _under_header(iter(grid), columns)


def _sheets(path: Path, *, formulas: bool) -> dict[str, list[tuple[Any, ...]]]:
    from openpyxl import load_workbook

    sheets: dict[str, list[tuple[Any, ...]]] = {}
    cells = 0
    with (
        warnings.catch_warnings(action="ignore"),  # it warns of the styles that it drops
        redirect_stdout(None),  # and prints the number of one that is missing
        path.open("rb") as stream,
        closing(load_workbook(stream, read_only=True, data_only=not formulas)) as book,
    ):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet
                grid = sheets[sheet.title] = []
                for values in sheet.values:  # openpyxl fills the gaps, so one far cell makes a small file huge
                    grid.append(values)
                    if (cells := cells + len(values)) > MAX_CELLS or len(grid) > MAX_SHEET_ROWS:
                        limit = f"{MAX_CELLS:,} cells" if cells > MAX_CELLS else f"{MAX_SHEET_ROWS:,} rows"
                        raise RowError(len(grid), f"the workbook has more than {limit}, which is the limit")
    return {title: [tuple(map(_unescaped, values)) for values in grid] for title, grid in sheets.items()}


def _unescaped(cell: Any) -> Any:
    """Excel writes a carriage return as `_x000D_`, which openpyxl leaves as it is."""
    return re.sub(r"(?:_x000D_|\r)\n?", "\n", cell) if isinstance(cell, str) else cell


def _is_formula(cell: Any) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else type(cell).__name__.endswith("Formula")
