"""A folder of LaTeX fragments and figures, with a standalone document that shows them all."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from cofactbench_reports.errors import ReportError
from cofactbench_reports.figures import Figure
from cofactbench_reports.formats.latex import PACKAGES, escape, to_latex
from cofactbench_reports.names import NUMBERED, file_stem
from cofactbench_reports.table import Table

_TIME_LIMIT = 120  # seconds
_PREAMBLE = rf"""\documentclass[11pt,a4paper]{{article}}
\usepackage[margin=2.5cm]{{geometry}} % the text is as wide as an ACL page's
\usepackage{{{",".join(PACKAGES)}}}
\renewcommand{{\topfraction}}{{1}}\renewcommand{{\bottomfraction}}{{1}}\renewcommand{{\textfraction}}{{0}}
\setcounter{{topnumber}}{{9}}\setcounter{{bottomnumber}}{{9}}\setcounter{{totalnumber}}{{9}}
\makeatletter\setlength{{\@fptop}}{{0pt}}\setlength{{\@fpsep}}{{24pt}}\makeatother"""


def write_document(path: str | Path, parts: Mapping[str, Table | Figure], title: str = "Results") -> Path:
    """Write the document at `path` and, beside it, `NAME.tex` for each part, with `.pdf` and `.png` for a figure."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs = []
    for name, part in parts.items():
        stem = file_stem(name, reserved=path.stem)
        if isinstance(part, Figure):
            part.save(path.parent / stem)
        fragment = _figure(part, stem) if isinstance(part, Figure) else to_latex(part, stem)
        (path.parent / f"{stem}.tex").write_text(fragment, encoding="utf-8")
        inputs += [*_numbering(name), rf"\input{{./{stem}.tex}}"]
    heading = rf"\section*{{{escape(title)}}}\suppressfloats[t]"
    path.write_text("\n".join([_PREAMBLE, r"\begin{document}", heading, *inputs, "\\end{document}\n"]), "utf-8")
    return path


def compile_document(path: str | Path) -> Path | None:
    """The PDF beside `path`, by pdflatex with no shell escape; `None` where TeX is not installed."""
    path = Path(path).resolve()
    if not (program := shutil.which("pdflatex")):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", f"-output-directory={scratch}"]
        source = shutil.copy(path, Path(scratch, "document.tex"))  # TeX would read special characters in its name
        try:
            run = subprocess.run(
                [program, *options, source],
                cwd=path.parent,
                env=os.environ | {"max_print_line": "1000"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIME_LIMIT,
            )
        except subprocess.TimeoutExpired as error:
            raise ReportError(f"pdflatex did not finish {path} in {_TIME_LIMIT} s.") from error
        if run.returncode:
            causes = re.findall(r"^! (.*)", run.stdout, re.MULTILINE) or [run.stderr.strip()]
            raise ReportError(f"pdflatex could not compile {path}: {causes[0]}")
        return Path(shutil.copy(Path(scratch, "document.pdf"), path.with_suffix(".pdf")))


def _numbering(name: str) -> list[str]:
    """`table-4` is Table 4 even where earlier tables are left out."""
    if not (match := NUMBERED.fullmatch(name)):
        return []
    counter, before = match[1].lower(), int(match[2]) - 1
    return [rf"\ifnum\value{{{counter}}}<{before} \setcounter{{{counter}}}{{{before}}}\fi"]


def _figure(figure: Figure, stem: str) -> str:
    lines = [
        r"% Needs \usepackage{graphicx}",
        r"\begin{figure*}[htbp]",
        r"\centering",
        rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{\includegraphics{{{stem}.pdf}}}}",
        rf"\caption{{{escape(figure.caption)}}}\label{{fig:{stem}}}",
        r"\end{figure*}",
    ]
    return "\n".join(lines) + "\n"
