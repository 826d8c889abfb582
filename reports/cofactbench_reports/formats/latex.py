"""A table as a booktabs fragment to `\\input`."""

import re
import unicodedata
from dataclasses import replace

from cofactbench_reports.formats.characters import one_line
from cofactbench_reports.table import Cell, Row, Table

PACKAGES = ("booktabs", "graphicx", "xcolor")

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau upsilon phi "
    "chi psi omega"
)
_LETTERS = "ßss øo ØO æae ÆAE œoe ŒOE łl ŁL ıi åaa ÅAA"
# Only what pdflatex sets in either font encoding, with no further package.
_CHARACTERS = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # never the option of a preceding \\ or rule
    **{chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split()) if name != "-"},
    **{letter[0]: f"{{\\{letter[1:]}}}" for letter in _LETTERS.split()},
    "$": r"{\char36}",
    "£": r"\ensuremath{\mathsterling}",
    "€": r"\texteuro{}",
    "\\": r"$\backslash$",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': r"\texttt{\char34}",
    "`": "{}`{}",
    "‘": "{}`{}",
    "’": "'",
    "“": "{}``",
    "”": "''",
    "–": "--{}",
    "—": "---{}",
    "…": r"\ldots{}",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\rightarrow$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
    "·": r"$\cdot$",
    "°": r"$^\circ$",
    "Δ": r"$\Delta$",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_MARKS = {"*": "*", "†": r"\dagger", "‡": r"\ddagger"}
_RANKS = {None: "%s", "best": r"\textbf{%s}", "second": r"\underline{%s}"}
_HIGHLIGHTS = {
    None: "%s",
    "unsupported": r"\textcolor{red!75!black}{\textbf{%s}}",
    "evidence": r"\textcolor{blue!70!black}{\textit{%s}}",
}
# A rule as wide as the cell, drawn behind its text: shading without colortbl, whose option clashes with some styles.
_SHADE = r"""\def\shade#1{\setbox0\hbox{#1}\kern-\tabcolsep
  {\color{black!9}\leaders\vrule\hskip\dimexpr\wd0+2\tabcolsep\relax plus 1fill}%
  \hskip-\dimexpr\wd0+\tabcolsep\relax plus -.5fill\box0\hskip 0pt plus .5fill\null}"""
_WIDEST_IN_ONE_COLUMN = 6
_LINES_PER_PAGE = 44  # which leaves room for the heading, notes and caption
_CHARACTERS_PER_LINE = 65


def escape(text: str) -> str:
    """Text that pdflatex sets as it is. A character that its fonts lack is spelled as its code point."""
    text = unicodedata.normalize("NFC", one_line(text))
    parts = re.split(r"(?<=-)(?=[-–—])|(?<=['’])(?=['’”])", text)  # where TeX would join two into one sign
    escaped = "{}".join("".join(map(_character, part)) for part in parts).replace("dagger$ ", "dagger$~")
    return re.sub(r"(?<= [np]) (=|\$<\$) (?=\d)", r"~\1~", escaped)  # n = 12 stays on one line


def to_latex(table: Table, label: str = "") -> str:
    """A float that shrinks to the line's width if it must, and goes on in another if it is longer than a page."""
    lines = [rf"% Needs \usepackage{{{','.join(PACKAGES)}}}"]
    lines += [f"% Signature: {one_line(signature)}" for signature in table.signatures]
    caption = table.full_caption()
    first, *others = _pages(table)
    ending = rf"\caption{{{escape(caption)}}}" + rf"\label{{tab:{label}}}" * bool(label) if caption else ""
    lines += _float(replace(table, rows=first), ending)
    for rows in others:
        ending = r"\addtocounter{table}{-1}\caption[]{Continued.}" if caption else ""
        lines += _float(replace(table, rows=rows, notes=()), ending)
    return "\n".join(lines) + "\n"


def _pages(table: Table) -> list[tuple[Row, ...]]:
    """The rows of each float. A section is split only if it is longer than a page itself."""
    prose = [i for i, column in enumerate(table.columns) if column.kind == "prose"]

    def height(row: Row) -> float:
        wrapped = max((len(row.cells[i].text) * len(prose) / _CHARACTERS_PER_LINE for i in prose), default=0)
        return 1 + wrapped + 0.9 * any(cell.below for cell in row.cells)

    pages: list[list[Row]] = [[]]
    used = 0.0
    for _, rows in table.sections():
        for row in rows:
            ahead = 2 + sum(map(height, rows)) if row is rows[0] else height(row)
            if used > _LINES_PER_PAGE / 4 and used + ahead > _LINES_PER_PAGE:
                pages.append([])
                used = 0
            pages[-1].append(row)
            used += height(row) + 2 * (row is rows[0])
    return [tuple(rows) for rows in pages]


def _float(table: Table, caption: str) -> list[str]:
    """A wide table spans both columns of a page."""
    prose = any(column.kind == "prose" for column in table.columns)
    environment = "table*" if prose or len(table.columns) > _WIDEST_IN_ONE_COLUMN else "table"
    lines = [
        rf"\begin{{{environment}}}[htbp]",
        r"\centering\small",
        rf"\setlength{{\tabcolsep}}{{{3 if len(table.columns) > 10 else 5}pt}}",
        *([_SHADE] if any(column.shaded for column in table.columns) else []),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{_column_types(table)}}}",
        r"\toprule",
        *_header(table),
    ]
    for section, rows in table.sections():
        lines.append(r"\midrule")
        if section:
            size = r"\scriptsize" * rows[0].minor
            lines.append(rf"\multicolumn{{{len(table.columns)}}}{{l}}{{{size}\itshape {escape(section)}}} \\")
        lines += [line for row in rows for line in _row(table, row, spaced=prose and row is not rows[-1])]
    lines += [r"\bottomrule", r"\end{tabular}}"]
    if table.notes:
        lines.append(rf"\par\smallskip{{\scriptsize\raggedright {escape(' '.join(table.notes))}\par}}")
    return [*lines, *filter(None, [caption]), rf"\end{{{environment}}}"]


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if character.isascii():
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _column_types(table: Table) -> str:
    """Prose columns share the width that the others leave, taking a character as half an em."""
    others = [i for i, column in enumerate(table.columns) if column.kind != "prose"]
    ems = sum(max([len(table.columns[i].title), *(len(r.cells[i].text) for r in table.rows)]) / 2 + 1.5 for i in others)
    prose = max(len(table.columns) - len(others), 1)
    types = {
        "name": "l",
        "number": "c",
        "prose": rf"p{{\dimexpr(\linewidth-{min(ems, 24):.0f}em)/{prose}-2\tabcolsep\relax}}",
    }
    return "".join(types[column.kind] for column in table.columns)


def _header(table: Table) -> list[str]:
    lines = []
    if any(column.group for column in table.columns):
        groups = table.groups()
        lines.append(" & ".join(rf"\multicolumn{{{len(run)}}}{{c}}{{{escape(name)}}}" for name, run in groups) + r" \\")
        lines.append(" ".join(rf"\cmidrule(lr){{{run[0] + 1}-{run[-1] + 1}}}" for name, run in groups if name))
    return [*lines, _line(table, [escape(column.title) + _marks(column.marks) for column in table.columns])]


def _row(table: Table, row: Row, *, spaced: bool) -> list[str]:
    texts = [_cell(cell, number=column.kind == "number") for cell, column in zip(row.cells, table.columns, strict=True)]
    if row.minor:
        texts = [rf"{{\scriptsize {texts[0]}}}", *(rf"{{\tiny {text}}}" if text else "" for text in texts[1:])]
    lines = [_line(table, texts)]
    if any(cell.below for cell in row.cells):
        below = [rf"\raisebox{{2.5pt}}{{\tiny {_numeric(cell.below)}}}" if cell.below else "" for cell in row.cells]
        lines += [r"\noalign{\vskip-1pt}", _line(table, below)]
    return [*lines, r"\addlinespace"] if spaced else lines


def _cell(cell: Cell, *, number: bool) -> str:
    if number:  # marks hang, to keep it centred; more than one need room, or the next cell's shade covers them
        room = r"\hspace{.5em}" * (len(cell.marks) - 1)
        marks = rf"\rlap{{{_marks(cell.marks)}}}" if cell.marks else ""
        return room + _RANKS[cell.rank] % _numeric(cell.text) + marks + room
    return "".join(_HIGHLIGHTS[kind] % escape(piece) for piece, kind in cell.pieces()) + _marks(cell.marks)


def _numeric(text: str) -> str:
    return escape(re.sub(r"-(?=\d)", "−", text))


def _marks(marks: str) -> str:
    signs = "".join(_MARKS.get(mark) or rf"\mbox{{{escape(mark)}}}" for mark in marks)
    return f"$^{{{signs}}}$" if marks else ""


def _line(table: Table, texts: list[str]) -> str:
    shaded = (
        rf"\shade{{{text}}}" if column.shaded else text for column, text in zip(table.columns, texts, strict=True)
    )
    return " & ".join(shaded) + r" \\"
