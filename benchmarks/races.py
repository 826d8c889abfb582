"""The races: ours first, then each peer on the same work."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from platformdirs import user_cache_path
from torch import Tensor

from benchmarks import peers
from benchmarks.rounds import Contender, best_batch, race
from cofactbench import Context, Example, Sample, Store, fetch
from cofactbench.checkpoints import load_model, load_tokenizer
from cofactbench.cofactsum import ict
from cofactbench.cofactsum.dda import Predictor
from cofactbench.cofactsum.scorer import CoFactSumScorer, Method
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.batching import decode
from cofactbench.decoding.options import Search
from cofactbench.runner.plan import DEFAULT_METRICS
from cofactbench.runner.scoring import build_metric, score_samples
from cofactbench.training.loop import Recipe, train
from cofactbench.training.student import Student


@dataclass
class Bench:
    """Every summary has exactly `steps` tokens, so that all contenders do the same work."""

    name: str
    examples: list[Example]
    dtype: torch.dtype
    steps: int
    rounds: int

    def load(self, dtype: torch.dtype | None = None, **options: Any) -> Any:
        return load_model("AutoModelForSeq2SeqLM", fetch(self.name), dtype or self.dtype, **options)

    @cached_property
    def stock(self) -> Any:
        return self.load()

    @cached_property
    def backbone(self) -> Backbone:
        return Backbone(self.stock, load_tokenizer(fetch(self.name)))

    def documents(self, count: int) -> list[str]:
        return [example.document for example in self.examples[:count]]

    def search(self, beams: int) -> Search:
        return Search(beams, 1.0, self.steps, self.steps, no_repeat_ngram_size=3, early_stopping=True)

    def plain(self, beams: int) -> None:
        backbone, options, count = self.backbone, self.search(beams), len(self.examples)
        converted = user_cache_path("cofactbench") / "ctranslate2" / fetch(self.name).name
        contenders = {"ours": Contender(lambda n: decode(backbone, self.documents(n), options), count)}
        for title, peer in {
            "generate": partial(peers.generate, self.stock),
            "CTranslate2 int8": partial(peers.translate, peers.translator(fetch(self.name), converted)),
        }.items():

            def run(count: int, size: int, peer: Callable[..., None] = peer) -> None:
                peer(backbone, backbone.sources(self.documents(count)), options, size)

            size = best_batch(run, count)
            contenders[f"{title}, batch {size}"] = Contender(partial(run, size=size), count)
        race(f"Plain decoding, {self.name}, {beams} beams", contenders, self.rounds)

    def cofactsum(self, beams: int) -> None:
        """ICT's decoder is a second copy of the backbone's, and DDA's layer is random, which costs the same."""
        backbone, options, count = self.backbone, self.search(beams), len(self.examples)
        eager, second = self.load(attn_implementation="eager"), copy.deepcopy(self.stock)
        predictor = Predictor(torch.randn(2, 4 * backbone.config.d_model) / 100, torch.zeros(2))
        method = Method(0.15, 0.15, 0.1, Backbone(second, backbone.tokenizer).decoder, predictor)
        forced = (backbone.special.forced_bos is not None) + (backbone.special.forced_eos is not None)

        def ours(count: int, method: Method = method) -> None:
            decode(backbone, self.documents(count), options, lambda backbone: CoFactSumScorer(backbone, method))

        def processor(count: int) -> None:
            for source in backbone.sources(self.documents(count)):
                peers.CoFactSumProcessor(eager, self.stock, second, backbone, source, method).generate(options)

        @torch.inference_mode()
        def floor(count: int) -> None:
            decode(backbone, self.documents(count), options)
            for source in backbone.sources(self.documents(count)) * (self.steps - forced):
                states = backbone.encode([source]).states
                for layer in backbone.decoder.layers:
                    assert layer.cross
                    layer.cross.keys_values(states)

        runs: dict[str, Callable[[int], None]] = {"ours": ours, "a logits processor on generate": processor}
        runs |= {"the floor": floor, "cofactsum-fast": partial(ours, method=replace(method, fast=True))}
        race(f"CoFactSum, {self.name}, {beams} beams", {k: Contender(v, count) for k, v in runs.items()}, self.rounds)

    def ict(self) -> None:
        """Two passes in batches of 8, as `run` trains on a small set."""
        frozen, trainable = self.backbone, Backbone(self.load(torch.float32), self.backbone.tokenizer, trainable=True)
        stock, examples = trainable.model, sorted(self.examples, key=lambda example: len(example.document))
        assert stock is not None

        def fit(loss_of: Callable[[Student], Any], count: int) -> None:
            with _context(self.dtype) as context:
                student = Student(trainable, context, frozen, count)
                recipe, checkpoint = Recipe(2 * -(-count // 8), 1e-5), context.store.folder / "checkpoint"
                train(student.parameters, loss_of(student), examples[:count], recipe, checkpoint, self.dtype)

        def inputs(part: list[Example]) -> tuple[Any, list[list[int]]]:
            return frozen.sources([e.document for e in part]), frozen.targets([e.reference or "" for e in part], 128)

        def ours(student: Student, part: list[Example], batch: list[Example]) -> dict[str, Tensor]:
            sources, targets = inputs(part)
            with trainable.training():
                log_probs = ict.stream_log_probs(trainable, student.encode(sources), targets, 0.1)
            return ict.ict_loss(*log_probs, ict.Weights(), sum(map(len, targets)))

        def theirs(student: Student, part: list[Example], batch: list[Example]) -> dict[str, Tensor]:
            sources, targets = inputs(part)
            stock.get_decoder().train()
            ids, mask = frozen.pad([s.ids for s in sources]), frozen.pad([[1] * len(s.ids) for s in sources], 0)
            return {"loss": peers.ict_loss(stock, ids, mask, frozen.pad(targets, -100), 0.1)}

        losses = {"ours": ours, "the stock model, encoding every time": theirs}
        contenders = {
            name: Contender(partial(fit, partial(partial, loss)), len(examples)) for name, loss in losses.items()
        }
        race(f"ICT training, {self.name}", contenders, self.rounds)

    def metrics(self) -> None:
        """Five systems' summaries of each article. The peer has transformers' forward passes, and shares nothing."""
        documents = self.documents(len(self.examples))
        systems = [[d.summary.text for d in decode(self.backbone, documents, Search(beams))] for beams in (1, 4)]
        systems += [[e.reference or "" for e in self.examples]]
        systems += [[[*text.splitlines(), "", ""][line] for text in documents] for line in (0, 1)]
        metrics = [build_metric(name, "compact", {}) for name in DEFAULT_METRICS]
        fused, stock = dict[Any, Any](), dict[Any, Any]()  # the models, whose loading is timed for neither

        def ours(count: int) -> None:
            with _context(self.dtype) as context:
                context._loaded = fused
                for metric in metrics:
                    score_samples(metric, samples(count), context)

        def theirs(count: int) -> None:
            with patch("cofactbench_metrics.stages.encoder.supported", return_value=False):
                for metric, sample in product(metrics, samples(count)):
                    with _context(self.dtype, batch_size=1) as context:
                        context._loaded = stock
                        score_samples(metric, [sample], context)

        def samples(count: int) -> list[Sample]:
            pairs = enumerate(self.examples[:count])
            return [Sample(e.id, e.document, texts[place], e.reference) for place, e in pairs for texts in systems]

        runs = {"ours": ours, "the stock models, one input at a time": theirs}
        contenders = {name: Contender(run, len(documents)) for name, run in runs.items()}
        race("The six default metrics, per article with five summaries", contenders, self.rounds)


@contextmanager
def _context(dtype: torch.dtype, batch_size: int | None = None) -> Iterator[Context]:
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        yield Context(store, "cpu", str(dtype).removeprefix("torch."), batch_size)
