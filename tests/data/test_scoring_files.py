"""Files and lists, all the way to their scores."""

import json

import pandas as pd
import pytest

import cofactbench
from cofactbench import CofactError
from cofactbench.cli import build_app

WRITERS = {
    "a.csv": pd.DataFrame.to_csv,
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t"),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, force_ascii=False),
    "a.json": pd.DataFrame.to_json,
    "a.parquet": pd.DataFrame.to_parquet,
    "a.xlsx": pd.DataFrame.to_excel,
}
EXPECTED = [
    ["007", "Rain fell.\nRoads shut.", 4],
    ["7", "Rain\u2028fell.", 2],
    ["1.0", "null", 1],
    ["NaN", "None", 1],
    ["true", "N/A", 1],
]
FRAME = pd.DataFrame([row[:2] for row in EXPECTED], columns=["id", "summary"]).assign(document="Rain.")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scored(*files, **flags):
    return cofactbench.score(*files, metrics="length", **flags).samples[["id", "summary", "length"]].values.tolist()


@pytest.mark.parametrize("name", WRITERS)
def test_line_breaks_and_texts_that_look_like_values_survive_each_format(name):
    WRITERS[name](FRAME, name)
    assert scored(name) == EXPECTED


def test_our_own_samples_are_read_back():
    FRAME.to_csv("a.csv")
    build_app()(["score", "a.csv", "--metrics", "length", "--samples", "out.jsonl"], standalone_mode=False)
    assert scored("out.jsonl", data="a.csv") == EXPECTED


def test_line_aligned_outputs_must_match_the_sources(tmp_path):
    (tmp_path / "test.source").write_text("".join(f"Article {number}\n" for number in range(500)))
    (tmp_path / "test.hypo").write_text("Rain.\n" * 499)
    with pytest.raises(CofactError, match="499 summaries and the corpus has 500"):
        scored("test.hypo", data=".")
    (tmp_path / "test.hypo").write_text("Rain.\n\n" + "Roads shut.\n" * 498)
    assert scored("test.hypo", data=".")[:3] == [["1", "Rain.", 1], ["2", "", 0], ["3", "Roads shut.", 2]]


def test_a_list_of_references_is_never_scored_as_printed(tmp_path):
    row = {"document": "Rain.", "summary": "Rain fell.", "references": ["Roads shut.", "Rain fell."]}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    pd.DataFrame([row]).to_csv("b.csv")
    assert list(cofactbench.score("a.jsonl", "b.csv", metrics="rouge-l").means["mean"]) == [1, 1]
