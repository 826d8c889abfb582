import json
import logging
from pathlib import Path

import pandas as pd
import pytest

from cofactbench import CofactError, export, human_tables, rating_pack, read_export, study

STUDY = """
systems = ["ending", "opening"]
tables.table-2 = { kind = "pairwise" }
tables.table-3 = { kind = "pairwise", criterion = "informativeness" }
"""


@pytest.fixture
def answers(write, plugin, cli):
    """Two raters' sheets. Both find the summary with no unicorn the more consistent."""
    study(write(STUDY), plugin=plugin)
    cli("human", "pack", "-o", "pack", "--raters", 2, "--examples", 6)
    sheets = [pd.read_excel(f"pack/raters/rater-{number}.xlsx") for number in (1, 2)]
    return [s.assign(consistency=["B" if "unicorn" in text else "A" for text in s["summary A"]]) for s in sheets]


def test_answers_come_back_in_any_format(answers, cli):
    answers[0].to_excel("pack/raters/rater-1.xlsx", index=False)
    body = answers[1][["consistency", "item"]].rename(columns=str.upper).to_csv(sep=";", index=False)
    Path("back.csv").write_text(f"My answers\n\n{body}\n;\n", "utf-8-sig", newline="\r\n")
    found = json.loads(cli("human", "read", "pack", "back.csv", "./back.csv", "--format", "json"))
    assert [[row[key] for key in ("system", "wins", "losses", "n")] for row in found["rows"]] == [["opening", 12, 0, 6]]
    assert "Opening" in cli("human", "read", "pack", "back.csv")


def test_ratings_replace_the_models_judgement_in_a_study_and_its_export(answers, plugin):
    pd.concat(answers).to_csv("pack/answers.csv")
    results = study("my.toml", plugin=plugin, ratings="pack")
    for each in (results, read_export(export(results, "a.json", text=False))):
        assert "Pairwise human evaluation" in each.tables["table-2"].caption
        assert each.tables["table-2"].records[0]["ratings"] == 12
        assert "Model-judged" in each.tables["table-3"].caption


def test_ratings_of_other_summaries_are_refused(answers, plugin):
    answers[0].to_csv("pack/answers.csv")
    with pytest.raises(CofactError, match="other summaries"):
        study("my.toml", plugin=plugin, ratings="pack", settings={"words": 3})
    with pytest.raises(CofactError, match="no pairwise table of the study does"):
        study("my.toml", plugin=plugin, ratings="pack", system="ending,fragile")


def test_faults_name_the_file_and_the_row(answers):
    with pytest.raises(CofactError, match="no answer yet"):
        human_tables("pack")
    answers[0].assign(consistency=["A", "both", *"BBBB"]).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match=r"a\.csv, row 3 has 'both' for consistency"):
        human_tables("pack", "a.csv")
    with pytest.raises(CofactError, match="Name the pack's folder too"):
        human_tables("a.csv")


def test_a_pack_needs_the_articles_and_a_known_system(answers, cli):
    cli("export")
    assert "--articles" in cli("human", "pack", "-o", "other", "--from", "cofactbench-export.json", fails=True)[1]
    assert "Did you mean 'opening'" in cli("human", "pack", "-o", "other", "--system", "openin", fails=True)[1]
    assert "exists" in cli("human", "pack", "-o", "pack", fails=True)[1]


def test_published_preferences_are_reproduced(shared_data, cli):
    found = json.loads(
        cli("human", "read", shared_data / "pairwise" / "writer-vs-davinci002.jsonl", "--format", "json")
    )
    row = next(row for row in found["rows"] if row["table"] == "overall")
    assert [row[key] for key in ("system", "wins", "losses", "ties")] == ["freelance-writer", 243, 239, 117]


def test_a_pack_says_when_the_systems_must_share_out_the_articles(write, plugin, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("cofactbench"), "propagate", True)
    rating_pack(study(write("systems = 'ending,opening,fragile'"), plugin=plugin), "pack", raters=1)
    assert "2 systems gets only 8 of corpus's articles" in caplog.text
    assert pd.read_excel("pack/raters/rater-1.xlsx")["article"].value_counts().tolist() == [1] * 16


def test_outside_raters_need_a_column_for_the_example(cli):
    rows = "".join(f"r{rater},mine,base,{'ab'[i > 6]},{i}\n" for i in range(10) for rater in range(5))
    Path("r.csv").write_text(f"rater,system_a,system_b,consistency,example\n{rows}")
    assert "--column id=NAME" in cli("human", "read", "r.csv", fails=True)[1]
    Path("r (1).csv").write_text(Path("r.csv").read_text().replace("r0", "R0"))
    found = human_tables("r.csv", "r (1).csv", column=["id=example"])["consistency"].records[0]
    assert (found["n"], found["ratings"], found["p_value"]) == (10, 50, pytest.approx(352 / 1024))
    Path("r (1).csv").write_text(Path("r.csv").read_text().replace(",b,", ",tie,"))
    with pytest.raises(ValueError, match="r0 has two different answers"):
        human_tables("r.csv", "r (1).csv", column=["id=example"])


@pytest.mark.parametrize(("column", "message"), [("id", "hold the same answers"), ("example", "--column id=NAME")])
def test_files_that_name_no_rater_are_not_counted_twice(corpus, column, message):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text(f"{column},system_a,system_b,overall\n1,mine,base,a\n2,mine,base,b\n")
    assert human_tables("a.csv")["overall"].records[0]["n"] == 2
    with pytest.raises(CofactError, match=message):
        human_tables("a.csv", "b.csv")
