"""A backbone's inputs, its training mode, and saving it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sentencepiece
import torch

import tiny_models as tiny
from cofactbench import CofactError
from cofactbench.checkpoints import load_model
from cofactbench.decoding import layers
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.layers import dropout
from cofactbench.decoding.options import checkpoint_search
from cofactbench.hub import fetch

CPU = torch.device("cpu")


def logits(backbone, documents):
    inputs = backbone.shifted(backbone.targets(documents, 12))
    return backbone.decoder.logits(backbone.decoder.force(inputs, backbone.encode(backbone.sources(documents))))


def test_a_long_article_is_cut_to_the_positions_with_eos_kept():
    backbone = tiny.backbone("pegasus", max_source_tokens=512)
    long, exact = backbone.sources(["w1 " * 3000, "w1 " * 127])
    assert (len(long.ids), long.ids[-1], long.cut) == (128, backbone.special.eos, True)
    assert (len(exact.ids), exact.cut) == (128, False)


def test_a_prompt_that_fills_the_source_is_refused():
    with pytest.raises(CofactError, match="no room"):
        tiny.backbone("t5", prompt="w1 " * 9, max_source_tokens=8).sources(["w2"])


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "google/flan-t5-small"])
def test_a_trained_backbone_is_saved_as_transformers_loads_it(tmp_path, name):
    folder = fetch(tiny.save(tmp_path / "original", name) if name in tiny.FAMILIES else name)
    backbone, documents = Backbone.load(folder, CPU, torch.float32, trainable=True), tiny.documents(1)
    with torch.no_grad():
        for parameter in backbone.model.parameters():
            parameter.mul_(1.05 if parameter.requires_grad else 1)
        expected = logits(backbone, documents)
        backbone.save(tmp_path / "saved")
        assert torch.allclose(
            logits(Backbone.load(tmp_path / "saved", CPU, torch.float32), documents), expected, atol=2e-3
        )
        stock = load_model("AutoModelForSeq2SeqLM", tmp_path / "saved", torch.float32)
        ids, labels = (
            torch.tensor(rows) for rows in ([backbone.sources(documents)[0].ids], backbone.targets(documents, 12))
        )
        assert torch.allclose(stock(ids, labels=labels).logits, expected, atol=2e-3)


def test_pegasus_gets_its_sinusoids_when_the_checkpoint_lacks_them(tmp_path):
    from safetensors.torch import load_file, save_file

    file = fetch(tiny.save(tmp_path, "pegasus")) / "model.safetensors"
    save_file({k: v.clone() for k, v in load_file(file).items() if "embed_positions" not in k}, file, {"format": "pt"})
    documents = tiny.documents(2)
    loaded = Backbone.load(tmp_path, CPU, torch.float32)
    assert torch.allclose(logits(loaded, documents), logits(tiny.backbone("pegasus"), documents), atol=1e-4)


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(400, 501)
    torch.manual_seed(0)
    first, second = dropout(ones, 0.1, True), dropout(ones, 0.1, True)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones, 0.1, True), first)
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.001)
    assert first.mean() == pytest.approx(1, abs=0.004)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_training_mode_gives_the_stock_models_gradients_and_checkpointing_keeps_them(family):
    model, documents = tiny.new_model(family), tiny.documents(3)
    weight = model.get_encoder().embed_tokens.weight

    def gradient(share, checkpointing=False):
        for name in ("dropout", "dropout_rate", "attention_dropout", "activation_dropout"):
            setattr(model.config, name, share)
        backbone = Backbone(model, tiny.tokenizer(family), trainable=True)
        torch.manual_seed(0)
        with backbone.training(checkpointing):
            return torch.autograd.grad(logits(backbone, documents).logsumexp(-1).mean(), weight)[0], backbone

    ours, backbone = gradient(1e-9)  # takes the path of dropout, and drops nothing
    sources = [source.ids for source in backbone.sources(documents)]
    mask, inputs = (
        backbone.pad([[1] * len(ids) for ids in sources], 0),
        backbone.shifted(backbone.targets(documents, 12)),
    )
    stock = model(backbone.pad(sources), mask, decoder_input_ids=inputs).logits.logsumexp(-1).mean()
    assert torch.allclose(ours, torch.autograd.grad(stock, weight)[0], atol=1e-3, rtol=1e-2)
    assert torch.allclose(gradient(0.1)[0], gradient(0.1, checkpointing=True)[0], atol=1e-5)
    assert not torch.allclose(gradient(0.1)[0], ours, atol=1e-3)


def test_a_checkpoints_lengths_count_its_start_token_and_its_sampling_is_left_out():
    stored = {"min_length": 56, "max_length": 142, "do_sample": True, "top_p": 0.9, "num_beams": 4, "length_penalty": 2}
    assert checkpoint_search(stored) == {"min_new_tokens": 55, "max_new_tokens": 141, "length_penalty": 2}


@pytest.mark.parametrize("stored", [{"repetition_penalty": 1.3}, {"bad_words_ids": [[7]]}, {"suppress_tokens": [7]}])
def test_a_checkpoint_that_asks_for_a_rule_that_the_search_lacks_is_refused(stored):
    assert checkpoint_search({"repetition_penalty": 1.0, "bad_words_ids": None, "suppress_tokens": []}) == {}
    with pytest.raises(CofactError, match=next(iter(stored))):
        checkpoint_search(stored)


@pytest.mark.parametrize("rows_of_bias", [0, 1, 5])
def test_bfloat16_attention_in_pieces_equals_float32_attention(monkeypatch, rows_of_bias):
    monkeypatch.setattr(layers, "has_amx", lambda: False)
    monkeypatch.setattr(layers, "_SCORES_IN_CACHE", 2 * 3 * 4 * 7)  # two rows at a time
    torch.manual_seed(0)
    tensors = [torch.randn(5, 3, length, 8) for length in (4, 7, 7)]
    tensors.append(torch.randn(rows_of_bias, 1, 4, 7) if rows_of_bias else None)
    attend = layers.Heads(3, 0.3, 0.0).attend
    ours = attend(*(x if x is None else x.bfloat16() for x in tensors), training=False)
    assert torch.allclose(ours.float(), attend(*tensors, training=False), atol=0.04)


@pytest.mark.parametrize("names", [{}, {"mask_token": "<mask_2>", "mask_token_sent": "<mask_1>"}])
def test_pegasus_with_only_a_sentencepiece_model_masks_with_id_3_and_keeps_newlines(tmp_path, names):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(tiny.documents(50)), model_prefix=tmp_path / "spiece", vocab_size=30, minloglevel=2,
        pad_id=0, eos_id=1, unk_id=2, bos_id=-1, user_defined_symbols=["<n>"], hard_vocab_limit=False,
    )  # fmt: skip
    tiny.new_model("pegasus").save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(names))
    backbone = Backbone.load(fetch(str(tmp_path)), CPU, torch.float32)
    (target,) = backbone.targets(["w1 w2\nw3"], 30)
    assert backbone.mask_id == 3 and target[-1] == 1 and min(target[:-1]) > 104
    assert backbone.text(target).split("\n") == ["w1 w2", "w3"]


def test_a_token_that_the_model_lacks_is_read_as_unknown():
    """bart-large-cnn's tokenizer has `<mask>` one past the end of its embeddings."""
    tokenizer = tiny.tokenizer("bart", [*tiny.WORDS, "beyond"])
    backbone, unknown = Backbone(tiny.model("bart", 0), tokenizer), tokenizer.unk_token_id
    assert backbone.sources(["beyond"])[0].ids == backbone.targets(["beyond"], 9)[0] == [2, unknown, 1]
    small = tiny.new_model("bart")
    small.resize_token_embeddings(tokenizer.convert_tokens_to_ids("<mask>"))
    assert Backbone(small, tokenizer).mask_id == unknown != backbone.mask_id


def test_the_gpu_tests_import_nothing_that_a_gpu_host_may_lack():
    absent = ["pydantic", "platformdirs", "spacy", "datasets", "evaluate", "rouge_score"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import benchmarks.gpu, test_cuda"
    tests = Path(__file__).parents[1]
    subprocess.run(
        [sys.executable, "-c", code],
        check=True,
        env=os.environ | {"PYTHONPATH": f"{tests.parent}:{tests}:{tests}/cuda"},
    )
