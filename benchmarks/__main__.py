"""Race cofactbench against its peers on a CPU, in alternating rounds, and print the ratios. Use an idle machine."""

import argparse
from pathlib import Path

import torch

from benchmarks.races import Bench
from cofactbench.data import read_examples, subset
from cofactbench.hardware import choose_device, native_dtype

RACES = ("plain", "cofactsum", "ict", "metrics")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a file of articles with references")
    parser.add_argument("--races", nargs="+", choices=RACES, default=RACES)
    parser.add_argument("--backbone", default="google/flan-t5-small")
    parser.add_argument("--beams", nargs="+", type=int, default=[4, 20])
    parser.add_argument("--articles", type=int, default=16)
    parser.add_argument("--steps", type=int, default=25, help="the length of every summary")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dtype", choices=("float32", "bfloat16"), default=native_dtype(choose_device("cpu")))
    given = parser.parse_args()
    examples = subset(read_examples(given.corpus), given.articles)
    bench = Bench(given.backbone, examples, getattr(torch, given.dtype), given.steps, given.rounds)
    print(f"{given.dtype}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    for name in given.races:
        for arguments in [[beams] for beams in given.beams] if name in ("plain", "cofactsum") else [[]]:
            getattr(bench, name)(*arguments)


if __name__ == "__main__":
    main()
