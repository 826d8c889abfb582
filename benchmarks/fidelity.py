"""How closely `cofactsum-fast` follows `cofactsum`: `python -m benchmarks.fidelity`, with the flags of `run`."""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from cofactbench import Backbone, Source, Survivors, decode
from cofactbench.api import planned_run
from cofactbench.cofactsum.scorer import CoFactSumScorer, Method
from cofactbench.cofactsum.system import CoFactSum
from cofactbench.decoding.plain import PlainScorer


class Lockstep(CoFactSumScorer):
    """Searches exactly, and asks the backbone and the approximation for their top token after every live prefix."""

    def __init__(self, backbone: Backbone, method: Method, counts: Counter[str]) -> None:
        super().__init__(backbone, method)
        self.others = PlainScorer(backbone), CoFactSumScorer(backbone, replace(method, fast=True))
        self.counts = counts

    def admit(self, sources: Sequence[Source]) -> None:
        super().admit(sources)
        for other in self.others:
            other.admit(sources)

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        scores = super().step(tokens, parents)
        plain, fast = (other.step(tokens, parents).argmax(-1) for other in self.others)
        changed, same = scores.argmax(-1) != plain, scores.argmax(-1) == fast
        masks = {"changed": changed, "reproduced": changed & same, "kept": ~changed, "also kept": ~changed & same}
        self.counts.update({name: int(mask.sum()) for name, mask in masks.items()})
        return scores

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        super().skip(tokens, parents)
        for other in self.others:
            other.skip(tokens, parents)

    def retire(self, survivors: Survivors) -> None:
        super().retire(survivors)
        for other in self.others:
            other.retire(survivors)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fidelity", description=__doc__)
    for flag in ("dataset", "data", "split", "limit", "backbone", "models", "store", "trained", "dtype"):
        parser.add_argument(f"--{flag}")
    parser.add_argument("--set", dest="settings", action="append")
    with planned_run("cofactsum", vars(parser.parse_args())) as plan:
        row, counts = plan.system_rows[-1], Counter[str]()
        system = row.system
        assert isinstance(system, CoFactSum)
        for placed in row.parts:
            placed.ensure()
        documents = [example.document for example in row.examples]
        decode(system.backbone, documents, system.search, lambda backbone: Lockstep(backbone, system.method, counts))
    print(
        f"CoFactSum changes the top token after {counts['changed']:,} of {counts['changed'] + counts['kept']:,} "
        f"prefixes. The approximation chooses the same token after {counts['reproduced'] / counts['changed']:.1%} "
        f"of those, and after {counts['also kept'] / counts['kept']:.1%} of the rest."
    )


if __name__ == "__main__":
    main()
