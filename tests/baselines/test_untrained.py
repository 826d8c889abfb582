"""The anchors, PEGASUS and reranking."""

import json

import pytest

import cofactbench
from baseline_corpus import SPLITS
from cofactbench import CofactError, Example


def test_anchors_copy_the_opening_and_the_reference(tmp_path, summaries):
    rows = [
        {"document": "\nDr. Lee paid $3.5m for it.\nIt rained. Roads shut.", "reference": "Rain."},
        {"document": "One sentence only"},
        {"document": " ", "reference": "Nothing."},
    ]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = {"data": tmp_path / "own.jsonl", "store": tmp_path / "store", "settings": {"sentences": 2}}
    found = summaries("lead,reference", flags)
    assert [i["summary"] for i in found["lead"]] == ["Dr. Lee paid $3.5m for it. It rained.", "One sentence only", ""]
    assert [i["summary"] for i in found["reference"]] == ["Rain.", "", "Nothing."]


def test_pegasus_is_the_datasets_checkpoint_whatever_the_backbone(flags, summaries, checkpoint):
    cofactbench.dataset("with-pegasus", backbone=checkpoint("pegasus"))(lambda split: [Example(**SPLITS[split][0])])
    found = summaries("pegasus", flags("bart", dataset="with-pegasus", data=None))
    plain = summaries("backbone", flags("pegasus", dataset="with-pegasus", data=None))
    assert list(found) == ["pegasus"]
    assert found["pegasus"][0]["summary"] == plain["backbone"][0]["summary"]
    with pytest.raises(CofactError, match=r"No PEGASUS was published for .* --system backbone"):
        summaries("pegasus", flags())


@pytest.mark.parametrize("higher", [True, False])
def test_rerank_takes_the_best_beam_and_marks_its_metric(flags, higher):
    @cofactbench.metric("letters", higher_is_better=higher)
    def letters(samples):
        return [len(sample.summary) for sample in samples]

    results = cofactbench.run("rerank", **flags(settings={"metric": "Letters"}, metrics="letters"))
    items = [item for item in results.items() if item["system"] == "rerank"]
    for item in items:
        values = item["details"]["beam_scores"]
        assert len(values) == 3
        assert item["scores"]["letters"] == (max if higher else min)(values)
    assert any(item["details"]["beam"] for item in items)
    assert [system.dependent_on for system in results.systems] == [(), ("letters",)]


def test_rerank_keeps_the_first_beam_where_the_metric_does_not_apply(flags, summaries):
    cofactbench.metric("silent")(lambda samples: [None] * len(samples))
    found = summaries("rerank", flags(settings={"metric": "silent"}))
    assert [item["summary"] for item in found["rerank"]] == [item["summary"] for item in found["backbone"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "rouge-l"}, "reads the reference"),
        ({"metric": "length"}, "no best value"),
        ({"metric": "entity-precision", "num_beams": 1}, "nothing to choose from"),
    ],
)
def test_rerank_refuses_what_cannot_rank(flags, summaries, settings, message):
    with pytest.raises(CofactError, match=message):
        summaries("rerank", flags(settings=settings))
