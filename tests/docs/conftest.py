"""A reader's folder, with the files that the docs' commands name, and stand-ins for all that is downloaded or slow.

Flags, settings, readers, plans, the store and the tables are the real ones. Every checkpoint is one tiny BART, and each
dataset of the Hub a small made-up corpus. Training writes an empty part, and a built-in system that has parts, or a
metric that has a model, works by counting words.
"""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import cofactbench
import run_kit
import tiny_models
from cofactbench import hub, registry
from cofactbench.data import builtin, load_split
from cofactbench.runner.parts import PlacedPart
from manual import ROOT

MINE = "from cofactbench import metric\n\nmetric('mine')(lambda samples: [len(s.summary) for s in samples])\n"


def write_inputs(folder):
    """What the docs take the reader to have. A command that names another file needs it here."""
    for name in ("DIR", "news", "xsum-folder", "data", "data/xsum", "data/cnndm", "xsum", "cnndm"):
        run_kit.write_corpus(folder / name, test=16)
    rows = [row | {"summary": row["document"][:20]} for row in run_kit.rows(16, "test")]
    for name in ("mine", "theirs", "outputs/theirs"):
        run_kit.write_rows(folder / f"{name}.jsonl", rows)
    pd.DataFrame(rows).to_csv(folder / "outputs.csv", index=False)
    (folder / "test.hypo").write_text("".join(row["summary"] + "\n" for row in rows))
    sample = [{"id": e.id, "document": e.document, "summary": e.reference} for e in builtin.SAMPLE.load("test")]
    run_kit.write_rows(folder / "outputs.jsonl", [row | {"reference": row["summary"]} for row in sample])

    labels = [
        row | {"label": n % 2, "split": "test" if n < 8 else "validation", "published_scores": {"QAGS": n}}
        for n, row in enumerate(rows)
    ]
    for name in ("labels", *(f"{at}{n}" for at in ("", "labels/") for n in ("defacto", "frank", "summeval", "bump"))):
        run_kit.write_rows(folder / f"{name}.jsonl", labels)
    (folder / "mine.py").write_text(MINE)
    (folder / "returned").mkdir()

    for _ in range(5):
        results = cofactbench.run("cofactsum,cliff", dataset="xsum", limit=4, store=folder / "cofactbench-store")
    results.scores.to_csv(folder / "scores.csv", index=False)
    for name in ("examples", "results"):  # copies, so that no command writes into the checkout
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name)


def opening_words(system, examples):
    return [" ".join(example.document.split()[: 3 + len(system.name)]) for example in examples]


def shared_words(metric, samples, context):
    return [sum(word in s.document for word in s.summary.split()) / len(s.summary.split()) for s in samples]


def stand_in(patch, folder):
    checkpoint = Path(tiny_models.save(folder / "checkpoint", words=run_kit.WORDS))
    settings = checkpoint / "generation_config.json"
    settings.write_text(settings.read_text().replace("{", '{"max_new_tokens": 4,', 1))
    patch.setattr(hub, "local_folder", lambda name: Path(name) if Path(name).is_dir() else checkpoint)

    patch.setattr("gc.collect", lambda: 0)  # it frees no weights to speak of, and would take half of the time

    load = partial(load_split, run_kit.write_corpus(folder / "corpus", test=16))
    for dataset in (builtin.XSUM, builtin.CNNDM):
        patch.setitem(registry._registered["dataset"], dataset.name, replace(dataset, load=load, source=None))

    patch.setattr(PlacedPart, "_train_into", lambda *_: {})
    for system in (registry.find("system", name) for name in registry._installed("system")):
        if system.parts is not cofactbench.System.parts:
            patch.setattr(system, "summarize", opening_words)
    for metric in (registry.find("metric", name) for name in registry._installed("metric")):
        if metric.factuality:
            patch.setattr(metric, "prepare", cofactbench.Metric.prepare)
            patch.setattr(metric, "score", shared_words)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        stand_in(patch, tmp_path_factory.mktemp("hub"))
        write_inputs(folder := tmp_path_factory.mktemp("inputs"))
        yield folder


@pytest.fixture
def readers_folder(inputs, own_registry):
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
