import csv
import html
import io
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cofactbench_reports import (
    FORMATS,
    MetricInfo,
    ReportError,
    SystemInfo,
    frame_table,
    render,
    reported_figures,
    results_table,
)
from cofactbench_reports.formats.characters import one_line
from report_samples import FACTUALITY, METRICS, SYSTEMS, simulated, tidy

TEXTS = st.text(st.sampled_from([*"\\`*_[]<>|&~$#-+=@!().1a \t\n\r\"',\x1b\u2028\u202e", "é"]), max_size=12)
quickly = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def table():
    return results_table(simulated(n=400), METRICS, SYSTEMS, FACTUALITY, "backbone", "With flan-t5-small")


def ranks(values, **info):
    scores = tidy({str(i): [value] for i, value in enumerate(values)})
    return [row.cells[-1].rank for row in results_table(scores, [MetricInfo("m", **info)]).rows]


def test_ties_share_the_bold_after_rounding():
    assert ranks([0.50001, 0.50004, 0.4, 0.40002, 0.1]) == ["best", "best", "second", "second", None]


def test_direction_comes_from_the_metric():
    assert ranks([3, 1, 2, np.nan], higher_is_better=False) == [None, "best", "second", None]
    assert ranks([3, 1, 2], higher_is_better=None) == [None] * 3


def test_caption_gives_n_test_avg_and_stand_ins(table):
    for part in (
        "With flan-t5-small.",
        "n = 400.",
        "Holm",
        "mean of QAFE, QAGS, FCC, FT-C and FT-O",
        "CCGS, QAFE, FCC",
    ):
        assert part in table.caption
    assert [c.title for c in table.columns if c.shaded] == ["QAFE", "QAGS", "FCC", "FT-C", "FT-O"]


def test_marks_follow_tests_and_dependence(table):
    cells = [cell for row in table.rows[: len(SYSTEMS)] for cell in row.cells[1:]]
    assert any("*" in cell.marks for cell in cells)
    for cell, record in zip(cells, table.records, strict=True):
        assert ("*" in cell.marks) == (record["p_value"] is not None and record["p_value"] < 0.05)
        assert ("‡" in cell.marks) == (record["system"] == "rerank" and record["metric"] in ("qags", "avg"))


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_people_see_interval_signature_and_nothing_to_check(table, format):
    record = next(record for record in table.records if record["metric"] == "ft-o")
    shown = render(table, format).replace("--{}", "–").replace("\\%", "%")
    assert f"{record['mean'] * 100:.2f}" in shown
    assert f"{record['ci_low'] * 100:.1f}–{record['ci_high'] * 100:.1f}" in shown
    assert f"{record['nothing_to_check']:.0%}" in shown
    assert f"({record['mean_of_rest'] * 100:.1f})" in shown
    assert "ft-o|version:1" in shown


def test_json_and_csv_hold_the_unrounded_rows(table):
    rows = json.loads(render(table, "json"), parse_constant=pytest.fail)["rows"]
    assert list(rows[0])[:9] == [
        *("dataset", "system", "metric", "mean", "ci_low", "ci_high", "n", "signature", "nothing_to_check")
    ]
    assert rows == list(table.records)
    read = pd.read_csv(io.StringIO(render(table, "csv")))
    assert read["ci_low"].tolist() == pytest.approx([row["ci_low"] for row in rows], rel=1e-12)


@pytest.mark.parametrize(("width", "parts"), [(100, 1), (80, 1), (50, 2)])
def test_text_fits_the_terminal(table, width, parts):
    lines = render(table, width=width).split("Signatures")[0].splitlines()
    assert max(map(len, lines)) <= width
    assert sum(line.startswith("System") for line in lines) == parts


def test_missing_cells_and_uneven_sizes_show():
    scores = pd.concat([tidy({"a": [1, 1, 1], "b": [1, 1]}), tidy({"a": [1, np.nan, 1]}, "other")])
    table = results_table(scores, baseline="a")
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["a", "3", "100.00", "100.00"],
        ["b", "2", "100.00", "–"],
    ]
    assert table.notes == ("Examples with a score for other: a 2 of 3.",)
    assert "on shared examples" in table.caption


def test_flags_become_notes():
    scores = tidy({"a": [1, 1], "b": [1, 1]}, flags=["source-cut", "", "source-cut,length-limit", ""])
    assert results_table(scores).notes == (
        "Summaries that stopped at the length limit: b 50%.",
        "Articles that m cut: 50%.",
    )


def test_spread_over_seeds_has_its_rows():
    scores = pd.concat([tidy({"a": [value, value]}, seed=seed) for seed, value in enumerate([0.1, 0.2, 0.3])])
    assert [row.cells[1].text for row in results_table(scores).rows] == ["20.00", "10.00 (3)"]


def test_system_signatures_are_printed():
    systems = [SystemInfo("a", signature={"d": "a|beams:4", "e": "a|beams:8"})]
    table = results_table(pd.concat([tidy({"a": [1]}), tidy({"a": [1]}, dataset="e")]), systems=systems)
    assert table.signatures == ("a|beams:4 (d)", "a|beams:8 (e)")
    assert [record["system_signature"] for record in table.records] == ["a|beams:4", "a|beams:8"]


def test_reported_rows_are_marked_and_unranked():
    scores = simulated(["a", "b"], ["rouge-l", "qags"], n=10)
    table = results_table(scores, METRICS, avg=["qags"], reported=reported_figures(1))
    pegasus = table.rows[2]
    assert "Reported" in pegasus.section
    assert [(c.text, c.rank) for c in pegasus.cells] == [(t, None) for t in ("PEGASUS", "39.06", "21.47", "–")]
    assert {r["system"] for r in json.loads(render(table, "json"))["rows"] if r.get("reported")} >= {"SC (reported)"}


@pytest.mark.parametrize("format", FORMATS)
def test_tables_with_no_numbers_render(format):
    for scores in (tidy({"a": [np.nan]}), tidy({})):
        shown = render(results_table(scores), format)
        assert shown.endswith("\n")
        assert not re.search(r"nan|NaN|0\.00", shown)


def test_any_frame_is_a_table():
    frame = pd.DataFrame({"name": ["漢字", "b"], "auc": [0.71234, np.nan], "about": ["word " * 30, None]})
    lines = render(frame_table(frame, digits=3), width=50).splitlines()
    assert lines[2].startswith("漢字  0.712  word")
    assert lines[-1].split() == ["b", "–", "–"]
    assert max(map(len, lines)) <= 50
    with pytest.raises(ReportError, match="markdown"):
        render(frame_table(frame), "md")


@quickly
@given(TEXTS)
@example("1. [a](b) <script>")
@example("---")
def test_markdown_keeps_text_as_text(text):
    shown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = shown.render(render(frame_table(pd.DataFrame({"a": [text], "b": ["end"]}), notes=[text]), "markdown"))
    assert set(re.findall(r"<(\w+)", page)) <= {"table", "thead", "tbody", "tr", "th", "td", "p"}
    expected = one_line(text).strip()
    assert [html.unescape(cell) for cell in re.findall("<td[^>]*>(.*?)</td>", page)] == [expected, "end"]
    assert html.unescape("".join(re.findall("<p>(.*)</p>", page))) == expected


@quickly
@given(TEXTS)
def test_csv_keeps_text_and_runs_no_formula(text):
    shown = render(frame_table(pd.DataFrame({"a": [text], "b": [-1.5]})), "csv")
    _, (cell, number) = csv.reader(io.StringIO(shown, newline=""))
    assert cell in (text, f"'{text}")
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert number == "-1.5"


@quickly
@given(TEXTS)
def test_text_cannot_steer_the_terminal(text):
    shown = render(frame_table(pd.DataFrame({"a": [f"<{text}>"]}), text))
    assert shown.replace("\n", "").isprintable()
    assert shown.splitlines()[-1] == one_line(f"<{text}>")


def test_a_table_loads_nothing_slow():
    script = (
        "import sys, pandas, cofactbench_reports as r;"
        "scores = pandas.DataFrame(dict(dataset='d', system='s', id=[1, 2], metric='m', value=[0, 1]));"
        "r.render(r.results_table(scores));"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "jinja2", "scipy.stats", "openpyxl", "torch", "cofactbench"} & set(loaded)


def test_small_values_keep_their_digits():
    table = results_table(tidy({"a": [0.0111, 0.0135], "b": [0.0121, 0.0127]}), [MetricInfo("m", percent=False)])
    assert [(row.cells[1].text, row.cells[1].rank) for row in table.rows] == [("0.0123", None), ("0.0124", "best")]
    assert table.rows[1].cells[1].below == "0.0121–0.0127"


def test_a_score_that_the_system_consulted_is_not_ranked():
    values = {"a": [0.1], "b": [0.2], "c": [0.3], "oracle": [1.0]}
    scores = pd.concat([tidy(values, "rouge-l"), tidy(values, "m")])
    table = results_table(scores, systems=[SystemInfo("oracle", dependent_on=("rouge-l",))], avg=["m"])
    ranks = [[row.cells[column].rank for row in table.rows] for column in (1, 2, 3)]
    assert ranks == [[None, "second", "best", None], [None, None, "second", "best"], [None, "second", "best", None]]
