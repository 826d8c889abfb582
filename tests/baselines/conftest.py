"""A tiny corpus in plain English, which spaCy can parse, and tiny backbones that have its words."""

import json
from functools import cache

import pytest

import cofactbench
import tiny_models
from baseline_corpus import SPLITS, WORDS
from cofactbench import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    """What a test registers is gone after it."""
    monkeypatch.setattr(registry, "_registered", {kind: dict(found) for kind, found in registry._registered.items()})


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    for split, rows in SPLITS.items():
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return cache(lambda family: tiny_models.save(tmp_path_factory.mktemp(family), family, words=WORDS))


@pytest.fixture
def flags(corpus, checkpoint, tmp_path):
    """The keywords of `run` and `train`."""

    def build(family="bart", settings=None, **others):
        search = {"prompt": "", "num_beams": 3, "max_new_tokens": 12, "max_source_tokens": 64}
        fixed = {"data": corpus, "store": tmp_path / "store", "dtype": "float32", "device": "cpu"}
        return fixed | {"backbone": checkpoint(family), "settings": search | (settings or {})} | others

    return build


@pytest.fixture
def summaries():
    """A run's items by system."""

    def run(systems, flags):
        found = {}
        for item in cofactbench.run(systems, **{"metrics": "length"} | flags).items(documents=True):
            found.setdefault(item["system"], []).append(item)
        return found

    return run
