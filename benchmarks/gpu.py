"""CoFactSum at the paper's size on one GPU, with random weights: `python -m benchmarks.gpu`. Downloads nothing."""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from benchmarks import synthetic
from cofactbench.cofactsum.dda import Predictor
from cofactbench.cofactsum.scorer import CoFactSumScorer, Method
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.batching import decode
from cofactbench.decoding.options import Search
from cofactbench.hardware import choose_device

_WAITS = ("cpu", "to", "item", "__int__", "__float__", "__bool__", "new_tensor")  # reads, and copies from the host
_CHUNK = 1024  # as the runner gives them to a GPU


@dataclass(frozen=True)
class Job:
    articles: int
    steps: int
    beams: int
    rho: float


JOBS = {"xsum": Job(11_334, 25, 12, 0.1), "cnndm": Job(11_490, 70, 20, 0.5)}


class Bench:
    def __init__(self, device: str, dtype: torch.dtype, width: int) -> None:
        choose_device(device)
        tokenizer = synthetic.word_tokenizer("pegasus", synthetic.PEGASUS_WORDS)
        self.backbone, ict = (Backbone(synthetic.pegasus_sized(device, dtype, s, width), tokenizer) for s in (0, 1))
        self.ict = ict.decoder
        self.predictor = Predictor(torch.randn(2, 4 * width, device=device) / 64, torch.zeros(2, device=device))

    def seconds(self, job: Job, articles: int) -> float:
        """From texts to summaries with their traces. Every article has 512 tokens, and takes `steps` free steps."""
        method = Method(0.15, 0.15, job.rho, self.ict, self.predictor)
        options = Search(job.beams, min_new_tokens=job.steps, max_new_tokens=job.steps + 1, no_repeat_ngram_size=3)
        documents = synthetic.documents(articles, 600)
        began = time.perf_counter()
        for start in range(0, articles, _CHUNK):
            decode(self.backbone, documents[start : start + _CHUNK], options, lambda b: CoFactSumScorer(b, method))
        return time.perf_counter() - began


def encoder_operations(tokens: int = 512, width: int = 1024, layers: int = 16) -> int:
    """What a step cannot do without: the encoder pass on x', and the decoder's keys and values from it."""
    return 2 * layers * tokens * (14 * width**2 + 2 * tokens * width)


class Calls(TorchFunctionMode):
    """Counts calls into torch, and among them those that on a GPU would make the host wait."""

    def __init__(self) -> None:
        super().__init__()
        self.counts = Counter[str]()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        self.counts["calls"] += name not in ("__get__", "__len__")
        self.counts["waits"] += name in _WAITS and not (name == "to" and isinstance(args[-1], torch.dtype))
        return func(*args, **kwargs or {})


def count_per_step(job: Job) -> None:
    """On a CPU, with all of PEGASUS's layers at a small width: the calls do not depend on the width."""
    bench, totals = Bench("cpu", torch.float32, 32), []
    for steps in (2, 8):
        with Calls() as calls:
            bench.seconds(replace(job, steps=steps), 1)
        totals.append(calls.counts)
    print(*(f"{(totals[1][name] - totals[0][name]) / 6:,.0f} {name} per step" for name in ("calls", "waits")), sep=", ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=f"among {', '.join(JOBS)}")
    parser.add_argument("--articles", type=int, help="time only this many, and scale to the test set")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        print("There is no GPU to time, so this only counts what a batch's step asks of one.")
        count_per_step(JOBS[arguments.jobs[0]])
        return
    bench = Bench("cuda", torch.bfloat16, 1024)
    print(torch.cuda.get_device_name())
    for name in arguments.jobs:
        job = JOBS[name]
        articles = arguments.articles or job.articles
        torch.cuda.reset_peak_memory_stats()
        seconds = bench.seconds(job, articles)
        print(
            f"{name}: {articles:,} articles of {job.steps} steps at {job.beams} beams in {seconds:.1f} s, "
            f"so {seconds * job.articles / articles / 60:.1f} minutes for {job.articles:,}; "
            f"{encoder_operations() * articles * job.steps / seconds / 1e12:.0f} TFLOP/s of unavoidable work; "
            f"peak memory {torch.cuda.max_memory_allocated() / 1e9:.0f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
