"""The two ends of a table: copying, which wins most factuality metrics, and the human summary, which does not."""

from itertools import islice
from typing import Any

from pydantic import PositiveInt

from cofactbench import Example, Settings, System, Task

_CHARACTERS_PER_SENTENCE = 1500  # only the opening is parsed


class LeadSettings(Settings):
    sentences: PositiveInt = 1
    """How many sentences to copy; 3 on CNN/DailyMail."""


class Lead(System[LeadSettings]):
    """The document's first sentences."""

    title = "Lead"
    settings_type = LeadSettings

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        return {"sentences": 3} if task.dataset == "cnndm" else {}

    @property
    def needs_parser(self) -> bool:
        return True

    def summarize(self, examples: list[Example]) -> list[str]:
        count = self.settings.sentences
        docs = self.context.parse([" ".join(e.document.split())[: count * _CHARACTERS_PER_SENTENCE] for e in examples])
        return ["".join(sentence.text_with_ws for sentence in islice(doc.sents, count)).strip() for doc in docs]


class Reference(System[Settings]):
    """The dataset's own summary."""

    title = "Reference"
    needs_reference = True

    def summarize(self, examples: list[Example]) -> list[str]:
        return [example.reference or "" for example in examples]
