"""The cheaper ways to read a run give what its whole items give."""

import pytest

import cofactbench
import cofactbench_reports as reports
from run_kit import rows, write_rows


@pytest.fixture(params=["store", "export"])
def run(request, tmp_path):
    """More examples than the report reads at once, and a system that lacks some."""
    found = [row | {"system": "a", "summary": row["document"][:30]} for row in rows(300, "test")]
    found += [row | {"system": "b", "summary": row["reference"]} for row in reversed(rows(300, "test")[5:])]
    run = cofactbench.score(write_rows(tmp_path / "o.jsonl", found), metrics="rouge-1,length", store=tmp_path / "s")
    if request.param == "export":
        return cofactbench.read_export(cofactbench.export(run, tmp_path / "e.json", articles=True)).first
    return run


def test_outlines_texts_and_chosen_items(run):
    whole = list(run.items(documents=True))
    assert list(run.outlines()) == [{key: item[key] for key in ("id", "system", "dataset", "scores")} for item in whole]
    assert [(t["document"], t["summary"]) for t in run.texts()] == [(i["document"], i["summary"]) for i in whole]
    chosen = list(run.items_of([("own", "test-299"), ("own", "test-2"), ("own", "none"), ("xsum", "test-7")]))
    assert len(chosen) == 3 and chosen == [item for item in whole if item["id"] in ("test-2", "test-299")]


def test_the_report_and_the_case_study_are_the_same_when_texts_come_on_demand(run):
    whole, infos = list(run.items(documents=True)), (run.metrics, run.systems)
    assert reports.html_report({}, run.outlines(), *infos, texts=run.items_of) == reports.html_report({}, whole, *infos)
    question = (*infos, "a", "b", "rouge-1")
    assert reports.case_study(run.outlines(), *question, texts=run.items_of) == reports.case_study(whole, *question)


def test_a_file_name_that_is_not_utf8_names_its_row_and_dataset(tmp_path):
    file = write_rows(tmp_path / "caf\udce9.jsonl", [row | {"summary": "Paris"} for row in rows(2, "test")])
    corpus = write_rows(tmp_path / "d\udce9.jsonl", rows(2, "test"))
    [row] = cofactbench.score(file, data=corpus, metrics="length", store=tmp_path / "s").record["rows"]
    assert row["system"].encode().startswith(b"caf") and row["dataset"].encode().startswith(b"d")
