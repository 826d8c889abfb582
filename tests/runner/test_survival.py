"""A command that is killed, runs out of disk or has company ends as an unbroken one does."""

import json
import random
import signal
import socket
from collections import Counter
from types import SimpleNamespace

import pytest

import cofactbench
from cofactbench.hub import fetch
from mishaps import start, status
from run_kit import QUICK, QUICK_TRAINING, as_arguments, tiny_flags


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The arguments of a run into any folder, and what the unbroken run gave and took."""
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

    assert status(start(arguments(folder), folder / "log")) == 0
    return SimpleNamespace(arguments=arguments, folder=folder, seconds=json.loads((folder / "log.seconds").read_text()))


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


@pytest.mark.parametrize("kills", [4, pytest.param(50, marks=pytest.mark.slow)])
def test_a_killed_command_resumes_to_the_same_results(job, tmp_path, kills):
    rng, last_stages = random.Random(kills), Counter()
    for number in range(kills):
        (place := tmp_path / str(number)).mkdir()
        after = job.seconds * (number + rng.random()) / kills
        for _ in range(8):  # a run may be quicker than the first, and end before its signal
            sent = (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT)[number % 4]
            if status(start(job.arguments(place), place / "log", sent, after)):
                break
            (place := place / "earlier").mkdir()
            after *= 0.9
        else:
            pytest.fail("The command was never stopped.")
        last_stages[["", *(place / "log").read_text().splitlines()][-1].partition(":")[0]] += 1
        assert_resumes(job, place)
    print(last_stages)
    assert len(last_stages) >= min(kills // 2, 7)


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
