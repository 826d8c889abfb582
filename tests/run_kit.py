"""Whole runs on a tiny random backbone and a small made-up corpus."""

import json
import random

import pytest

import tiny_models as tiny
from cofactbench.cli import main

NAMES = ["Paris", "Leeds", "Norway", "Smith", "Jones", "Maria", "London", "Texas"]
NUMBERS = ["12", "35", "400", "1998"]
WORDS = [*NAMES, *NUMBERS, "the", "a", "in", "on", "of", "and", "said", "closed", "opened", "bridge", "people", "."]
QUICK = {"num_beams": 2, "min_new_tokens": 3, "max_new_tokens": 6}
QUICK_TRAINING = {
    "ict.steps": 4,
    "predictor.positions": 60,
    "negatives.threshold": 1,
    "negatives.num_beams": 2,
    "negatives.min_new_tokens": 4,
    "negatives.max_new_tokens": 8,
}


def rows(count, seed):
    rng = random.Random(seed)

    def text(length):
        return " ".join(rng.choices(WORDS, k=length))

    return [{"id": f"{seed}-{n}", "document": text(rng.randint(10, 30)), "reference": text(6)} for n in range(count)]


def write_rows(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_corpus(folder, train=20, validation=4, test=5):
    for split, count in {"train": train, "validation": validation, "test": test}.items():
        write_rows(folder / f"{split}.jsonl", rows(count, split))
    return folder


def tiny_flags(folder, family="bart", **counts):
    """The keywords of a run that takes about a second."""
    return {
        "data": write_corpus(folder / "corpus", **counts),
        "backbone": tiny.save(folder / "backbone", family, words=WORDS),
        "store": folder / "store",
        "metrics": "rouge-1,length",
        "device": "cpu",
        "dtype": "float32",
    }


def as_arguments(flags, settings=None):
    pairs = [(f"--{name.replace('_', '-')}", str(value)) for name, value in flags.items()]
    pairs += [("--set", f"{key}={value}") for key, value in (settings or {}).items()]
    return [word for pair in pairs for word in pair]


def command(*arguments):
    """The exit status of the command line, run in this process, or the message that it exits with."""
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code
