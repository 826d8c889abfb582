import json
from pathlib import Path

import pytest

import cofactbench
from cofactbench import CofactError, compare


@pytest.fixture
def run(corpus, plugin):
    def run(system, **flags):
        return cofactbench.run(system, **{"data": "corpus.jsonl", "metrics": "brevity", "plugin": plugin} | flags)

    return run


def save(name, rows, words):
    Path(name).parent.mkdir(exist_ok=True)
    lines = (json.dumps(row | {"summary": " ".join(row["document"].split()[:words])}) + "\n" for row in rows)
    Path(name).write_text("".join(lines))
    return name


def test_files_are_compared_on_the_ids_that_both_have(corpus, plugin, cli):
    changed = [row | {"document": row["document"] + " more"} for row in corpus[3:5]]
    respaced = corpus[5] | {"document": corpus[5]["document"].upper() + "  "}
    a, b = save("a.jsonl", corpus[:-1], 2), save("b.jsonl", [*corpus[6:], *changed, respaced][::-1], 4)
    found = json.loads(cli("compare", a, b, "--metrics", "brevity", "--plugin", plugin, "--format", "json"))
    assert (found["left_out"], found["different_documents"], len(found["examples"])) == (4, 2, 5)
    assert [(row["system"], row["mean"], row["n"]) for row in found["rows"]] == [("a", 0.5, 12), ("b", 0.25, 12)]
    assert (found["rows"][1]["difference"], found["rows"][1]["p_value"]) == (-0.25, 2 / 2**12)
    text = cli("compare", a, b, "--metrics", "brevity", "--plugin", plugin)
    assert all(part in text for part in ("only one system has them: 4.", "documents differ: 2.", "differs most"))


def test_identical_files_of_one_name_have_p_of_one(corpus, plugin):
    for other in ("x/out.jsonl", save("y/out.jsonl", corpus, 3)):
        rows = compare(save("x/out.jsonl", corpus, 3), other, metrics="brevity", plugin=plugin).rows
        assert (rows["system"].nunique(), rows["difference"][1], rows["p_value"][1]) == (2, 0, 1)


def test_stored_systems_come_from_the_latest_run_that_has_them(run):
    run("opening,ending")
    run("opening", settings={"words": 4}, limit=5)
    run("fragile")
    assert compare("Opening", "ending").rows["mean"].tolist() == pytest.approx([1 / 8, 1 / 6])
    across = compare("opening", "fragile")
    assert (across.rows["mean"][0], across.left_out) == (1 / 4, 11)
    assert compare("opening@1", "opening@2").rows["system"].tolist() == ["opening@1", "opening@2"]
    assert len(cofactbench.catalog("runs")) == 3
    with pytest.raises(CofactError, match="Did you mean 'ending'"):
        compare("opening", "endin")
    with pytest.raises(CofactError, match=r"no file absent\.jsonl"):
        compare("opening", "absent.jsonl")
    with pytest.raises(CofactError, match="--limit is for files"):
        compare("opening", "ending", limit=3)


def test_a_file_meets_a_stored_system_under_its_metrics(run, corpus):
    run("opening")
    rows = compare("opening", f"mine={save('a.jsonl', corpus, 2)}").rows
    assert rows[["dataset", "system", "mean"]].to_numpy().tolist() == [
        ["corpus", "opening", 1 / 8],
        ["corpus", "mine", 0.5],
    ]


def test_copying_stands_beside_factuality(run):
    run("opening,ending", metrics="support")
    rows = compare("opening", "ending").rows.query("system == 'ending'").set_index("metric")["difference"]
    assert rows.to_dict() == pytest.approx({"support": -1 / 6, "coverage": -1 / 6, "length": -2})


def test_different_signatures_name_the_flag_and_can_be_scored_alike(run, corpus):
    run("opening", metrics="support")
    run("ending", metrics="support", settings={"floor": 0.9})
    with pytest.raises(CofactError, match=r"floor is 0(\.0)? for opening and 0\.9 for ending.* --set support\.floor"):
        compare("opening", "ending")
    cofactbench.export(cofactbench.table(), "a.json")
    with pytest.raises(CofactError, match=r"0\.9 for ending and 0(\.0)? for a\..* --set support\.floor"):
        compare("ending", save("a.jsonl", corpus, 2), source="a.json")
    assert compare("opening", "ending", settings={"floor": 0.95}).rows["mean"][3] == pytest.approx(0.95)


def test_an_export_with_no_text_is_compared(run):
    cofactbench.export(run("opening,ending"), "a.json", text=False)
    found = compare("opening", "ending", source="a.json")
    assert (found.rows["difference"][1], found.examples, found.different_documents) == (pytest.approx(1 / 24), None, 0)


def test_brio_beats_ptgen(shared_data, cli):
    files = (shared_data / "outputs" / f"xsum-{name}.jsonl" for name in ("ptgen", "brio"))
    found = json.loads(cli("compare", *files, "--metrics", "rouge-l", "--format", "json"))
    assert (found["left_out"], found["rows"][1]["n"]) == (2, 498)
    assert found["rows"][1]["difference"] == pytest.approx(0.3931 - 0.2261, abs=0.01)  # the published means
    assert found["rows"][1]["p_value"] < 1e-10


def means(comparison, metric):
    return comparison.rows.query("metric == @metric")["mean"].tolist()


def test_new_scores_take_the_runs_models(run, corpus):
    run("opening,ending", dataset="xsum")
    assert means(compare("opening", "ending", metrics="level"), "level") == [0.75] * 2
    assert means(compare("opening", save("a.jsonl", corpus, 2), metrics="level"), "level") == [0.75] * 2
    assert means(compare("opening", "ending", metrics="level", models="compact"), "level") == [0.25] * 2


def test_a_flag_changes_only_what_it_names(run, corpus):
    run("opening,ending", metrics="level,support", models="paper", settings={"support.floor": 0.9})
    for other in ("ending", save("a.jsonl", [row | {"document": "x y"} for row in corpus], 0)):
        for flags, level in (({}, 0.75), ({"dtype": "float32"}, 0.75), ({"settings": "level.floor=0.5"}, 0.5)):
            found = compare("opening", other, **flags)
            assert means(found, "level") == [level] * 2
            assert all("floor:0.9" in text for text in found.rows.query("metric == 'support'")["signature"])
    found = compare("opening", "ending", models="compact")
    assert (means(found, "level"), means(found, "support")) == ([0.25] * 2, pytest.approx([1, 0.9]))
    assert means(compare("opening", "ending", metrics="support", settings="floor=0.95"), "support")[1] == 0.95


def test_a_missing_metric_is_scored_as_the_other_sides_was(write, plugin, run):
    cofactbench.study(write("systems = 'opening'\nsettings.floor = 0.5", "'level'"), plugin=plugin)
    run("ending")
    assert means(compare("ending", "opening", metrics="level"), "level") == [0.5] * 2


def test_the_reference_depends_on_a_rouge_that_is_added_later(run):
    run("opening,reference")
    cells = compare("opening", "reference", metrics="rouge-1").table.rows[0].cells
    assert [cell.marks for cell in cells[1:3]] == ["", "‡"]
