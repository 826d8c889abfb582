"""Several processes under torchrun, on the CPU."""

import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import cofactbench
from run_kit import QUICK, QUICK_TRAINING, as_arguments

PLUGIN = """
import os, pathlib
from cofactbench import metric, system

RANK = int(os.environ.get("RANK", 0))

@metric("rank")
def rank(samples):
    return [RANK] * len(samples)

@system("fails")
def fails(examples):
    if RANK == 1:
        raise ValueError("only here")
    return ["Paris"] * len(examples)

@system("dies")
def dies(examples):
    marker = pathlib.Path(__file__).with_name("died")
    if RANK == 1 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), 9)
    return [example.document for example in examples]
"""


def torchrun(flags, systems, settings, *more):
    (plugin := flags["store"].with_name("plugin.py")).write_text(PLUGIN)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"]
    launcher += ["--local-addr", "127.0.0.1", "-m", "cofactbench"]
    arguments = ["run", "--system", systems, "--plugin", plugin, "--format", "json", *as_arguments(flags, settings)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.run([*launcher, *arguments, *more], capture_output=True, text=True, env=environment, timeout=400)


def test_two_processes_share_training_decoding_and_scoring_and_equal_one(flags, tmp_path):
    config = tmp_path / "backbone" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"dropout": 0}))
    settings = QUICK | QUICK_TRAINING | {"ict.batch_size": 19, "ict.optimizer": "adafactor"}  # then a batch of one
    done = torchrun(flags | {"metrics": "rouge-1,rank"}, "fails,cofactsum", settings)
    assert done.returncode != 0 and "'fails' on corpus failed: ValueError: only here" in done.stderr
    assert {row["system"] for row in json.loads(done.stdout)["rows"]} == {"backbone", "cofactsum"}
    two = cofactbench.table(run=1, store=flags["store"]).samples
    assert set(two["rank"]) == {0, 1}

    cofactbench.train("cofactsum", tmp_path / "two", **flags, settings=settings)
    alone = flags | {"store": tmp_path / "alone"}
    one = cofactbench.run("cofactsum", **alone, settings=QUICK, trained=tmp_path / "two").samples
    assert one["summary"].equals(two["summary"])
    assert one["rouge-1"].tolist() == pytest.approx(two["rouge-1"].tolist(), abs=1e-5)

    cofactbench.train("cofactsum", tmp_path / "one", **alone, settings=settings)
    for file in ("ict/model.safetensors", "dda/predictor.safetensors"):
        ours, theirs = (load_file(tmp_path / folder / file) for folder in ("two", "one"))
        # A key's bias has no gradient but rounding noise, which the optimizer scales up.
        assert all(torch.allclose(ours[key], theirs[key], atol=1e-4) for key in ours if "k_proj.bias" not in key)


def test_a_process_that_dies_ends_the_command_and_the_same_command_resumes(flags):
    flags = flags | {"metrics": "rouge-1"}
    first = torchrun(flags, "dies", {})
    assert first.returncode != 0 and first.stdout == ""
    second = torchrun(flags, "dies,sc", QUICK | {"sc.steps": 2})  # SC loads what it saved, in every process
    assert second.returncode == 0, second.stderr
    assert {row["system"]: row["n"] for row in json.loads(second.stdout)["rows"]} == {"backbone": 5, "dies": 5, "sc": 5}
