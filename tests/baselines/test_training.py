"""The trained systems from end to end, on tiny models."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

import cofactbench
from baseline_corpus import SPLITS
from cofactbench import CofactError, IncompleteRunError
from cofactbench.api import planned_run
from cofactbench.training import loop
from cofactbench_baselines.cliff import positives

TRAINED = ["finetune", "unl", "cliff", "corr", "ccgs", "sc"]


@pytest.fixture(autouse=True)
def paraphraser(monkeypatch):
    """A random model paraphrases nothing, so the beams are written here. `test_positives` runs real ones."""
    monkeypatch.setattr(positives, "rewrite", lambda _, __, texts: [[t.replace("visited", "went to")] for t in texts])


@pytest.fixture
def recipe(checkpoint):
    """A system's settings for tiny models, with those given under its name."""

    def build(system, **given):
        needs = {
            "unl": {"strategy": "swapent"},
            "cliff": {"strategy": "swapent", "paraphraser": checkpoint("t5"), "paraphrase_prompt": ""},
            "ccgs": {"model": checkpoint("calm")},
        }
        return {f"{system}.{key}": value for key, value in (needs.get(system, {}) | given).items()}

    return build


@pytest.fixture
def held_out_is_train(monkeypatch):
    monkeypatch.setattr(cofactbench.Task, "held_out", cofactbench.Task.train)


def report_of(system, keywords):
    return dict(cofactbench.train(system, **keywords)[["figure", "value"]].values)


@pytest.mark.usefixtures("held_out_is_train")
class TestOverfitting:
    def test_finetune_learns_its_references(self, flags, recipe, summaries):
        keywords = flags("calm", recipe("finetune", steps=60, lr=0.01, encoder=True), split="train")
        found = summaries("finetune", keywords)
        assert [item["summary"] for item in found["finetune"]] == [row["reference"] for row in SPLITS["train"]]

    def test_unl_lowers_its_negatives_beyond_what_finetuning_does(self, flags, recipe):
        def margins(weight):
            settings = recipe("unl", steps=50, lr=0.01, encoder=True, weight=weight, tokens="differing")
            return report_of("unl", flags("calm", settings))["held-out likelihood margin, before and after"]

        (before, after), (_, control) = margins(5), margins(1e-9)
        assert after > max(before, control) + 0.1

    def test_cliff_separates_negatives_from_paraphrases(self, flags, recipe):
        report = report_of("cliff", flags("calm", recipe("cliff", steps=60, lr=0.01, encoder=True)))
        before, after = report["held-out cosine margin, before and after"]
        assert abs(before) < 0.1
        assert after > 0.5

    def test_corr_undoes_swaps(self, flags, recipe):
        report = report_of("corr", flags("calm", recipe("corr", steps=80, lr=0.01)))
        assert report["held-out corruptions repaired, share and of how many"] == [1, 12]
        assert report["held-out clean summaries left alone, share and of how many"] == [1, 4]
        assert "warning" not in report

    def test_ccgs_ranks_the_original_first(self, flags, recipe, checkpoint):
        settings = recipe("ccgs", steps=80, lr=0.003, batch_size=12, model=checkpoint("classifier"))
        report = report_of("ccgs", flags("calm", settings))
        before, after = report["held-out accuracy, before and after"]
        assert before < after == 1
        assert "warning" not in report

    def test_sc_copies_spans(self, flags, recipe, summaries):
        keywords = flags("calm", recipe("sc", steps=80, lr=0.01, encoder=True, head_gain=1), split="train")
        for item, row in zip(summaries("sc", keywords)["sc"], SPLITS["train"], strict=True):
            words = row["reference"].split()
            assert item["summary"] == row["reference"]
            assert item["details"]["copied"] == [" ".join(words[:2]), words[3], words[5]]


@pytest.mark.parametrize(("system", "warning"), [("corr", "repairs only 0 of"), ("ccgs", "not clearly above chance")])
def test_a_part_that_learned_nothing_says_so(system, warning, flags, recipe):
    assert warning in report_of(system, flags("calm", recipe(system, steps=1)))["warning"]


def test_a_stand_in_never_passes_for_the_original_under_trained(flags, recipe, summaries, tmp_path):
    cofactbench.train("corr", tmp_path / "parts", **flags("calm", recipe("corr", steps=1, passage_words=0)))
    with pytest.raises(CofactError, match=r"the label of corr\.model='stand-in'"):
        summaries("corr", flags("calm", models="paper", trained=tmp_path / "parts"))


@pytest.mark.parametrize("family", ["pegasus", "bart", "flan-t5"])
def test_trained_parts_travel(family, flags, recipe, summaries, tmp_path):
    """`train -o`, then `--trained` with another store and no training data, in this machine's usual dtype."""
    settings = {key: value for system in TRAINED for key, value in recipe(system, steps=2, lr=0.01).items()}
    keywords = flags(family, settings, dtype="bfloat16" if family == "flan-t5" else "float32")
    cofactbench.train(TRAINED, tmp_path / "parts", **keywords)
    here = summaries(TRAINED, keywords)
    elsewhere = keywords | {"store": tmp_path / "other", "data": keywords["data"] / "test.jsonl"}
    there = summaries(TRAINED, elsewhere | {"trained": tmp_path / "parts", "settings": flags()["settings"]})
    for system in TRAINED:
        assert [item["summary"] for item in there[system]] == [item["summary"] for item in here[system]]
        auto = (
            transformers.AutoModelForSequenceClassification if system == "ccgs" else transformers.AutoModelForSeq2SeqLM
        )
        model, info = auto.from_pretrained(tmp_path / "parts" / system, output_loading_info=True)
        assert not info["missing_keys"]
        assert model.dtype == torch.float32
    assert [item["summary"] for item in here["finetune"]] != [item["summary"] for item in here["backbone"]]


@pytest.mark.parametrize("encoder", [False, True])
def test_the_encoder_trains_only_when_asked(encoder, flags, recipe):
    keywords = flags("pegasus", recipe("finetune", steps=1, encoder=encoder, checkpointing=True))
    folders = keywords["backbone"], report_of("finetune", keywords)["folder"]
    old, new = (load_file(Path(folder) / "model.safetensors") for folder in folders)
    changed = {name for name in old if not torch.equal(old[name], new[name])}
    assert "model.decoder.layers.0.fc1.weight" in changed
    assert ("model.encoder.layers.0.fc1.weight" in changed) == ("model.shared.weight" in changed) == encoder
    assert not any("embed_positions" in name for name in changed)


@pytest.mark.parametrize("system", ["cliff", "sc", "ccgs"])
def test_a_resumed_run_equals_an_unbroken_one(system, flags, recipe, monkeypatch, tmp_path):
    """These three have weights of their own beside the checkpoint's."""
    keywords = flags("bart", recipe(system, steps=4, batch_size=2, lr=0.01))
    whole = Path(report_of(system, keywords | {"store": tmp_path / "whole"})["folder"])
    rate = loop.Recipe.learning_rate
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(loop.Recipe, "learning_rate", lambda self, step: rate(self, step) if step < 2 else 1 / 0)
        report_of(system, keywords)
    resumed = Path(report_of(system, keywords)["folder"])
    for file in whole.glob("*.safetensors"):
        torch.testing.assert_close(load_file(resumed / file.name), load_file(file), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("unl", "gave a negative by swapent"),
        ("cliff", "gave a negative by swapent"),
        ("corr", "was corrupted"),
        ("ccgs", "gave CCGS a negative"),
        ("sc", "would never copy"),
    ],
)
def test_a_system_with_nothing_to_learn_is_named_and_the_others_finish(system, message, flags, recipe, tmp_path):
    for split, document in (("train", "The talks will end ."), ("test", "Police said that .")):
        (tmp_path / f"{split}.jsonl").write_text(json.dumps({"document": document, "reference": "talks end ."}))
    with pytest.raises(
        IncompleteRunError, match=f"The system '{system}' .* failed: None of the 1 .*{message}"
    ) as error:
        cofactbench.run([system, "cad"], **flags("bart", recipe(system), data=tmp_path, metrics="length"))
    assert set(error.value.results.means["system"]) == {"backbone", "cad"}


def test_cliff_refuses_to_train_without_paraphrases(flags, recipe, monkeypatch):
    monkeypatch.setattr(positives, "rewrite", lambda _, __, texts: [[text] for text in texts])
    with pytest.raises(CofactError, match="CLIFF would only fine-tune"):
        cofactbench.train("cliff", **flags("bart", recipe("cliff")))


def test_a_part_is_keyed_on_what_training_reads(flags, recipe):
    def stored(**settings):
        plan = cofactbench.dry_run("unl", **flags("bart", recipe("unl", steps=1) | settings, metrics="length"))
        return plan.query("stage == 'train'")["stored"].item()

    cofactbench.train("unl", **flags("bart", recipe("unl", steps=1)))
    assert stored(num_beams=2) == stored(**{"unl.checkpointing": True}) == "yes"
    for key, value in {"unl.tokens": "differing", "negatives.threshold": 0.5, "max_source_tokens": 32}.items():
        assert stored(**{key: value}) == "no"


def test_building_every_system_loads_no_heavy_library(flags, recipe):
    keywords = flags("bart", recipe("cliff") | recipe("ccgs") | {"metric": "entity-precision"}, metrics="length")
    names = [*TRAINED, "cad", "pmi", "rerank", "lead", "reference"]
    code = (
        f"import cofactbench, sys; cofactbench.dry_run({names}, **{json.dumps(keywords, default=str)});"
        "print(sorted({'torch', 'transformers', 'spacy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize("system", TRAINED)
@pytest.mark.parametrize("dataset", ["xsum", "cnndm"])
def test_the_full_sets_get_the_published_recipes(system, dataset, flags, monkeypatch):
    monkeypatch.setattr(cofactbench.Task, "full_size", True)
    with planned_run(system, flags("pegasus", dataset=dataset, models="paper", metrics="length")) as plan:
        built = plan.rows[1].system
    recipe, cnndm = built.recipe, dataset == "cnndm"
    expected = {"corr": (20_000, 3e-5), "ccgs": (None, 1e-5), "sc": (100_000, 3e-5)}
    assert (recipe["steps"], recipe["lr"]) == expected.get(system, (210_000, 1e-3) if cnndm else (30_000, 1e-4))
    assert recipe.get("encoder", True)
    assert built.label != "stand-in"
