"""Helpers for the metrics' tests: running a metric, and tiny random checkpoints of the paper's architectures."""

import json
import string
from functools import cache

import torch
import transformers

from cofactbench import Context, Sample, fetch
from cofactbench_metrics.stages.answer import QA_MODEL

FLAN = "google/flan-t5-small"

ARTICLE = (
    "Ines Varga left Paris on Monday. The Harlow Bridge closed in March after a storm.\n"
    "Repairs will cost 3.5 million pounds. Tomas Reyes, the chief executive of Norvik, opened a factory in Leeds."
)
FILLER = "Walkers often stop to rest. Many of them carry lunch along with them. "
"""Thirteen words in two sentences, with no name or number."""


class WarmContext(Context):
    """Keeps loaded models from test to test, and still starts from an empty store."""

    loaded = {}  # noqa: RUF012

    def shared(self, key, load):
        if key not in self.loaded:
            self.loaded[key] = load()
        return self.loaded[key]


def build(metric, models="compact", **settings):
    return metric(metric.settings_type(**{**metric.presets.get(models, {}), **settings}))


def scores(metric, context, *pairs):
    """The scores of (document, summary) pairs. Checks what holds for every score."""
    metric.prepare(context)
    found = list(metric.score([Sample(str(n), *pair) for n, pair in enumerate(pairs)], context))
    assert len(found) == len(pairs)
    for score in found:
        assert json.loads(json.dumps(score.evidence, allow_nan=False))
        assert metric.bounds is None or metric.bounds[0] <= score.value <= metric.bounds[1]
    return found


def values(metric, context, *pairs):
    return [score.value for score in scores(metric, context, *pairs)]


@cache
def tokenizer_of(name):
    return transformers.AutoTokenizer.from_pretrained(fetch(name))


def save(folder, model_class, config, tokenizer):
    """The folder's name, the model and the tokenizer."""
    torch.manual_seed(0)
    model = model_class(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder), model, tokenizer


def _encoder(config_class, tokenizer, labels, **more):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    return config_class(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.5,  # wide, so that any change of the input shows in the output
        id2label=dict(enumerate(labels)),
        **sizes,
        **more,
    )


def tiny_bert(folder, labels=("CORRECT", "INCORRECT"), model_class=transformers.BertForSequenceClassification):
    characters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *".,?", *(f"##{c}" for c in characters)]
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    return save(folder, model_class, _encoder(transformers.BertConfig, tokenizer, labels), tokenizer)


def tiny_albert(folder, labels=("SUPPORTS", "REFUTES", "NOT ENOUGH INFO")):
    pieces = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", "▁", *string.ascii_lowercase, *string.digits, *".,"]
    tokenizer = transformers.AlbertTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    config = _encoder(transformers.AlbertConfig, tokenizer, labels, embedding_size=8)
    return save(folder, transformers.AlbertForSequenceClassification, config, tokenizer)


def tiny_quip(folder):
    tokenizer = tokenizer_of(QA_MODEL)
    config = _encoder(
        transformers.RobertaConfig, tokenizer, ["LABEL_0"], max_position_embeddings=514, type_vocab_size=1
    )
    return save(folder, transformers.RobertaForSequenceClassification, config, tokenizer)


def tiny_luke(folder, labels=("no_relation", "per:employee_of", "per:origin")):
    entities = {"[PAD]": 0, "[UNK]": 1, "[MASK]": 2, "[MASK2]": 3}
    tokenizer = transformers.LukeTokenizer.from_pretrained(
        fetch(QA_MODEL), task="entity_pair_classification", entity_vocab=entities
    )
    more = {"entity_vocab_size": 4, "entity_emb_size": 8, "max_position_embeddings": 514, "type_vocab_size": 1}
    config = _encoder(transformers.LukeConfig, tokenizer, labels, **more)
    return save(folder, transformers.LukeForEntityPairClassification, config, tokenizer)


def tiny_t5(folder):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=32100, decoder_start_token_id=0, initializer_factor=2.0, **sizes)
    return save(folder, transformers.T5ForConditionalGeneration, config, tokenizer_of(FLAN))


def tiny_bart(folder):
    """Like bart-large-cnn, it has no weights for its tokenizer's last token, the mask."""
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sides = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
    config = transformers.BartConfig(vocab_size=50264, d_model=16, init_std=0.7, **sides)
    name, model, tokenizer = save(folder, transformers.BartForConditionalGeneration, config, tokenizer_of(QA_MODEL))
    model.generation_config.forced_bos_token_id = 0
    model.generation_config.save_pretrained(folder)
    return name, model, tokenizer
