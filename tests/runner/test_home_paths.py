"""`~` is the home folder in every path, and `~name` with no such user is a plain name."""

from pathlib import Path

import pytest

import cofactbench
from run_kit import command, write_corpus


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(("typed", "folder"), [("~", "home"), ("~no-such-user", "~no-such-user")])
def test_a_run_and_all_that_reads_it(typed, folder):
    write_corpus(Path(folder, "news"))
    store = f"{typed}/store"
    run = cofactbench.run("reference", data=f"{typed}/news", metrics="length", store=store)
    assert cofactbench.table(store=store).record["rows"] == run.record["rows"]
    assert len(cofactbench.catalog("runs", store=store)) == 1
    assert cofactbench.compare("reference", "reference@1", store=store).left_out == 0
    assert cofactbench.merge(store, store=f"{typed}/merged") == [1]
    assert cofactbench.report(run, f"{typed}/report.html").is_file()
    assert cofactbench.read_export(cofactbench.export(run, f"{typed}/run.json")).first.scores.equals(run.scores)
    assert [path.name for path in Path().iterdir()] == [folder]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"backbone": "~no-such-user"}, "not a transformers checkpoint"),
        ({"metrics": "evaluate:~no-such-user/a"}, "no such file"),
    ],
)
def test_a_wrong_path_is_named(flags, cause):
    Path("~no-such-user").mkdir()
    with pytest.raises(cofactbench.CofactError, match=cause):
        cofactbench.run("backbone" if "backbone" in flags else "reference", **{"metrics": "length"} | flags)


def test_an_output_that_the_shell_did_not_expand():
    cofactbench.run("reference", metrics="length", store="~/store")
    assert not command("table", "--store=~/store", "--output=~/new/table.txt")
    assert [path.name for path in Path().iterdir()] == ["home"] and Path("home/new/table.txt").is_file()
