"""The CPU encoder against transformers' own forward pass."""

import pytest
import torch
import transformers as tf

from cofactbench_metrics.stages import encoder

SIZES = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 24}
V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "pooler_hidden_size": 16,
}
CONFIGS = {
    "bert": (tf.BertConfig, {}),
    "roberta": (tf.RobertaConfig, {"pad_token_id": 0, "hidden_act": "gelu_new"}),
    "deberta-v3": (tf.DebertaV2Config, V3 | {"position_buckets": 8, "max_relative_positions": 20}),
    "deberta without buckets": (tf.DebertaV2Config, V3 | {"max_relative_positions": 6}),
}


@pytest.mark.parametrize("lengths", [[1], [7, 7], [33, 2, 20]])
@pytest.mark.parametrize("head", [tf.AutoModelForSequenceClassification, tf.AutoModelForQuestionAnswering])
@pytest.mark.parametrize("family", CONFIGS)
@torch.inference_mode()
def test_logits_equal_transformers(family, head, lengths):
    torch.manual_seed(0)
    config, more = CONFIGS[family]
    network = head.from_config(config(**SIZES, **more)).eval()
    for parameter in network.parameters():
        parameter.normal_(0, 0.5)
    mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
    batch = {"input_ids": torch.randint(1, 50, mask.shape) * mask, "attention_mask": mask}
    batch |= {"token_type_ids": torch.randint(2, mask.shape)} if family == "bert" else {}
    expected = network(**batch)
    assert encoder.supported(network)
    found = encoder.Encoder(network)(**batch)
    if "logits" in expected:
        torch.testing.assert_close(found, expected.logits)
    else:
        both = torch.stack([expected.start_logits, expected.end_logits], -1)
        torch.testing.assert_close(found[mask.bool()], both[mask.bool()])


@pytest.mark.parametrize("more", [{"conv_kernel_size": 3}, {"share_att_key": False}, {"pos_att_type": ["c2p"]}])
def test_other_debertas_are_left_to_transformers(more):
    assert not encoder.supported(tf.DebertaV2ForSequenceClassification(tf.DebertaV2Config(**SIZES, **V3 | more)))
