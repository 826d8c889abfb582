"""A table as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from cofactbench_reports.formats.characters import one_line
from cofactbench_reports.table import Cell, Table

_RANKS = {None: "{}", "best": "**{}**", "second": "<ins>{}</ins>"}
_HIGHLIGHTS = {None: "{}", "unsupported": "<del>{}</del>", "evidence": "<ins>{}</ins>"}
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _NUMBERED.sub(r"\1\\\2", re.sub(r"[\\`*_\[\]<>|&~$#]|^[-+](?!\d)", r"\\\g<0>", one_line(text)))


def to_markdown(table: Table) -> str:
    """The caption, the grid, the notes and the signatures."""
    lines = [
        _line(escape(f"{column.group} {column.title}{column.marks}".strip()) for column in table.columns),
        _line("---:" if column.kind == "number" else ":---" for column in table.columns),
    ]
    for section, rows in table.sections():
        if section:
            lines.append(_line([f"<i>{escape(section)}</i>", *[""] * (len(table.columns) - 1)]))
        lines += [_line(map(_cell, row.cells)) for row in rows]
    blocks = [
        escape(table.full_caption("Unsupported text is struck out, evidence underlined", shades=False)),
        "\n".join(lines),
        *(escape(note.strip()) for note in table.notes),
        "\n".join(f"    {one_line(signature)}" for signature in table.signatures),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cell(cell: Cell) -> str:
    text = _RANKS[cell.rank].format("".join(_HIGHLIGHTS[kind].format(escape(piece)) for piece, kind in cell.pieces()))
    return text + escape(cell.marks) + (f"<br><sub>{escape(cell.below)}</sub>" if cell.below else "")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
