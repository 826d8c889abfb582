"""`meta-eval`, from the file to the table, with metrics that need no model."""

import csv
import json
import logging
import random

import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from cofactbench import CofactError, meta_eval
from cofactbench.cli import main
from cofactbench.labels import read_labels

PLUGIN = '''
from cofactbench import Metric, metric

@metric("marks")
def marks(samples):
    """Exclamation marks."""
    with open(__file__ + ".calls", "a") as calls:
        calls.write("." * len(samples))
    return [s.summary.count("!") for s in samples]

@metric("faults", higher_is_better=False)
def faults(samples):
    """The reverse."""
    return [-s.summary.count("!") for s in samples]

class Staged(Metric):
    """Shares a stage with its twin."""

    def score(self, samples, context):
        return context.cached("lengths", [s.summary for s in samples], lambda new: list(map(len, new)))

metric("staged")(Staged)

@metric("twin")
class Twin(Staged):
    """The same."""

@metric("broken")
def broken(samples):
    """Raises."""
    raise RuntimeError("no luck")
'''


def rows(documents=20, per=4):
    rng = random.Random(0)
    found = []
    for number in range(documents * per):
        document, system = divmod(number, per)
        score = rng.randint(1, 5)
        marks = score + rng.randint(0, 3)
        found.append(
            {
                "id": f"r{number}",
                "document": f"Article {document}.",
                "summary": f"Summary {number}" + "!" * marks,
                "system": f"s{system}",
                "label": int(score > 3),
                "score": score,
                "pair_with": f"r{document * per}" if system else None,
                "published_scores": {"Marks": marks + rng.random() * 3},
            }
        )
    return found


def write(path, found):
    path.write_text("".join(json.dumps(row) + "\n" for row in found))
    return path


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "meta_plugin.py"
    path.write_text(PLUGIN)
    return path


@pytest.fixture
def evaluate(tmp_path, plugin):
    def run(found, metrics="marks", **flags):
        file = write(tmp_path / "people.jsonl", found) if isinstance(found, list) else found
        return meta_eval(file, metrics=metrics, plugin=plugin, store=tmp_path / "store", **flags)

    return run


def test_statistics_equal_scipy_and_scikit_learn(evaluate):
    found = rows()
    marks = [row["summary"].count("!") for row in found]
    by_id = {row["id"]: (row["score"], value) for row, value in zip(found, marks, strict=True)}
    pairs = [(by_id[row["id"]], by_id[row["pair_with"]]) for row in found if row["pair_with"]]
    wins = [(a[0] - b[0]) * (a[1] - b[1]) > 0 for a, b in pairs if a[0] != b[0]]
    theirs = [row["published_scores"]["Marks"] for row in found]

    ours, reversed_, published = evaluate(found, "marks,faults", published=True).agreement.to_dict("records")
    assert ours["auc"] == reversed_["auc"] == pytest.approx(roc_auc_score([row["label"] for row in found], marks))
    assert ours["spearman"] == pytest.approx(spearmanr([row["score"] for row in found], marks).statistic)
    assert ours["pair_accuracy"] == pytest.approx(sum(wins) / len(wins))
    assert ours["original_spearman"] == pytest.approx(spearmanr(theirs, marks).statistic)
    assert (published["metric"], published["published"]) == ("Marks", True)
    assert published["auc"] == pytest.approx(roc_auc_score([row["label"] for row in found], theirs))


def test_a_second_run_scores_nothing_and_remembers_the_cost(evaluate, plugin):
    calls = plugin.with_name(plugin.name + ".calls")
    first = evaluate(rows())
    made = calls.read_text()
    second = evaluate(rows()[::-1])
    assert calls.read_text() == made
    assert first.agreement["cpu_seconds"][0] > 0
    assert second.render() == first.render()


def test_a_cost_that_stored_stages_lowered_is_marked(evaluate):
    result = evaluate(rows(4), "staged,twin")
    assert result.agreement["cpu_at_least"].tolist() == [False, True]
    assert [row.cells[-1].marks for row in result.table().rows] == ["", "+"]


def test_no_row_is_left_out_without_a_word(evaluate, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("cofactbench"), "propagate", True)
    splits = ["Testing", "NA", "", "test", "holdout"]
    found = [row | {"split": splits[number // 4]} for number, row in enumerate(rows(5))]
    assert evaluate(found).agreement["n"].tolist() == [16]
    assert "not the 4 of 'holdout'" in caplog.text


def test_notes_say_what_people_gave(evaluate):
    few = [row | {"score": row["score"] if number < 3 else None} for number, row in enumerate(rows(4))]
    assert "use the 3 of 16 summaries that have a score" in evaluate(few).render(width=200)
    same = evaluate([row | {"label": 1, "score": None} for row in rows(4)]).render(width=200)
    assert "All labels of people are the same" in same
    assert "correlations are with its labels" in same


def test_limits_are_nested_and_keep_documents_whole(evaluate):
    def chosen(found, limit):
        return {item["id"] for item in evaluate(found, limit=limit).items()}

    small, large = chosen(rows(), 18), chosen(rows(), 40)
    assert (len(small), len(large)) == (16, 40)
    assert small < large
    assert small == chosen(rows()[::-1], 18)
    assert all(row["pair_with"] in small for row in rows() if row["id"] in small and row["pair_with"])


def test_the_threshold_comes_from_validation_rows_of_other_documents(evaluate):
    found = [row | {"split": "Dev" if number < 40 else "test", "pair_with": None} for number, row in enumerate(rows())]
    [tested] = evaluate(found).agreement.to_dict("records")
    assert (tested["n"], tested["threshold_from"]) == (40, "validation")
    [everything] = evaluate(found, split="all").agreement.to_dict("records")
    assert (everything["n"], everything["threshold_from"]) == (80, "cross-validation")
    shared = [row | {"split": "validation" if row["system"] == "s0" else "test"} for row in found]
    assert evaluate(shared).agreement["threshold_from"].tolist() == ["cross-validation"]


def test_each_dataset_of_a_file_stands_alone(evaluate):
    found = [row | {"dataset": "xsum" if number < 20 else "cnndm"} for number, row in enumerate(rows())]
    frame = evaluate(found).agreement
    assert dict(zip(frame["dataset"], frame["n"], strict=True)) == {"people/xsum": 20, "people/cnndm": 60}


def test_a_spreadsheet_with_words_for_labels_gives_the_same(evaluate, tmp_path):
    with (tmp_path / "people.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["Doc", "Claim", "Label"])
        writer.writerows([row["document"], row["summary"], ["No", "YES"][row["label"]]] for row in rows())
    assert evaluate(tmp_path / "people.csv").agreement["auc"][0] == evaluate(rows()).agreement["auc"][0]


@pytest.mark.parametrize(("typed", "score"), [("4,5", 4.5), ("4,6667", 4.6667), ("NA", None), ("n/a", None)])
def test_scores_as_spreadsheets_and_r_write_them(tmp_path, typed, score):
    (tmp_path / "people.csv").write_text(f"document;summary;label;score\nRain fell.;It rained.;1;{typed}\n")
    assert [row.score for row in read_labels(tmp_path / "people.csv")] == [score]


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"label": 4}, {}, "Ratings go in a column named score"),
        ({"score": "high"}, {}, "the score must be a number"),
        ({"score": "1,234"}, {}, "the score must be a number"),
        ({"label": None, "score": None}, {}, "neither a label nor a score"),
        ({"pair_with": "nobody"}, {}, "'nobody', which 0 rows have"),
        ({"pair_with": "r9"}, {}, "another document"),
        ({"published_scores": [1]}, {}, "must be a JSON object"),
        ({"prediction": "Other."}, {}, "either 'summary' or 'prediction'"),
        ({}, {"column": "split=fold"}, "--column split=fold names no column"),
        ({}, {"split": "train"}, "Choose with --split from: test, all"),
        ({}, {"dataset": "xsum"}, "does not read --dataset"),
        ({}, {"metrics": "rouge-l"}, "needs the field 'reference'"),
        ({}, {"metrics": "broken"}, "'broken' failed.*no luck"),
    ],
)
def test_errors_name_their_cause(evaluate, change, flags, message):
    first, *rest = rows()
    with pytest.raises(CofactError, match=message):
        evaluate([first | change, *rest], **flags)


def test_the_command_prints_the_rest_when_a_metric_fails(tmp_path, plugin, capsys):
    file, samples = write(tmp_path / "people.jsonl", rows()), tmp_path / "samples.jsonl"
    flags = ["--plugin", plugin, "--store", tmp_path / "store", "--format", "json", "--samples", samples]
    with pytest.raises(SystemExit, match="'broken' failed"):
        main(["meta-eval", f"mine={file}", "--metrics", "broken,marks", *map(str, flags)])
    [row] = json.loads(capsys.readouterr().out)["rows"]
    assert (row["dataset"], row["metric"], row["n"]) == ("mine", "marks", 80)
    assert row["auc_low"] < row["auc"] < row["auc_high"]
    written = [json.loads(line) for line in samples.read_text().splitlines()]
    assert [(w["id"], w["scores"]["marks"]) for w in written] == [(r["id"], r["summary"].count("!")) for r in rows()]


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv"])
def test_every_format_shows_the_figure(evaluate, format):
    result = evaluate(rows(4))
    auc = result.agreement["auc"][0]
    assert (str(auc) if format == "csv" else f"{100 * auc:.1f}") in result.render(format)


def test_published_scores_give_the_published_figures(shared_data, tmp_path):
    """Ma et al. 2023, task 1."""
    frame = meta_eval(shared_data / "labels" / "bump.jsonl", published=True, store=tmp_path).agreement
    figures = frame.set_index("metric").round(3)
    assert figures.loc["QAFactEval", ["auc", "pair_accuracy"]].tolist() == [0.715, 0.840]
    assert figures.loc["CoCo", ["auc", "pair_accuracy"]].tolist() == [0.564, 0.908]
