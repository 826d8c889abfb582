"""Tiny random summarizers of each family, with a word-level tokenizer. Nothing is downloaded."""

import copy
import random
from functools import cache

import torch
import transformers as tf

from benchmarks.synthetic import SPECIAL, word_tokenizer
from cofactbench.decoding.backbone import Backbone

FAMILIES = ["pegasus", "bart", "t5", "flan-t5"]
WORDS = [f"w{number}" for number in range(150)]


def tokenizer(family, words=WORDS):
    return word_tokenizer(family, words)


def new_model(family, seed=0, vocabulary=None):
    """Weights are large and EOS is favoured, so outputs depend on the source and end at different steps."""
    torch.manual_seed(seed)
    shared = {
        "vocab_size": vocabulary or len(SPECIAL) + len(WORDS),
        "d_model": 32,
        "pad_token_id": 0,
        "eos_token_id": 1,
    }
    if family.endswith("t5"):
        flan = family == "flan-t5"
        config = tf.T5Config(
            **shared, d_kv=8, d_ff=48, num_layers=2, num_heads=3, decoder_start_token_id=0,
            feed_forward_proj="gated-gelu" if flan else "relu", tie_word_embeddings=not flan,
            relative_attention_num_buckets=8, relative_attention_max_distance=12,
        )  # fmt: skip
        model = tf.T5ForConditionalGeneration(config)
        if flan:
            model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    else:
        bart = family == "bart"
        config = (tf.BartConfig if bart else tf.PegasusConfig)(
            **shared, encoder_layers=2, decoder_layers=2, encoder_attention_heads=4, decoder_attention_heads=4,
            encoder_ffn_dim=48, decoder_ffn_dim=48, max_position_embeddings=128, scale_embedding=not bart,
            activation_function="gelu" if bart else "relu", decoder_start_token_id=1 if bart else 0,
        )  # fmt: skip
        model = tf.AutoModelForSeq2SeqLM.from_config(config)
        model.generation_config.forced_bos_token_id = 2 if bart else None
        model.generation_config.forced_eos_token_id = 1
        model.final_logits_bias.normal_(0, 0.3)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "norm" in name and name.endswith("weight"):
                parameter.uniform_(0.7, 1.3)
            elif parameter.requires_grad:
                parameter.normal_(
                    0, 0.05 if name.endswith("bias") else 2.0 if "t5" in family and "shared" in name else 0.4
                )
        ids = torch.randint(len(SPECIAL), config.vocab_size, (16, 12))
        logits = model.eval()(ids, decoder_input_ids=ids.flip(0)).logits
        winners = logits.argmax(-1).flatten().bincount().topk(3).indices
        model.lm_head.weight[1] = model.lm_head.weight[winners].mean(0) * (2.1 if family == "t5" else 1.5)
    model.set_attn_implementation("eager")
    return model.eval()


model = cache(new_model)


def backbone(family, seed=0, **options):
    return Backbone(model(family, seed), tokenizer(family), **options)


def save(folder, family="bart", seed=0, words=WORDS):
    new_model(family, seed, len(SPECIAL) + len(words)).save_pretrained(folder)
    tokenizer(family, words).save_pretrained(folder)
    return str(folder)


def documents(count, seed=0, longest=40):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(3, longest))) for _ in range(count)]


def other_decoder(original, seed=0, noise=0.1):
    """A copy with the same encoder and embeddings and another decoder, as ICT leaves it."""
    changed = copy.deepcopy(original)
    torch.manual_seed(seed)
    with torch.no_grad():
        for name, parameter in changed.get_decoder().named_parameters():
            if not name.startswith("embed_"):
                parameter.add_(torch.randn_like(parameter) * noise)
    return changed
