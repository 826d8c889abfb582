import json

import pandas as pd
import pytest

from cofactbench_reports import (
    ReportError,
    case_study,
    comparison_table,
    differences_table,
    largest_differences,
    render,
)
from cofactbench_reports.highlights import Text, highlights
from report_samples import METRICS, SYSTEMS, records, scores_of, simulated, tidy


def marked(cell):
    return [(piece, kind) for piece, kind in cell.pieces() if kind]


def test_comparison_uses_shared_ids_and_counts_the_rest():
    table = comparison_table(tidy({"a": [0.1, 0.3, 0.9], "b": [0.3, 0.2]}))
    assert [cell.text for cell in table.rows[0].cells[:5]] == ["m", "20.00", "25.00", "+5.00", "1.000"]
    assert table.rows[0].cells[5].text == "142"  # (2.8016 * sd 0.2121 / 0.05) ** 2, rounded up
    assert table.notes == ("Left out 1 example that not every system has.",)
    assert json.loads(render(table, "json"))["rows"][1]["difference"] == pytest.approx(0.05)


def test_comparison_of_several_systems_has_a_section_each():
    table = comparison_table(simulated(["backbone", "unl", "cliff"], n=20), METRICS, SYSTEMS)
    assert [name for name, _ in table.sections()] == ["UNL", "CLIFF"]
    assert table.notes[0].startswith("Nothing to check for FT-C: Backbone")


def test_comparison_needs_two_systems_on_shared_ids():
    with pytest.raises(ReportError, match="two systems"):
        comparison_table(tidy({"a": [1]}))
    with pytest.raises(ReportError, match="no id in common"):
        comparison_table(tidy({"a": [1], "b": [1]}, id=["x", "y"]))


def test_comparison_finds_the_gap_between_brio_and_ptgen(shared_data):
    from rouge_score.rouge_scorer import RougeScorer

    def read(name):
        return pd.read_json(shared_data / f"{name}.jsonl", lines=True, dtype=False).set_index("id")

    references, scorer = read("xsum/test")["reference"], RougeScorer(["rougeL"], use_stemmer=True)
    rows = [
        ("xsum", system, id, "rouge-l", scorer.score(references[id], summary)["rougeL"].fmeasure)
        for system in ("ptgen", "brio")
        for id, summary in read(f"outputs/xsum-{system}")["summary"].items()
    ]
    brio = comparison_table(pd.DataFrame(rows, columns=["dataset", "system", "id", "metric", "value"])).records[1]
    assert brio["n_paired"] == 498
    assert brio["difference"] == pytest.approx(0.3931 - 0.2261, abs=0.002)
    assert brio["p_value"] < 1e-6


def test_largest_differences_go_both_ways_and_skip_ties():
    found = largest_differences(tidy({"a": [0.5, 0.5, 0.5], "b": [0.75, 0.5, 0]}), "a", "b", "m")
    assert found[["id", "difference"]].to_numpy().tolist() == [["2", -0.5], ["0", 0.25]]


def test_differences_table_shows_both_summaries():
    table = differences_table(scores_of(records()), records(), METRICS, SYSTEMS, "backbone", "cofactsum", "qags", 1)
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["e29", "+75.00", "The bridge closed on Friday (backbone 29).", "The bridge closed on Monday (cofactsum 29)."]
    ]


def test_case_study_marks_evidence_and_says_how_it_chose():
    found = [r | {"document": "Rain fell. " * 400 + r["document"] + " Roads shut." * 400} for r in records()]
    table = case_study(found, METRICS, SYSTEMS, "backbone", "cofactsum", "qags")
    article, _, backbone, ours = (row.cells[1] for row in table.rows)
    assert "e29" in table.caption
    assert "best of 30" in table.caption
    assert len(article.text) < 1100
    assert [marked(cell) for cell in (article, backbone, ours)] == [
        [("Monday", "evidence")],
        [("Friday", "unsupported")],
        [],
    ]
    assert "best of" not in case_study(found, METRICS, SYSTEMS, "backbone", "cofactsum", "qags", id="e3").caption
    with pytest.raises(ReportError, match="'nope'"):
        case_study(found, METRICS, SYSTEMS, "backbone", "cofactsum", "qags", id="nope")


@pytest.mark.parametrize(
    ("text", "quotation", "expected"),
    [
        ("ines left paris , france .", "Paris, France", ["paris , france"]),
        ("An Indian went to India.", "India", ["India"]),
        ("Straße ist İ long.\nIt fell", ["it fell", "absent", None, ""], ["It fell"]),
        ("35 million", "5 million", []),
    ],
)
def test_quotations_are_found_as_whole_words(text, quotation, expected):
    spans = Text(text).find(quotation)
    assert [text[start:end] for start, end in spans] == expected
    assert not any(text[end : end + 1].isalpha() for _, end in spans)


def test_only_verdicts_below_a_half_are_unsupported():
    evidence = {
        "claims": [{"summary_span": word, "score": s} for word, s in zip("abc", (0.5, 0.49, None), strict=True)]
    }
    assert highlights("m", evidence, Text("a b c"), Text("")) == ([(2, 3, "unsupported")], [])
    assert highlights("coco", evidence, Text("a b c"), Text("")) == ([], [])


def test_case_study_prints_a_repeated_summary_once():
    found = records(1)
    table = case_study([*found, found[0] | {"system": "unl"}], METRICS, SYSTEMS, "backbone", "cofactsum", "qags")
    assert [cell.text for cell in table.rows[-1].cells] == ["UNL", "(The same as Backbone.)", "25.00"]
