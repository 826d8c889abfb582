"""Search settings, under transformers' names and with its meaning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from cofactbench.errors import CofactError

FAMILIES = ("pegasus", "bart", "t5")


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
    names = ("length_penalty", "min_new_tokens", "max_new_tokens", "no_repeat_ngram_size", "early_stopping")
    # min_length and max_length count the decoder's start token.
    lengths = {f"{end}_new_tokens": n - 1 for end in ("min", "max") if (n := generation.get(f"{end}_length"))}
    return lengths | {name: generation[name] for name in names if generation.get(name) is not None}
