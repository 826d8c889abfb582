"""CoFactSum from training to the table."""

import json
import re

import pytest
import torch
from safetensors.torch import load_file

import cofactbench
import tiny_models as tiny
from cofactbench import CofactError, IncompleteRunError
from cofactbench.checkpoints import load_model
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.options import Search
from cofactsum_reference import Equations
from run_kit import QUICK, QUICK_TRAINING, WORDS, rows, tiny_flags

SETTINGS = QUICK | QUICK_TRAINING


def summaries(results, system):
    return results.samples.query("system == @system")["summary"].tolist()


@pytest.mark.parametrize("family", ["pegasus", "bart", "flan-t5"])
def test_a_run_equals_the_equations_on_the_parts_that_it_trained(tmp_path, family):
    flags, folder = tiny_flags(tmp_path, family), tmp_path / "parts"
    settings = SETTINGS | {"prompt": "", "alpha": 0.3, "beta": 0.4, "rho": 0.2, "ict.lr": 0.02}
    results = cofactbench.run("cofactsum", **flags, settings=settings)
    cofactbench.train("cofactsum", folder, **flags, settings=settings)
    model, ict = (
        load_model("AutoModelForSeq2SeqLM", path, torch.float32, attn_implementation="eager")
        for path in (flags["backbone"], folder / "ict")
    )
    head, backbone = load_file(folder / "dda" / "predictor.safetensors"), Backbone(model, tiny.tokenizer(family, WORDS))
    equations = Equations(model, backbone.mask_id, 0.3, 0.4, 0.2, ict, (head["weight"], head["bias"]))
    sources = backbone.sources([row["document"] for row in rows(5, "test")])
    expected = [backbone.text(equations.search(backbone, source, Search(**QUICK))[0][0]) for source in sources]
    assert summaries(results, "cofactsum") == expected != summaries(results, "backbone")

    before, after = model.state_dict(), ict.state_dict()
    frozen = {key for key in before if "decoder." not in key or "embed_tokens" in key or "embed_positions" in key}
    assert all(torch.equal(before[key], after[key]) for key in frozen)
    assert all(not torch.equal(before[key], after[key]) for key in before.keys() - frozen)


def test_only_what_a_setting_reaches_is_done_again(flags, work):
    def stages(**changes):
        work.clear()
        cofactbench.run("cofactsum", **flags, settings=SETTINGS | changes)
        return {title for title in work if not title.startswith("Scoring")}

    summarizing, dda = {"Summarizing with cofactsum"}, {"Extracting DDA's features", "Training dda"}
    assert stages(beta=0, dda=False) == {"Summarizing with backbone", *summarizing}
    assert stages(alpha=0, dda=False) == {"Training ict", *summarizing}
    assert stages() == {"Finding negatives", *dda, *summarizing}
    assert stages() == stages(**{"ict.checkpointing": True}) == set()
    assert stages(alpha=0.3, space="prob") == summarizing
    assert stages(**{"ict.gamma": 0.5}) == {"Training ict", *summarizing}
    assert stages(rho=0.3) == {"Training ict", *dda, *summarizing}


def test_with_both_weights_at_zero_it_is_the_backbone_and_trains_nothing(flags, work):
    results = cofactbench.run("cofactsum", **flags, settings=QUICK | {"alpha": 0, "beta": 0})
    assert summaries(results, "cofactsum") == summaries(results, "backbone")
    assert not any(title.startswith("Training") for title in work)
    assert set(results.means.query("system == 'cofactsum'")["p_value"].dropna()) == {1.0}


def test_the_control_is_the_backbone_at_a_temperature(flags):
    control = cofactbench.run("cofactsum", **flags, settings=QUICK | {"control": True, "alpha": 0.5, "beta": 0.4})
    warm = cofactbench.run("backbone", **flags, settings=QUICK | {"temperature": 10})
    assert summaries(control, "cofactsum") == summaries(warm, "backbone")


@pytest.mark.parametrize("masking", ["token", "sentence", "document"])
def test_a_static_strategy_masks_the_same_tokens_at_every_step(flags, masking):
    results = cofactbench.run("cofactsum", **flags, settings=SETTINGS | {"masking": masking})
    items = [item for item in results.items() if item["system"] == "cofactsum"]
    masks = [{entry["masked"] for entry in item["details"]["trace"]} for item in items]
    assert all(len(mask) == 1 for mask in masks) and any(mask != {"0"} for mask in masks)


def test_training_leaves_the_backbone_of_the_same_process_as_it_was(flags, tmp_path):
    first = cofactbench.run("backbone", **flags, settings=QUICK)
    third = cofactbench.run("cofactsum", **flags | {"store": tmp_path / "2"}, settings=SETTINGS | {"ict.lr": 0.1})
    again = cofactbench.run("backbone", **flags | {"store": tmp_path / "3"}, settings=QUICK)
    assert summaries(first, "backbone") == summaries(third, "backbone") == summaries(again, "backbone")


def test_exported_parts_serve_another_store_and_refuse_another_backbone_or_rho(flags, tmp_path, work):
    expected = summaries(cofactbench.run("cofactsum", **flags, settings=SETTINGS), "cofactsum")
    cofactbench.train("cofactsum", tmp_path / "parts", **flags, settings=SETTINGS)
    work.clear()
    elsewhere = flags | {"store": tmp_path / "2", "trained": tmp_path / "parts", "data": flags["data"] / "test.jsonl"}
    assert summaries(cofactbench.run("cofactsum", **elsewhere, settings=QUICK), "cofactsum") == expected
    assert not any(title.startswith("Training") for title in work)
    with pytest.raises(CofactError, match=r"trained with rho=0\.1"):
        cofactbench.run("cofactsum", **elsewhere, settings=QUICK | {"rho": 0.2})
    cofactbench.run("cofactsum", **elsewhere, settings=SETTINGS, seed=0)
    for other in ({"settings": {"ict.lambda": 0}}, {"settings": {"negatives.threshold": 0.5}}, {"seed": 3}):
        with pytest.raises(CofactError, match=r"trained with (ict.lambda=0.01|negatives.threshold=1.0|seed=0)"):
            cofactbench.run("cofactsum", **elsewhere, **other)
    with pytest.raises(CofactError, match="whose weights are not those"):
        cofactbench.run("cofactsum", **elsewhere | {"backbone": tiny.save(tmp_path / "b", "bart", 1, WORDS)})


def test_training_separates_the_streams_and_says_so_when_it_has_not(flags):
    def report(**changes):
        settings = {"dda": False, "ict.steps": 25, "ict.lr": 0.03, "prompt": ""} | changes
        frame = cofactbench.train("cofactsum", **flags, settings=settings)
        return dict(zip(frame["figure"], frame["value"], strict=True))

    trained = report(masking="document", **{"ict.lambda": 0.35})
    u, r = (trained[f"held-out loss under {stream}, before and after"] for stream in "UR")
    assert u[1] > max(u[0], r[1]) + 1 and r[1] < r[0] and "warning" not in trained
    likelihood_alone = report(**{"ict.lambda": 0, "ict.unl_weight": 0})
    before, after = likelihood_alone["held-out loss under R, before and after"]
    assert after < before and "have not separated" in likelihood_alone["warning"]
    unbounded = report(masking="document", **{"ict.lambda": 1, "ict.gamma": 0})
    assert unbounded["warning"].startswith("ICT has diverged")


def test_no_negatives_is_an_error_and_the_backbone_row_is_kept(flags):
    with pytest.raises(IncompleteRunError, match="DDA has too little to learn from") as error:
        cofactbench.run("cofactsum", **flags, settings=SETTINGS | {"negatives.threshold": 1e-9})
    assert [row["system"] for row in json.loads(error.value.results.render("json"))["rows"]] == ["backbone"] * 2


def test_a_signature_names_every_seed(tmp_path):
    (tmp_path / "seeds.toml").write_text("systems = 'finetune'\nseeds = [0, 2]\nsettings.finetune.steps = 1")
    run = cofactbench.study(tmp_path / "seeds.toml", **tiny_flags(tmp_path), settings=QUICK).first
    assert re.search(r"\|seed:0,2\|trained:\w+,\w+\n", run.render("text", width=1000) + "\n")
