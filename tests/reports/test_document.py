import io
import random
import re
import shutil
import string
import subprocess

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cofactbench_reports import (
    MetricInfo,
    ReportError,
    SystemInfo,
    case_study,
    comparison_table,
    compile_document,
    extractiveness_figure,
    file_stem,
    frame_table,
    render,
    results_table,
    sweep_figure,
    write_document,
)
from cofactbench_reports.formats import latex
from report_samples import FACTUALITY, METRICS, SYSTEMS, records, simulated, tidy

NASTY = r"[my_sys] & 50% #1 $x$ {a} ~ ^^5c \input{x} <b> | é α Мост 漢 🌉"
needs_tex = pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX")


def pdf_text(path, *options):
    return subprocess.run(["pdftotext", *options, path, "-"], capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def sweep():
    scores = pd.concat([tidy({"x": [0.1, 0.3], "y": [0.5, 0.7], "off": [0, 0]}, dataset=d) for d in ("_d", "$^$")])
    return sweep_figure(scores, [MetricInfo("m", NASTY)], {"α": {"y": 0.3, "x": 0}}, caption=NASTY)


def test_sweep_plots_its_systems_in_pdf_and_png(sweep):
    assert sweep.points["mean"].tolist() == pytest.approx([0.2, 0.6] * 2)
    assert sweep.pdf.startswith(b"%PDF")
    assert b"/Type3" not in sweep.pdf
    assert Image.open(io.BytesIO(sweep.png)).width >= 600
    with pytest.raises(ReportError, match="system 'z'"):
        sweep_figure(tidy({"x": [1]}), [], {"α": {"z": 0}})


@needs_tex
def test_extractiveness_figure_places_lead_and_names_the_rest(tmp_path):
    copied = tidy({"backbone": [0.5, 0.7], "cliff": [0.6, 0.7], "lead": [1, 1]}, "coverage")
    scores = pd.concat([copied, copied.assign(metric="qags", value=copied["value"] * 0.9)])
    figure = extractiveness_figure(scores, METRICS, SYSTEMS)
    text = pdf_text(figure.save(tmp_path / "figure")[0])
    assert all(part in text for part in ("lead is at (100.0, 90.0)", "CLIFF", "Mixture"))
    assert "dashed" in figure.caption
    assert "dashed" not in extractiveness_figure(scores[scores["system"] != "lead"], METRICS).caption


@needs_tex
def test_document_compiles_with_every_special_character(tmp_path, sweep):
    alphabet = [*string.printable, *latex._CHARACTERS, *map(chr, range(0x7F, 0x250)), "\u0301", "\u2028", "\0"]
    chance = random.Random(0)
    texts = [*alphabet, *("".join(chance.choices(alphabet[:160], k=12)) for _ in range(300))]
    grid = pd.DataFrame({column: pd.Series(texts[column::30]) for column in range(30)})
    scores = tidy({NASTY: [0.1, 0.3], "*b": [0.5, 0.6]}, NASTY, NASTY, signature=f"{NASTY}\n\\undefined")
    parts = {
        "a/b": results_table(
            pd.concat([scores, scores.assign(dataset="e")]),
            [MetricInfo(NASTY, factuality=True)],
            [SystemInfo(NASTY, label="stand-in")],
            baseline=NASTY,
            caption=NASTY,
            notes=[NASTY],
        ),
        "a_b": frame_table(grid),
        "paper": sweep,
        "case": case_study(records(), METRICS, SYSTEMS, "backbone", "cofactsum", "qags"),
    }
    text = pdf_text(compile_document(write_document(tmp_path / "50% of #1" / "paper.tex", parts, NASTY)))
    assert "sys] & 50% #1 $x$ {a}" in text
    assert r"\input{x} <b> |" in text
    assert "Figure 1" in text


@needs_tex
def test_table_1_fits_an_acl_page_and_stays_legible(tmp_path):
    table = results_table(simulated(datasets=("cnndm", "xsum"), n=50), METRICS, SYSTEMS, FACTUALITY, "backbone")
    (tmp_path / "table.tex").write_text(render(table, "latex"), "utf-8")
    (tmp_path / "acl.tex").write_text(
        r"\documentclass[11pt,a4paper,twocolumn]{article}\usepackage[margin=2.5cm]{geometry}"
        r"\usepackage{booktabs,graphicx,xcolor}\begin{document}\input{table}\end{document}"
    )
    boxes = pdf_text(compile_document(tmp_path / "acl.tex"), "-bbox")
    words = re.findall(r'xMin="(.+?)" yMin=".+?" xMax="(.+?)" yMax=".+?">(.+?)<', boxes)
    assert min(float(left) for left, _, _ in words) > 70  # the margins, in points
    assert max(float(right) for _, right, _ in words) < 526
    widths = [float(right) - float(left) for left, right, word in words if re.fullmatch(r"\d\d\.\d\d", word)]
    assert len(widths) > 50
    assert min(widths) / 2.28 > 7  # such a number is 2.28 em wide, so this is its font size


@needs_tex
def test_a_long_table_goes_on_over_pages(tmp_path):
    table = comparison_table(simulated([f"system{i}" for i in range(12)], n=20), METRICS, avg=FACTUALITY)
    text = pdf_text(compile_document(write_document(tmp_path / "paper.tex", {"long": table})), "-layout")
    assert len(re.findall(r"^ *AVG.* \d\d\.\d\d", text, re.MULTILINE)) == 11
    assert "Table 1: Continued." in text
    assert "Table 2" not in text


@needs_tex
def test_tex_has_no_shell_and_its_errors_are_named(tmp_path):
    body = r"\ifnum\pdfshellescape=0 \errmessage{the shell is off}\fi text"
    (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    with pytest.raises(ReportError, match="the shell is off"):
        compile_document(tmp_path / "a.tex")


def test_without_tex_there_is_no_pdf(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert compile_document(write_document(tmp_path / "paper.tex", {})) is None


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from(string.punctuation + "a \n") | st.characters()))
def test_escaped_latex_holds_only_our_commands(text):
    escaped = latex.escape(text)
    ours = set(re.findall(r"\\[a-zA-Z]+", " ".join(latex._CHARACTERS.values()))) | {rf"\{a}" for a in "urHvc"}
    assert escaped.isascii()
    assert escaped.isprintable()
    assert set(re.findall(r"\\[a-zA-Z]+", escaped)) <= ours
    bare = re.sub(r"\\[^a-zA-Z]", "", escaped)
    assert not set(bare) & set("&%#_")
    assert bare.count("{") == bare.count("}")


def test_names_are_saved_apart_and_inside_the_folder():
    stems = [file_stem(name) for name in ("a/b", "a_b", "A_B", "../x", "", "x" * 300, "x" * 301, "漢")]
    assert len(set(stems)) == len(stems)
    assert all(re.fullmatch(r"[a-z0-9_-]{1,60}", stem) for stem in stems)
