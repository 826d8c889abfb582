"""A table as plain text, for a terminal or a README."""

import re
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len

from cofactbench_reports.formats.characters import one_line
from cofactbench_reports.table import Cell, Table

_BRACKETS = {None: "{}", "unsupported": "[[{}]]", "evidence": "{{{{{}}}}}"}
_NARROWEST_PROSE = 20
_WIDEST = 500  # a longer name juts out, or every line of the table would be padded to its length


def to_text(table: Table, width: int = 100) -> str:
    """Groups of columns stand one above another, and so do the parts of a table that is wider than `width`."""
    blocks = [_wrap(table.caption, width)]
    for title, columns in _panels(table, width):
        blocks.append(_wrap(title, width) + _Grid(table, columns, width).lines())
    notes = list(table.notes)
    if any(cell.spans for row in table.rows for cell in row.cells):
        notes.insert(0, "[[Unsupported]] and {{evidence}}, as the metrics found them.")
    blocks.append([line for note in notes for line in _wrap(note, width, "  ")])
    if table.signatures:  # never wrapped, so that they can be copied
        blocks.append(["Signatures", *(f"  {one_line(signature)}" for signature in table.signatures)])
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks if block) + "\n"


def _panels(table: Table, width: int) -> list[tuple[str, list[int]]]:
    """Each group's columns, in the fewest equal parts that fit, each after the first column."""
    if len(table.columns) < 2 or any(column.kind == "prose" for column in table.columns):
        return [("", list(range(len(table.columns))))]
    panels = []
    for title, positions in table.groups():
        rest = [i for i in positions if i]
        parts: list[list[int]] = []
        for size in range(len(rest), 0, -1):
            even = -(-len(rest) // -(-len(rest) // size))
            parts = [[0, *rest[start : start + even]] for start in range(0, len(rest), even)]
            if all(_Grid(table, part, width).width <= width for part in parts):
                break
        panels += [(title, part) for part in parts]
    return panels


class _Grid:
    """Some of a table's columns, aligned."""

    def __init__(self, table: Table, columns: Sequence[int], limit: int) -> None:
        self.table, self.columns, self.limit = table, columns, limit
        self.header = [Cell(column.title, marks=column.marks) for column in table.columns]
        grid = [self.header, *(row.cells for row in table.rows)]
        self.hang = {i: max(max(len(cells[i].marks), 2 * bool(cells[i].below)) for cells in grid) for i in columns}
        longest = {i: max(cell_len(line) for cells in grid for line in self._cell(cells[i], i)) for i in columns}
        self.widths = {i: min(length, max(limit, _WIDEST)) for i, length in longest.items()}
        prose = [i for i in columns if table.columns[i].kind == "prose"]
        self.gap = 2 if prose else max(1, min(3, (limit - sum(self.widths.values())) // max(len(columns) - 1, 1)))
        while (
            prose
            and self.width > limit
            and self.widths[i := max(prose, key=self.widths.__getitem__)] > _NARROWEST_PROSE
        ):
            self.widths[i] = max(_NARROWEST_PROSE, self.widths[i] - max(1, (self.width - limit) // (2 * len(prose))))

    @property
    def width(self) -> int:
        return sum(self.widths.values()) + self.gap * (len(self.columns) - 1)

    def lines(self) -> list[str]:
        lines = self._row(self.header)
        for section, rows in self.table.sections():
            shown = [row for row in rows if not row.minor or any(row.cells[i].text for i in self.columns[1:])]
            if shown:
                lines += ["─" * self.width, *_wrap(section, self.limit)]
                lines += [line for row in shown for line in self._row(row.cells)]
        return lines

    def _cell(self, cell: Cell, i: int) -> list[str]:
        """A number's marks hang to its right, so that digits stay aligned, and its bracket goes below it."""
        text = one_line("".join(_BRACKETS[kind].format(piece) for piece, kind in cell.pieces()))
        below = [one_line(cell.below)] if cell.below else []
        if self.table.columns[i].kind != "number":
            return [text + cell.marks, *below]
        first, *rest = re.split(r" (?=\()", text)
        return [first + cell.marks.ljust(self.hang[i]), *(line + " " * self.hang[i] for line in rest), *below]

    def _row(self, cells: Sequence[Cell]) -> list[str]:
        stacks = []
        for i in self.columns:
            lines = self._cell(cells[i], i)
            if self.table.columns[i].kind == "prose":
                lines = [part for line in lines for part in textwrap.wrap(line, self.widths[i])]
            stacks.append(lines)
        return [
            (" " * self.gap).join(self._pad(text, i) for text, i in zip(line, self.columns, strict=True))
            for line in zip_longest(*stacks, fillvalue="")
        ]

    def _pad(self, text: str, i: int) -> str:
        space = " " * (self.widths[i] - cell_len(text))
        return space + text if self.table.columns[i].kind == "number" else text + space


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        one_line(text), width, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )
