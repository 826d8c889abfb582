import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from scipy import stats

from cofactbench_reports import (
    MetricInfo,
    ReportError,
    SystemInfo,
    human_table,
    model_judged_table,
    outside_ratings,
    rating_pack,
    read_key,
    read_ratings,
)
from cofactbench_reports.preferences import krippendorff_alpha
from report_samples import records, tidy


def test_alpha_equals_krippendorffs_worked_example():
    """Computing Krippendorff's Alpha-Reliability (2011), part C: four observers, with missing data."""
    observers = ["123321412000", "123322412503", "033323422510", "123324412510"]
    counts = [[unit.count(value) for value in "12345"] for unit in zip(*observers, strict=True)]
    assert krippendorff_alpha(np.array(counts)) == pytest.approx(0.743, abs=5e-4)
    assert np.isnan(krippendorff_alpha(np.array([[3, 0], [2, 0], [0, 1]])))


def test_pack_is_balanced_shuffled_and_seeded():
    found = [r | {"document": r["id"]} for r in records(systems=("backbone", "cliff", "cofactsum"))]
    pack = rating_pack(found, "backbone", raters=4, examples=10)
    assert set(pack.key.groupby(["rater", "system", "side"]).size()) == {5}
    assert pack.key["item"].is_unique
    assert pack.key["id"].nunique() == 20
    orders = {tuple(pack.key.set_index("item").loc[[i["item"] for i in s], "id"]) for s in pack.sheets.values()}
    assert len(orders) == 4
    assert pack.sheets == rating_pack(found, "backbone", raters=4, examples=10).sheets


def test_no_summary_gives_the_baseline_away_by_coming_twice():
    found = [r | {"document": str(int(r["id"][1:]) // 2)} for r in records(22, ("backbone", "a", "b", "c"))]
    pack = rating_pack(found, "backbone", raters=1)
    assert len({item["article"] for item in pack.sheets["rater-1"]}) == len(pack.key) == 9
    assert pack.key["system"].value_counts().tolist() == [3] * 3
    with pytest.raises(ReportError, match="--system"):
        rating_pack(found[:16], "backbone")


def test_raters_files_name_no_system_and_keep_text_as_text(tmp_path):
    found = [r | {"summary": "=1+1\x0b", "document": "word " * 9000, "id": f"00{r['id']}"} for r in records(3)]
    _, page, sheet = rating_pack(found, "backbone", raters=1).write(tmp_path)
    cells = [cell for row in load_workbook(sheet).active.iter_rows() for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert sum(cell.value.startswith("=1+1") for cell in cells) == 6
    for text in (page.read_text("utf-8"), " ".join(cell.value for cell in cells)):
        assert not any(name in text for name in ("backbone", "cofactsum", "00e1"))
    with pytest.raises(ReportError, match="exists"):
        rating_pack(found, "backbone", seed=1).write(tmp_path)


def test_spreadsheets_come_back_as_tables(tmp_path):
    sheets = []
    for path in rating_pack(records(8), "backbone", raters=2).write(tmp_path):
        if path.suffix == ".xlsx":
            sheet = pd.read_excel(path)
            sheet["consistency"] = np.where(sheet["summary A"].str.contains("Monday"), " a", "Summary B")
            sheets.append(sheet.assign(informativeness=["TIE"] * 7 + [None]).rename(columns=str.title))
    ratings = read_ratings(pd.concat([*sheets, sheets[0], pd.DataFrame({"Item": [None]})]), read_key(tmp_path))
    faithful, informative = (human_table(ratings, name).records[0] for name in ("consistency", "informativeness"))
    assert (faithful["wins"], faithful["ties"], faithful["losses"], faithful["n"]) == (16, 0, 0, 8)
    assert faithful["p_value"] == pytest.approx(2 / 2**8)  # eight examples, not sixteen ratings
    assert (informative["ties"], informative["p_value"]) == (14, 1)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (lambda item: {"item": ["x0"], "consistency": ["A"]}, "no item 'x0'"),
        (lambda item: {"item": [item], "consistency": ["both"]}, "'both' for consistency"),
        (lambda item: {"item": [item, item], "consistency": ["A", "B"]}, "two different answers"),
        (lambda item: {"item": [item], "notes": ["A"]}, "these have item, notes"),
    ],
)
def test_bad_answers_are_refused(answers, message):
    key = rating_pack(records(2), "backbone").key
    with pytest.raises(ReportError, match=message):
        read_ratings(pd.DataFrame(answers(key["item"][0])), key)


def test_published_preferences_survive_blinding(shared_data):
    rows = pd.read_json(shared_data / "pairwise" / "writer-vs-davinci002.jsonl", lines=True).set_index("id")
    found = [
        {"dataset": "news", "id": id, "system": side, "document": row["document"], "summary": row[f"summary_{side}"]}
        for id, row in rows.iterrows()
        for side in "ab"
    ]
    pack = rating_pack(found, "b", raters=1, examples=len(rows))
    answers = []
    for item in pack.sheets["rater-1"]:
        row = rows.loc[pack.key.loc[pack.key["item"] == item["item"], "id"].item()]
        choice = {"tie": "tie"} | {side: "A" if item["A"] == row[f"summary_{side}"] else "B" for side in "ab"}
        answers.append({"item": item["item"], "consistency": choice[row["overall"]]})
    record = human_table(read_ratings(pd.DataFrame(answers), pack.key), "consistency").records[0]
    assert (record["wins"], record["losses"], record["ties"]) == (243, 239, 117)
    assert record["p_raw"] == pytest.approx(stats.binomtest(243, 482).pvalue)


def test_published_preferences_are_read_as_they_are(shared_data):
    rows = pd.read_json(shared_data / "pairwise" / "writer-vs-davinci002.jsonl", lines=True)
    table = human_table(outside_ratings(rows), "overall")
    assert [table.records[0][key] for key in ("wins", "losses", "ties", "n")] == [243, 239, 117, 112]
    assert "6 raters" in table.caption


def test_outside_ratings_follow_the_baseline_to_either_side():
    rows = [("1", "x", "base", "A"), (None, None, None, None), ("1", "Base", "X ", "b."), ("2", "x", "y", "a")]
    ratings = outside_ratings(pd.DataFrame(rows, columns=["ID", "System A", "System B", "Overall"]))
    assert ratings[["system", "id", "outcome"]].to_numpy().tolist() == [["x", "0", "win"]] * 2
    assert ratings.attrs["left_out"] == 1
    with pytest.raises(ReportError, match="Row 1 has no system_a"):
        outside_ratings(pd.DataFrame([("", "base", "a")], columns=["system_a", "system_b", "overall"]))


def test_outside_summaries_name_the_example_where_ids_only_number_the_rows():
    rows = [(f"{rater}{i}", rater, "x", "y", f"one {i}", f"two {i}", "a") for rater in "pq" for i in range(3)]
    columns = ["id", "rater", "system_a", "system_b", "summary_a", "summary_b", "overall"]
    record = human_table(outside_ratings(pd.DataFrame(rows, columns=columns)), "overall").records[0]
    assert (record["n"], record["ratings"], record["p_value"]) == (3, 6, 0.25)


def test_a_system_that_consulted_a_judge_is_not_ranked():
    scores = tidy({"a": [0.5] * 3, "b": [1, 1, 1], "c": [1, 1, 0], "d": [1, 0, 0]})
    table = model_judged_table(scores, [], [SystemInfo("b", dependent_on=("m",))], "a", "consistency", ["m"])
    assert [(row.cells[1].marks, row.cells[1].rank) for row in table.rows] == [("‡", None), ("", "best"), ("", None)]


def test_model_judged_table_says_so():
    scores = tidy({"a": [0.5] * 5, "b": [0.1, 0.2, 0.55, 0.9, np.nan]})
    metrics, systems = [MetricInfo("m", higher_is_better=False)], [SystemInfo("b", dependent_on=("m",))]
    table = model_judged_table(scores, metrics, systems, "a", "consistency", ["m"])
    assert [cell.text for cell in table.rows[0].cells] == ["b", "50.00", "25.00", "25.00", "1.000"]
    assert table.caption.startswith("Model-judged")
    assert table.notes == ("‡ No independent evidence for b, which consulted a judge or its references.",)
    with pytest.raises(ReportError, match="no better direction"):
        model_judged_table(scores, [MetricInfo("m", higher_is_better=None)], [], "a", "consistency", ["m"])
