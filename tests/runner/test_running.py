"""What is stored, what is computed again, and how rows and scores stay aligned."""

import json
import subprocess
import sys

import pytest
import torch

import cofactbench
import tiny_models as tiny
from cofactbench import CofactError
from cofactbench.decoding import batching
from run_kit import QUICK, WORDS, as_arguments, command, rows, write_rows


def run(flags, system="backbone", settings=QUICK, **changes):
    return cofactbench.run(system, **flags | changes, settings=settings)


def test_nothing_is_generated_twice(flags, work, tmp_path):
    first = run(flags)
    work.clear()
    assert run(flags).means.equals(first.means)
    run(flags, batch_size=1, seed=3)
    run(flags, limit=3)
    renamed = [row | {"id": f"new-{row['id']}"} for row in reversed(rows(5, "test"))]
    run(flags, data=write_rows(tmp_path / "moved.jsonl", renamed))
    assert work == {}
    run(flags, metrics="rouge-1,rouge-2")
    assert work == {"Scoring rouge-2": 5}


def test_a_changed_document_weights_or_setting_is_generated_again(flags, work):
    def generated(**changes):
        work.clear()
        run(flags, **changes)
        return work.get("Summarizing with backbone", 0)

    assert generated() == 5
    write_rows(flags["data"] / "test.jsonl", [rows(5, "test")[0] | {"document": "Paris ."}, *rows(5, "test")[1:]])
    assert generated() == 1
    tiny.save(flags["backbone"], "bart", seed=1, words=WORDS)
    assert generated() == 5
    assert generated(settings=QUICK | {"length_penalty": 2}) == 5
    assert generated(dtype="bfloat16") == 5


def test_a_stored_run_loads_no_heavy_library(flags):
    run(flags)
    code = (
        "import atexit, sys; from cofactbench.cli import main; "
        "atexit.register(lambda: print({'torch', 'transformers', 'spacy', 'datasets'} & set(sys.modules))); main()"
    )
    arguments = [sys.executable, "-c", code, "run", "--system", "backbone", *as_arguments(flags, QUICK)]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.endswith("set()\n")


def test_a_smaller_limit_lies_within_a_larger_whatever_the_seed(flags):
    small, large = (run(flags, limit=n, seed=n).samples["id"].tolist() for n in (2, 4))
    assert len(small) == 2 and set(small) < set(large) and large == sorted(large)


def test_stored_sampling_and_beams_give_way_and_the_signature_shows_what_was_used(flags, tmp_path):
    expected = run(flags, settings=QUICK | {"num_beams": 1}, store=tmp_path / "2").samples["summary"].tolist()
    file = tmp_path / "backbone" / "generation_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_sample": True, "num_beams": 4, "max_length": 7}))
    results = run(flags, settings={"num_beams": 1, "min_new_tokens": 3})
    assert results.samples["summary"].tolist() == expected
    assert "num_beams:1|" in (signature := results.systems[0].signature["corpus"]) and "max_new_tokens:6|" in signature


def test_cut_summaries_and_sources_are_counted(flags, tmp_path):
    data = write_rows(
        tmp_path / "long.jsonl", [*rows(3, 1), {"id": "x", "document": "Paris " * 3000, "reference": "a"}]
    )
    results = run(flags, data=data, settings=QUICK | {"min_new_tokens": 6})
    flagged = [item["flags"]["summary"] for item in results.items()]
    assert flagged == [["length-limit"]] * 3 + [["input-cut", "length-limit"]]
    assert "25" in results.render() and "100" in results.render()


def test_a_batch_that_does_not_fit_is_halved(flags, monkeypatch, tmp_path):
    expected, search = run(flags, store=tmp_path / "2").samples, batching.search

    def small_device(scorer, sources, options):
        if len(sources) > 2:
            torch.empty(2**60, dtype=torch.uint8)
        return search(scorer, sources, options)

    monkeypatch.setattr(batching, "search", small_device)
    assert run(flags).samples.equals(expected)


def test_outputs_are_joined_by_id_and_missing_ones_counted(flags, tmp_path):
    outputs = [{"id": row["id"], "summary": row["reference"]} for row in reversed(rows(5, "test"))]
    results = run(flags, f"backbone,mine={write_rows(tmp_path / 'o.jsonl', outputs[1:])}")
    assert results.samples.query("system == 'mine'")["rouge-1"].tolist() == [1.0] * 4
    assert "mine has no summary for 1 of the 5 examples" in results.render(width=200)
    with pytest.raises(CofactError, match="test-4"):
        run(flags, f"mine={write_rows(tmp_path / 'o.jsonl', [*outputs, outputs[0]])}", {})


def test_identical_summaries_are_scored_once(flags, work, tmp_path):
    file = write_rows(tmp_path / "o.jsonl", [{"id": row["id"], "summary": "Paris"} for row in rows(5, "test")])
    run(flags, f"a={file},b={file}", {})
    assert work == {"Scoring rouge-1": 5, "Scoring length": 5}


def test_an_article_of_the_test_split_is_left_out_of_training(flags, caplog, monkeypatch):
    monkeypatch.setattr(cofactbench.corpus.logger, "handlers", [caplog.handler])
    leaked = rows(5, "test")[0] | {"id": "leak"}
    write_rows(flags["data"] / "train.jsonl", [*rows(6, "train"), leaked | {"document": leaked["document"].upper()}])
    report = cofactbench.train("cofactsum", **flags, settings={"dda": False, "ict.steps": 1})
    assert report.set_index("figure")["value"]["examples"] == 6
    assert "1 training articles are also in the validation or test split" in caplog.text


def test_the_dry_run_counts_what_is_left_and_does_none_of_it(flags, work):
    run(flags, limit=2)
    work.clear()
    plan = cofactbench.dry_run("cofactsum", **flags, settings=QUICK).set_index("what")
    assert plan.loc["backbone on corpus", ["stored", "to do"]].tolist() == ["2", "3"]
    assert plan.loc["ict for cofactsum on corpus", "to do"] == "on 20 examples"
    assert work == {}


def test_auto_keeps_the_dtype_of_the_first_work_done_in_a_store_or_its_shards(flags, monkeypatch, work):
    flags = flags | {"dtype": "auto"}
    monkeypatch.setattr("cofactbench.hardware.native_dtype", lambda device: "bfloat16")
    cofactbench.dry_run("backbone", **flags, settings=QUICK)
    assert command("run", "--system", "backbone", *as_arguments(flags), "--download-only") == 0
    monkeypatch.setattr("cofactbench.hardware.native_dtype", lambda device: "float32")
    run(flags, shard="1/2")
    monkeypatch.setattr("cofactbench.hardware.native_dtype", lambda device: "bfloat16")
    for shard in ("2/2", None):
        assert "dtype:float32" in run(flags, shard=shard).systems[0].signature["corpus"]


def test_a_plugins_summaries_follow_its_nested_settings_and_its_training_data(flags, tmp_path):
    (plugin := tmp_path / "nested.py").write_text(
        "from cofactbench import Settings, System, system\n"
        "class Cut(Settings):\n    n: int = 1\n"
        "class Own(Settings):\n    cut: Cut = Cut()\n"
        "@system('nested', settings_type=Own)\n"
        "class Nested(System):\n"
        "    def summarize(self, examples):\n"
        "        return [f'{self.settings.cut.n} {len(self.task.train)}'] * len(examples)\n"
    )
    for n, limit in ((2, 5), (7, 5), (7, 9)):
        assert (
            run(flags, "nested", {"cut.n": n}, plugin=plugin, train_limit=limit).samples["summary"][0] == f"{n} {limit}"
        )


def test_the_split_to_evaluate_on_is_left_out_of_training_or_the_table_says_so(flags):
    settings = QUICK | {"dda": False, "ict.steps": 1}
    write_rows(flags["data"] / "hard.jsonl", rows(20, "train")[:3])
    assert "training_examples:17" in run(flags, "cofactsum", settings, split="hard").systems[1].signature["corpus"]
    notes = run(flags, "cofactsum", settings, split="train", limit=2).record["notes"]
    assert "CoFactSum: 2 of the articles are among those that it was trained on." in notes


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"summaries": ["a", "b", "c"], "documents": ["a"] * 3, "references": ["a"]}, "3 summaries and 1 references"),
        ({"summaries": "abc", "documents": ["a"] * 3}, "must be a list"),
        ({"summaries": ["a", 3], "documents": ["a", "b"]}, "Item 1"),
    ],
)
def test_lists_of_the_wrong_shape_are_refused(tmp_path, lists, message):
    with pytest.raises(CofactError, match=message):
        cofactbench.score(**lists, metrics="length", store=tmp_path)


def test_a_score_outside_the_metrics_bounds_is_refused(tmp_path):
    cofactbench.metric("percentage", bounds=(0, 1))(lambda samples: [57] * len(samples))
    with pytest.raises(CofactError, match=r"returned 57\.0, outside its bounds"):
        cofactbench.score(summaries=["a"], documents=["a"], metrics="percentage", store=tmp_path)


def test_a_table_names_no_path_and_marks_what_a_system_that_saw_the_reference_scores_by_it(flags, tmp_path):
    results = run(flags, "backbone,reference")
    assert str(tmp_path) not in results.render("json") + results.render(width=999)
    assert [system.dependent_on for system in results.systems] == [(), ("rouge-1",)]
