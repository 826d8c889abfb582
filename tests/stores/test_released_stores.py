"""A store of each released format opens whole: its results, and its trained parts."""

import json
import shutil
from pathlib import Path

import pytest

import cofactbench
from cofactbench.store import FORMAT_VERSION
from run_kit import QUICK, write_rows


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def kept(request, tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name(f"format-{request.param}"), tmp_path / "kept"))


def test_its_runs_open_with_every_summary_score_and_signature(kept):
    held, results = json.loads((kept / "held.json").read_text()), cofactbench.table(1, kept / "store")
    assert json.loads(json.dumps(list(results.items(documents=True)))) == held["items"]
    keys = ("system", "metric", "mean", "n", "signature")
    for ours, theirs in zip(json.loads(results.render("json"))["rows"], held["means"], strict=True):
        assert {key: ours[key] for key in keys} == pytest.approx({key: theirs[key] for key in keys})
    assert cofactbench.table(2, kept / "store").means["system"].tolist() == ["backbone", "lead"]


def test_its_trained_parts_give_the_summaries_that_they_gave(kept):
    items = [item for item in json.loads((kept / "held.json").read_text())["items"] if item["system"] == "cofactsum"]
    for part in (kept / "store" / "parts").iterdir():
        shutil.copytree(part, kept / "trained" / part.name.partition("-")[0])
    data = write_rows(kept / "test.jsonl", [{"document": item["document"]} for item in items])
    flags = {"data": data, "backbone": kept / "backbone", "trained": kept / "trained", "store": kept / "new"}
    results = cofactbench.run("cofactsum", **flags, metrics="length", device="cpu", dtype="float32", settings=QUICK)
    assert results.samples.query("system == 'cofactsum'")["summary"].tolist() == [item["summary"] for item in items]
