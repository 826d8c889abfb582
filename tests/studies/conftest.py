"""A small corpus, with systems and metrics that need no model, in a folder that is the working directory."""

import json
import random
import signal

import pytest

from cofactbench.cli import main

PLUGIN = """
import os

from cofactbench import Metric, Score, Settings, System, metric, system


class Training(Settings):
    steps: int = 1


class OpeningSettings(Settings):
    words: int = 8
    invented: int = 0
    nested: Training = Training()


@system("opening", title="Opening", settings_type=OpeningSettings)
class Opening(System):
    def summarize(self, examples):
        words = self.settings.words + self.task.seed
        return [" ".join(e.document.split()[:words] + ["zebra"] * self.settings.invented) for e in examples]


@system("ending")
def ending(examples):
    return [" ".join([*e.document.split()[-5:], "unicorn"]) for e in examples]


@system("fragile")
def fragile(examples):
    if os.environ.get("BREAK"):
        raise RuntimeError("no good: " + examples[0].document)
    return [e.document for e in examples]


class SupportSettings(Settings):
    floor: float = 0
    api_key: str | None = None


@metric("support", title="Support", factuality=True, bounds=(0, 1), settings_type=SupportSettings)
class Support(Metric):
    def score(self, samples, context):
        pairs = [(sample.summary.split(), sample.document.split()) for sample in samples]
        found = [[{"summary_span": word, "score": float(word in source)} for word in words] for words, source in pairs]
        return [Score(max(self.settings.floor, sum(f["score"] for f in each) / len(each)), each) for each in found]


@metric("level", settings_type=SupportSettings)
class Level(Metric):
    presets = {"paper": {"floor": 0.75}, "compact": {"floor": 0.25}}

    def score(self, samples, context):
        return [self.settings.floor] * len(samples)


@metric("blank", title="Blank", factuality=True, bounds=(0, 1))
def blank(samples):
    return [Score(0, None, ("nothing-to-check",)) if len(s.summary.split()) < 7 else 1 for s in samples]


@metric("brevity")
def brevity(samples):
    return [1 / max(len(sample.summary.split()), 1) for sample in samples]


@metric("faulty")
def faulty(samples):
    raise RuntimeError("out of order")
"""


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "toys.py"
    path.write_text(PLUGIN)
    return path


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """The examples of `corpus.jsonl`. Their words are w0 to w149, as the tiny models' are."""
    monkeypatch.chdir(tmp_path)
    chance = random.Random(0)
    documents = [[f"w{n}" for n in chance.sample(range(150), 20)] for _ in range(16)]
    rows = [{"id": f"e{i}", "document": " ".join(d), "reference": " ".join(d[:6])} for i, d in enumerate(documents)]
    (tmp_path / "corpus.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return rows


@pytest.fixture
def cli(capsys, corpus):
    """Runs a command, and returns what it prints. With `fails`, also its error."""

    def run(*arguments, fails=False):
        capsys.readouterr()
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        signal.signal(signal.SIGTERM, handler)
        assert bool(ended.value.code) == fails, ended.value.code
        return (capsys.readouterr().out, str(ended.value.code)) if fails else capsys.readouterr().out

    return run


@pytest.fixture
def write(tmp_path, corpus):
    """Writes `my.toml`, over the corpus and two metrics."""

    def write(text, metrics='["brevity", "support"]'):
        (tmp_path / "my.toml").write_text(f'data = "corpus.jsonl"\nmetrics = {metrics}\n{text}', "utf-8")
        return "my.toml"

    return write
