"""A summarizer of the PEGASUS, BART or T5 family: its tokenizer, its special tokens and its two stacks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from cofactbench.checkpoints import load_model, load_tokenizer
from cofactbench.decoding.families import build_stacks
from cofactbench.decoding.memory import Memory
from cofactbench.decoding.tree import Branch
from cofactbench.errors import CofactError
from cofactbench.team import team

_MASK_TOKENS = {"pegasus": "<mask_2>", "bart": "<mask>", "t5": "<extra_id_0>"}


@dataclass(frozen=True)
class Source:
    """A document as the encoder reads it: prompt, text and special tokens."""

    document: str
    ids: list[int]
    spans: list[tuple[int, int]]
    """Each token's characters in the document; (0, 0) for the prompt and the special tokens."""
    cut: bool = False

    @property
    def maskable(self) -> list[bool]:
        """Which tokens are the document's own."""
        return [end > 0 for _, end in self.spans]


@dataclass(frozen=True)
class SpecialTokens:
    start: int
    eos: int
    pad: int
    forced_bos: int | None
    forced_eos: int | None


class Backbone:
    """A frozen backbone is for inference. A trainable one computes on the parameters of `model`."""

    def __init__(
        self, model: Any, tokenizer: Any, prompt: str = "", max_source_tokens: int = 512, trainable: bool = False
    ) -> None:
        self.config, generation = model.config, model.generation_config
        if self.config.model_type not in _MASK_TOKENS:
            raise CofactError(f"A backbone must be a PEGASUS, BART or T5 model, not {self.config.model_type!r}.")
        self.tokenizer, self.prompt = tokenizer, prompt
        self.device: torch.device = model.device
        self.dtype: torch.dtype = model.dtype
        self.positions: int = getattr(self.config, "max_position_embeddings", 2**31)
        self.max_source_tokens = min(max_source_tokens, self.positions)
        names = ("decoder_start", "eos", "pad", "forced_bos", "forced_eos")
        self.special = SpecialTokens(*(_one_id(getattr(generation, f"{name}_token_id"), name) for name in names))
        self.model = model if trainable else None
        self.encoder, self.decoder = build_stacks(model, frozen=not trainable)

    @classmethod
    def load(cls, folder: Path, device: torch.device, dtype: torch.dtype, **options: Any) -> Self:
        """`options` are those of the constructor."""
        model = load_model("AutoModelForSeq2SeqLM", folder, dtype).to(device)
        return cls(model, load_tokenizer(folder), **options)

    def save(self, folder: Path) -> None:
        """Write a trainable backbone as a standard transformers folder."""

        def write() -> list[Path]:
            assert self.model is not None, "a frozen backbone keeps no model to save"
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
            return list(folder.absolute().iterdir())

        for file in team().decide(write):  # transformers writes only in the first process, so the others link to that
            if not (own := folder / file.name).exists() and not own.is_symlink():
                own.symlink_to(file)

    @contextmanager
    def training(self, checkpointing: bool = False) -> Iterator[None]:
        """Turn dropout on, and optionally compute each layer again in the backward pass."""
        for stack in (self.encoder, self.decoder):
            stack.training, stack.checkpointing = True, checkpointing
        try:
            yield
        finally:
            for stack in (self.encoder, self.decoder):
                stack.training = stack.checkpointing = False

    @property
    def mask_id(self) -> int:
        token = _MASK_TOKENS[self.config.model_type]
        found: int | None = self.tokenizer.convert_tokens_to_ids(token)
        if found is None or found == self.tokenizer.unk_token_id:
            raise CofactError(f"The backbone's tokenizer has no {token} token to mask the source with.")
        # PEGASUS's token mask is id 3. One of transformers' conversions gives the two masks each other's names.
        swapped = self.config.model_type == "pegasus" and self.tokenizer.convert_tokens_to_ids("<mask_1>") == 3
        return 3 if swapped else self._known([found])[0]

    def _known(self, ids: Sequence[int]) -> list[int]:
        """The ids, with the unknown token for any that the model lacks, as bart-large-cnn does its `<mask>`."""
        size = self.config.vocab_size
        return [token if token < size else self.tokenizer.unk_token_id for token in ids]

    def sources(self, documents: Sequence[str]) -> list[Source]:
        """Tokenize documents behind the prompt, cut on the right with EOS kept."""
        shift, limit = len(self.prompt), self.max_source_tokens
        if len(self.tokenizer(self.prompt)["input_ids"]) >= limit:
            raise CofactError(f"The prompt leaves no room for the document in max_source_tokens={limit}.")
        texts = [self.prompt + document for document in documents]
        encoded = self.tokenizer(texts, truncation=True, max_length=limit, return_offsets_mapping=True)
        sources = []
        for document, ids, offsets in zip(documents, encoded["input_ids"], encoded["offset_mapping"], strict=True):
            # A token that the tokenizer adds has the offsets (0, 0).
            spans = [(max(start - shift, 0), max(end - shift, 0)) for start, end in offsets]
            cut = len(ids) == limit and bool(document[max(end for _, end in spans) :].strip())
            sources.append(Source(document, self._known(ids), spans, cut))
        return sources

    def targets(self, summaries: Sequence[str], max_tokens: int) -> list[list[int]]:
        """The ids that the decoder should produce, EOS included."""
        return [ids for ids, _ in self.targets_with_spans(summaries, max_tokens)]

    def targets_with_spans(
        self, summaries: Sequence[str], max_tokens: int
    ) -> list[tuple[list[int], list[tuple[int, int]]]]:
        """`targets`, each with its tokens' characters in the summary; (0, 0) for special tokens."""
        pegasus = self.config.model_type == "pegasus"
        texts = [summary.replace("\n", "<n>") if pegasus else summary for summary in summaries]
        limit = min(max_tokens, self.positions)
        encoded = self.tokenizer(texts, truncation=True, max_length=limit, return_offsets_mapping=True)
        targets = []
        for summary, ids, spans in zip(summaries, encoded["input_ids"], encoded["offset_mapping"], strict=True):
            if pegasus:  # `<n>` is two characters longer than the newline it stands for
                origin = [place for place, c in enumerate(summary + " ") for _ in range(3 if c == "\n" else 1)]
                spans = [(origin[start], origin[end]) for start, end in spans]
            # BART's tokenizer adds BOS, which only the checkpoints that force it were trained to produce.
            skip = self.special.forced_bos is None and ids[0] == self.tokenizer.bos_token_id
            targets.append((self._known(ids[skip:]), spans[skip:]))
        return targets

    def text(self, ids: Sequence[int]) -> str:
        decoded: str = self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return decoded.replace("<n>", "\n").strip()

    def piece(self, token: int) -> str:
        """One token as text, with the space that precedes it."""
        text: str = self.tokenizer.decode([token])
        spaced = (self.tokenizer.convert_ids_to_tokens(token) or "").startswith("▁")
        return f" {text.lstrip()}" if spaced else text

    def pad(self, rows: Sequence[Sequence[int]], value: int | None = None) -> Tensor:
        """Rows of ids as one tensor on the device, padded on the right."""
        size, fill = max(map(len, rows)), self.special.pad if value is None else value
        return torch.tensor([[*row, *[fill] * (size - len(row))] for row in rows], dtype=torch.long).to(self.device)

    def shifted(self, targets: Sequence[Sequence[int]]) -> Tensor:
        """The decoder's inputs for teacher forcing."""
        return self.pad([[self.special.start, *target[:-1]] for target in targets])

    def encode(self, sources: Sequence[Source]) -> Memory:
        return self.encoder(self.pad([source.ids for source in sources]), [len(source.ids) for source in sources])

    def branch(self, sources: Sequence[Source]) -> Branch:
        """The decoder on these sources, ready to step."""
        return Branch(self.decoder, self.encode(sources))


def _one_id(value: int | list[int] | None, name: str) -> Any:
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    if isinstance(value, list) or (value is None and not name.startswith("forced")):
        raise CofactError(f"The backbone's generation config must set one {name}_token_id, and has {value}.")
    return value
