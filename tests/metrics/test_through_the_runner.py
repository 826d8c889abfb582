"""The pitfalls of scoring that lie between a metric and its table."""

import json
import os
import subprocess
import sys
from importlib.metadata import distribution

import pytest
import torch
import transformers

import cofactbench
from cofactbench import CofactError, IncompleteRunError
from cofactbench.runner.scoring import build_metric, score_samples
from metric_kit import ARTICLE, FILLER, tiny_bert

FACTUALITY = ["qafacteval", "qags", "factcc", "ft-c", "ft-o", "entity-precision", "summac", "coco", "minicheck"]
GOOD = "Ines Varga left Paris."


@pytest.fixture
def score(tmp_path):
    def run(summaries, metrics=None, documents=None, **flags):
        documents = documents or [ARTICLE] * len(summaries)
        fixed = {"store": tmp_path / "store", "dtype": "float32", "device": "cpu"}
        return cofactbench.score(summaries=summaries, documents=documents, metrics=metrics, **fixed, **flags)

    return run


def test_every_built_in_metric_of_factuality_is_tested_here():
    points = distribution("cofactbench").entry_points
    built_in = [point.name for point in points if point.group == "cofactbench.metrics" and point.name != "judge"]
    assert {name for name in built_in if build_metric(name, "compact", {}).factuality} == set(FACTUALITY)


def test_pegasus_newline_is_a_newline_in_files(tmp_path):
    row = {"document": "Rain fell.\nRoads shut.", "reference": "Rain fell.\nRoads shut."}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | {"summary": "Rain fell.<n>Roads shut."}))
    results = cofactbench.score(tmp_path / "a.jsonl", metrics="rouge-l,rouge-2,coverage,length", store=tmp_path)
    assert list(results.means["mean"]) == [1, 1, 1, 4]
    assert "stem:true|variant:Lsum" in results.means["signature"][0]


@pytest.mark.parametrize("name", FACTUALITY)
def test_empty_rows_stay_aligned_flagged_and_lowest_and_pegasus_newline_is_a_newline(name, tiny, warm):
    metric = build_metric(name, "paper", tiny.get(name, {}))
    pairs = [(ARTICLE, text) for text in ("", f"{GOOD}<n>It rained.", " ", ".", f"{GOOD}\nIt rained.")] + [("", GOOD)]
    found = score_samples(metric, [cofactbench.Sample(str(n), *pair) for n, pair in enumerate(pairs)], warm)
    odd = [(found[n].value, found[n].flags) for n in (0, 2, 3, 5)]
    assert odd == [(metric.bounds[0], ("empty-summary",))] * 3 + [(metric.bounds[0], ("empty-source",))]
    assert found[1] == found[4]
    assert found[1].evidence


def test_two_processes_print_the_same_mean_and_interval(tmp_path):
    rows = [{"document": "D", "summary": "rain " * (number * number % 11)} for number in range(20)]
    (tmp_path / "a.json").write_text(json.dumps(rows))

    def printed(seed):
        line = [sys.executable, "-m", "cofactbench", "score", "a.json", "--metrics", "length", "--format", "json"]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([*line, "--store", seed], cwd=tmp_path, env=environment)

    [first], [second] = (json.loads(printed(seed))["rows"] for seed in "12")
    assert first == second
    assert first["ci_low"] < first["mean"] < first["ci_high"]


def test_without_references_only_a_named_rouge_refuses(score, tiny):
    with pytest.raises(CofactError, match="rouge-l needs the field 'reference'"):
        score([GOOD], "rouge-l,length")
    defaults = ["qafacteval", "qags", "factcc", "ft-c", "ft-o"]
    settings = {f"{name}.{key}": value for name in defaults for key, value in tiny.get(name, {}).items()}
    results = score([GOOD], models="paper", settings=settings)
    assert list(results.means["metric"]) == defaults
    assert "With no references, summaries has no rouge-l" in results.render()


def test_the_share_of_cut_sources_is_printed(score, tiny):
    documents = [ARTICLE, "Rain.", "Fog.", FILLER * 116 + GOOD]
    results = score([GOOD] * 4, "factcc", documents, models="paper", settings=tiny["factcc"])
    assert json.loads(results.render("json"))["rows"][0]["source_cut"] == 0.25
    assert "25%" in results.render()


def test_nothing_to_check_counts_as_zero_with_its_share_and_the_mean_of_the_rest(score):
    results = score([GOOD, "Dogs chase cats.", "Varga left Rome.", "It is."], "ft-o")
    [row] = json.loads(results.render("json"))["rows"]
    assert (row["mean"], row["nothing_to_check"], row["mean_of_rest"]) == (0.25, 0.5, 0.5)
    assert all("50" in results.render(format) for format in ("text", "markdown", "latex"))


@pytest.mark.parametrize(
    ("name", "setting", "head"),
    [("factcc", "model", "BertForSequenceClassification"), ("qags", "qa_model", "BertForQuestionAnswering")],
)
def test_a_checkpoint_that_gives_nan_reaches_no_mean(score, tiny, tmp_path, name, setting, head):
    folder, model, _ = tiny_bert(tmp_path / "damaged", model_class=getattr(transformers, head))
    model.bert.embeddings.LayerNorm.bias.data.fill_(torch.nan)
    model.save_pretrained(folder)
    with pytest.raises(IncompleteRunError, match="damaged is not a number") as raised:
        score([GOOD], f"{name},length", settings=tiny[name] | {setting: folder})
    assert list(raised.value.results.means["metric"]) == ["length"]


def test_copying_and_length_stand_beside_factuality_in_a_comparison(tmp_path):
    cofactbench.run("lead,reference", metrics="entity-precision", limit=4, store=tmp_path)
    rows = cofactbench.compare("reference", "lead", store=tmp_path).rows
    assert {"entity-precision", "coverage", "length"} <= set(rows["metric"])
    assert rows.loc[rows["metric"] == "coverage", "difference"].max() > 0.1
