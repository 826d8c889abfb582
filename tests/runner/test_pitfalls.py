"""Whole commands, where a change elsewhere could bring back a stale result, or turn a user's text into code."""

import csv
import io
import json
import re
import subprocess
import sys

import pytest
import torch
from markdown_it import MarkdownIt

import cofactbench
import tiny_models as tiny
from run_kit import QUICK, WORDS, as_arguments, command, write_rows

NAMES = ["my_sys & 50% #1", "=1+1", "[bold]x[/red] :smile:", "<script>x</script>"]


def test_another_backbone_is_generated_again_and_the_first_stays_stored(flags, work, tmp_path):
    other = tiny.save(tmp_path / "other" / "backbone", "bart", seed=1, words=WORDS)
    first, second = (cofactbench.run("backbone", **flags | f, settings=QUICK) for f in ({}, {"backbone": other}))
    assert cofactbench.run("backbone", **flags, settings=QUICK).samples.equals(first.samples)
    assert work["Summarizing with backbone"] == 10 and not second.samples.equals(first.samples)


@pytest.mark.slow
def test_another_number_of_processes_generates_nothing_again(flags, monkeypatch):
    expected = cofactbench.run("backbone", **flags, settings=QUICK).render("csv")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone", "--local-addr", "127.0.0.1"]
    run = ["-m", "cofactbench", "run", "--system", "backbone", "--format", "csv", *as_arguments(flags, QUICK)]
    done = subprocess.run([sys.executable, *launcher, *run], capture_output=True, text=True, check=True)
    assert done.stdout == expected and not re.search("Summarizing|Scoring", done.stderr)


def test_a_metrics_batch_that_does_not_fit_is_halved(context):
    def small_device(batch):
        torch.empty(2**60 if len(batch) > 2 else 1, dtype=torch.uint8)
        return [-item for item in batch]

    assert context.batched(range(7), [3, 1, 4, 1, 5, 9, 2], small_device) == [0, -1, -2, -3, -4, -5, -6]


def test_names_and_summaries_stay_text_in_every_format(tmp_path, capsys):
    rows = [{"system": name, "id": "1", "summary": name} for name in NAMES]
    corpus = write_rows(tmp_path / "corpus.jsonl", [{"id": "1", "document": "Rain."}])
    stranger = {"system": NAMES[0], "id": NAMES[2], "summary": ""}
    file, store = write_rows(tmp_path / "a.jsonl", [*rows, stranger]), ["--store", tmp_path / "store"]
    shown = {}
    for format in ("text", "latex", "markdown", "csv"):
        assert command("score", file, "--data", corpus, "--metrics", "length", "--format", format, *store) == 0
        shown[format], warnings = capsys.readouterr()
        assert NAMES[2] in warnings
    assert all(name in shown["text"] for name in NAMES)
    assert r"my\_sys \& 50\% \#1 &" in shown["latex"]
    page = MarkdownIt().enable("table").render(shown["markdown"])
    assert ">my_sys &amp; 50% #1<" in page and ">&lt;script&gt;x&lt;/script&gt;<" in page
    assert [row["system"] for row in csv.DictReader(io.StringIO(shown["csv"]))] == [NAMES[0], "'=1+1", *NAMES[2:]]
    assert command("report", "-o", tmp_path / "a.html", *store) == 0
    assert "<script>x" not in (page := (tmp_path / "a.html").read_text("utf-8")) and "&lt;script&gt;x" in page


def test_names_that_are_no_file_names_are_saved_apart_inside_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("cofactbench_reports.compile_document", lambda path: None)
    names, lines = ["a/b", "a_b", "../a_b", "x" * 300], ['data = "corpus.jsonl"', 'metrics = "length"']
    write_rows(tmp_path / "corpus.jsonl", [{"document": "Rain."}])
    for words, name in enumerate(names, 1):
        write_rows(tmp_path / f"{words}.jsonl", [{"summary": "rain " * words}])
        lines += [f'variants."{name}".file = "{words}.jsonl"', f'tables."{name}".systems = "{name}"']
    (tmp_path / "a.toml").write_text("\n".join(lines))
    before = set(tmp_path.iterdir())
    cofactbench.study(tmp_path / "a.toml", tmp_path / "out", store=tmp_path / "store")
    assert {path.name for path in set(tmp_path.iterdir()) - before} == {"out", "store"}
    saved = [json.loads(file.read_text())["rows"][0] for file in (tmp_path / "out").glob("[!.]*.json")]
    assert {row["system"]: row["mean"] for row in saved} == {name: words for words, name in enumerate(names, 1)}
