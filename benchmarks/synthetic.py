"""A PEGASUS-sized summarizer with random weights, and documents for it. Nothing is downloaded."""

import random
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

SPECIAL = ["<pad>", "</s>", "<s>", "<mask_2>", "<mask>", "<extra_id_0>", "<unk>"]
PEGASUS_WORDS = [f"w{number}" for number in range(96_103 - len(SPECIAL))]


def word_tokenizer(family: str, words: Sequence[str]) -> Any:
    """One token per word, with the special tokens that the family adds."""
    core = Tokenizer(models.WordLevel({token: i for i, token in enumerate([*SPECIAL, *words])}, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    template = "<s> $A </s>" if family == "bart" else "$A </s>"
    core.post_processor = processors.TemplateProcessing(single=template, special_tokens=[("<s>", 2), ("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="</s>", bos_token="<s>", unk_token="<unk>"
    )


def pegasus_sized(device: str, dtype: torch.dtype, seed: int = 0, width: int = 1024) -> Any:
    """The architecture of google/pegasus-xsum: at its own width, 570 million parameters."""
    sizes: dict[str, Any] = {"layers": 16, "attention_heads": 16, "ffn_dim": 4 * width}
    config = transformers.PegasusConfig(
        **{f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()},
        vocab_size=len(SPECIAL) + len(PEGASUS_WORDS),
        d_model=width,
        max_position_embeddings=512,
        activation_function="relu",
        scale_embedding=True,
    )
    torch.manual_seed(seed)
    with torch.device(device):
        return transformers.PegasusForConditionalGeneration(config).to(device, dtype).eval()


def documents(count: int, words: int, seed: int = 0) -> list[str]:
    rng = random.Random(seed)
    return [" ".join(rng.choices(PEGASUS_WORDS, k=words)) for _ in range(count)]
