"""Time every command, its Python entry point and each metric that needs no checkpoint, on small and large inputs."""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from cofactbench import Example, read_examples

MODEL_FREE = ("rouge-l", "rouge-1", "rouge-2", "coverage", "density", "length")
_TRAINING_PER_TEST = 18  # as in XSum
_METRICS = ",".join(MODEL_FREE)
_SYSTEMS = "reference,a=a.jsonl,b=b.jsonl"
_RUN = f"run --system {_SYSTEMS} --data test.jsonl --metrics {_METRICS}"
_RUN_CALL = f"({_SYSTEMS!r}, data='test.jsonl', metrics={_METRICS!r})"
_TRAINED = "run --system first --plugin first.py --data corpus --metrics length --store trained"
_STUDY = f"""
data = "test.jsonl"
metrics = {list(MODEL_FREE)}
systems = ["reference", "a", "b"]
variants.a.file = "a.jsonl"
variants.b.file = "b.jsonl"
"""
_PLUGIN = """
from cofactbench import system

system("first")(lambda examples: [example.document[:150] for example in examples])
"""


class Case(NamedTuple):
    """A command, and the same in Python. It `needs` other commands first, and its output goes to the folder `new`."""

    name: str
    command: str
    call: str = ""
    needs: Sequence[str] = ()


def _scoring(name: str, metrics: str) -> Case:
    call = f"score('outputs.jsonl', metrics={metrics!r}, store='new').render()" if "," in metrics else ""
    return Case(name, f"score outputs.jsonl --metrics {metrics} --store new", call)


_LABELS = "meta-eval labels.jsonl --metrics rouge-l,length"
_SHARDS = [f"run --system {_SYSTEMS} --data test.jsonl --metrics length --store shards --shard {n}/2" for n in (1, 2)]
CASES = (
    _scoring("score", _METRICS),
    Case("run", _RUN),
    Case("run, stored", _RUN, f"run{_RUN_CALL}.render()", [_RUN]),
    Case("run --dry-run", f"{_RUN} --dry-run", f"dry_run{_RUN_CALL}", [_RUN]),
    Case("table", "table", "table().render()", [_RUN]),
    Case("table --samples", "table --samples new/samples.jsonl", "table().samples", [_RUN]),
    Case("compare", "compare a b", "compare('a', 'b').render()", [_RUN]),
    Case("report", "report -o new/report.html", "report(c.table(), 'new/report.html')", [_RUN]),
    Case("export", "export -o new/export.json", "export(c.table(), 'new/export.json')", [_RUN]),
    Case(
        "table --from",
        "table --from export.json",
        "read_export('export.json').render()",
        [_RUN, "export -o export.json"],
    ),
    Case("human pack", "human pack -o new", "rating_pack(c.table(), 'new')", [_RUN]),
    Case("human read", "human read ratings.jsonl", "human_tables('ratings.jsonl')"),
    Case("study, stored", "study study.toml", "study('study.toml').render()", [_RUN]),
    Case("study -o, stored", "study study.toml -o new", "study('study.toml', 'new')", [_RUN]),
    Case("meta-eval, stored", _LABELS, "meta_eval('labels.jsonl', metrics='rouge-l,length').render()", [_LABELS]),
    Case("merge", "merge shards --store new", "merge('shards', store='new')", _SHARDS),
    Case("list", "list", "catalog('systems')"),
    Case("check", "check first.py", "check('first.py')"),
    Case("training set", _TRAINED),
    Case("training set, stored", _TRAINED, needs=[_TRAINED]),
    *(_scoring(f"metric {name}", name) for name in (*MODEL_FREE, "entity-precision")),
)


class Texts:
    """Distinct texts of the articles' lengths and vocabulary, so that the store can share nothing between them."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = [example for example in examples if example.reference and example.document]
        self._split = [re.split(r"(?<=[.\n])(?=[ A-Z])", example.document) for example in self._examples]

    def rows(self, count: int, seed: int) -> Iterator[dict[str, Any]]:
        """Each article has the sentences of a real one in another order, and ends with its number."""
        draw = random.Random(seed)
        for number in range(count):
            place = draw.randrange(len(self._examples))
            sentences, reference = self._split[place], (self._examples[place].reference or "").split()
            document = f"{' '.join(map(str.strip, draw.sample(sentences, len(sentences))))} ({seed}, {number})"
            yield {"id": str(number), "document": document, "reference": " ".join([str(number), *reference])}


def _summary(row: dict[str, Any], draw: random.Random) -> str:
    """The opening of the reference, and a passage of the article."""
    reference, document = row["reference"].split(), row["document"].split()
    kept, start = draw.randrange(len(reference)), draw.randrange(len(document))
    return " ".join(reference[:kept] + document[start : start + len(reference) - kept])


def _write(file: Path, rows: Iterable[dict[str, Any]]) -> None:
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)


def _input(name: str, texts: Texts, count: int, file: Path) -> None:
    draw, rows = random.Random(name), texts.rows(count, 0)
    if name in ("study.toml", "first.py"):
        file.write_text(_STUDY if name == "study.toml" else _PLUGIN)
    elif name == "corpus":
        file.mkdir()
        for seed, (split, times) in enumerate({"test": 1, "validation": 1, "train": _TRAINING_PER_TEST}.items()):
            _write(file / f"{split}.jsonl", texts.rows(count * times, seed))
    else:
        made = {
            "test": lambda row: row,
            "a": lambda row: {"id": row["id"], "summary": _summary(row, draw)},
            "outputs": lambda row: row | {"summary": _summary(row, draw)},
            "labels": lambda row: row | {"summary": _summary(row, draw), "label": draw.randrange(2)},
            "ratings": lambda row: {"id": row["id"], "system_a": "a", "system_b": "b", "overall": draw.choice("ab")},
        }
        _write(file, map(made.get(file.stem, made["a"]), rows))


class Survey:
    """Commands in fresh processes, on inputs of `count` rows that are written when a command first names them."""

    def __init__(self, texts: Texts, count: int, folder: Path) -> None:
        self._texts, self._count, self._folder = texts, count, folder
        self._done: set[str] = set()

    def command(self, case: Case) -> str:
        for command in (command for command in case.needs if command not in self._done):
            self._command(command)
        return self._command(case.command)

    def call(self, case: Case) -> str:
        return self._measured(["-c", f"import cofactbench as c; c.{case.call}"])

    def _command(self, command: str) -> str:
        for name in re.findall(r"\w+\.(?:jsonl|toml|py)\b|\bcorpus\b", command):
            if not (file := self._folder / name).exists() and name != "samples.jsonl":
                _input(name, self._texts, self._count, file)
        self._done.add(command)
        return self._measured(["-m", "cofactbench", *shlex.split(command)])

    def _measured(self, arguments: list[str]) -> str:
        shutil.rmtree(self._folder / "new", ignore_errors=True)
        with (log := self._folder / "log").open("w") as stream:
            process = subprocess.Popen([sys.executable, *arguments], cwd=self._folder, stdout=stream, stderr=stream)
            _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{shlex.join(arguments)} failed:\n{log.read_text()}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return f"{usage.ru_utime + usage.ru_stime:7.1f} s {megabytes:6,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.width", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a file of articles with references")
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 11_300], help="the sizes of the test set")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="CASE", help="such as score or 'metric *'")
    parser.add_argument("--no-python", action="store_true", help="time only the commands")
    given = parser.parse_args()
    texts = Texts(read_examples(given.corpus))
    print(f"{'CPU time and peak memory':25}{'rows':>8}{'command':>20}{'Python':>20}")
    for count in given.rows:
        with TemporaryDirectory() as folder:
            survey = Survey(texts, count, Path(folder))
            for case in (case for case in CASES if any(fnmatch(case.name, pattern) for pattern in given.only)):
                command, call = survey.command(case), survey.call(case) if case.call and not given.no_python else ""
                print(f"{case.name:25}{count:8,}{command:>20}{call:>20}", flush=True)


if __name__ == "__main__":
    main()
