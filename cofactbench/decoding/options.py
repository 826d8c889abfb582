"""Search settings, under transformers' names and with its meaning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from cofactbench.errors import CofactError

FAMILIES = ("pegasus", "bart", "t5")
# What `generate` would apply to a greedy or beam search and ours does not, each with the value that turns it off.
_OTHER_RULES = {
    "repetition_penalty": 1,
    "encoder_repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "guidance_scale": 1,
    "bad_words_ids": None,
    "suppress_tokens": None,
    "begin_suppress_tokens": None,
    "sequence_bias": None,
    "exponential_decay_length_penalty": None,
}


@dataclass(frozen=True)
class Search:
    num_beams: int = 1
    length_penalty: float = 1.0
    min_new_tokens: int = 0
    max_new_tokens: int = 64
    no_repeat_ngram_size: int = 0
    early_stopping: bool | Literal["never"] = False

    def __post_init__(self) -> None:
        if self.min_new_tokens > self.max_new_tokens:
            raise CofactError(
                f"min_new_tokens ({self.min_new_tokens}) is above max_new_tokens ({self.max_new_tokens}). "
                "Either may come from the checkpoint; change one with --set."
            )


def checkpoint_search(generation: Mapping[str, Any]) -> dict[str, Any]:
    """The search settings that a generation config sets, but for its beams and its sampling."""
    if rules := [name for name, off in _OTHER_RULES.items() if generation.get(name) and generation[name] != off]:
        raise CofactError(
            f"The backbone's generation config sets {rules[0]}, which this search does not apply, so its summaries "
            "would not be the checkpoint's own. Give --backbone a copy without that entry."
        )
    names = ("length_penalty", "min_new_tokens", "max_new_tokens", "no_repeat_ngram_size", "early_stopping")
    # min_length and max_length count the decoder's start token.
    lengths = {f"{end}_new_tokens": n - 1 for end in ("min", "max") if (n := generation.get(f"{end}_length"))}
    return lengths | {name: generation[name] for name in names if generation.get(name) is not None}
