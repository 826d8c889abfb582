import gzip
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cofactbench
from cofactbench import CofactError, export, read_export, study
from cofactbench.scrubbing import Scrubber

STUDY = """
systems = ["ending", "opening"]
seeds = [0, 1]
variants.length = { system = "opening", invented = 2, grid.words = [2, 6] }
tables = { table-1 = {}, table-2 = { kind = "pairwise" }, case = { kind = "case" } }
figures.sweep = { systems = "length", metrics = "support" }
"""


@pytest.fixture
def results(write, plugin):
    return study(write(STUDY), plugin=plugin)


@pytest.mark.parametrize("format", ["text", "json", "latex"])
def test_the_tables_are_rebuilt_with_no_store(results, cli, format):
    expected = {only: cli("table", "--format", format, "--only", only) for only in ("table-1,table-2,sweep", "case")}
    cli("export", "--no-text", "-o", "bare.json.gz")
    cli("export", "--articles", "-o", "whole.json")
    shutil.rmtree("cofactbench-store")
    for file, only in zip(("bare.json.gz", "whole.json"), expected, strict=True):
        assert cli("table", "--from", file, "--format", format, "--only", only) == expected[only]
    assert not Path("cofactbench-store").exists()


def test_the_folder_is_rebuilt_from_an_export_with_no_text(results, cli):
    export(results, "bare.json", text=False)
    cli("study", "--from", "bare.json", "-o", "again")
    assert Path("again/sweep.png").read_bytes() == results.parts["sweep"].png
    assert "this export holds none" in Path("again/case.md").read_text()


def test_each_level_holds_its_own_text_and_no_more(results, corpus):
    article, summary = corpus[0]["document"], results["table-1"].samples["summary"][0]
    bare = gzip.decompress(export(results, "a.json.gz", text=False).read_bytes()).decode()
    usual, whole = export(results, "b.json").read_text(), export(results, "c.json", articles=True).read_text()
    assert not any(word in bare for word in ("unicorn", "zebra", *(f'"{word}' for word in article.split())))
    assert (summary in usual, article in usual, whole.count(article)) == (True, False, 1)
    keys = ("id", "system", "seed", "summary", "scores", "evidence", "document", "reference")
    again, first = (
        [{key: item[key] for key in keys} for item in each["table-1"].items(documents=True)]
        for each in (read_export("c.json"), results)
    )
    assert again == first
    run = json.loads(bare)["runs"]["table-1"]
    assert (run["versions"]["cofactbench"], run["rows"][-1]["settings"]["words"]) == (cofactbench.__version__, 8)
    assert export(read_export("c.json"), "d.json", text=False).read_text() == bare


def test_an_export_has_no_path_no_token_and_no_error_text(write, plugin, corpus, tmp_path, monkeypatch):
    import tiny_models

    monkeypatch.setenv("BREAK", "1")
    backbone = tiny_models.save(tmp_path / "My Models" / "tiny one")
    secret = {"api_key": "open sesame", "max_new_tokens": 4}
    with pytest.raises(cofactbench.IncompleteStudyError) as raised:
        study(write("systems = 'backbone,fragile'"), plugin=plugin, backbone=backbone, settings=secret, limit=2)
    text = export(raised.value.results, "a.json", text=False).read_text()
    assert not any(part in text for part in (tmp_path.name, "Models", "sesame", "no good", "toys"))
    rebuilt = read_export("a.json").render(width=500)
    assert all(part in rebuilt for part in ("Backbone: tiny one.", "max_new_tokens:4", "'fragile' on corpus failed."))


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("qags|qa_model:/home/me/qa@1234abc|v:1", "qags|qa_model:qa@1234abc|v:1"),
        ('x|backbone:"C:\\\\Users\\\\A B\\\\m@1234abc"', 'x|backbone:"m@1234abc"'),
        ("evaluate:~/my scripts/bleu.py", "evaluate:bleu.py"),
        ("Read /data/me/a.txt and ../up/b.txt.", "Read a.txt and b.txt."),
        ('x|options:{"hf_token": "a\\"b", "n": 1}', 'x|options:{"hf_token": "[removed]", "n": 1}'),
        ("x|url:https://me:pw@host/a?key=1&b=2", "x|url:https://host/a?key=[removed]&b=2"),
        ("with hf_" + "a" * 30, "with [removed]"),
        ("x|masking:token|backbone:google/flan-t5-small@1234abc", None),
        ("w/o DDA on CNN/DM, win/tie/lose, (a + b) / 2", None),
    ],
)
def test_scrubbing(text, scrubbed):
    assert Scrubber([text])(text) == (scrubbed or text)


def test_paths_with_the_same_last_part_stay_apart():
    names = ["evaluate:/a/m.py", "evaluate:/b/m.py"]
    assert Scrubber(names)(names) == ["evaluate:m.py", "evaluate:m.py (2)"]


def test_a_plain_run_is_exported_and_reported(cli, plugin):
    table = cli("run", "--system", "opening", "--data", "corpus.jsonl", "--metrics", "support", "--plugin", plugin)
    cli("export")
    assert cli("table", "--from", "cofactbench-export.json") == table == cli("table")
    cli("report", "--from", "cofactbench-export.json", "-o", "pages/a.html")
    assert "100.00" in Path("pages/a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "Cannot read"),
        ("[" * 100_000, "Cannot read"),
        ('{"rows": []}', "is not an export"),
        ('{"format": "cofactbench-export", "format_version": 2}', "Upgrade"),
        ('{"format": "cofactbench-export", "format_version": 1}', "damaged at text"),
    ],
    ids=range(5),
)
def test_what_is_no_export_is_refused(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(CofactError, match=message):
        read_export(tmp_path / "a.json")


def test_a_damaged_export_is_refused_or_still_drawn(results):
    from cofactbench_reports import ReportError

    text = export(results.only("table-1,table-2,case"), "a.json", articles=True).read_text()

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(st.randoms(use_true_random=True), st.sampled_from([None, "", "x", [], {}, 1, float("nan")]))
    def check(chance, value):
        place = content = json.loads(text)
        while True:
            key = chance.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not place[key] or not isinstance(place[key], dict | list) or chance.random() < 0.1:
                break
            place = place[key]
        place[key] = value
        Path("b.json").write_text(json.dumps(content))
        try:
            assert read_export("b.json").render()
        except (CofactError, ReportError) as error:
            assert str(error)

    check()
