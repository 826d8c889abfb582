from pathlib import Path

import pytest

import cofactbench
from cofactbench import CofactError, study, study_folder

STUDY = """
systems = ["ending", "opening"]
tables.main = {}
tables.wins = { kind = "pairwise" }
"""


@pytest.fixture(autouse=True)
def no_tex(monkeypatch):
    monkeypatch.setattr("cofactbench_reports.compile_document", lambda path: None)


def tables(folder="out"):
    return {path.stem for path in Path(folder).iterdir()} - {"study", "report", Path(study_folder.LIST).stem}


@pytest.mark.parametrize("name", ["main.tex", "wins.md", "main.csv", "study.tex", "study.pdf", "report.html"])
def test_a_users_file_is_refused_before_any_work(write, plugin, name):
    Path(name).write_text("mine")
    with pytest.raises(CofactError, match=f"{name} is no study's output"):
        study(write(STUDY), ".", plugin=plugin)
    assert Path(name).read_text() == "mine"
    with pytest.raises(CofactError, match="no finished run"):
        cofactbench.table()


def test_the_export_that_is_read_stays(write, plugin, cli):
    before = cofactbench.export(study(write(STUDY), plugin=plugin), "main.json").read_text()
    assert "would replace it" in cli("study", "--from", "main.json", "-o", ".", fails=True)[1]
    assert (Path("main.json").read_text(), Path("main.tex").exists()) == (before, False)


def test_an_edited_table_is_neither_replaced_nor_removed(write, plugin):
    study(write(STUDY), "out", plugin=plugin)
    Path("out/wins.tex").write_text("edited")
    with pytest.raises(CofactError, match=r"wins\.tex was changed"):
        study("my.toml", "out", plugin=plugin)
    study("my.toml", "out", plugin=plugin, metrics="brevity")
    assert [path.read_text() for path in Path("out").glob("wins.*")] == ["edited"]


def test_parts_that_are_left_out_or_gone_leave_no_files(write, plugin):
    study(write(STUDY), "out", plugin=plugin)
    Path("out/notes.tex").write_text("mine")
    study("my.toml", "out", plugin=plugin, metrics="brevity", limit=5)
    assert (tables(), "n = 5" in Path("out/main.md").read_text()) == ({"main", "notes"}, True)
    study(write(STUDY.replace("main", "first")), "out", plugin=plugin)
    assert tables() == {"first", "wins", "notes"}


def test_parts_that_only_skips_and_other_studies_parts_stay(write, plugin, cli):
    cofactbench.export(study(write(STUDY), "out", plugin=plugin), "whole.json")
    study("my.toml", "out", plugin=plugin, only="main")
    cli("export", "-o", "part.json")
    cli("study", "--from", "part.json", "-o", "out")
    cli("study", "--from", "whole.json", "--only", "main", "-o", "out")
    Path(write("tables.other.systems = 'opening'")).rename("other.toml")
    study("other.toml", "out", plugin=plugin)
    assert tables() == {"main", "wins", "other"}


def test_an_interrupted_write_is_taken_up_again(write, plugin, monkeypatch):
    study(write(STUDY), "out", plugin=plugin)
    real = study_folder.write_atomic

    def failing(path, content):
        if path.name == "wins.csv":
            raise CofactError("The disk is full.")
        real(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(study_folder, "write_atomic", failing)
        with pytest.raises(CofactError, match="full"):
            study("my.toml", "out", plugin=plugin, limit=5)
    study("my.toml", "out", plugin=plugin, limit=7)
    assert all("n = 7" in Path(f"out/{name}.md").read_text() for name in ("main", "wins"))
