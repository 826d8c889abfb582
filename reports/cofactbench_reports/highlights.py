"""Where a metric's evidence lies in the summary and the article.

A finding is any object in the evidence with a `score` from 0 to 1 and a `summary_span`, a `source_span` or both.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cofactbench_reports.table import Span

_SUPPORTED_FROM = 0.5
_NO_VERDICTS = {"coco"}  # its scores are falls in probability, with no threshold


class Text:
    """A text in which quotations are found whatever their case and spacing."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: tuple[str, list[tuple[int, int]]] | None = None

    def find(self, quotation: Any) -> list[tuple[int, int]]:
        """The first place where each quoted text stands as whole words."""
        if isinstance(quotation, list | tuple):
            return [span for part in quotation for span in self.find(part)]
        if not isinstance(quotation, str) or not quotation.strip():
            return []
        start = self._text.find(quotation)
        end = start + len(quotation)
        if start >= 0 and not self._text[start - 1 : start].isalnum() and not self._text[end : end + 1].isalnum():
            return [(start, end)]
        self._tokens = joined, spans = self._tokens or _tokenize(self._text)
        wanted, words = _tokenize(quotation)
        if not words or (position := joined.find(wanted)) < 0:
            return []
        first = joined.count(" ", 0, position)
        return [(spans[first][0], spans[first + len(words) - 1][1])]


def highlights(metric: str, evidence: Any, summary: Text, document: Text) -> tuple[list[Span], list[Span]]:
    """The summary's unsupported spans, and the article's spans that the metric checked the summary against."""
    unsupported: list[Span] = []
    sources: list[Span] = []
    for finding in () if metric in _NO_VERDICTS else _findings(evidence):
        if isinstance(score := finding.get("score"), int | float) and score < _SUPPORTED_FROM:
            places = summary.find(finding.get("object")) or summary.find(finding.get("summary_span"))
            unsupported += [(start, end, "unsupported") for start, end in places]
        sources += [(start, end, "evidence") for start, end in document.find(finding.get("source_span"))]
    return unsupported, sources


def _findings(evidence: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(evidence, dict):
        if "summary_span" in evidence or "source_span" in evidence:
            yield evidence
        evidence = list(evidence.values())
    if isinstance(evidence, list | tuple):
        for part in evidence:
            if isinstance(part, dict | list | tuple):
                yield from _findings(part)


def _tokenize(text: str) -> tuple[str, list[tuple[int, int]]]:
    matches = list(re.finditer(r"\w+", text))
    return f" {' '.join(match[0].casefold() for match in matches)} ", [match.span() for match in matches]
