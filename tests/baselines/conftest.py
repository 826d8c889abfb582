"""A tiny corpus in plain English, which spaCy can parse, and tiny backbones that have its words."""

import json
from functools import cache

import pytest
import torch
import transformers as tf
from tokenizers import processors

import cofactbench
import tiny_models
from baseline_corpus import SPLITS, WORDS
from cofactbench import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    """What a test registers is gone after it."""
    monkeypatch.setattr(registry, "_registered", {kind: dict(found) for kind, found in registry._registered.items()})


@pytest.fixture(autouse=True)
def no_collection(monkeypatch):
    """A run collects garbage after each system, which takes longer than a tiny model's training."""
    monkeypatch.setattr("gc.collect", lambda: 0)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    for split, rows in SPLITS.items():
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a family's model; or of `calm`, a BART, or `classifier`, a BERT, which learn in a few steps."""

    @cache
    def save(kind):
        folder = tmp_path_factory.mktemp(kind)
        if kind in tiny_models.FAMILIES:
            return tiny_models.save(folder, kind, words=WORDS)
        tokenizer = tiny_models.tokenizer("bart", WORDS)
        tokenizer.backend_tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 2))  # has pairs
        torch.manual_seed(0)
        _learner(kind, len(tokenizer)).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return save


def _learner(kind, size):
    if kind == "classifier":
        config = tf.BertConfig(
            vocab_size=size, hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=48,
            hidden_dropout_prob=0, attention_probs_dropout_prob=0, initializer_range=0.2,
        )  # fmt: skip
        return tf.BertModel(config)
    config = tf.BartConfig(
        vocab_size=size, d_model=32, encoder_layers=1, decoder_layers=1, encoder_attention_heads=2,
        decoder_attention_heads=2, encoder_ffn_dim=48, decoder_ffn_dim=48, max_position_embeddings=128, dropout=0,
        init_std=0.1, pad_token_id=0, eos_token_id=1, bos_token_id=2, decoder_start_token_id=1, forced_eos_token_id=1,
    )  # fmt: skip
    return tf.BartForConditionalGeneration(config)


@pytest.fixture
def flags(corpus, checkpoint, tmp_path):
    """The keywords of `run` and `train`."""

    def build(family="bart", settings=None, **others):
        search = {"prompt": "", "num_beams": 3, "max_new_tokens": 12, "max_source_tokens": 64}
        fixed = {"data": corpus, "store": tmp_path / "store", "dtype": "float32", "device": "cpu"}
        return fixed | {"backbone": checkpoint(family), "settings": search | (settings or {})} | others

    return build


@pytest.fixture
def summaries():
    """A run's items by system."""

    def run(systems, flags):
        found = {}
        for item in cofactbench.run(systems, **{"metrics": "length"} | flags).items(documents=True):
            found.setdefault(item["system"], []).append(item)
        return found

    return run
