"""What a run lends to its systems and metrics: the device, models, the parser and the store."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from cofactbench import hub, parsing
from cofactbench.data import write_atomic
from cofactbench.store import Store, digest
from cofactbench.team import team

if TYPE_CHECKING:
    import torch
    from spacy.tokens import Doc

    from cofactbench.decoding.backbone import Backbone

T = TypeVar("T")
R = TypeVar("R")


class Context:
    """Everything is lazy, so a run that is already stored loads no torch, transformers or spaCy."""

    def __init__(self, store: Store, device: str = "auto", dtype: str = "auto", batch_size: int | None = None) -> None:
        self.store = store
        self.batch_size = batch_size
        self._device, self._dtype = device, dtype
        self._loaded: dict[Any, Any] = {}
        self._revisions: dict[str, str] = {}

    @cached_property
    def device(self) -> torch.device:
        from cofactbench.hardware import choose_device

        return choose_device(self._device, team().gpu)

    @cached_property
    def dtype_name(self) -> str:
        if self._dtype != "auto":
            return self._dtype
        if self.store.dtype_file.is_file():
            return self.store.dtype_file.read_text().strip()
        from cofactbench.hardware import native_dtype

        return native_dtype(self.device)

    def keep_dtype(self) -> None:
        """Once work is done under `auto`, the store keeps the answer, so other hardware goes on as the run began."""
        if self._dtype == "auto" and "dtype_name" in vars(self) and not self.store.dtype_file.exists():
            write_atomic(self.store.dtype_file, self.dtype_name + "\n")

    @property
    def dtype(self) -> torch.dtype:
        import torch

        return {"float32": torch.float32, "bfloat16": torch.bfloat16}[self.dtype_name]

    def revision(self, name: str, flag: str = "its setting") -> str:
        """What identifies a checkpoint's weights."""
        if name not in self._revisions:
            self._revisions[name] = hub.revision(name, flag, self.store)
        return self._revisions[name]

    def shared(self, key: Any, load: Callable[[], T]) -> T:
        """`load()`, kept under `key` until the run is done with the system or metric at hand."""
        if key not in self._loaded:
            self._loaded[key] = load()
        value: T = self._loaded[key]
        return value

    def release(self, keep: Collection[str] = ()) -> None:
        """Let go of everything loaded, but for what has one of these checkpoints in its key."""
        needed = {key for key in self._loaded if isinstance(key, tuple) and any(part in keep for part in key)}
        for key in (unneeded := self._loaded.keys() - needed):
            del self._loaded[key]
        if unneeded:
            gc.collect()

    def tokenizer(self, name: str) -> Any:
        from cofactbench.checkpoints import load_tokenizer

        return self.shared(("tokenizer", name), lambda: load_tokenizer(hub.fetch(name)))

    def model(self, auto_class: str, name: str) -> Any:
        """A checkpoint as, say, `"AutoModelForQuestionAnswering"`, in eval mode, on the run's device and dtype."""
        from cofactbench.checkpoints import load_model

        return self.shared(
            (auto_class, name), lambda: load_model(auto_class, hub.fetch(name), self.dtype).to(self.device)
        )

    def backbone(self, name: str, prompt: str = "", max_source_tokens: int = 512) -> Backbone:
        """A PEGASUS, BART or T5 checkpoint, frozen, for `decode` or for a forward pass."""
        from cofactbench.decoding.backbone import Backbone

        loaded = copy(self.shared(("backbone", name), lambda: Backbone.load(hub.fetch(name), self.device, self.dtype)))
        loaded.prompt, loaded.max_source_tokens = prompt, min(max_source_tokens, loaded.positions)
        return loaded

    def parse(self, texts: Sequence[str]) -> list[Doc]:
        """spaCy's parse of each text. A text is parsed once per store."""
        return parsing.parse(texts, self.store)

    def cached(
        self,
        stage: Any,
        inputs: Sequence[T],
        compute: Callable[[list[T]], Sequence[Any]],
        models: Sequence[str] = (),
        title: str | None = None,
    ) -> list[Any]:
        """`compute` of each input, called only with distinct inputs that the store lacks.

        `stage` holds the stage's name, version and settings. It, the inputs and the results are JSON.
        The weights of `models`, and then the dtype, are part of the key. With a `title` the work is long:
        it shows its progress, and is stored chunk by chunk.
        """
        prefix = digest(stage, [self.revision(name) for name in models], self.dtype_name if models else None)
        keys = [digest(prefix, item) for item in inputs]
        missing = self.missing(keys) if title else self.store.missing(keys)
        new = {key: item for key, item in zip(keys, inputs, strict=True) if key in missing}
        if new and title:
            by_length = dict(sorted(new.items(), key=lambda entry: -len(str(entry[1]))))
            self.fill(title, by_length, compute, self.chunk_size)
        elif new:
            self.store.put(dict(zip(new, compute(list(new.values())), strict=True)))
        values = self.store.get(keys)
        return [values[key] for key in keys]

    def missing(self, keys: Sequence[str]) -> set[str]:
        """The keys that the store lacks, the same in every process."""
        return team().decide(lambda: self.store.missing(keys))

    def fill(self, title: str, work: Mapping[str, T], compute: Callable[[list[T]], Sequence[Any]], size: int) -> None:
        """Store `compute` of each item under its key, `size` at a time and in order. The processes share the work."""
        from cofactbench.progress import progress

        self.keep_dtype()
        keys, processes = list(work), team().size
        size = min(size, -(-len(keys) // processes))
        chunks = team().share([keys[start : start + size] for start in range(0, len(keys), size)])
        with progress(title, len(keys)) as report:
            with team().alone():
                for count, chunk in enumerate(chunks, 1):
                    self.store.put(dict(zip(chunk, compute([work[key] for key in chunk]), strict=True)))
                    report(min(count * size * processes, len(keys)))
            team().exchange(None)

    @property
    def chunk_size(self) -> int:
        """How many documents a model works on between two writes to the store."""
        return max(self.batch_size or 0, 1024 if self.device.type == "cuda" else 64)

    def chunk_size_for(self, models: Collection[str]) -> int:
        """The same for a system or metric. One with no models never asks for the device, which would load torch."""
        return self.chunk_size if models else 256

    def batched(self, items: Sequence[T], lengths: Sequence[int], run: Callable[[list[T]], Sequence[R]]) -> list[R]:
        """`run` over batches of similar length in tokens, without gradients. A batch that doesn't fit is halved."""
        import torch

        from cofactbench.hardware import batches, halving

        tokens = 2**31 if self.batch_size else 65536 if self.device.type == "cuda" else 2048
        results: dict[int, R] = {}
        with torch.inference_mode():
            for batch in batches(lengths, self.batch_size or 1024, tokens):
                results.update(zip(batch, halving(run, [items[index] for index in batch]), strict=True))
        return [results[index] for index in range(len(items))]
