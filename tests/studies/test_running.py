import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import cofactbench
from cofactbench import CofactError, study
from cofactbench.studies import planned_study

WHOLE = """
systems = ["ending", "opening", "fragile"]
[variants.opening]
invented = 1
[variants.length]
system = "opening"
invented = 2
grid.words = [2, 6, 18]
[tables.table-1]
caption = "50% of #1"
[tables.table-2]
like = "table-1"
kind = "pairwise"
[tables.table-4]
systems = ["length"]
limit = 4
[tables.case]
kind = "case"
focus = "opening"
[figures.figure-5]
systems = ["length"]
metrics = ["support"]
"""


def means(results, metric="support"):
    return results.means.query("metric == @metric").set_index("system")["mean"].to_dict()


def test_a_study_makes_its_tables_and_figures(write, plugin, cli):
    results = study(write(WHOLE), "out", plugin=plugin)
    assert means(results["table-1"]) == pytest.approx({"ending": 5 / 6, "opening": 8 / 9, "fragile": 1})
    assert results["table-2"] is results["Table 1"] is results["case"]
    assert [(r["system"], r["wins"]) for r in results.tables["table-2"].records] == [("opening", 16), ("fragile", 16)]
    assert results.tables["table-2"].caption.startswith("Model-judged")
    assert set(results["table-4"].means["n"]) == {4}
    assert results.tables["table-4"].rows[0].cells[0].text == "length (words=2)"
    assert results.parts["figure-5"].points["mean"].tolist() == pytest.approx([2 / 4, 6 / 8, 18 / 20])
    files = {path.name for path in Path("out").iterdir()}
    assert {
        "study.tex",
        "report.html",
        "table-1.tex",
        "table-1.md",
        "table-4.csv",
        "figure-5.png",
        "case.json",
    } <= files
    assert cofactbench.catalog("runs")["command"].tolist() == ["study my: table-1,table-2,table-4,case,figure-5"]
    assert cli("table", "--only", "table-4", "--format", "json") == Path("out/table-4.json").read_text()
    assert means(cofactbench.table()) == means(results["table-1"])
    if shutil.which("pdflatex") and shutil.which("pdftotext"):
        text = subprocess.run(["pdftotext", "out/study.pdf", "-"], capture_output=True, text=True, check=True).stdout
        assert all(part in text for part in ("Table 1: 50% of #1", "Table 4: ", "Table 5: ", "Figure 5: "))


def test_a_failed_system_leaves_gaps_and_the_same_command_fills_them(write, plugin, cli, monkeypatch):
    command = ["study", write(WHOLE), "--plugin", plugin, "--only", "table-1,table-2,table-4"]
    monkeypatch.setenv("BREAK", "1")
    out, error = cli(*command, fails=True)
    assert "The system 'fragile' on corpus failed: RuntimeError" in error
    assert [line.split()[1:] for line in out.splitlines() if line.startswith("fragile")] == [["–"] * 2, ["–"] * 4]
    assert "88.89" in out
    rows = json.loads(cli("table", "--format", "json"))["rows"]
    assert [(r["mean"], r["n"]) for r in rows if r["system"] == "fragile"] == [(None, 0)] * 2
    todo = json.loads(cli(*command, "--dry-run", "--format", "json"))["rows"]
    assert [row["what"] for row in todo if row["stage"] == "summarize" and row["to do"] != "0"] == ["fragile on corpus"]
    monkeypatch.delenv("BREAK")
    assert "failed" not in cli(*command)


def test_a_failed_baseline_or_metric_leaves_no_earlier_table_behind(write, plugin, cli, monkeypatch):
    name = write(WHOLE.replace("systems =", 'baseline = "fragile"\nsystems =', 1))
    study(name, "out", plugin=plugin, only="table-2", store="earlier")
    monkeypatch.setenv("BREAK", "1")
    flags = ["--plugin", plugin, "--only", "table-1,table-2", "--metrics", "faulty,support", "-o", "out"]
    out, error = cli("study", name, *flags, fails=True)
    assert "The metric 'faulty' failed" in error
    assert "table-2 could not be made" in error
    assert next(line.split() for line in out.splitlines() if line.startswith("Opening")) == ["Opening", "–", "88.89"]
    assert "Not made" in Path("out/table-2.tex").read_text()


def test_when_everything_fails_the_table_is_empty(write, plugin, cli, monkeypatch):
    monkeypatch.setenv("BREAK", "1")
    out, _ = cli("study", write("systems = 'fragile'"), "--plugin", plugin, fails=True)
    assert ["fragile", "–", "–"] in [line.split() for line in out.splitlines()]


def test_shards_add_up_to_the_whole_study(write, plugin, cli):
    command = ["study", write(WHOLE), "--plugin", plugin, "--only", "table-1,table-4"]
    assert [cli(*command, "--shard", f"{number}/3") for number in range(3)] == [""] * 3
    cli("merge")
    assert {row["to do"] for row in json.loads(cli(*command, "--dry-run", "--format", "json"))["rows"]} == {"0"}
    assert cli(*command) == cli(*command, "--store", "other")


def test_later_settings_win(write, plugin):
    text = """
    systems = ["opening", "own"]
    limit = 10
    settings = { words = 2, invented = 1 }
    variants.own = { system = "opening", words = 5 }
    tables.a = {}
    tables.b = { settings.words = 3, limit = 6 }
    """

    def planned(**flags):
        with planned_study(write(text), plugin=plugin, **flags) as plan:
            rows = [row for each in plan.plans.values() for row in each.rows]
            assert {row.system.settings.invented for row in rows} == {1}
            return [(row.system.settings.words, len(row.examples)) for row in rows]

    assert planned() == [(2, 10), (5, 10), (3, 6), (5, 6)]
    assert planned(settings={"words": 4}, limit=12) == [(4, 12), (5, 12), (4, 6), (5, 6)]
    assert planned(limit=3, system="own", only="b") == [(5, 3)]


def test_avg_is_only_in_the_tables_that_have_its_columns(write, plugin):
    text = "systems = 'opening'\navg = 'support'\ntables = { a = { metrics = 'rouge-l,support' }, b = {} }"
    results = study(write(text), plugin=plugin)
    rouge = 2 * 6 / (6 + 8)
    assert [means(results[name], "avg") for name in "ab"] == [{"opening": pytest.approx((rouge + 1) / 2)}, {}]


def test_every_part_has_the_runs_notes_and_the_share_with_nothing_to_check(write, plugin):
    text = WHOLE.replace('metrics = ["support"]', "") + "[figures.copying]\nkind = 'extractiveness'"
    results = study(write(text, "'blank'"), plugin=plugin)
    noted = {
        name: replace(run, record=run.record | {"notes": ["Not separated."]}) for name, run in results.runs.items()
    }
    parts = replace(results, runs=noted).parts
    for name, part in parts.items():
        assert " ".join([part.caption, *getattr(part, "notes", ())]).count("Not separated.") == 1, name
    for name in ("table-2", "figure-5", "copying"):
        assert "nothing to check: Blank 0% to 100%." in parts[name].caption
    assert [row["nothing_to_check"] for row in parts["table-2"].records] == [1, 1]
    assert "nothing to check for ending." in parts["case"].caption


def test_seeds_are_averaged_and_their_spread_is_shown(write, plugin):
    name = write("systems = 'opening'\nseeds = [0, 2]")
    run = study(name, plugin=plugin)["table-1"]
    assert run.samples.groupby("seed")["brevity"].mean().to_dict() == pytest.approx({0: 1 / 8, 2: 1 / 10})
    row = run.means.iloc[0]
    assert (row["mean"], row["n"], row["seeds"]) == (pytest.approx((1 / 8 + 1 / 10) / 2), 16, 2)
    assert row["seed_sd"] == pytest.approx((1 / 8 - 1 / 10) / 2**0.5)
    assert study(name, plugin=plugin, seed=2)["table-1"].means.iloc[0]["mean"] == pytest.approx(1 / 10)


def test_datasets_stand_side_by_side_with_their_own_limits_and_files(tmp_path, corpus, plugin):
    for name in ("xsum", "cnndm"):
        (tmp_path / name).mkdir()
        shutil.copy("corpus.jsonl", tmp_path / name / "test.jsonl")
    Path("mine.txt").write_text("w1\n" * len(corpus))
    Path("a.toml").write_text("""
        systems = ["opening", "mine"]
        limit = { cnndm = 5, default = 7 }
        variants.mine = { file.xsum = "mine.txt", title = "Mine" }
        tables = { both = {}, one = { first_dataset = true } }
    """)
    results = study("a.toml", dataset="xsum,cnndm", data=".", metrics="brevity", plugin=plugin)
    sizes = [results[name].means[["dataset", "system", "n"]].to_numpy().tolist() for name in ("both", "one")]
    assert sizes[0] == [["xsum", "opening", 7], ["xsum", "mine", 7], ["cnndm", "opening", 5]]
    assert sizes[1] == sizes[0][:2]
    Path("b.toml").write_text("tables.one = { systems = 'opening', first_dataset = 'XSum' }")
    for datasets, wanted in (("cnndm,xsum", "xsum"), ("cnndm", "cnndm")):
        found = study("b.toml", dataset=datasets, data=".", metrics="brevity", plugin=plugin)
        assert found.first.means["dataset"].tolist() == [wanted]
    Path("b.toml").write_text("tables.one = { systems = 'opening', first_dataset = 'xsun' }")
    with pytest.raises(CofactError, match="Did you mean 'xsum'"):
        study("b.toml", plugin=plugin)
    assert [cell.text for cell in results.tables["both"].rows[1].cells] == ["Mine", "1.00", "–"]


@pytest.mark.parametrize(
    "text",
    [
        "plugins = ['script.py']\nsystems = 'opening'",
        "[tables.a]\nsystems = 'opening'\nmetrics = 'evaluate:script.py'",
        "[tables.a]\nsystems = 'opening'\nmetrics = 'Evaluate'\nsettings.module = 'script.py'",
        "[tables.a]\nsystems = 'opening'\nmetrics = 'evaluate:bleu'\nsettings.module = 'script.py'",
    ],
)
def test_a_study_runs_no_code_that_the_command_does_not_name(write, plugin, text):
    Path("script.py").write_text("open('ran', 'w').close()")
    with pytest.raises(CofactError, match=r"If you trust it, add (--plugin |--allow evaluate:)script\.py"):
        study(write(text), plugin=plugin, allow="evaluate:bleu")
    assert not Path("ran").exists()
    with planned_study("my.toml", plugin=[plugin, "script.py"], allow="evaluate:script.py") as plan:
        assert plan.plans


def test_another_flags_value_allows_no_module(write, plugin):
    text = "[tables.a]\nsystems = 'opening,ending'\nkind = 'case'\nmarks = 'evaluate:support'"
    with pytest.raises(CofactError, match="--allow evaluate:support"):
        study(write(text), plugin=plugin, metrics="support")


def test_settings_of_what_the_flags_replace_are_no_mistake(write, plugin):
    name = write("systems = 'opening'\nsettings = { words = 2, floor = 0.5 }")
    assert means(study(name, plugin=plugin, system="ending", metrics="brevity").first, "brevity") == {"ending": 1 / 6}


def test_a_stored_study_loads_no_model_library(write, plugin):
    study(write(WHOLE), plugin=plugin)
    code = f"""
import sys, cofactbench
cofactbench.study("my.toml", plugin={str(plugin)!r}).render()
assert not {{"torch", "transformers", "spacy", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_paper_study_has_the_papers_rows(tmp_path, corpus, plugin):
    import tiny_models

    for split, rows in (("test", corpus[:8]), ("train", corpus[8:])):
        Path(f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = {"data": ".", "backbone": tiny_models.save(tmp_path / "tiny"), "dtype": "float32", "plugin": plugin}
    flags |= {"metrics": "rouge-l,support", "system": "cad,cofactsum", "settings": {"cofactsum.alpha": 0.35}}
    with planned_study("paper", **flags) as plan:
        rows = {name: {row.name: row for row in plan.plans[view.run].rows} for name, view in plan.views.items()}
        work = plan.preview()
        assert list(rows["table-1"]) == ["backbone", "cad", "cofactsum"]
        needed_by = {
            what.split()[0]: part for what, part in work[work["stage"] == "summarize"][["what", "part"]].values
        }
        assert [needed_by[name] for name in ("cofactsum", "no-ecm", "no-kl")] == ["table-1", "table-4", "table-5"]
        assert list(rows["extractiveness"]) == [*rows["table-1"], "lead"]
        assert [len(rows[f"table-{n}"]) for n in (2, 3, 4, 5, 6)] == [3, 3, 6, 4, 4]
        assert rows["table-4"]["no-modules"].identity == rows["table-1"]["backbone"].identity
        assert rows["table-4"]["temperature"].system.settings.alpha == 0.35
        assert rows["table-4"]["no-ecm"].system.settings.alpha == 0
        assert [plan.views[f"table-{n}"].judges for n in (2, 3)] == [("support",), ("rouge-l",)]
        ablations = ("table-4", "table-5", "table-6", "figure-4", "figure-5")
        assert {plan.file.parts[name].first_dataset for name in ablations} == {"xsum"}
        assert list(plan.views["figure-5"].sweeps) == ["α", "β"]
    with planned_study("paper", only="table-4", **flags | {"settings": {"cofactsum.num_beams": 7}}) as plan:
        assert {row.system.settings.num_beams for row in plan.plans["table-4"].rows} == {7}
    assert work.query("what == 'support'")["stored"].tolist() == ["0"]
    trained = [what.split()[0] for what in work.query("stage == 'train'")["what"]]
    assert (trained.count("ict"), trained.count("dda")) == (7, 4)  # shared by all the rows that can share them
