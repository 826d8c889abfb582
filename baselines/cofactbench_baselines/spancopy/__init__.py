"""SpanCopy with global relevance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from cofactbench import PARSER, CofactError, Example, Scorer, Summary, Task
from cofactbench_baselines.entities import per_chunk
from cofactbench_baselines.spancopy.mentions import characters
from cofactbench_baselines.spancopy.settings import SpanCopySettings
from cofactbench_baselines.trained import Tuned

if TYPE_CHECKING:
    from cofactbench import Backbone
    from cofactbench_baselines.spancopy.head import CopyHead
    from cofactbench_baselines.spancopy.training import Article

_PUBLISHED = {
    "steps": 100_000,
    "lr": 3e-5,
    "batch_size": 16,
    "optimizer": "adafactor",
    "warmup_steps": 5000,
    "decay": "none",
    "max_target_tokens": 256,
    "encoder": True,
    "head_gain": 1,
    "centre": False,
}


class SpanCopy(Tuned[SpanCopySettings]):
    """The backbone with a head that copies whole entity mentions from the source."""

    title = "SC"
    part = "sc"
    settings_type = SpanCopySettings
    labels = dict.fromkeys(("paper", "compact"), "reimplementation")
    source = "Xiao and Carenini 2022"
    departures = (
        "It has the run's beams and max_source_tokens, masks padding, and starts with the gate closed. "
        "Short runs train only the decoder and the head, and centre the vocabulary's logits."
    )

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        recipe = _PUBLISHED if task.full_size else super().recipe_for(task)
        return recipe | ({"beta": 0.5} if task.dataset == "cnndm" else {})

    @property
    def needs_parser(self) -> bool:
        return True

    @property
    def recipe(self) -> dict[str, Any]:
        return super().recipe | {"parser": PARSER}

    def scorer(self, backbone: Backbone) -> Scorer:
        from cofactbench_baselines.spancopy.scorer import CopyScorer

        head = self.context.shared(("copy head", self.folders[self.part]), partial(self._head, backbone))
        return CopyScorer(backbone, head, self.context)

    def train(self, folder: Path) -> Mapping[str, Any]:
        from safetensors.torch import save_file

        from cofactbench_baselines.spancopy.head import HEAD_FILE
        from cofactbench_baselines.spancopy.training import Copying

        task, training = self.task, self._articles(self.task.train)
        objective = Copying(self.student(self.settings.sc), self.settings.sc, task.seed)
        if not any(map(objective.copies_in, training)):
            raise CofactError(
                f"None of the {len(training):,} training references has an entity that its source mentions, so SC "
                "would never copy. Train on more articles, or raise max_source_tokens."
            )
        report = objective.fit(task, self.title, training, self._articles(task.held_out), folder)
        save_file(objective.head.state_dict(), folder / HEAD_FILE)
        self.folders[self.part] = folder
        if copies := [len(summary.details["copied"]) for summary in self._greedy(task.held_out)]:
            report["held-out greedy summaries with a copy"] = fmean(map(bool, copies))
            report["held-out copies per greedy summary"] = fmean(copies)
        return report

    def _greedy(self, examples: Sequence[Example]) -> list[Summary]:
        from cofactbench import decode

        documents, search = [e.document for e in examples], replace(self.search, num_beams=1)
        return [r.summary for r in decode(self.summarizer, documents, search, self.scorer, self.context.batch_size)]

    def _articles(self, examples: Sequence[Example]) -> list[Article]:
        from cofactbench_baselines.spancopy.training import Article

        found = per_chunk(
            self.context,
            ("mentions", self.part_version),
            examples,
            lambda pairs: [[characters(doc) for doc in pair] for pair in pairs],
            "Finding mentions",
        )
        return [Article(e.document, e.reference or "", *own) for e, own in zip(examples, found, strict=True)]

    def _head(self, backbone: Backbone) -> CopyHead:
        from safetensors.torch import load_file

        from cofactbench_baselines.spancopy.head import HEAD_FILE, CopyHead

        head = CopyHead(backbone.config.d_model)
        head.load_state_dict(load_file(self.folders[self.part] / HEAD_FILE))
        return head.to(backbone.device)
