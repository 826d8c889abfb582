"""The commands' outputs, and their refusals."""

import json

import pytest
import torch

import cofactbench
from run_kit import QUICK, as_arguments, command, rows, write_rows


def test_run_prints_the_contracts_json_and_table_prints_it_again(flags, capsys, tmp_path):
    arguments = ["--format", "json", "--samples", tmp_path / "samples.jsonl"]
    assert command("run", "--system", "backbone", *as_arguments(flags, QUICK), *arguments) == 0
    printed = capsys.readouterr().out
    samples = [json.loads(line) for line in (tmp_path / "samples.jsonl").read_text().splitlines()]
    assert [sample["id"] for sample in samples] == [row["id"] for row in rows(5, "test")]
    for row in json.loads(printed)["rows"]:
        assert {"dataset", "system", "metric", "mean", "ci_low", "ci_high", "n", "signature"} <= row.keys()
        assert row["mean"] == pytest.approx(sum(sample["scores"][row["metric"]] for sample in samples) / 5)
        assert row["ci_low"] <= row["mean"] <= row["ci_high"] and row["n"] == 5
    assert command("table", "--store", flags["store"], "--format", "json") == 0
    assert capsys.readouterr().out == printed == cofactbench.run("backbone", **flags, settings=QUICK).render("json")


@pytest.mark.parametrize("format", ["text", "csv", "markdown", "latex"])
def test_score_writes_each_format_to_a_file(tmp_path, capsys, format):
    file = write_rows(tmp_path / "mine.jsonl", [{"document": "a", "summary": "rain fell", "reference": "rain came"}])
    arguments = ["--metrics", "ROUGE-1", "--store", tmp_path / "s", "--format", format, "-o", tmp_path / "new" / "t"]
    assert command("score", file, *arguments) == 0
    written = (tmp_path / "new" / "t").read_text()
    assert "mine" in written and ("0.5" if format == "csv" else "50.0") in written
    assert capsys.readouterr().out == ""


def test_list_shows_systems_settings_and_runs(flags, capsys):
    cofactbench.run("backbone", **flags, settings=QUICK)
    for what, expected in {"systems": "Dong, Xie", "cofactsum": "ict.lambda", "runs": "run backbone on"}.items():
        assert command("list", what, "--store", flags["store"], "--format", "csv") == 0
        assert expected in capsys.readouterr().out


no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--system cofactsun", "Did you mean 'cofactsum'"),
        ("--set alpah=0.1", "Did you mean 'alpha'"),
        ("--set alpha=lots", "cofactsum.alpha=lots is not valid"),
        ("--set alpha=nan", "cofactsum.alpha=nan is not valid"),
        ("--set alpha", "not of the form key=value"),
        ("--set min_new_tokens=99", "min_new_tokens (99) is above max_new_tokens"),
        ("--set max_source_tokens=4000", "has 128 positions"),
        ("--set qags.qa_model=x", "which this run does not use"),
        ("--system cad --set alpha=0.2", "cofactsum.alpha, cad.alpha"),
        ("--metrics rouge-x", "Unknown metric 'rouge-x'"),
        ("--avg qags", "AVG needs"),
        ("--limit 0", "--limit 0"),
        ("--dtype float16", "--dtype float16"),
        ("--backbone {tmp}/nowhere", "--backbone"),
        ("--backbone {tmp}", "not a transformers checkpoint"),
        ("--metrics qags --set qags.qa_model={tmp}/nowhere", "--set qags.qa_model"),
        ("--data {tmp}/nowhere", "no such file or folder"),
        ("--data {tmp}/corpus/test.jsonl", "for evaluation only"),
        ("--split dev2", "no 'dev2' split"),
        ("--system mine={tmp}/nowhere.jsonl", "nowhere.jsonl"),
        ("--trained {tmp}", "has no part 'ict'"),
        ("--plugin {tmp}/nowhere.py", "is not a file"),
        ("-o {tmp}", "is a folder"),
        ("--samples {tmp}/corpus/test.jsonl", "would replace an input"),
        ("--system a={tmp}/backbone/config.json -o {tmp}/corpus/../backbone/config.json", "would replace an input"),
        ("-o {tmp}/same --samples {tmp}/same", "the same file"),
        ("--system a=~no-such-user/a.csv", "names no user's home"),
        ("--data=", "--data is empty"),
        ("--seed 4294967296", "--seed 4294967296"),
        pytest.param("--device cuda", "needs a GPU", marks=no_gpu),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(flags, work, tmp_path, arguments, message):
    words = [word.format(tmp=tmp_path) for word in arguments.split()]
    status = command("run", "--system", "cofactsum", *as_arguments(flags), *words)
    assert status.startswith("Error: ") and message in status and "\n" not in status
    assert work == {}


def test_a_missing_training_split_is_refused_and_what_is_stored_stays(flags, work):
    expected = cofactbench.run("backbone", **flags, settings=QUICK).render()
    (flags["data"] / "train.jsonl").unlink()
    work.clear()
    assert "has no 'train' split" in command("run", "--system", "cofactsum", *as_arguments(flags))
    assert work == {} and cofactbench.table(store=flags["store"]).render() == expected


@pytest.mark.parametrize(
    ("damage", "message"), [("tokenizer.json", "no tokenizer"), ("model.safetensors", "its weights")]
)
def test_a_checkpoint_without_its_tokenizer_or_a_shard_of_its_weights_is_refused(flags, tmp_path, damage, message):
    (tmp_path / "backbone" / damage).rename(tmp_path / "backbone" / damage.replace(".", "-00001-of-00002."))
    assert message in command("run", "--system", "backbone", *as_arguments(flags))
