"""A command that is killed, runs out of memory or disk, or has company ends as an unbroken one does."""

import json
import random
import re
import shutil
import socket
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import product
from signal import SIGINT, SIGKILL, SIGTERM
from types import SimpleNamespace

import pytest

import cofactbench
from cofactbench import Store
from cofactbench.hub import fetch
from mishaps import STAGES, start, status
from run_kit import QUICK, QUICK_TRAINING, as_arguments, tiny_flags

SIGNALS = (SIGTERM, SIGKILL, SIGINT)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The arguments of a run into any folder, and what the unbroken run gave, and the lines that each stage ran."""
    folder = tmp_path_factory.mktemp("unbroken")
    flags = tiny_flags(folder, test=12) | {"metrics": "rouge-l,entity-precision,length"}

    def arguments(place, *more):
        settings = QUICK | QUICK_TRAINING | {"ict.steps": 10}
        outputs = ["--samples", place / "samples.jsonl", "-o", place / "table.txt"]
        return [
            "run",
            "--system",
            "cofactsum",
            *as_arguments(flags | {"store": place / "store"}, settings),
            *outputs,
            *more,
        ]

    assert status(start(arguments(folder), folder / "log", list(STAGES))) == 0, (folder / "log").read_text()
    lines, record = json.loads((folder / "log.lines").read_text()), cofactbench.table(store=folder / "store").record
    return SimpleNamespace(arguments=arguments, folder=folder, lines=lines, record=record)


def assert_same_results(file, expected_file):
    ours, expected = ([json.loads(line) for line in each.read_text().splitlines()] for each in (file, expected_file))
    assert [item["summary"] for item in ours] == [item["summary"] for item in expected]
    assert [item["scores"] for item in ours] == [pytest.approx(item["scores"], abs=1e-5) for item in expected]


def assert_resumes(job, place):
    assert "Traceback" not in (place / "log").read_text()
    if (place / "samples.jsonl").exists():  # whole, or not at all
        assert_same_results(place / "samples.jsonl", job.folder / "samples.jsonl")
    assert status(start(job.arguments(place), place / "again")) == 0, (place / "again").read_text()
    assert_same_results(place / "samples.jsonl", job.folder / "samples.jsonl")
    assert (place / "table.txt").read_text() == (job.folder / "table.txt").read_text()


def stage_reached(job, place):
    """The first work that a stopped command has not finished, from what it left on disk."""
    backbone, trained = job.record["rows"]
    scores = [
        metric["key"] + key for metric in job.record["metrics"] for key in backbone["samples"] + trained["samples"]
    ]
    if (place / "store").exists():
        shutil.copytree(place / "store", place / "copy")  # to open it would roll its journal back
    with closing(Store(place / "copy")) as store, closing(sqlite3.connect(store.path)) as database:
        unfinished = [
            ("starting", not database.execute("SELECT 1 FROM entries").fetchone()),
            ("decoding", store.missing(backbone["summaries"])),
            ("training", len(list(place.glob("store/parts/*/part.json"))) < 2),
            ("decoding", store.missing(trained["summaries"])),
            ("scoring", store.missing(scores) or not store.runs()),
            ("writing the table", not (place / "table.txt").exists()),
            ("writing the samples", not (place / "samples.jsonl").exists()),
        ]
    return next((stage for stage, lacking in unfinished if lacking), "ending")


def kill(job, place, stage, share, sent):
    """Stop a command after this share of a stage, and see it resume. Returns the stage in which it really stopped."""
    place.mkdir()
    stopped = status(start(job.arguments(place), place / "log", [stage], 1 + int(share * job.lines[stage]), sent))
    assert stopped == (-sent if sent == SIGKILL else 128 + sent)
    reached = stage_reached(job, place)
    if (place / "table.txt").exists():  # whole, or not at all
        assert (place / "table.txt").read_text() == (job.folder / "table.txt").read_text()
    assert_resumes(job, place)
    return reached


@pytest.mark.parametrize(("stage", "sent"), list(zip(STAGES, SIGNALS * 2, strict=True)))
def test_a_killed_command_resumes_to_the_same_results(job, tmp_path, stage, sent):
    assert kill(job, tmp_path / "run", stage, random.Random(stage).uniform(0.6, 0.8), sent) == stage


@pytest.mark.slow
def test_commands_killed_all_through_each_stage_resume_to_the_same_results(job, tmp_path):
    rng, kills = random.Random(0), Counter()
    for stage, ninth in product(STAGES, range(9)):
        sent = SIGNALS[ninth % 3]
        kills[kill(job, tmp_path / str(kills.total()), stage, (ninth + rng.random()) / 9, sent), sent.name] += 1
    print(kills)
    assert all(kills[stage, sent.name] >= 2 for stage, sent in product(STAGES, SIGNALS))


@pytest.mark.parametrize("stage", ["scoring", "writing the table", "writing the samples"])
def test_running_out_of_memory_is_an_error_after_which_the_command_resumes(job, tmp_path, stage):
    assert status(start(job.arguments(tmp_path), tmp_path / "log", [stage], job.lines[stage] // 2, MemoryError)) == 1
    assert re.search("Error: .*memory", (tmp_path / "log").read_text(), re.IGNORECASE)
    assert not list(tmp_path.glob(".*"))
    if stage == "scoring":
        (tmp_path / "samples.jsonl").unlink()  # of the metrics that did finish
    assert_resumes(job, tmp_path)
    assert "Summarizing" not in (tmp_path / "again").read_text()


@pytest.mark.parametrize("largest_file", [2_000, 50_000, 260_000])
def test_a_full_disk_is_an_error_after_which_the_command_resumes(job, tmp_path, largest_file):
    assert status(start(job.arguments(tmp_path), tmp_path / "log", largest_file=largest_file)) == 1
    assert "Error: " in (tmp_path / "log").read_text()
    (tmp_path / "samples.jsonl").unlink(missing_ok=True)  # of the rows that did finish
    assert_resumes(job, tmp_path)


def test_four_commands_at_once_on_one_store_end_with_their_solo_results(job, tmp_path):
    variants = [[], [], ["--set", "alpha=0.4"], ["--limit", "5"]]
    together = [
        start(job.arguments(tmp_path, *more, "--samples", tmp_path / f"{n}.jsonl"), tmp_path / f"log-{n}")
        for n, more in enumerate(variants)
    ]
    assert [status(process) for process in together] == [0] * 4
    assert sum(log.read_text().count("Trained ict") for log in tmp_path.glob("log-?")) == 1
    for n, more in enumerate(variants):
        solo = job.arguments(job.folder, *more, "--samples", tmp_path / "solo.jsonl", "-o", tmp_path / "solo.txt")
        assert status(start(solo, tmp_path / "solo")) == 0
        assert_same_results(tmp_path / f"{n}.jsonl", tmp_path / "solo.jsonl")


def test_with_the_models_cached_no_connection_is_opened_and_no_token_is_kept(tmp_path, monkeypatch, capsys):
    fetch("google/flan-t5-small")
    attempts = []
    monkeypatch.setenv("HF_TOKEN", "hf_made_up_for_this_test")
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(owner, name, lambda *arguments, **_: attempts.append(arguments) or 1 / 0)
    results = cofactbench.run("backbone", limit=1, metrics="rouge-l", store=tmp_path, settings={"max_new_tokens": 3})
    assert attempts == []
    assert "hf_made_up" not in json.dumps([results.record, list(results.items(documents=True)), *capsys.readouterr()])
