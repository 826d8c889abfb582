"""What the fuzzer tries. A target writes its input to the folder `case`, and hands it to the product."""

import io
import json
import re
import socket
import tomllib
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from os.path import abspath
from pathlib import Path
from typing import get_args

import pyarrow as pa
import typer

import cofactbench
import cofactbench_reports as reports
import fuzz_inputs as inputs
from cofactbench import CofactError, hub, registry
from cofactbench.backbone_system import SearchSettings
from cofactbench.cli import build_app
from cofactbench.data import OUTPUT_FIELDS, ReadOptions, join_outputs, load_split, read_outputs, splits, subset
from cofactbench.labels import choose_rows, read_labels
from cofactbench.options import parse_options
from cofactbench.overrides import build_settings, route, setting_fields
from cofactbench.store import digest
from cofactbench.studies import planned_study
from cofactbench.studies.reading import StudyFile
from cofactbench.studies.schema import Part, Study, Variant
from cofactbench.views import Kind
from cofactbench_reports.table import Cell, Column, Row, Table
from reports import test_document, test_tables
from studies.conftest import PLUGIN

CORPUS = [
    {"id": str(n), "document": f"Bridge {n} closed on Monday. It is old.", "reference": "Shut."} for n in range(4)
]
COLUMNS = [*OUTPUT_FIELDS, "Article", "prediction", "ref2", "label", "score", "split", "pair_with", "published_scores"]
STUDY = """
data = "../corpus.jsonl"
metrics = ["brevity", "support"]
systems = ["ending", "opening", "mine"]
seeds = [0, 1]
limit = 3
settings = { floor = 0.1, nested.steps = 2 }
variants.mine = { file = "../mine.txt", title = "Mine" }
variants.length = { system = "opening", invented = 2, grid.words = [2, 6] }
tables = { one = { reported = 1 }, two = { kind = "pairwise", like = "one" }, case = { kind = "case" } }
figures.sweep = { systems = "length", metrics = "support" }
"""
TARGETS = {}


def target(function):
    TARGETS[function.__name__] = function


def prepare():
    """Fill the working directory with valid files, and keep every case from the network and from other folders."""

    def refuse(*_):
        raise CofactError("That is outside the fuzzer's folder.")

    def inside(file, text, path=StudyFile.path):
        found = path(file, text)
        return found if not found.startswith("~") and Path(abspath(found)).is_relative_to(Path.cwd()) else refuse()  # noqa: PTH100

    def connect(*_, **__):
        raise AssertionError("A connection was tried.")

    socket.socket.connect = socket.getaddrinfo = connect
    hub.local_folder = hub.remote_files = splits.hub_splits = refuse
    StudyFile.path = inside
    Path("case").mkdir()
    Path("toys.py").write_text(PLUGIN)
    Path("corpus.jsonl").write_text("".join(json.dumps(row) + "\n" for row in CORPUS))
    Path("mine.txt").write_text("A bridge closed.\n" * len(CORPUS))
    results = cofactbench.study(_write("study.toml", STUDY.encode()), plugin="toys.py")
    cofactbench.export(results, "export.json", articles=True)
    cofactbench.rating_pack(results, "pack", system="opening", raters=1)


def _write(name, data):
    (path := Path("case", name)).write_bytes(data)
    return path


def _table(rng, rows, words, stem="test"):
    """A file of the rows, and the flags to read it with."""
    suffix, data, encoding = inputs.table_file(rng, rows, words)
    columns = [f"{rng.choice(words)}={rng.choice([*words, inputs.text(rng)])}"] * (rng.random() < 0.1)
    _write("flags", ascii([encoding, columns]).encode())
    return _write(stem + suffix, data), encoding, columns


@target
def corpus(rng):
    path, *flags = _table(rng, CORPUS, COLUMNS)
    _write("test.target", inputs.damaged(rng, b"Shut.\n" * len(CORPUS)))
    examples = load_split(rng.choice([path, path.parent]), "test", ReadOptions.from_flags(*flags))
    assert len({example.id for example in examples}) == len(examples) > 0
    digest([[example.id, example.document, example.reference] for example in subset(examples, 2)])


@target
def saved_dataset(rng):
    from datasets import Dataset, disable_progress_bars

    disable_progress_bars()
    try:
        Dataset(inputs.arrow_table(rng, inputs.changed(rng, CORPUS, COLUMNS))).save_to_disk("case/test")
    except (pa.ArrowException, ValueError, TypeError, OverflowError):  # `datasets` cannot save these rows
        return
    victim = rng.choice(sorted(Path("case/test").iterdir()))
    if rng.random() < 0.7:
        victim.write_bytes(inputs.damaged(rng, victim.read_bytes()))
    assert load_split("case", "test")


@target
def outputs(rng):
    rows = [{key: row[key] for key in rng.choice([["id"], ["id", "document"]])} | {"summary": "A."} for row in CORPUS]
    path, *flags = _table(rng, rows, COLUMNS)
    pairs, left = join_outputs(read_outputs(path, ReadOptions.from_flags(*flags)), _examples(), path)
    assert len(pairs) + left == len(CORPUS)


@cache
def _examples():
    return load_split("corpus.jsonl", "test")


@target
def labels(rng):
    more = {"document": "It closed.", "summary": "A.", "score": 4.5, "split": "test", "published_scores": {"QAGS": 0.5}}
    rows = [row | more | {"label": n % 2, "pair_with": "0" * (n == 1)} for n, row in enumerate(CORPUS)]
    path, *flags = _table(rng, rows, [*COLUMNS, "dataset", "val"])
    found = read_labels(path, ReadOptions.from_flags(*flags))
    assert len({row.sample.id for row in found}) == len(found)
    list(choose_rows(found, "test", 2, "labels"))


@target
def ratings(rng):
    key, words = json.loads(Path("pack/key.json").read_text()), ["item", "rater", "system_a", "overall", "id", "tie"]
    if packed := rng.random() < 0.5:
        rows = [{"item": item["item"], "consistency": "A", "informativeness": "tie"} for item in key["items"]]
        _write("key.json", inputs.encoded(json.dumps(inputs.changed(rng, key, words) if rng.random() < 0.5 else key)))
    else:
        rows = [{"rater": f"r{n % 2}", "system_a": "x", "system_b": "y", "overall": "a", "id": n} for n in range(4)]
    path, encoding, columns = _table(rng, rows, words, "answers")
    tables = cofactbench.human_tables(path, *["case/key.json"] * packed, encoding=encoding, column=columns)
    reports.render_all(tables, rng.choice(reports.FORMATS))


@cache
def _owners():
    names = [(kind, name) for kind in ("system", "metric") for name in registry.names(kind)]
    return {name: registry.find(kind, name).settings_type for kind, name in names}


@target
def settings(rng):
    owners = dict(rng.sample(sorted(_owners().items()), rng.randint(1, 3)))
    keys = [
        f"{prefix}{key}" for name in owners for key, _ in setting_fields(owners[name]) for prefix in ("", name + ".")
    ]
    words = [*keys, "token", "none", "auto"]
    pairs = [
        (rng.choice(words), rng.choice([inputs.value(rng, words), rng.choice(inputs.NUMBERS)]))
        for _ in range(rng.randint(1, 2))
    ]
    typed = [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in pairs]
    slipped = [inputs.damaged(rng, inputs.encoded(each)).decode(errors="surrogateescape") for each in typed]
    given = rng.choice([typed, typed, slipped, dict(pairs)])
    _write("settings", ascii([list(owners), given]).encode())
    for owner, values in route(parse_options(settings=given).settings, owners, SearchSettings).items():
        digest(build_settings(owner, owners[owner], values).model_dump(mode="json"))


@target
def study(rng):
    words = [*Study.model_fields, *Part.model_fields, *Variant.model_fields, *get_args(Kind)]
    words += ["name", "opening", "words", "length", "support", "one", "cofactsum", "a,b", "a=b", "default"]
    text = rng.choice([STUDY] * 9 + [(Path(cofactbench.__file__).parent / "studies/paper.toml").read_text()])
    if rng.random() < 0.25:
        data = inputs.damaged(rng, text.encode())
    else:
        tree = inputs.changed(rng, tomllib.loads(text), words)
        data = inputs.encoded("".join(f"{inputs.toml(key)} = {inputs.toml(each)}\n" for key, each in tree.items()))
    with planned_study(_write("study.toml", data), plugin="toys.py", store="case/store") as plan:
        if rng.random() < 0.3:
            plan.run().render(rng.choice(reports.FORMATS))


@cache
def _command():
    return typer.main.get_command(build_app())


@target
def export(rng):
    data, words = (
        Path("export.json").read_bytes(),
        [*get_args(Kind), "one", "support", "opening", "corpus", "id", "none"],
    )
    data = inputs.damaged(rng, data) if rng.random() < 0.1 else json.dumps(inputs.changed(rng, json.loads(data), words))
    path = _write("export.json", data if isinstance(data, bytes) else inputs.encoded(data))
    table = ["table", "--format", rng.choice(reports.FORMATS)]
    page, pack = ["report", "-o", "case/a.html"], ["human", "pack", "-o", "case/pack", "--raters", "1"]
    again, compare = ["export", "-o", "case/again.json"], ["compare", "ending", "opening"]
    others = [again, [*page, "--only", "one,case"], pack, compare]
    arguments = rng.choices([table, *others, page], [10, 3, 3, 2, 3, 0.3])[0]
    _write("command", " ".join(arguments).encode())
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")):
        _command().main([*arguments, "--from", str(path)], standalone_mode=False)


def _filled(text):
    """A table with the text wherever a user's text can stand."""
    columns = tuple(Column(text, text, kind=kind) for kind in ("name", "prose", "number"))
    cells = (Cell(text), Cell(f"a{text}", spans=((0, 3, "unsupported"),)), Cell("1.00", text, "*", "best"))
    return Table(columns, (Row(cells, text),), text, (text,), (text,), ({text: text},))


class _Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, [name for name, _ in attributes]))


def _tags(text):
    record = dict.fromkeys(("dataset", "id", "system", "document", "summary", "reference"), text)
    table = replace(_filled(text), rows=(Row((Cell(text),) * 3, text),))
    return _Tags(reports.html_report({text: table}, [record | {"scores": {text: 1}}], title=text)).found


def _escaper(format, *properties):
    """The properties are those of the quick tests, here under other texts."""

    def check(rng):
        text = inputs.text(rng) + inputs.text(rng)
        _write("text", ascii(text).encode())
        for each in properties:
            each(text.encode(errors="replace").decode())  # a frame holds no half character
        if format != "html":
            reports.render(_filled(text), format, width=rng.choice([1, 20, 100]))

    TARGETS[format] = check


def _cannot_steer_the_terminal(text):
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", reports.render(_filled(text)))


def _same_tags(text):
    assert _tags(f"a{text}") == _tags("a")


_escaper("latex", test_document.test_escaped_latex_holds_only_our_commands.hypothesis.inner_test)
_escaper("markdown", test_tables.test_markdown_keeps_text_as_text.hypothesis.inner_test)
_escaper("csv", test_tables.test_csv_keeps_text_and_runs_no_formula.hypothesis.inner_test)
_escaper("text", _cannot_steer_the_terminal)
_escaper("html", _same_tags)
